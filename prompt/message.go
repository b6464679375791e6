package prompt

import (
	"bytes"
	"encoding/json"
	"slices"
)

const (
	roleSystem    = "system"
	roleDeveloper = "developer"
	roleUser      = "user"
	roleAssistant = "assistant"
	roleTool      = "tool"
	roleFunction  = "function"
)

// A Message is one message of a chat.
type Message struct {
	Role string
	// Text is all the text of the message.
	Text string
	// Raw is the whole message as an OpenAI object if it holds more than text (images, tool calls), or else nil.
	Raw json.RawMessage
}

func userMessage(text string) Message { return Message{Role: roleUser, Text: text} }

// A rawMessage is the content of Message.Raw.
type rawMessage struct {
	Role         string          `json:"role"`
	Content      json.RawMessage `json:"content"`
	Name         string          `json:"name,omitempty"`
	ToolCallID   string          `json:"tool_call_id,omitempty"`
	ToolCalls    json.RawMessage `json:"tool_calls,omitempty"`
	FunctionCall json.RawMessage `json:"function_call,omitempty"`
	Reasoning    string          `json:"reasoning_content,omitempty"`
}

// decode returns m for editing, and the parts of its content if that is a list.
func (m Message) decode() (raw rawMessage, parts []json.RawMessage) {
	if json.Unmarshal(m.Raw, &raw) != nil {
		raw = rawMessage{Role: m.Role}
	}
	_ = json.Unmarshal(raw.Content, &parts) // Plain text has no parts.
	return raw, parts
}

// withContent returns the message with parts as its content, or with text if there are none.
func (raw rawMessage) withContent(text string, parts []json.RawMessage) Message {
	if len(parts) > 0 {
		raw.Content = marshal(parts)
	} else {
		raw.Content = marshal(text)
	}
	return Message{Role: raw.Role, Text: text, Raw: marshal(raw)}
}

func (m Message) hasImagesOrCalls() bool {
	if m.Raw == nil {
		return false
	}
	raw, parts := m.decode()
	return len(parts) > 0 || raw.ToolCalls != nil || raw.FunctionCall != nil
}

// tagged returns m with the tag in front.
func (m Message) tagged(tag string) Message {
	if tag == "" {
		return m
	}
	m.Text = tag + " " + m.Text
	if m.Raw == nil {
		return m
	}
	raw, parts := m.decode()
	if len(parts) > 0 {
		parts = slices.Insert(parts, 0, textPart(tag))
	}
	return raw.withContent(m.Text, parts)
}

func textPart(text string) json.RawMessage {
	return slices.Concat([]byte(`{"type":"text","text":`), marshal(text), []byte(`}`))
}

func imagePart(url string) json.RawMessage {
	return slices.Concat([]byte(`{"type":"image_url","image_url":{"url":`), marshal(url), []byte(`}}`))
}

// marshal encodes a value that is made of strings and valid JSON, which cannot fail.
func marshal(value any) json.RawMessage {
	encoded, _ := json.Marshal(value)
	return encoded
}

// compact returns valid JSON without the white space between its tokens, and nil for any other text.
func compact(value string) json.RawMessage {
	var out bytes.Buffer
	if json.Compact(&out, []byte(value)) != nil {
		return nil
	}
	return out.Bytes()
}
