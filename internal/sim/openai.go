package sim

import (
	"cmp"
	"fmt"
)

// openAI is the dialect of /v1/chat/completions and /v1/completions.
type openAI struct {
	*job
	as   string
	chat bool
	// head opens every event of the stream, up to its choices.
	head []byte
}

func newChat(j *job) (dialect, *apiError) { return newOpenAI(j, true, j.chat()) }

func newCompletion(j *job) (dialect, *apiError) {
	if j.server.config.As == asOllama {
		return newOpenAI(j, false, j.promptAsChat())
	}
	return newOpenAI(j, false, j.Prompt.tokens)
}

func newOpenAI(j *job, chat bool, prompts [][]token) (dialect, *apiError) {
	o := &openAI{job: j, as: j.server.config.As, chat: chat}
	limit := cmp.Or(j.MaxCompletionTokens, j.MaxTokens)
	switch o.as {
	case asOllama:
		limit = j.MaxTokens
	case asLlama:
		limit = cmp.Or(j.NPredict, limit)
	}
	if e := j.prepare(prompts, limit); e != nil {
		return nil, e
	}
	id, object := "cmpl", "text_completion"
	if chat {
		id, object = "chatcmpl", "chat.completion"
	}
	if j.streamed {
		o.head = []byte("data: ")
		if chat {
			object += ".chunk"
		}
	}
	o.head = fmt.Appendf(o.head, `{"id":"%s-%032x","object":%q,"created":%d,"model":%s,`, id, j.number, object, j.arrival.Unix(), j.server.model)
	if fingerprint := j.server.persona.fingerprint; fingerprint != "" {
		o.head = fmt.Appendf(o.head, `"system_fingerprint":%q,`, fingerprint)
	}
	o.head = append(o.head, `"choices":`...)
	return o, nil
}

func (o *openAI) contentType() string { return sseType }

func (o *openAI) finishesOnText() bool { return o.as == asItself || o.as == asVLLM }

func (o *openAI) openChoice(b []byte, q *sequence) []byte {
	return appendInt(append(b, o.head...), `[{"index":`, q.index)
}

func (o *openAI) output(b []byte, q *sequence, from int) []byte {
	field := `,"text":"`
	if o.chat {
		field = `,"delta":{"content":"`
		switch {
		case from > 0:
		case o.as == asOllama:
			field = `,"delta":{"role":"assistant","content":"`
		case o.as == asLlama:
			b = append(o.openChoice(b, q), `,"delta":{"role":"assistant","content":null},"finish_reason":null}]}`+"\n\n"...)
		default:
			b = append(o.openChoice(b, q), `,"delta":{"role":"assistant","content":""},"logprobs":null,"finish_reason":null}]}`+"\n\n"...)
		}
	}
	b = append(appendText(append(o.openChoice(b, q), field...), from, q.outputTokens), '"')
	if o.chat {
		b = append(b, '}')
	}
	if q.done() && o.finishesOnText() {
		b = append(b, `,"logprobs":null,"finish_reason":"length","stop_reason":null,"token_ids":null}]`...)
	} else {
		b = append(b, `,"logprobs":null,"finish_reason":null,"token_ids":null}]`...)
	}
	switch {
	case o.as == asOllama && !o.chat && o.StreamOptions.IncludeUsage:
		b = append(openUsage(b, 0, 0), '}')
	case o.as != asOllama && o.as != asLlama && o.StreamOptions.IncludeUsage && o.StreamOptions.ContinuousUsage:
		b = append(openUsage(b, q.promptTokens, q.outputTokens), '}')
	}
	return append(b, "}\n\n"...)
}

func (o *openAI) finish(b []byte, q *sequence) []byte {
	if o.finishesOnText() {
		return b
	}
	if o.chat {
		b = append(o.openChoice(b, q), `,"delta":{},"finish_reason":"length"}]`...)
	} else {
		b = append(o.openChoice(b, q), `,"text":"","finish_reason":"length"}]`...)
	}
	if o.as == asLlama && !o.chat {
		b = o.appendUsage(b, []*sequence{q})
	} else if o.as == asLlama && !o.StreamOptions.IncludeUsage {
		b = appendTimings(b, o.server.engine, q)
	}
	return append(b, "}\n\n"...)
}

