package prompt

import (
	"bytes"
	"encoding/json"
	"slices"
)

const (
	roleSystem    = "system"
	roleUser      = "user"
	roleAssistant = "assistant"
	roleTool      = "tool"
)

// A wireMessage is the content of Message.Raw.
type wireMessage struct {
	Role         string          `json:"role"`
	Content      json.RawMessage `json:"content"`
	Name         string          `json:"name,omitempty"`
	ToolCallID   string          `json:"tool_call_id,omitempty"`
	ToolCalls    json.RawMessage `json:"tool_calls,omitempty"`
	FunctionCall json.RawMessage `json:"function_call,omitempty"`
	Reasoning    string          `json:"reasoning_content,omitempty"`
}

// quote returns text as a JSON string.
func quote(text string) json.RawMessage {
	quoted, _ := json.Marshal(text) // A string always encodes.
	return quoted
}

func textPart(text string) json.RawMessage {
	return slices.Concat([]byte(`{"type":"text","text":`), quote(text), []byte(`}`))
}

// wire returns m for editing, and the parts of its content if that is a list.
func (m Message) wire() (w wireMessage, parts []json.RawMessage) {
	if json.Unmarshal(m.Raw, &w) != nil {
		w = wireMessage{Role: m.Role}
	}
	_ = json.Unmarshal(w.Content, &parts) // Plain text has no parts.
	return w, parts
}

// beyondText reports a message that holds images or tool calls.
func (m Message) beyondText() bool {
	if m.Raw == nil {
		return false
	}
	w, parts := m.wire()
	return len(parts) > 0 || w.ToolCalls != nil || w.FunctionCall != nil
}

// encode returns the message with its content set to parts, or without any to text.
func (w wireMessage) encode(text string, parts []json.RawMessage) Message {
	if len(parts) > 0 {
		w.Content, _ = json.Marshal(parts) // They are valid JSON.
	} else {
		w.Content = quote(text)
	}
	raw, _ := json.Marshal(w) // So are its fields.
	return Message{Role: w.Role, Text: text, Raw: raw}
}

func (m Message) tagged(tag string) Message {
	if tag == "" || m.Raw == nil {
		m.Text = tagged(tag, m.Text)
		return m
	}
	w, parts := m.wire()
	if len(parts) > 0 {
		parts = slices.Insert(parts, 0, textPart(tag))
	}
	return w.encode(tagged(tag, m.Text), parts)
}

// compact returns valid JSON without the white space between its tokens.
func compact(value string) json.RawMessage {
	var out bytes.Buffer
	if json.Compact(&out, []byte(value)) != nil {
		return nil
	}
	return out.Bytes()
}
