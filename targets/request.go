package targets

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"screen/prompt"
)

// An Ask is what to generate, in any dialect.
type Ask struct {
	Prompts []prompt.Prompt
	// Batch sends the prompts as a list, of token ids where the server has a tokenizer.
	Batch     bool
	MaxTokens int
	// Natural lets the answer stop before MaxTokens.
	Natural bool
	// Template applies the chat template in a dialect that would not, if the server can.
	Template bool
	// Keep keeps the answer's text and token ids.
	Keep bool
}

// A Request is an Ask ready to be sent.
type Request struct {
	Path      string
	Body      []byte
	Sequences int
	MaxTokens int
	// Natural and Keep are the Ask's.
	Natural, Keep bool

	dialect *Dialect
}

// Request encodes an ask. Batches and templates cost calls to the server's tokenizer.
func (t *Target) Request(ctx context.Context, ask Ask) (*Request, error) {
	settings, err := t.settings(shape{ask.MaxTokens, !ask.Natural, ask.Batch})
	if err != nil {
		return nil, err
	}
	name, value, err := t.promptField(ctx, ask)
	if err != nil {
		return nil, err
	}
	tools := ask.Prompts[0].Tools
	body := make([]byte, 0, len(value)+len(tools)+len(settings)+32)
	body = append(fmt.Appendf(body, `{"%s":`, name), value...)
	if t.Dialect.Chat && tools != nil {
		body = append(append(body, `,"tools":`...), tools...)
	}
	body = append(append(body, ','), settings[1:]...)
	return &Request{t.path(), body, len(ask.Prompts), ask.MaxTokens, ask.Natural, ask.Keep, t.Dialect}, nil
}

func (t *Target) path() string {
	if t.Dialect.underV1 {
		return t.address.v1 + t.Dialect.path
	}
	return t.Dialect.path
}

// settings returns a request's JSON but for its prompt: the dialect's fields,
// without those that the server refuses, and with the user's merged in.
func (t *Target) settings(s shape) ([]byte, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if settings, ok := t.encoded[s]; ok {
		return settings, nil
	}
	settings, err := t.Dialect.settings(t, s)
	for _, name := range t.Refused {
		if err == nil {
			settings, err = jsonpatch.MergePatch(settings, fmt.Appendf(nil, `{"%s":null}`, name))
		}
	}
	if err == nil && t.ExtraBody != nil {
		settings, err = jsonpatch.MergePatch(settings, t.ExtraBody)
	}
	if err != nil {
		return nil, fmt.Errorf("--extra-body: %w", err)
	}
	t.encoded[s] = settings
	return settings, nil
}

func (t *Target) promptField(ctx context.Context, ask Ask) (name string, value []byte, err error) {
	d := t.Dialect
	if d.Chat {
		value, err = encodeMessages(ask.Prompts[0].Messages, d.message)
		return "messages", value, err
	}
	values := make([][]byte, len(ask.Prompts))
	for i, p := range ask.Prompts {
		if values[i], err = t.rawPrompt(ctx, p, ask); err != nil {
			return "", nil, err
		}
	}
	name, value = d.textField, values[0]
	if value[0] == '[' {
		name = d.idsField
	}
	if ask.Batch {
		value = jsonArray(values)
	}
	return name, value, nil
}

// rawPrompt returns a JSON string, or an array of token ids.
func (t *Target) rawPrompt(ctx context.Context, p prompt.Prompt, ask Ask) ([]byte, error) {
	switch {
	case ask.Template && t.templates:
		return t.templatedIDs(ctx, p)
	case ask.Batch && t.tokenizes:
		return t.tokenIDs(ctx, p.Text())
	}
	return json.Marshal(p.Text())
}

func encodeMessages(messages []prompt.Message, encode func(prompt.Message) (json.RawMessage, error)) ([]byte, error) {
	values := make([][]byte, len(messages))
	for i, m := range messages {
		var err error
		if values[i], err = encode(m); err != nil {
			return nil, err
		}
	}
	return jsonArray(values), nil
}

func jsonArray(values [][]byte) []byte {
	return bytes.Join([][]byte{[]byte("["), bytes.Join(values, []byte(",")), []byte("]")}, nil)
}

// MergeBodies merges one extra body into another, which may be nil, keeping their nulls.
func MergeBodies(base, over json.RawMessage) (json.RawMessage, error) {
	if base == nil {
		return over, nil
	}
	return jsonpatch.MergeMergePatches(base, over)
}
