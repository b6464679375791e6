package sim

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
)

const maxBodyBytes = 256 << 20

// A body holds the fields that any endpoint reads; each ignores the others.
type body struct {
	Model    string    `json:"model"`
	Messages []message `json:"messages"`
	Prompt   prompts   `json:"prompt"`
	Stream   *bool     `json:"stream"`

	MaxTokens           *int `json:"max_tokens"`
	MaxCompletionTokens *int `json:"max_completion_tokens"`
	StreamOptions       struct {
		IncludeUsage    bool `json:"include_usage"`
		ContinuousUsage bool `json:"continuous_usage_stats"`
	} `json:"stream_options"`
	CacheSalt   string `json:"cache_salt"`
	SpecDetails bool   `json:"return_spec_tokens_details"`

	// llama.cpp
	NPredict    *int    `json:"n_predict"`
	CachePrompt *bool   `json:"cache_prompt"`
	Content     string  `json:"content"`
	Tokens      []token `json:"tokens"`

	// SGLang
	Text           prompts        `json:"text"`
	InputIDs       prompts        `json:"input_ids"`
	SamplingParams samplingParams `json:"sampling_params"`

	// Ollama
	Options struct {
		NumPredict *int `json:"num_predict"`
		NumCtx     int  `json:"num_ctx"`
	} `json:"options"`
	Raw       bool            `json:"raw"`
	Truncate  *bool           `json:"truncate"`
	KeepAlive json.RawMessage `json:"keep_alive"`
}

func readBody(w http.ResponseWriter, r *http.Request) (*body, *apiError) {
	var b body
	// Reading to the end lets net/http watch for a disconnect.
	raw, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if err == nil {
		err = json.Unmarshal(raw, &b)
	}
	if err != nil {
		return nil, badRequest("invalid request body: " + err.Error())
	}
	return &b, nil
}

func isTrue(b *bool) bool  { return b != nil && *b }
func isFalse(b *bool) bool { return b != nil && !*b }

type message struct {
	Role    string  `json:"role"`
	Content content `json:"content"`
}

// content is a message's text, sent as a string or as parts.
type content string

func (c *content) UnmarshalJSON(raw []byte) error {
	if raw[0] != '[' {
		return json.Unmarshal(raw, (*string)(c))
	}
	var parts []struct{ Type, Text string }
	err := json.Unmarshal(raw, &parts)
	for _, part := range parts {
		if part.Type != "text" {
			part.Text = "<|" + part.Type + "|>"
		}
		*c += content(part.Text)
	}
	return err
}

// prompts is a text, a list of token ids, or a batch of either.
type prompts struct {
	tokens  [][]token
	isText  bool // one string
	isBatch bool
}

func (p *prompts) UnmarshalJSON(raw []byte) error {
	switch raw[0] {
	case 'n':
		return nil
	case '"':
		var text string
		err := json.Unmarshal(raw, &text)
		*p = prompts{tokens: [][]token{tokenize(text)}, isText: true}
		return err
	case '[':
		if first := bytes.TrimSpace(raw[1:])[0]; first == '"' || first == '[' {
			return p.unmarshalBatch(raw)
		}
		p.tokens = make([][]token, 1)
		return json.Unmarshal(raw, &p.tokens[0])
	}
	return errors.New("a prompt must be a string or an array")
}

func (p *prompts) unmarshalBatch(raw []byte) error {
	var batch []prompts
	err := json.Unmarshal(raw, &batch)
	p.isBatch = true
	for _, one := range batch {
		p.tokens = append(p.tokens, one.tokens...)
	}
	return err
}

// single returns the only prompt, or nothing for a batch.
func (p prompts) single() []token {
	if len(p.tokens) != 1 {
		return nil
	}
	return p.tokens[0]
}

// chat returns the messages as one prompt, or none if there are no messages.
func (b *body) chat() [][]token {
	if len(b.Messages) == 0 {
		return nil
	}
	return [][]token{tokenize(applyTemplate(b.Messages))}
}

// promptAsChat is for Ollama, which applies the template to plain prompts too.
func (b *body) promptAsChat() [][]token {
	if !b.Prompt.isText {
		return nil
	}
	return [][]token{tokenize(applyTemplate([]message{{"user", content(detokenize(b.Prompt.single()))}}))}
}
