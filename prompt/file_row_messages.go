package prompt

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

var (
	contentKeys = []string{"content", "value", "text", "prompt"}
	// messageKeys are what a message holds besides its content.
	messageKeys = []string{"role", "from", "name", "toolcallid", "toolcalls", "functioncall", "reasoningcontent"}
)

// A rowMessage is a message of a row, with what it asks of the reply.
type rowMessage struct {
	Message
	settings
	// unsent names the fields that were left out.
	unsent []string
	// prefill marks an assistant's message that the server is to continue, as opposed to a reference answer.
	prefill bool
}

func textMessage(role, text string) rowMessage {
	return rowMessage{Role: role, Text: text}
}

func containsText(messages []rowMessage, text string) bool {
	return slices.ContainsFunc(messages, func(m rowMessage) bool { return strings.Contains(m.Text, text) })
}

// parseMessages reads a text or a list of messages.
func parseMessages(f field, ignored ignoreList) (messages []rowMessage, err error) {
	switch {
	case f.blank():
		return nil, nil
	case f.IsObject(), f.in(chatKeys) && !f.IsArray():
		return nil, f.invalid(`write a list of messages, or a text under "prompt"`)
	case !f.IsArray():
		return []rowMessage{textMessage(roleUser, f.String())}, nil
	}
	for _, value := range f.ForEach {
		if value.Type != gjson.String && !value.IsObject() {
			return nil, fmt.Errorf("%q holds %.40s; write each turn as a text or a message object", f.name, value.Raw)
		}
		m, err := parseRowMessage(ignored.flatten(newRecord(value)))
		if err != nil {
			return nil, err
		}
		if m.Text != "" || m.Raw != nil || m.Role == roleAssistant && m.outputTokens > 0 {
			messages = append(messages, m)
		}
	}
	return messages, nil
}

// parseHistory reads earlier turns, as messages or as pairs of a question and its answer. It returns none for a
// history in any other form, which is then sent as a context.
func parseHistory(f field, ignored ignoreList) (messages []rowMessage, err error) {
	if !f.IsArray() {
		return nil, nil
	}
	if newRecord(f.Get("0")).has("role", "from") {
		return parseMessages(f, ignored)
	}
	for _, pair := range f.ForEach {
		texts := pair.Array()
		if len(texts) != 2 || texts[0].Type != gjson.String || texts[1].Type != gjson.String {
			return nil, nil
		}
		messages = append(messages, textMessage(roleUser, texts[0].Str), textMessage(roleAssistant, texts[1].Str))
	}
	return messages, nil
}

// parseRowMessage reads a message and its other fields. Only a message that gets a reply has options and extras.
func parseRowMessage(r record) (m rowMessage, err error) {
	m.Message, err = parseMessage(r)
	if err != nil {
		return m, err
	}
	if tools := r.get("tools"); !tools.empty() {
		return m, unsendableError{tools.name, "is within a turn", "move it to the row"}
	}
	contentKey := r.get(contentKeys...).key
	r = r.without(messageKeys...)
	if m.Role != roleUser && m.Role != roleTool {
		m.unsent = r.without(contentKey).without(lengthKeys...).names()
		m.outputTokens, err = r.get(lengthKeys...).tokens()
		return m, err
	}
	m.settings, err = parseSettings(r)
	if err != nil {
		return m, err
	}
	extra, err := parseExtras(r, contentKey, []rowMessage{m})
	m.Message, m.unsent = extra.addTo(m.Message), extra.unsent.names()
	return m, err
}

func parseMessage(r record) (Message, error) {
	if !r.blank() && !r.has(contentKeys...) && !r.has("toolcalls", "functioncall") {
		return Message{}, errors.New(`a turn has no "content", "value" or "text"; give that name to its text`)
	}
	role, err := parseRole(r.get("role", "from").String())
	if err != nil {
		return Message{}, err
	}
	text, parts := parseContent(r.get(contentKeys...))
	raw := rawMessage{
		Role: role, Name: r.get("name").Str, ToolCallID: r.get("toolcallid").Str,
		Reasoning: r.get("reasoningcontent").Str,
	}
	if calls := r.get("toolcalls"); calls.Get("0").Exists() {
		raw.ToolCalls = compact(calls.Raw)
	}
	if call := r.get("functioncall"); call.IsObject() {
		raw.FunctionCall = compact(call.Raw)
	}
	hasCalls := raw.ToolCalls != nil || raw.FunctionCall != nil
	if parts != nil || hasCalls || cmp.Or(raw.Name, raw.ToolCallID, raw.Reasoning) != "" {
		return raw.withContent(text, parts), nil
	}
	return Message{Role: role, Text: text}, nil
}

// parseContent returns the text of a string or a list of content parts, and the parts too if they are more than text.
func parseContent(f field) (text string, parts []json.RawMessage) {
	if !f.IsArray() {
		return f.String(), nil
	}
	var texts []string
	for _, part := range f.ForEach {
		if t := newRecord(part).get("text", "prompt"); t.Type == gjson.String {
			texts, parts = append(texts, t.Str), append(parts, textPart(t.Str))
		} else if part.IsObject() && part.Get("type").Str != "text" {
			parts = append(parts, json.RawMessage(part.Raw))
		}
	}
	if len(parts) == len(texts) {
		parts = nil
	}
	return strings.Join(texts, "\n"), parts
}

func parseRole(name string) (string, error) {
	switch role := plainKey(name); role {
	case "", roleUser, "human", "prompter":
		return roleUser, nil
	case roleAssistant, "gpt", "chatgpt", "bing", "bard", "bot", "model", "ai", "functioncall":
		return roleAssistant, nil
	case roleTool, "observation", "functionresponse", "ipython":
		return roleTool, nil
	case roleSystem, roleDeveloper, roleFunction:
		return strings.Clone(role), nil // Or it would keep the whole line in memory.
	}
	return "", fmt.Errorf("a turn has the unknown role %.40q; use system, user, assistant or tool", name)
}
