package result

import (
	"cmp"
	"encoding/json"
	"errors"
)

// oneBatchFile is a line of the result file of SGLang's one-batch benchmark.
type oneBatchFile struct {
	Name   string `json:"run_name"`
	Batch  int    `json:"batch_size"`
	Input  int    `json:"input_len"`
	Output int    `json:"output_len"`
	// OutputTokens is absent from older files.
	OutputTokens int `json:"total_output_tokens"`
}

var oneBatchSources = []source{
	{"latency", BatchLatency, 1}, {"last_ttft", LastTTFT, 1000},
	{"input_throughput", BatchInput, 1}, {"output_throughput", BatchOutput, 1}, {"overall_throughput", BatchOverall, 1},
	{"steady_state_output_throughput", SteadyThroughput, 1}, {"last_gen_throughput", ServerLastGen, 1},
	{"acc_length", ServerAcceptAfter, 1}, {"cache_hit_rate", CacheHitRate, 1},
}

func importOneBatch(document []byte) (*Run, error) {
	var file oneBatchFile
	if err := json.Unmarshal(document, &file); err != nil {
		return nil, err
	}
	values, err := readSources(document, oneBatchSources)
	if err != nil {
		return nil, err
	}
	if file.Batch <= 0 || values[BatchLatency] <= 0 {
		return nil, errors.New(`the result lacks "batch_size" or "latency"`)
	}
	batch, tokens := float64(file.Batch), float64(cmp.Or(file.OutputTokens, file.Batch*file.Output))
	values.Set(Wall, values[BatchLatency])
	values.Set(Throughput, tokens/values[BatchLatency])
	values.Set(ITLP50, 1000*batch/values[BatchOutput])
	values.Set(Decode, values[BatchOutput]/batch)
	values.Set(PromptTokens, float64(file.Input))
	values.Set(OutputTokens, tokens/batch)
	if file.Batch == 1 {
		values.Set(TTFTP50, values[LastTTFT])
	}
	return &Run{
		Header: Header{
			Tool: "sglang bench_one_batch_server", Label: cmp.Or(file.Name, "sglang"), Config: Config{Repeat: 1},
			Notes: []string{"SGLang's output throughput also counts tokens from before the last first token, so it is overstated, and ITL understated"},
		},
		Rounds: []Round{{Cell: Cell{Load: Batch(file.Batch), Input: file.Input, Output: file.Output}, Stats: Stats{NOK: file.Batch, Values: values}}},
	}, nil
}
