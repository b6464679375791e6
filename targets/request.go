package targets

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	"screen/prompt"
)

// An Ask is what to generate, in any dialect.
type Ask struct {
	// Prompts holds one prompt, unless Batch is set.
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
	// Options are those of the prompt's row in a dataset, which may hold a key.
	Options json.RawMessage

	dialect Dialect
}

// Request encodes an ask. Batches and templates cost calls to the server's tokenizer.
func (t *Target) Request(ctx context.Context, ask Ask) (*Request, error) {
	row := ask.Prompts[0].Options
	options, err := t.optionsFor(generation{maxTokens: ask.MaxTokens, exact: !ask.Natural, batch: ask.Batch}, row)
	if err != nil {
		return nil, err
	}
	body, err := t.Dialect.encode(ctx, t, ask, options.json)
	if errors.Is(err, ErrTokenizerLost) {
		body, err = t.Dialect.encode(ctx, t, ask, options.json) // as text this time
	}
	if err != nil {
		return nil, err
	}
	return &Request{
		Path: t.address.endpoint(t.Dialect), Body: body, Sequences: len(ask.Prompts), Keep: ask.Keep, Options: row,
		MaxTokens: options.maxTokens, Natural: !options.exact, dialect: t.Dialect,
	}, nil
}

// textOrIDs returns the prompt of a dialect that takes no messages: a JSON string or an array of token ids, and for
// a batch an array of those.
func (t *Target) textOrIDs(ctx context.Context, ask Ask) (value []byte, isIDs bool, err error) {
	encode := func(p prompt.Prompt) (json.RawMessage, error) {
		templated := ask.Template && t.templates
		if t.Tokenizes() && (templated || ask.Batch) {
			return t.promptIDs(ctx, p, templated)
		}
		return json.Marshal(p.Text())
	}
	if ask.Batch {
		value, err = jsonArray(ask.Prompts, encode)
		return value, bytes.HasPrefix(value, []byte("[[")), err
	}
	value, err = encode(ask.Prompts[0])
	return value, bytes.HasPrefix(value, []byte("[")), err
}
