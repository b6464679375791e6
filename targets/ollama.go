package targets

import (
	"encoding/json"
	"strings"

	"github.com/buger/jsonparser"
	"github.com/tidwall/gjson"

	"screen/prompt"
)

var ollamaDialect = Dialect{
	Name: "ollama", Chat: true, path: "/api/chat", ndjson: true,
	settings: ollamaSettings, message: ollamaMessage, decode: decodeOllama,
	vocabulary: vocabulary{
		"model": "model", "max_tokens": "options.num_predict", "repetition_penalty": "options.repeat_penalty",
		"response_format": "format", "json_schema": "format", "reasoning_effort": "think",
	}.with("options.", `temperature top_p top_k min_p typical_p seed stop
		presence_penalty frequency_penalty repeat_penalty`),
}

func ollamaSettings(t *Target, s shape) ([]byte, error) {
	type options struct {
		Predict int `json:"num_predict"`
		Sampling
	}
	return json.Marshal(struct {
		Model    string  `json:"model"`
		Stream   bool    `json:"stream"`
		Think    bool    `json:"think"`
		Truncate bool    `json:"truncate"` // by default it cuts a long prompt silently
		Options  options `json:"options"`
	}{Model: t.Model, Stream: true, Options: options{s.maxTokens, t.Sampling}})
}

// ollamaMessage moves images from OpenAI's content parts to Ollama's list.
func ollamaMessage(m prompt.Message) (json.RawMessage, error) {
	var images []string
	for _, url := range gjson.GetBytes(m.Raw, "content.#.image_url.url").Array() {
		if _, data, found := strings.Cut(url.Str, ";base64,"); found {
			images = append(images, data)
		}
	}
	return json.Marshal(struct {
		plainMessage
		Images []string `json:"images,omitempty"`
	}{plainMessage{m.Role, m.Text}, images})
}

func decodeOllama(r *Reply, event []byte) {
	seq := r.sequence(0)
	done, reason := false, []byte(nil)
	eachField(event, func(key, value []byte, kind jsonparser.ValueType) {
		switch string(key) {
		case "message":
			decodeDelta(r, value)
		case "model":
			r.noteModel(value)
		case "done":
			done = string(value) == "true"
		case "done_reason":
			reason = value
		case "prompt_eval_count":
			seq.Usage.Prompt = integer(value)
			seq.Usage.Prefill.Sum = number(value)
		case "prompt_eval_duration":
			seq.Usage.Prefill.Over = number(value) / 1e9
		case "eval_count":
			seq.Usage.Output = integer(value)
			seq.Usage.Decode.Sum = number(value)
		case "eval_duration":
			seq.Usage.Decode.Over = number(value) / 1e9
		case "error":
			r.failWith(value, kind)
		}
	})
	if done {
		r.finish(seq, string(reason))
	}
	r.endChunk(seq)
}
