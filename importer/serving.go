package importer

import (
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"strings"

	"github.com/tidwall/gjson"

	"screen/result"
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
	Label      string `json:"label"`
	Date       date   `json:"date"`
	Model      string `json:"model_id"`
	NumPrompts int    `json:"num_prompts"`
	Failed     *int   `json:"failed"`

	// SGLang only. Its server_info holds the server's keys, so only these are read.
	Retokenized  *float64 `json:"total_output_tokens_retokenized"` // tells the tools apart
	Tag          string   `json:"tag"`
	Dataset      string   `json:"dataset_name"`
	RandomInput  number   `json:"random_input_len"`
	RandomOutput number   `json:"random_output_len"`
	ServerInfo   struct {
		Model   string `json:"model_path"`
		Version string `json:"version"`
	} `json:"server_info"`
}

// servingFields maps by meaning: their TPOT is our ITL, and their ITL our chunk gap.
var servingFields = map[string]result.MetricName{
	"duration": result.Wall, "output_throughput": result.Throughput, "concurrency": result.HeldConcurrency,
	"request_throughput": result.RequestRate, "request_goodput": result.Goodput,
	"median_ttft_ms": result.TTFTP50, "p95_ttft_ms": result.TTFTP95, "p99_ttft_ms": result.TTFTP99,
	"median_tpot_ms": result.ITLP50, "p95_tpot_ms": result.ITLP95, "p99_tpot_ms": result.ITLP99,
	"median_itl_ms": result.GapP50, "p95_itl_ms": result.GapP95, "p99_itl_ms": result.GapP99,
	"median_e2el_ms": result.E2EP50, "p95_e2el_ms": result.E2EP95, "p99_e2el_ms": result.E2EP99,
	"median_e2e_latency_ms": result.E2EP50, "p95_e2e_latency_ms": result.E2EP95, "p99_e2e_latency_ms": result.E2EP99,
	"spec_decode_acceptance_length": result.AcceptLength, "spec_decode_acceptance_rate": result.AcceptRate,
	"accept_length": result.ServerAcceptAfter,
}

func readServing(document []byte) (*result.Run, error) {
	var file servingFile
	if err := json.Unmarshal(document, &file); err != nil {
		return nil, err
	}
	if file.Completed == nil || file.Duration <= 0 {
		return nil, errors.New(`the result lacks "completed" or "duration"`)
	}
	values, err := readValues(document, servingFields)
	if err != nil {
		return nil, err
	}
	ok := *file.Completed
	scale(values, result.AcceptRate, 0.01)
	values.Set(result.Decode, 1000/values[result.ITLP50])
	values.Set(result.PromptTokens, file.InputTokens/float64(ok))
	values.Set(result.OutputTokens, file.OutputTokens/float64(ok))
	stats := result.Stats{NOK: ok, Errors: lastLines(file.Errors), Values: values}
	if file.Failed != nil { // better than num_prompts, which counts conversations, or is not reached in time
		stats.NErrors = *file.Failed
		stats.NRequests = ok + stats.NErrors
	} else {
		stats.NRequests = max(ok, file.NumPrompts, len(file.Errors))
	}

	run := &result.Run{Header: file.header()}
	cell := result.Cell{Prompts: file.Dataset}
	rate := gjson.ParseBytes(file.RequestRate)
	concurrency := cmp.Or(file.MaxConcurrency, stats.NRequests) // with no limit, all requests go at once
	if rate.Float() > 0 && !math.IsInf(rate.Float(), 0) {
		cell.Load, run.Config.MaxInflight = result.Rate(rate.Float()), file.MaxConcurrency
	} else if rate.Str != "trace" && concurrency != 0 {
		cell.Load = result.Concurrency(concurrency)
	}
	if run.Tool == vllmTool {
		cell.Input, cell.Output = metadataLength(document, "input_len"), metadataLength(document, "output_len")
	} else if strings.HasPrefix(file.Dataset, "random") {
		cell.Input, cell.Output = int(file.RandomInput), int(file.RandomOutput)
	}
	run.Rounds = []result.Round{{Cell: cell, Start: file.Date.Time, Stats: stats}}
	return run, nil
}

// metadataLength returns a length, or 0. vLLM's file has one only if the user gave it as metadata.
func metadataLength(document []byte, name string) int {
	return int(max(0, gjson.GetBytes(document, name).Int(), gjson.GetBytes(document, "random_"+name).Int()))
}

func (f *servingFile) header() result.Header {
	h := result.Header{Tool: vllmTool, Label: cmp.Or(f.Label, "vllm"), Time: f.Date.Time}
	h.Server.Model = f.Model
	if f.Retokenized != nil {
		h = result.Header{Tool: sglangTool, Label: cmp.Or(f.Tag, "sglang")}
		h.Server.Model, h.Server.Version = f.ServerInfo.Model, f.ServerInfo.Version
		if h.Server.Version != "" { // only SGLang's own server answers with its info
			h.Server.Kind = "sglang"
		}
		h.Notes = []string{"SGLang splits a chunk of several tokens into as many equal gaps, " +
			"so its gaps can be shorter than those on the wire"}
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
		if text := strings.TrimSpace(traceback); text != "" {
			messages = append(messages, text[strings.LastIndexByte(text, '\n')+1:])
		}
	}
	return messages
}
