package importer

import (
	"cmp"
	"encoding/json"
	"errors"

	"screen/result"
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

var oneBatchFields = map[string]result.MetricName{
	"latency": result.BatchLatency, "last_ttft": result.LastTTFT, "input_throughput": result.BatchInput,
	"output_throughput": result.BatchOutput, "overall_throughput": result.BatchOverall,
	"steady_state_output_throughput": result.SteadyThroughput, "last_gen_throughput": result.ServerLastGen,
	"acc_length": result.ServerAcceptAfter, "cache_hit_rate": result.CacheHitRate,
}

func readOneBatch(document []byte) (*result.Run, error) {
	var file oneBatchFile
	if err := json.Unmarshal(document, &file); err != nil {
		return nil, err
	}
	values, err := readValues(document, oneBatchFields)
	if err != nil {
		return nil, err
	}
	latency, outputRate := values[result.BatchLatency], values[result.BatchOutput]
	if file.Batch <= 0 || latency <= 0 {
		return nil, errors.New(`the result lacks "batch_size" or "latency"`)
	}
	batch, tokens := float64(file.Batch), float64(cmp.Or(file.OutputTokens, file.Batch*file.Output))
	scale(values, result.LastTTFT, 1000)
	values.Set(result.Wall, latency)
	values.Set(result.Throughput, tokens/latency)
	values.Set(result.ITLP50, 1000*batch/outputRate)
	values.Set(result.Decode, outputRate/batch)
	values.Set(result.PromptTokens, float64(file.Input))
	values.Set(result.OutputTokens, tokens/batch)
	if file.Batch == 1 {
		values.Set(result.TTFTP50, values[result.LastTTFT])
	}
	header := result.Header{
		Tool: "sglang bench_one_batch_server", Label: cmp.Or(file.Name, "sglang"), Config: result.Config{Repeat: 1},
		Notes: []string{"SGLang's output throughput also counts tokens from before the last first token, " +
			"so it is overstated, and ITL understated"},
	}
	cell := result.Cell{Load: result.Batch(file.Batch), Input: file.Input, Output: file.Output}
	round := result.Round{Cell: cell, NOK: file.Batch, Values: values}
	return &result.Run{Header: header, Rounds: []result.Round{round}}, nil
}
