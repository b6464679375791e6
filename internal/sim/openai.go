package sim

import (
	"bytes"
	"cmp"
	"fmt"
)

// openAIDialect is that of /v1/chat/completions and /v1/completions.
type openAIDialect struct {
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
	o := &openAIDialect{job: j, as: j.server.config.As, chat: chat}
	limit := cmp.Or(j.MaxCompletionTokens, j.MaxTokens)
	switch o.as {
	case asOllama:
		limit = j.MaxTokens
	case asLlama:
		limit = cmp.Or(j.NPredict, limit)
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
	o.head = fmt.Appendf(o.head, `{"id":"%s-%032x","object":%q,"created":%d,"model":%s,`,
		id, j.number, object, j.arrival.Unix(), j.server.model)
	if fingerprint := j.server.imitation.fingerprint; fingerprint != "" && o.as != asVLLM {
		o.head = fmt.Appendf(o.head, `"system_fingerprint":%q,`, fingerprint)
	}
	o.head = append(o.head, `"choices":`...)
	return o, j.prepare(prompts, limit)
}

// finishesOnText reports whether the last text carries the finish reason, with no event of its own.
func (o *openAIDialect) finishesOnText() bool {
	return o.as == asItself || o.as == asVLLM || o.as == asSGLang && !o.chat
}

func (o *openAIDialect) openChoice(b []byte, q *sequence) []byte {
	return appendInt(append(b, o.head...), `[{"index":`, q.index)
}

// openDelta opens a chat's choice up to the fields of its delta.
func (o *openAIDialect) openDelta(b []byte, q *sequence) []byte {
	b = append(o.openChoice(b, q), `,"delta":{`...)
	if o.as == asSGLang {
		b = append(b, `"reasoning_content":null,`...)
	}
	return b
}

// role appends the event that announces the role.
func (o *openAIDialect) role(b []byte, q *sequence) []byte {
	content, fields := `""},"logprobs":null`, &o.server.imitation.events
	if o.as == asLlama {
		content = `null}`
	}
	return fmt.Appendf(o.openDelta(b, q), `"role":"assistant","content":%s,"finish_reason":null%s}]%s}`+"\n\n",
		content, fields.inRole, fields.afterRole)
}

// closeChoice closes a choice after its text, and leaves the event open.
func (o *openAIDialect) closeChoice(b []byte, finished bool) []byte {
	fields := &o.server.imitation.events
	reason, inChoice := "null", fields.inChat
	if finished {
		reason, inChoice = `"length"`, fields.inLastChat
	}
	if !o.chat {
		inChoice = fields.inCompletion
	}
	return append(append(append(append(b, `,"logprobs":null,"finish_reason":`...), reason...), inChoice...), "}]"...)
}

func (o *openAIDialect) afterChoices() string {
	if o.chat {
		return o.server.imitation.events.afterChat
	}
	return o.server.imitation.events.afterCompletion
}

func (o *openAIDialect) output(b []byte, q *sequence, from int) []byte {
	switch {
	case !o.chat:
		b = append(o.openChoice(b, q), `,"text":"`...)
	case from == 0 && o.as == asOllama:
		b = append(o.openDelta(b, q), `"role":"assistant","content":"`...)
	case from == 0:
		b = append(o.openDelta(o.role(b, q), q), `"content":"`...)
	default:
		b = append(o.openDelta(b, q), `"content":"`...)
	}
	b = append(appendText(b, from, q.outputTokens), '"')
	if o.chat {
		b = append(b, '}')
	}
	b = o.closeChoice(b, q.done() && o.finishesOnText())
	switch {
	case o.as == asOllama && !o.chat && o.StreamOptions.IncludeUsage:
		b = append(openUsage(b, 0, 0), '}')
	case o.as != asOllama && o.as != asLlama && o.StreamOptions.IncludeUsage && o.StreamOptions.ContinuousUsage:
		b = append(openUsage(b, q.promptTokens, q.outputTokens), '}')
	default:
		b = append(b, o.afterChoices()...)
	}
	return append(b, "}\n\n"...)
}

func (o *openAIDialect) finish(b []byte, q *sequence) []byte {
	if o.finishesOnText() {
		return b
	}
	if o.chat {
		b = append(bytes.TrimSuffix(o.openDelta(b, q), []byte(",")), '}')
	} else {
		b = append(o.openChoice(b, q), `,"text":""`...)
	}
	b = o.closeChoice(b, true)
	if o.as == asLlama && !o.chat {
		b = o.appendUsage(b, []*sequence{q})
	} else if o.as == asLlama && !o.StreamOptions.IncludeUsage {
		b = o.appendTimings(b, q)
	}
	return append(b, "}\n\n"...)
}

func (o *openAIDialect) end(b []byte) []byte {
	if details := o.appendSpecDetails(nil); details != nil {
		b = fmt.Appendf(b, "%s[]%s}\n\n", o.head, details)
	}
	if o.StreamOptions.IncludeUsage && (o.chat || o.as != asLlama) {
		b = fmt.Appendf(b, "%s[]%s}\n\n", o.head, o.appendUsage(nil, o.sequences))
	}
	return append(b, sseDone...)
}

func (o *openAIDialect) failure(b []byte, e *apiError) []byte {
	if o.as == asOllama { // It loses the message.
		return append(o.openChoice(b, o.sequences[0]), `,"delta":{"content":""},"finish_reason":null}]}`+"\n\n"...)
	}
	return o.job.failure(b, e)
}

func (o *openAIDialect) whole(b []byte) []byte {
	choice := `{"index":%d,"text":"%s","logprobs":null,"finish_reason":"length"}`
	if o.chat {
		choice = `{"index":%d,"message":{"role":"assistant","content":"%s"},"logprobs":null,"finish_reason":"length"}`
	}
	b = o.appendEach(append(b, o.head...), true, func(b []byte, q *sequence) []byte {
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
func (o *openAIDialect) appendUsage(b []byte, sequences []*sequence) []byte {
	var prompt, output, cached, steps, accepted int
	for _, q := range sequences {
		prompt += q.promptTokens
		output += q.outputTokens
		cached += q.cachedTokens
		steps += q.steps
		accepted += q.acceptedDrafts()
	}
	if o.as == asVLLM {
		cached = sequences[0].cachedTokens // It reports only one prompt's.
	}
	b = openUsage(b, prompt, output)
	switch {
	case o.as == asVLLM && o.chat:
		b = fmt.Appendf(b, `,"prompt_tokens_details":{"cached_tokens":%d,"created_cache_tokens":0}`, cached)
	case o.as != asOllama && (cached > 0 || o.as != asSGLang):
		b = fmt.Appendf(b, `,"prompt_tokens_details":{"cached_tokens":%d}`, cached)
	case o.as == asSGLang && o.chat:
		b = append(b, `,"prompt_tokens_details":null`...)
	}
	b = append(append(b, o.server.imitation.events.inUsage...), '}')
	if o.as == asVLLM { // It gives this only once.
		b = fmt.Appendf(b, `,"system_fingerprint":%q`, o.server.imitation.fingerprint)
	}
	if drafts := o.server.engine.drafts(steps); o.as == asVLLM && drafts > 0 {
		b = fmt.Appendf(b, `,"metrics":{"speculative_decoding":{"mean_acceptance_length":%g,`+
			`"draft_acceptance_rate":%g,"num_spec_steps":%d,"num_draft_tokens":%d,"num_accepted_draft_tokens":%d}}`,
			1+ratio(accepted, steps), ratio(accepted, drafts), steps, drafts, accepted)
	}
	if o.as == asLlama {
		b = o.appendTimings(b, sequences[0])
	}
	return b
}

// appendSpecDetails appends SGLang's extension on speculative decoding, if it was asked for and there was any.
func (o *openAIDialect) appendSpecDetails(b []byte) []byte {
	offered := o.as == asSGLang || o.as == asItself
	if !offered || !o.SpecDetails || o.server.engine.drafts(o.sequences[0].steps) == 0 {
		return b
	}
	details := func(b []byte, q *sequence) []byte { return append(o.appendSpecStats(append(b, '{'), q), '}') }
	b = append(b, `,"sglext":{"spec_tokens_details":`...)
	return append(o.appendEach(b, len(o.sequences) > 1, details), '}')
}
