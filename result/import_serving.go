package result

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	vllmTool   = "vllm bench serve"
	sglangTool = "sglang bench_serving"
)

// servingFile is a result of vllm bench serve or of SGLang's bench_serving, which grew from it.
type servingFile struct {
	Backend        string          `json:"backend"`
	Duration       float64         `json:"duration"`
	Completed      *int            `json:"completed"`
	MaxConcurrency int             `json:"max_concurrency"`
	RequestRate    json.RawMessage `json:"request_rate"` // a number, "inf" or "trace"
	InputTokens    float64         `json:"total_input_tokens"`
	OutputTokens   float64         `json:"total_output_tokens"`
	// Errors is there only with details: one for each request, empty if it succeeded.
	Errors []string `json:"errors"`

	// vLLM only.
	Label      string    `json:"label"`
	Date       looseTime `json:"date"`
	Model      string    `json:"model_id"`
	NumPrompts int       `json:"num_prompts"`
	Failed     *int      `json:"failed"`

	// SGLang only. Its server_info holds the server's keys, so only these are read.
	Retokenized  *float64    `json:"total_output_tokens_retokenized"` // tells the tools apart
	Tag          string      `json:"tag"`
	Dataset      string      `json:"dataset_name"`
	RandomInput  looseNumber `json:"random_input_len"`
	RandomOutput looseNumber `json:"random_output_len"`
	ServerInfo   struct {
		Model   string `json:"model_path"`
		Version string `json:"version"`
	} `json:"server_info"`
}

// A source is another tool's field that holds one of our metrics, once multiplied by scale.
type source struct {
	field  string
	metric MetricName
	scale  float64
}

// servingSources maps by meaning: their TPOT is our ITL, and their ITL our chunk gap.
var servingSources = []source{
	{"duration", Wall, 1}, {"output_throughput", Throughput, 1}, {"request_throughput", RequestRate, 1}, {"request_goodput", Goodput, 1},
	{"median_ttft_ms", TTFTP50, 1}, {"p95_ttft_ms", TTFTP95, 1}, {"p99_ttft_ms", TTFTP99, 1},
	{"median_tpot_ms", ITLP50, 1}, {"p95_tpot_ms", ITLP95, 1}, {"p99_tpot_ms", ITLP99, 1},
	{"median_itl_ms", GapP50, 1}, {"p95_itl_ms", GapP95, 1}, {"p99_itl_ms", GapP99, 1},
	{"median_e2el_ms", E2EP50, 1}, {"p95_e2el_ms", E2EP95, 1}, {"p99_e2el_ms", E2EP99, 1},
	{"median_e2e_latency_ms", E2EP50, 1}, {"p95_e2e_latency_ms", E2EP95, 1}, {"p99_e2e_latency_ms", E2EP99, 1},
	{"concurrency", HeldConcurrency, 1}, {"accept_length", ServerAcceptAfter, 1},
	{"spec_decode_acceptance_length", AcceptLength, 1}, {"spec_decode_acceptance_rate", AcceptRate, 0.01},
}

func readSources(document []byte, sources []source) (Values, error) {
	values := Values{}
	for key, value := range gjson.ParseBytes(document).ForEach {
		switch i := slices.IndexFunc(sources, func(s source) bool { return s.field == key.Str }); {
		case i < 0 || value.Type == gjson.Null:
		case value.Type == gjson.Number:
			values.Set(sources[i].metric, value.Num*sources[i].scale)
		default:
			return nil, fmt.Errorf("%s is %.40s, not a number", key.Str, value.Raw)
		}
	}
	return values, nil
}

