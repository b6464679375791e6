package targets

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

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
	// MaxTokens and Natural are the Ask's, unless the user's own fields say otherwise.
	MaxTokens int
	Natural   bool
	Keep      bool
	// Options are those of the prompt's row, which may hold a key.
	Options json.RawMessage

	dialect *Dialect
}

// Request encodes an ask. Batches and templates cost calls to the server's tokenizer.
func (t *Target) Request(ctx context.Context, ask Ask) (*Request, error) {
	asked := shape{maxTokens: ask.MaxTokens, exact: !ask.Natural, batch: ask.Batch}
	settings, err := t.settings(asked, ask.Prompts[0].Options)
	if err != nil {
		return nil, err
	}
	name, value, err := t.promptField(ctx, ask)
	if errors.Is(err, ErrTokenizerLost) {
		name, value, err = t.promptField(ctx, ask) // as text this time
	}
	if err != nil {
		return nil, err
	}
	tools := ask.Prompts[0].Tools
	body := make([]byte, 0, len(value)+len(tools)+len(settings.json)+32)
	body = append(fmt.Appendf(body, `{"%s":`, name), value...)
	if t.Dialect.Chat && tools != nil {
		body = append(append(body, `,"tools":`...), tools...)
	}
	body = append(append(body, ','), settings.json[1:]...)
	return &Request{
		Path: t.path(), Body: body, Sequences: len(ask.Prompts), Keep: ask.Keep, dialect: t.Dialect,
		MaxTokens: settings.shape.maxTokens, Natural: !settings.shape.exact, Options: ask.Prompts[0].Options,
	}, nil
}

func (t *Target) path() string {
	if t.Dialect.underV1 {
		return t.address.v1 + t.Dialect.path
	}
	return t.Dialect.path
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
	case ask.Template && t.templates && t.Tokenizes():
		ids, err := t.templatedIDs(ctx, p)
		return ids, t.loseTokenizer(ctx, err)
	case ask.Batch && t.Tokenizes():
		ids, err := t.tokenIDs(ctx, p.Text())
		return ids, t.loseTokenizer(ctx, err)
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
