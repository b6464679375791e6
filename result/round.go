package result

import (
	"encoding/json"
	"time"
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
	Concurrency *int `json:"concurrency"` // null under other loads, where a cell alone leaves it out
	cellJSON
	roundFields
	// These hide the methods of the embedded Stats, which would otherwise stand for the whole round.
	MarshalJSON, UnmarshalJSON struct{} `json:"-"`
}

// roundFields is a Round without its own JSON methods.
type roundFields Round

// MarshalJSON writes one flat object of the cell, the round and its Stats.
func (r Round) MarshalJSON() ([]byte, error) {
	if r.Errors == nil {
		r.Errors = []string{}
	}
	stored := roundJSON{cellJSON: r.Cell.toJSON(), roundFields: roundFields(r)}
	if stored.cellJSON.Concurrency != 0 {
		stored.Concurrency = &stored.cellJSON.Concurrency
	}
	return r.Values.marshalAfter(stored)
}

// UnmarshalJSON reads what MarshalJSON wrote, as [Stats.UnmarshalJSON] does.
func (r *Round) UnmarshalJSON(data []byte) error {
	var stored roundJSON
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	if stored.Concurrency != nil {
		stored.cellJSON.Concurrency = *stored.Concurrency
	}
	*r = Round(stored.roundFields)
	r.Cell = stored.cell()
	return r.readValues(data)
}
