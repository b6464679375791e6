package targets

import (
	"cmp"
	"context"
	"encoding/json"

	"screen/prompt"
)

// chatDialect and completionsDialect are OpenAI's two streaming APIs, which nearly every server has.
type (
	chatDialect        struct{ openAIEvents }
	completionsDialect struct{ openAIEvents }
)

func (chatDialect) Traits() Traits {
	return Traits{
		Name: "chat", Chat: true, path: "/chat/completions", underV1: true, needsModel: true,
		reserved: "stream messages", repetitive: true,
	}
}

func (completionsDialect) Traits() Traits {
	return Traits{
		Name: "completions", path: "/completions", underV1: true, needsModel: true,
		reserved: "stream prompt", repetitive: true,
	}
}

type openAIOptions struct {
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
	SkipSpecial     *bool           `json:"skip_special_tokens,omitempty"`
	CachePrompt     *bool           `json:"cache_prompt,omitempty"`
	TemplateKwargs  json.RawMessage `json:"chat_template_kwargs,omitempty"`
	ReasoningEffort string          `json:"reasoning_effort,omitempty"`
	SpecDetails     bool            `json:"return_spec_tokens_details,omitempty"`
}

func openAIDefaults(t *Target, gen generation) openAIOptions {
	takes := t.family.takes
	options := openAIOptions{
		Model: t.Model, Stream: true, MaxTokens: gen.maxTokens, Sampling: t.Sampling,
		IgnoreEOS: takes.ignoreEOS && gen.exact,
	}
	// SGLang's Rust frontend, which may also be behind a router, hands a request with this field to other code.
	options.SpecDetails = takes.specDetails && t.Server.Frontend == ""
	options.StreamOptions.IncludeUsage = true
	options.StreamOptions.ContinuousUsage = takes.runningUsage && gen.batch
	if t.refuses("max_tokens") {
		options.MaxCompletionTokens = gen.maxTokens
	}
	if takes.specialTokens {
		options.SkipSpecial = gen.skipSpecialTokens()
	}
	if t.family.seedChangesSampler {
		options.Seed = nil // one that the user gave is merged in later
	}
	if takes.cachePrompt {
		options.CachePrompt = &t.WantCache
	}
	return options
}

// thinkingOff has both names: DeepSeek's and Kimi's templates read the second.
var thinkingOff = json.RawMessage(`{"enable_thinking":false,"thinking":false}`)

func (chatDialect) defaults(t *Target, gen generation, user userFields) ([]byte, error) {
	options := openAIDefaults(t, gen)
	// OpenAI refuses a request with both names of the limit, but some known servers heed only the older one.
	if user.Get("max_completion_tokens").Int() > 0 && !t.Known() {
		options.MaxTokens = 0
	}
	if t.family.takes.templateKwargs {
		options.TemplateKwargs = thinkingOff
	}
	if t.family.takes.reasoningEffort {
		options.ReasoningEffort = "none"
	}
	return json.Marshal(options)
}

func (completionsDialect) defaults(t *Target, gen generation, _ userFields) ([]byte, error) {
	return json.Marshal(openAIDefaults(t, gen))
}

func (chatDialect) encode(_ context.Context, _ *Target, ask Ask, options []byte) ([]byte, error) {
	messages, err := jsonArray(ask.Prompts[0].Messages, openAIMessage)
	return withField("messages", messages, withField("tools", ask.Prompts[0].Tools, options)), err
}

func (completionsDialect) encode(ctx context.Context, t *Target, ask Ask, options []byte) ([]byte, error) {
	value, _, err := t.textOrIDs(ctx, ask)
	return withField("prompt", value, options), err
}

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

// openAIEvents decodes the events of both APIs.
type openAIEvents struct{}

func (openAIEvents) decode(r *Reply, event jsonValue) {
	var choices, usage, timings jsonValue
	for name, value := range event.fields {
		switch name {
		case "choices":
			choices = value
		case "usage":
			usage = value
		case "timings":
			timings = value
		case "error":
			r.failWith(value)
		case "object":
			if value == `"error"` {
				r.failWith(event)
			}
		case "model":
			r.noteModel(value)
		case "sglext":
			decodeSpecDetails(r, value.field("spec_tokens_details"))
		case "metrics":
			decodeVLLMSpeculation(&r.total, value.field("speculative_decoding"))
		}
	}
	// Counts beside a choice are that sequence's; alone, they are the whole request's.
	alone := true
	for choice := range choices.items {
		alone = false
		seq := decodeChoice(r, choice)
		decodeTimings(&seq.Usage, timings)
		decodeUsage(&seq.Usage, usage)
		r.endChunk(seq)
	}
	if alone {
		decodeTimings(&r.total, timings)
		decodeUsage(&r.total, usage)
	}
}

func decodeChoice(r *Reply, choice jsonValue) *Sequence {
	index, ids, reason := 0, 0, ""
	for name, value := range choice.fields {
		switch name {
		case "index":
			index = value.integer()
		case "text":
			r.addAnswer(value.escaped())
		case "delta":
			decodeDelta(r, value)
		case "finish_reason":
			reason = value.escaped()
		case "token_ids":
			for range value.items {
				ids++
			}
		}
	}
	seq := r.sequence(index)
	seq.span.ids += ids
	r.event.hasIDs = r.event.hasIDs || ids > 0
	if reason != "" {
		r.finish(seq, reason)
	}
	return seq
}

// decodeDelta also reads Ollama's native message, whose fields mean the same.
func decodeDelta(r *Reply, delta jsonValue) {
	for name, value := range delta.fields {
		switch name {
		case "content", "refusal":
			r.addAnswer(value.escaped())
		case "reasoning_content", "reasoning", "thinking":
			r.addReasoning(value.escaped())
		case "role":
			r.event.hasRole = true
		case "function_call":
			r.addOutput(value.field("arguments").escaped())
		case "tool_calls":
			for call := range value.items {
				r.addOutput(call.field("function").field("arguments").escaped())
			}
		}
	}
}

func decodeUsage(u *Usage, usage jsonValue) {
	total := 0
	for name, value := range usage.fields {
		switch name {
		case "prompt_tokens":
			u.Prompt = value.integer()
		case "completion_tokens":
			u.Output = value.integer()
		case "prompt_tokens_details":
			u.setCached(value.field("cached_tokens"))
		case "completion_tokens_details", "output_tokens_details":
			u.Reasoning = cmp.Or(value.field("reasoning_tokens").integer(), u.Reasoning)
		case "reasoning_tokens":
			u.Reasoning = cmp.Or(value.integer(), u.Reasoning)
		case "total_tokens":
			total = value.integer()
		}
	}
	if total == u.Prompt+u.Output+u.Reasoning { // this server counts reasoning beside the output
		u.Output += u.Reasoning
	}
}

func decodeVLLMSpeculation(u *Usage, speculation jsonValue) {
	u.AcceptLength = speculation.field("mean_acceptance_length").number()
	u.Drafted = speculation.field("num_draft_tokens").integer()
	u.Accepted = speculation.field("num_accepted_draft_tokens").integer()
}
