package targets

import (
	"cmp"
	"encoding/json"

	"github.com/buger/jsonparser"

	"screen/prompt"
)

var chatDialect = Dialect{
	Name: "chat", Chat: true, path: "/chat/completions", underV1: true, repetitive: true,
	settings: openAISettings, message: openAIMessage, decode: decodeOpenAI,
}

var completionsDialect = Dialect{
	Name: "completions", path: "/completions", underV1: true, repetitive: true,
	settings: openAISettings, textField: "prompt", idsField: "prompt", decode: decodeOpenAI,
}

type openAIRequest struct {
	Model         string `json:"model,omitempty"`
	Stream        bool   `json:"stream"`
	StreamOptions struct {
		IncludeUsage    bool `json:"include_usage"`
		ContinuousUsage bool `json:"continuous_usage_stats,omitempty"`
	} `json:"stream_options"`
	MaxTokens           int `json:"max_tokens,omitempty"`
	MaxCompletionTokens int `json:"max_completion_tokens,omitempty"`
	Sampling
	IgnoreEOS       bool            `json:"ignore_eos,omitempty"`
	MinTokens       int             `json:"min_tokens,omitempty"`
	CachePrompt     *bool           `json:"cache_prompt,omitempty"`
	TemplateKwargs  json.RawMessage `json:"chat_template_kwargs,omitempty"`
	ReasoningEffort string          `json:"reasoning_effort,omitempty"`
	SpecDetails     bool            `json:"return_spec_tokens_details,omitempty"`
}

func openAISettings(t *Target, s shape) ([]byte, error) {
	takes := t.family.takes
	body := openAIRequest{Model: t.Model, Stream: true, MaxTokens: s.maxTokens, Sampling: t.Sampling}
	body.StreamOptions.IncludeUsage = true
	body.StreamOptions.ContinuousUsage = takes.runningUsage && s.batch
	body.IgnoreEOS = takes.ignoreEOS && s.exact
	body.SpecDetails = takes.specDetails
	if t.refuses("max_tokens") {
		body.MaxCompletionTokens = s.maxTokens
	}
	if s.newerLimitName && t.Dialect.Chat && !t.Known() { // OpenAI refuses both; some known servers heed only the older
		body.MaxTokens = 0
	}
	if takes.minTokens {
		body.MinTokens = s.minTokens()
	}
	if takes.cachePrompt {
		body.CachePrompt = &t.WantCache
	}
	if t.Dialect.Chat && takes.templateKwargs {
		body.TemplateKwargs = thinkingOff
	}
	if t.Dialect.Chat && takes.reasoningEffort {
		body.ReasoningEffort = "none"
	}
	return json.Marshal(body)
}

// thinkingOff has both names: DeepSeek's and Kimi's templates read the second.
var thinkingOff = json.RawMessage(`{"enable_thinking":false,"thinking":false}`)

type plainMessage struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

func openAIMessage(m prompt.Message) (json.RawMessage, error) {
	if m.Raw != nil {
		return m.Raw, nil
	}
	return json.Marshal(plainMessage{m.Role, m.Text})
}

func decodeOpenAI(r *Reply, event []byte) {
	var choices, usage, timings []byte
	eachField(event, func(key, value []byte, kind jsonparser.ValueType) {
		switch string(key) {
		case "choices":
			choices = value
		case "usage":
			usage = value
		case "timings":
			timings = value
		case "error":
			r.failWith(value, kind)
		case "object":
			if string(value) == "error" {
				r.failWith(event, jsonparser.Object)
			}
		case "model":
			r.noteModel(value)
		case "sglext":
			decodeSpecDetails(r, value)
		case "metrics":
			decodeVLLMSpeculation(&r.whole, value)
		}
	})
	// Counts beside a choice are that sequence's; alone, they are the whole request's.
	owner := &r.whole
	eachItem(choices, func(choice []byte) {
		if seq := decodeChoice(r, choice); seq != nil {
			owner = &seq.Usage
			decodeTimings(owner, timings)
			decodeUsage(owner, usage)
			r.endChunk(seq)
		}
	})
	if owner == &r.whole {
		decodeTimings(owner, timings)
		decodeUsage(owner, usage)
	}
}

func decodeChoice(r *Reply, choice []byte) *Sequence {
	index, ids, finish := 0, 0, []byte(nil)
	eachField(choice, func(key, value []byte, _ jsonparser.ValueType) {
		switch string(key) {
		case "index":
			index = integer(value)
		case "text":
			r.addText(value)
		case "delta":
			decodeDelta(r, value)
		case "finish_reason":
			finish = value
		case "token_ids":
			eachItem(value, func([]byte) { ids++ })
		}
	})
	seq := r.sequence(index)
	if seq == nil {
		return nil
	}
	seq.span.ids += ids
	r.hasIDs = r.hasIDs || ids > 0
	if len(finish) > 0 {
		r.finish(seq, string(finish))
	}
	return seq
}

// decodeDelta also reads Ollama's native message, whose fields mean the same.
func decodeDelta(r *Reply, delta []byte) {
	eachField(delta, func(key, value []byte, _ jsonparser.ValueType) {
		switch string(key) {
		case "content", "refusal":
			r.addText(value)
		case "reasoning_content", "reasoning", "thinking":
			r.addAside(value)
			r.hasReasoning = r.hasReasoning || len(value) > 0
		case "role":
			r.hasRole = true
		case "function_call":
			r.addAside(field(value, "arguments"))
		case "tool_calls":
			eachItem(value, func(call []byte) { r.addAside(field(field(call, "function"), "arguments")) })
		}
	})
}

// decodeUsage passes over zeros, which Ollama sends with every chunk.
func decodeUsage(u *Usage, usage []byte) {
	total := 0
	eachField(usage, func(key, value []byte, _ jsonparser.ValueType) {
		switch string(key) {
		case "prompt_tokens":
			u.Prompt = integer(value)
		case "completion_tokens":
			u.Output = integer(value)
		case "prompt_tokens_details":
			u.setCached(field(value, "cached_tokens"))
		case "completion_tokens_details", "output_tokens_details":
			u.Reasoning = cmp.Or(integer(field(value, "reasoning_tokens")), u.Reasoning)
		case "reasoning_tokens":
			u.Reasoning = cmp.Or(integer(value), u.Reasoning)
		case "total_tokens":
			total = integer(value)
		}
	})
	if total == u.Prompt+u.Output+u.Reasoning { // this server counts reasoning beside the output
		u.Output += u.Reasoning
	}
}

func decodeVLLMSpeculation(u *Usage, metrics []byte) {
	speculation := field(metrics, "speculative_decoding")
	u.AcceptLength = number(field(speculation, "mean_acceptance_length"))
	u.Drafted = integer(field(speculation, "num_draft_tokens"))
	u.Accepted = integer(field(speculation, "num_accepted_draft_tokens"))
}