func importServing(document []byte) (*Run, error) {
	var file servingFile
	if err := json.Unmarshal(document, &file); err != nil {
		return nil, err
	}
	if file.Completed == nil || file.Duration <= 0 {
		return nil, errors.New(`the result lacks "completed" or "duration"`)
	}
	values, err := readSources(document, servingSources)
	if err != nil {
		return nil, err
	}
	ok := *file.Completed
	values.Set(Decode, 1000/values[ITLP50])
	values.Set(PromptTokens, file.InputTokens/float64(ok))
	values.Set(OutputTokens, file.OutputTokens/float64(ok))
	round := Round{Start: file.Date.Time, Stats: Stats{NOK: ok, NRequests: max(ok, file.NumPrompts, len(file.Errors)), Errors: lastLines(file.Errors), Values: values}}
	if file.Failed != nil {
		// num_prompts counts conversations, or is not reached when time runs out.
		round.NRequests, round.NErrors = 0, *file.Failed
	}
	run := &Run{Header: file.header()}
	switch rate := gjson.ParseBytes(file.RequestRate); {
	case rate.Float() > 0 && !math.IsInf(rate.Float(), 0):
		round.Cell.Load, run.Config.MaxInflight = Rate(rate.Float()), file.MaxConcurrency
	case rate.Str != "trace": // with no limit, all requests go at once
		round.Cell.Load = Concurrency(cmp.Or(file.MaxConcurrency, max(round.NRequests, ok+round.NErrors)))
	}
	round.Cell.Prompts = file.Dataset
	if strings.HasPrefix(file.Dataset, "random") {
		round.Cell.Input, round.Cell.Output = int(file.RandomInput), int(file.RandomOutput)
	}
	if run.Tool == vllmTool { // it has lengths only as the user's metadata
		stated := func(name string) int {
			return int(max(0, gjson.GetBytes(document, name).Int(), gjson.GetBytes(document, "random_"+name).Int()))
		}
		round.Cell.Input, round.Cell.Output = stated("input_len"), stated("output_len")
	}
	run.Rounds = []Round{round}
	return run, nil
}

func (f *servingFile) header() Header {
	h := Header{Tool: vllmTool, Label: cmp.Or(f.Label, "vllm"), Time: f.Date.Time, Server: Server{Model: f.Model}}
	if f.Retokenized != nil {
		h = Header{Tool: sglangTool, Label: cmp.Or(f.Tag, "sglang"), Server: Server{Model: f.ServerInfo.Model, Version: f.ServerInfo.Version}}
		if h.Server.Version != "" { // only SGLang's own server answers with its info
			h.Server.Kind = "sglang"
		}
		h.Notes = []string{"SGLang splits a chunk of several tokens into as many equal gaps, so its gaps can be shorter than those on the wire"}
		if f.Errors == nil {
			h.Notes = append(h.Notes, "the file does not count failed requests; add --output-details to have them")
		}
	}
	h.Config.Repeat, h.Config.Model = 1, h.Server.Model
	switch {
	case strings.HasSuffix(f.Backend, "chat"):
		h.Config.API = "chat"
	case f.Backend == "sglang" || f.Backend == "sglang-native":
		h.Config.API = "sglang"
	case f.Backend != "":
		h.Config.API = "completions"
	}
	return h
}

// lastLines keeps, of each Python traceback, the line that says what went wrong.
func lastLines(tracebacks []string) []string {
	var messages []string
	for _, traceback := range tracebacks {
		if traceback = strings.TrimSpace(traceback); traceback != "" {
			messages = append(messages, traceback[strings.LastIndexByte(traceback, '\n')+1:])
		}
	}
	return messages
}

// tellLengthsApart splits a vLLM run by the lengths that were measured if one load
// has several. Its file seldom says what was asked for, so a sweep over lengths
// would otherwise pass for repeats.
func (r *Run) tellLengthsApart() {
	if r.Tool != vllmTool {
		return
	}
	const tolerance = 0.2
	near := func(length int, mean float64) bool {
		return math.Abs(mean-float64(length)) <= tolerance*float64(length)
	}
	cells := map[Cell][]Cell{} // by the cell that the file states
	several := false
	for i, round := range r.Rounds {
		stated, input, output := r.setup.stated[i], round.Values[PromptTokens], round.Values[OutputTokens]
		cell := stated
		cell.Input = cmp.Or(cell.Input, int(math.Round(input)))
		cell.Output = cmp.Or(cell.Output, int(math.Round(output)))
		alike := func(c Cell) bool {
			return round.NOK == 0 ||
				(stated.Input > 0 || near(c.Input, input)) && (stated.Output > 0 || near(c.Output, output))
		}
		if j := slices.IndexFunc(cells[stated], alike); j >= 0 {
			cell = cells[stated][j]
		} else if round.NOK > 0 {
			several = several || len(cells[stated]) > 0
			cells[stated] = append(cells[stated], cell)
		}
		r.Rounds[i].Cell = cell
	}
	for i := 0; i < len(r.Rounds) && !several; i++ {
		r.Rounds[i].Cell = r.setup.stated[i]
	}
}
