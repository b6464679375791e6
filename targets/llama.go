package targets

import (
	"encoding/json"

	"github.com/buger/jsonparser"
)

var llamaDialect = Dialect{
	Name: "llama", path: "/completion",
	settings: llamaSettings, textField: "prompt", idsField: "prompt", decode: decodeLlama,
	vocabulary: vocabulary{
		"max_tokens": "n_predict", "repetition_penalty": "repeat_penalty", "response_format": "json_schema",
	}.with("", `model temperature top_p top_k min_p typical_p seed stop logit_bias ignore_eos cache_prompt
		presence_penalty frequency_penalty repeat_penalty grammar json_schema`),
}

func llamaSettings(t *Target, s shape) ([]byte, error) {
	return json.Marshal(struct {
		Model       string `json:"model,omitempty"`
		Stream      bool   `json:"stream"`
		Predict     int    `json:"n_predict"`
		IgnoreEOS   bool   `json:"ignore_eos"`
		CachePrompt bool   `json:"cache_prompt"`
		Sampling
	}{t.Model, true, s.maxTokens, s.exact, t.WantCache, t.Sampling})
}

func decodeLlama(r *Reply, event []byte) {
	var ids, timings []byte
	index, prompt, output, stop, stopType := 0, 0, 0, false, []byte(nil)
	eachField(event, func(key, value []byte, kind jsonparser.ValueType) {
		switch string(key) {
		case "index":
			index = integer(value)
		case "content":
			r.addText(value)
		case "tokens":
			ids = value
		case "tokens_evaluated":
			prompt = integer(value)
		case "tokens_predicted":
			output = integer(value)
		case "stop":
			stop = string(value) == "true"
		case "stop_type":
			stopType = value
		case "timings":
			timings = value
		case "error":
			r.failWith(value, kind)
		}
	})
	seq := r.sequence(index)
	if seq == nil {
		return
	}
	seq.Usage.fill(Usage{Prompt: prompt, Output: output})
	decodeTimings(&seq.Usage, timings)
	if stop {
		r.finish(seq, string(stopType))
	} else {
		r.addIDs(seq, ids)
	}
	r.endChunk(seq)
}

// decodeTimings reads llama.cpp's own clock, which all its endpoints report.
func decodeTimings(u *Usage, timings []byte) {
	eachField(timings, func(key, value []byte, _ jsonparser.ValueType) {
		switch string(key) {
		case "cache_n":
			u.setCached(value)
		case "prompt_n":
			u.Prefill.Sum = number(value)
		case "prompt_ms":
			u.Prefill.Over = number(value) / 1000
		case "predicted_n":
			u.Output = integer(value)
			u.Decode.Sum = number(value) - 1 // its clock starts at the first token
		case "predicted_ms":
			u.Decode.Over = number(value) / 1000
		case "draft_n":
			u.Drafted = integer(value)
		case "draft_n_accepted":
			u.Accepted = integer(value)
		}
	})
}
