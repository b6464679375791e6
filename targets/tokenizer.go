package targets

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"screen/prompt"
)

// tokenizeRequest has llama.cpp's fields and those of vLLM and SGLang. Each ignores the others'.
type tokenizeRequest struct {
	Model          string          `json:"model,omitempty"`
	Content        string          `json:"content,omitempty"`
	AddSpecial     bool            `json:"add_special,omitempty"`
	Prompt         string          `json:"prompt,omitempty"`
	Messages       json.RawMessage `json:"messages,omitempty"`
	TemplateKwargs json.RawMessage `json:"chat_template_kwargs,omitempty"`
}

// findTokenizer tries the endpoints once, since a gateway may hide them.
func (t *Target) findTokenizer(ctx context.Context) {
	if t.family.tokenizePath == "" {
		return
	}
	_, err := t.textIDs(ctx, "Hello")
	if err == nil && t.Known() {
		_, templateErr := t.templatedIDs(ctx, greeting)
		t.templates = templateErr == nil
	}
	t.tokenizes.Store(err == nil)
}

// ErrTokenizerLost says that a tokenizer which had worked has failed, and will not be used again.
var ErrTokenizerLost = errors.New("the server's tokenizer stopped answering")

// promptIDs returns the token ids of a prompt. After a failure the tokenizer is given up, because a gateway may limit
// calls to it and a run can go on without.
func (t *Target) promptIDs(ctx context.Context, p prompt.Prompt, templated bool) (ids []byte, err error) {
	if templated {
		ids, err = t.templatedIDs(ctx, p)
	} else {
		ids, err = t.textIDs(ctx, p.Text())
	}
	if err == nil || ctx.Err() != nil || errors.Is(err, ErrUnreachable) {
		return ids, err
	}
	t.tokenizes.Store(false)
	return nil, fmt.Errorf("%w: %w", ErrTokenizerLost, err)
}

var greeting = prompt.Prompt{Messages: []prompt.Message{{Role: "user", Text: "Hello"}}}

// textIDs returns text as a JSON array of ids, with the model's opening token.
func (t *Target) textIDs(ctx context.Context, text string) ([]byte, error) {
	request := tokenizeRequest{Model: t.Model}
	if t.family.rendersTemplate || !t.Known() {
		request.Content, request.AddSpecial = text, true
	}
	if !t.family.rendersTemplate {
		request.Prompt = text
	}
	return t.tokenize(ctx, request)
}

// templatedIDs returns the ids that a chat request for p would start from.
func (t *Target) templatedIDs(ctx context.Context, p prompt.Prompt) ([]byte, error) {
	messages, err := jsonArray(p.Messages, openAIMessage)
	if err != nil {
		return nil, err
	}
	request := tokenizeRequest{Model: t.Model, Messages: messages, TemplateKwargs: thinkingOff}
	if (userFields{gjson.ParseBytes(t.ExtraBody)}).turnsOn(thinkingFields) {
		request.TemplateKwargs = nil
	}
	if own := gjson.GetBytes(t.ExtraBody, "chat_template_kwargs"); own.IsObject() {
		request.TemplateKwargs = json.RawMessage(own.Raw)
	}
	if !t.family.rendersTemplate {
		return t.tokenize(ctx, request)
	}
	rendered, err := t.post(ctx, "/apply-template", request)
	if err != nil {
		return nil, err
	}
	return t.textIDs(ctx, gjson.GetBytes(rendered, "prompt").Str)
}

func (t *Target) tokenize(ctx context.Context, request tokenizeRequest) ([]byte, error) {
	reply, err := t.post(ctx, t.family.tokenizePath, request)
	if err != nil {
		return nil, err
	}
	ids := gjson.GetBytes(reply, "tokens")
	if ids.Get("0").Type != gjson.Number {
		return nil, errors.New("the server's tokenizer returned no tokens")
	}
	return []byte(ids.Raw), nil
}

func (t *Target) post(ctx context.Context, path string, request tokenizeRequest) ([]byte, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	if !t.Tokenizes() { // findTokenizer is calling, and the endpoint may not exist
		return t.probe(ctx, path, body)
	}
	// A long prompt takes longer to tokenize.
	timeout := 15*time.Second + time.Duration(len(body))*10*time.Microsecond
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, ErrNoAnswer)
	defer cancel()
	return t.fetch(ctx, path, body)
}

// Counter sizes prompts with the server's tokenizer. Where that cannot apply the chat template, the template's size
// is learnt once from reported, which asks the server for a prompt's usage.
func (t *Target) Counter(ctx context.Context, reported prompt.Counter) (prompt.Counter, error) {
	chat := t.Dialect.Traits().Chat
	templated, overhead := chat && t.templates, 0
	count := func(p prompt.Prompt) (int, error) {
		ids, err := t.promptIDs(ctx, p, templated)
		return bytes.Count(ids, []byte(",")) + 1 + overhead, err
	}
	if templated || !chat && t.Known() {
		return count, nil
	}
	bare, err := count(greeting)
	if err != nil {
		return nil, err
	}
	whole, err := reported(greeting)
	overhead = max(0, whole-bare)
	return count, err
}

// Tokenizes reports whether the server has a tokenizer to size prompts with.
func (t *Target) Tokenizes() bool { return t.tokenizes.Load() }
