package targets

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"screen/prompt"
)

// ollamaDialect is Ollama's native chat API.
type ollamaDialect struct{}

func (ollamaDialect) Traits() Traits {
	return Traits{
		Name: "ollama", Chat: true, path: "/api/chat", needsModel: true, reserved: "stream messages",
		options: ollamaOptions, framing: jsonLines,
	}
}

var ollamaOptions = vocabulary{
	"model": {path: "model"}, "max_tokens": {path: "options.num_predict"}, "stop": {"options.stop", stopList},
	"response_format": {"format", bareSchema}, "json_schema": {path: "format"},
	"repetition_penalty": {path: "options.repeat_penalty"}, "reasoning_effort": {"think", ollamaThink},
}.with("options.", "temperature top_p top_k min_p typical_p seed presence_penalty frequency_penalty repeat_penalty")

func ollamaThink(effort gjson.Result) string {
	if effort.Str == "none" {
		return "false"
	}
	return effort.Raw
}

func (ollamaDialect) defaults(t *Target, gen generation, _ userFields) ([]byte, error) {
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
	}{Model: t.Model, Stream: true, Options: options{gen.maxTokens, t.Sampling}})
}

func (ollamaDialect) encode(_ context.Context, _ *Target, ask Ask, options []byte) ([]byte, error) {
	messages, err := jsonArray(ask.Prompts[0].Messages, ollamaMessage)
	return withField("messages", messages, withField("tools", ask.Prompts[0].Tools, options)), err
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

func (ollamaDialect) decode(r *Reply, event jsonValue) {
	seq := r.sequence(0)
	var done, reason jsonValue
	for name, value := range event.fields {
		switch name {
		case "message":
			decodeDelta(r, value)
		case "model":
			r.noteModel(value)
		case "done":
			done = value
		case "done_reason":
			reason = value
		case "prompt_eval_count":
			seq.Usage.Prompt, seq.Usage.Prefill.Sum = value.integer(), value.number()
		case "prompt_eval_duration":
			seq.Usage.Prefill.Over = value.number() / 1e9
		case "eval_count":
			seq.Usage.Output, seq.Usage.Decode.Sum = value.integer(), value.number()
		case "eval_duration":
			seq.Usage.Decode.Over = value.number() / 1e9
		case "error":
			r.failWith(value)
		}
	}
	if done.escaped() == "true" {
		r.finish(seq, reason.escaped())
	}
	r.endChunk(seq)
}
