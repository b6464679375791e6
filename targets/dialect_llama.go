package targets

import (
	"encoding/json"
)

// llamaDialect is llama.cpp's native API. It takes a prompt as OpenAI's completions do.
type llamaDialect struct{ completionsDialect }

func (llamaDialect) Traits() Traits {
	return Traits{Name: "llama", path: "/completion", reserved: "stream prompt", options: llamaOptions}
}

var llamaOptions = vocabulary{
	"max_tokens": {path: "n_predict"}, "repetition_penalty": {path: "repeat_penalty"},
	"response_format": {"json_schema", bareSchema}, "stop": {"stop", stopList},
}.with("", `model temperature top_p top_k min_p typical_p seed logit_bias ignore_eos cache_prompt
	presence_penalty frequency_penalty repeat_penalty grammar json_schema`)

func (llamaDialect) defaults(t *Target, gen generation, _ userFields) ([]byte, error) {
	return json.Marshal(struct {
		Model       string `json:"model,omitempty"`
		Stream      bool   `json:"stream"`
		Predict     int    `json:"n_predict"`
		IgnoreEOS   bool   `json:"ignore_eos"`
		CachePrompt bool   `json:"cache_prompt"`
		Sampling
	}{t.Model, true, gen.maxTokens, gen.exact, t.WantCache, t.Sampling})
}

func (llamaDialect) decode(r *Reply, event jsonValue) {
	var index, ids, timings, stop, stopType jsonValue
	var counts Usage
	for name, value := range event.fields {
		switch name {
		case "index":
			index = value
		case "content":
			r.addAnswer(value.escaped())
		case "tokens":
			ids = value
		case "tokens_evaluated":
			counts.Prompt = value.integer()
		case "tokens_predicted":
			counts.Output = value.integer()
		case "stop":
			stop = value
		case "stop_type":
			stopType = value
		case "timings":
			timings = value
		case "error":
			r.failWith(value)
		}
	}
	seq := r.sequence(index.integer())
	seq.Usage.update(counts)
	decodeTimings(&seq.Usage, timings)
	if stop.escaped() == "true" {
		r.finish(seq, stopType.escaped())
	} else {
		r.addIDs(seq, ids)
	}
	r.endChunk(seq)
}

// decodeTimings reads llama.cpp's own clock, which all its endpoints report.
func decodeTimings(u *Usage, timings jsonValue) {
	for name, value := range timings.fields {
		switch name {
		case "cache_n":
			u.setCached(value)
		case "prompt_n":
			u.Prefill.Sum = value.number()
		case "prompt_ms":
			u.Prefill.Over = value.number() / 1000
		case "predicted_n":
			u.Output = value.integer()
			u.Decode.Sum = value.number() - 1 // its clock starts at the first token
		case "predicted_ms":
			u.Decode.Over = value.number() / 1000
		case "draft_n":
			u.Drafted = value.integer()
		case "draft_n_accepted":
			u.Accepted = value.integer()
		}
	}
}
