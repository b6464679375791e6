package prompt

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A Source returns the index-th prompt of a round. The same index gives the same prompt but for the tag; an empty tag
// leaves it untagged.
type Source func(index int, tag string) (Prompt, error)

// Literal returns a Source that always says text.
func Literal(text string) Source {
	return func(_ int, tag string) (Prompt, error) {
		return Prompt{Messages: []Message{userMessage(text).tagged(tag)}}, nil
	}
}

// TagLength is the number of characters in a tag.
const TagLength = 12

// Tag returns the last digits of serial, least significant first, so that consecutive requests differ in their first
// character. Digits are used because their token count barely varies.
func Tag(serial uint64) string {
	var digits [TagLength]byte
	for i := range digits {
		digits[i] = '0' + byte(serial%10)
		serial /= 10
	}
	return string(digits[:])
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

// A Turn is what a user adds to a conversation, and how it is to be answered. Its fields are as in a Prompt.
type Turn struct {
	Messages     []Message
	OutputTokens int
	Options      json.RawMessage
}

// Continued returns the prompt of the next turn, given the server's answer to this one.
func (p Prompt) Continued(answer string) Prompt {
	next := p.FollowUps[0]
	p.Messages = slices.Concat(p.Messages, []Message{{Role: roleAssistant, Text: answer}}, next.Messages)
	p.FollowUps, p.OutputTokens, p.Options = p.FollowUps[1:], next.OutputTokens, next.Options
	return p
}

// WithModels returns p with only those models in its turns' options that keep accepts.
func (p Prompt) WithModels(keep func(model string) bool) Prompt {
	filter := func(options json.RawMessage) json.RawMessage {
		if keep(gjson.GetBytes(options, "model").String()) {
			return options
		}
		return withoutModel(options)
	}
	p.Options, p.FollowUps = filter(p.Options), slices.Clone(p.FollowUps)
	for i, turn := range p.FollowUps {
		p.FollowUps[i].Options = filter(turn.Options)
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
