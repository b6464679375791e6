// Package prompt decides what to say to a server: generated prompts of a given
// size, users' datasets and traces, and the tags that keep each request out of
// the prefix cache. It uses no network and no clock.
package prompt

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A Message is one turn of a chat.
type Message struct {
	Role string
	// Text is all the text of the turn.
	Text string
	// Raw, when set, is the whole turn as an OpenAI message object, for turns
	// that hold more than text (images, tool calls).
	Raw json.RawMessage
}

// A Turn is what a user adds to a conversation, and how it is to be answered.
type Turn struct {
	Messages []Message
	// OutputTokens and Options are as in a Prompt.
	OutputTokens int
	Options      json.RawMessage
}

// A Prompt is what one request says.
type Prompt struct {
	Messages []Message
	// Tools is a dataset row's OpenAI "tools" array.
	Tools json.RawMessage
	// Options is a JSON object of a dataset row's own OpenAI-style request options, or nil.
	Options json.RawMessage
	// FollowUps are the user's later turns of a conversation.
	FollowUps []Turn
	// InputTokens is the size aimed at, or 0 for text that is sent as it is.
	InputTokens int
	// OutputTokens is the length that the data asks for, or 0.
	OutputTokens int
	// Primer is the opening that should be cached before the prompt is sent.
	Primer []Message
}

// Continued returns the prompt of the next turn, given the server's answer to this one.
func (p Prompt) Continued(answer string) Prompt {
	next := p.FollowUps[0]
	p.Messages = slices.Concat(p.Messages, []Message{{Role: roleAssistant, Text: answer}}, next.Messages)
	p.FollowUps, p.OutputTokens, p.Options = p.FollowUps[1:], next.OutputTokens, next.Options
	return p
}

// WithModels returns p without the models that its turns name and that keep rejects.
func (p Prompt) WithModels(keep func(model string) bool) Prompt {
	vetted := func(options json.RawMessage) json.RawMessage {
		if keep(gjson.GetBytes(options, "model").String()) {
			return options
		}
		return withoutModel(options)
	}
	p.Options, p.FollowUps = vetted(p.Options), slices.Clone(p.FollowUps)
	for i, turn := range p.FollowUps {
		p.FollowUps[i].Options = vetted(turn.Options)
	}
	return p
}

// Text returns the prompt for an API that takes no messages.
func (p Prompt) Text() string {
	texts := make([]string, len(p.Messages))
	for i, m := range p.Messages {
		texts[i] = m.Text
	}
	return strings.Join(texts, "\n\n")
}

// A Source returns the index-th prompt of a round. The same index gives the
// same prompt but for the tag; an empty tag leaves it untagged.
type Source func(index int, tag string) (Prompt, error)

// A Counter returns the size of a whole prompt as the server would report it.
type Counter func(Prompt) (tokens int, err error)