func (o *openAI) end(b []byte) []byte {
	if details := o.appendSpecDetails(nil); details != nil {
		b = fmt.Appendf(b, "%s[]%s}\n\n", o.head, details)
	}
	if o.StreamOptions.IncludeUsage && (o.chat || o.as != asLlama) {
		b = fmt.Appendf(b, "%s[]%s}\n\n", o.head, o.appendUsage(nil, o.sequences))
	}
	return append(b, sseDone...)
}

func (o *openAI) failure(b []byte, e *apiError) []byte {
	switch o.as {
	case asOllama: // It loses the message.
		return append(o.openChoice(b, o.sequences[0]), `,"delta":{"content":""},"finish_reason":null}]}`+"\n\n"...)
	case asLlama:
		return fmt.Appendf(b, "data: %s\n\n", o.server.errorBody(o.path, e))
	}
	return fmt.Appendf(b, "data: %s\n\n%s", e.nested(), sseDone)
}

func (o *openAI) whole(b []byte) []byte {
	choice := `{"index":%d,"text":"%s","logprobs":null,"finish_reason":"length"}`
	if o.chat {
		choice = `{"index":%d,"message":{"role":"assistant","content":"%s"},"logprobs":null,"finish_reason":"length"}`
	}
	b = appendEach(append(b, o.head...), o.sequences, func(b []byte, q *sequence) []byte {
		return fmt.Appendf(b, choice, q.index, appendText(nil, 0, q.outputTokens))
	})
	return append(o.appendSpecDetails(o.appendUsage(b, o.sequences)), '}')
}

func openUsage(b []byte, prompt, output int) []byte {
	b = appendInt(b, `,"usage":{"prompt_tokens":`, prompt)
	b = appendInt(b, `,"total_tokens":`, prompt+output)
	return appendInt(b, `,"completion_tokens":`, output)
}

// appendUsage appends the final counts, and the statistics that come with them.
func (o *openAI) appendUsage(b []byte, sequences []*sequence) []byte {
	var prompt, output, cached, steps, accepted int
	for _, q := range sequences {
		prompt, output, cached = prompt+q.promptTokens, output+q.outputTokens, cached+q.cachedTokens
		steps, accepted = steps+q.steps, accepted+q.acceptedDrafts()
	}
	if o.as == asVLLM {
		cached = sequences[0].cachedTokens // It reports only one prompt's.
	}
	b = openUsage(b, prompt, output)
	if o.as != asOllama && (cached > 0 || o.as != asSGLang) {
		b = fmt.Appendf(b, `,"prompt_tokens_details":{"cached_tokens":%d}`, cached)
	}
	b = append(b, '}')
	if drafts := o.server.engine.drafts(steps); o.as == asVLLM && drafts > 0 {
		b = fmt.Appendf(b, `,"metrics":{"speculative_decoding":{"mean_acceptance_length":%g,"draft_acceptance_rate":%g,`+
			`"num_spec_steps":%d,"num_draft_tokens":%d,"num_accepted_draft_tokens":%d}}`,
			1+ratio(accepted, steps), ratio(accepted, drafts), steps, drafts, accepted)
	}
	if o.as == asLlama {
		b = appendTimings(b, o.server.engine, sequences[0])
	}
	return b
}

func (o *openAI) appendSpecDetails(b []byte) []byte {
	engine := o.server.engine
	if !o.SpecDetails || (o.as != asSGLang && o.as != asItself) || engine.drafts(o.sequences[0].steps) == 0 {
		return b
	}
	details := func(b []byte, q *sequence) []byte { return append(appendSpecStats(append(b, '{'), engine, q), '}') }
	b = append(b, `,"sglext":{"spec_tokens_details":`...)
	if len(o.sequences) == 1 {
		return append(details(b, o.sequences[0]), '}')
	}
	return append(appendEach(b, o.sequences, details), '}')
}
