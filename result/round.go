package result

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/tidwall/gjson"
)

// A Round is one measurement of a cell.
type Round struct {
	Cell   Cell `json:"-"`
	Repeat int  `json:"repeat"`
	// Launch counts the starts of the server before the one that ran this round.
	Launch int       `json:"launch,omitempty"`
	Start  time.Time `json:"start,omitzero"`
	// Starved says how the client was the limit. No verdict rests on such a round.
	Starved string `json:"starved,omitempty"`
	// Buffered says that something between server and client held chunks back.
	Buffered bool `json:"buffered,omitempty"`
	// Overloaded says that the server fell ever further behind the arrivals.
	Overloaded bool `json:"overloaded,omitempty"`
	// LateS is how long after its place in the shards' timetable the round began.
	LateS float64  `json:"late_s,omitempty"`
	Notes []string `json:"notes,omitempty"`
	Stats
	// Requests are loaded only on demand, and only a log has them.
	Requests []Request `json:"-"`
}

// A Request is the record of one measured request, or of one sequence of a batch.
type Request struct {
	Index int `json:"index"`
	Turn  int `json:"turn,omitempty"`
	// Start is when it was sent or, under a rate, due: milliseconds into the round.
	Start float64 `json:"start_ms"`
	// Elapsed is the time until it ended, well or badly, in milliseconds.
	Elapsed      float64  `json:"elapsed_ms"`
	Status       int      `json:"status,omitempty"`
	Error        string   `json:"error,omitempty"`
	TTFT         *float64 `json:"ttft_ms"`
	ITL          *float64 `json:"itl_ms"`
	E2E          *float64 `json:"e2e_ms"`
	PromptTokens *int     `json:"prompt_tokens"`
	CachedTokens *int     `json:"cached_tokens"`
	OutputTokens *int     `json:"output_tokens"`
	Chunks       int      `json:"chunks"`
	Finish       string   `json:"finish_reason,omitempty"`
	// Hash identifies the generated text.
	Hash      string `json:"hash,omitempty"`
	Output    string `json:"output,omitempty"`
	OutputIDs []int  `json:"output_ids,omitempty"`
}

// Millis converts d to the unit of every time in a run file.
func Millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// Compute derives the round's Values, as [Stats.Compute] does.
func (r *Round) Compute() {
	r.Stats.Compute()
	// A batch in which some prompt got no chunk is not timed, so its decoding cannot be priced apart from its prefill.
	if r.Cell.Load.Kind == Batched && r.Tally.BatchLatency.Over == 0 {
		delete(r.Values, OutputCost)
	}
}

// roundJSON is a round in a run file, without its metrics. The cell comes first, where a reader can find it quickly.
type roundJSON struct {
	cellJSON
	roundFields
}

// roundFields is a Round without its JSON methods.
type roundFields Round

// MarshalJSON writes one flat object of the cell, the round and every declared metric, as null if it was not measured.
func (r Round) MarshalJSON() ([]byte, error) {
	if r.Errors == nil {
		r.Errors = []string{}
	}
	stored := struct {
		Concurrency *int `json:"concurrency"` // null under other loads, where a cell alone leaves it out
		roundJSON
	}{roundJSON: roundJSON{r.Cell.toJSON(), roundFields(r)}}
	if stored.cellJSON.Concurrency != 0 {
		stored.Concurrency = &stored.cellJSON.Concurrency
	}
	out, err := json.Marshal(stored)
	if err != nil {
		return nil, err
	}
	out = bytes.TrimSuffix(out, []byte("}"))
	for _, m := range Metrics {
		out = fmt.Appendf(out, `,"%s":`, m.Name)
		if value, ok := r.Values[m.Name]; ok {
			out = strconv.AppendFloat(out, value, 'f', -1, 64)
		} else {
			out = append(out, "null"...)
		}
	}
	return append(out, '}'), nil
}

// UnmarshalJSON reads what MarshalJSON wrote. A metric that data states stands, even as null. One that
// it does not mention was declared since, and is derived.
func (r *Round) UnmarshalJSON(data []byte) error {
	var stored roundJSON
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	*r = Round(stored.roundFields)
	r.Cell, r.Values = stored.cell(), Values{}
	stated := make(map[MetricName]bool, len(Metrics))
	for key, value := range gjson.ParseBytes(data).ForEach {
		m, known := Lookup(key.Str)
		if !known {
			continue
		}
		stated[m.Name] = true
		if value.Type == gjson.Number {
			r.Values.Set(m.Name, value.Num)
		} else if value.Type != gjson.Null {
			return fmt.Errorf("%s is %.40s, not a number", m.Name, value.Raw)
		}
	}
	for _, m := range Metrics {
		if m.Derived() && r.Tallied() && !stated[m.Name] {
			r.Values.Set(m.Name, m.derive(&r.Stats))
		}
	}
	return nil
}
