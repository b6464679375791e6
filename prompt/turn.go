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

// A rowTurn is a message of a row, with what it asks of the reply.
type rowTurn struct {
	Message
	settings
	// unsent names the fields that were left out.
	unsent []string
	// prefill marks an assistant's message that is a part of the request, and no reference answer.
	prefill bool
}

// parseTurns reads a text or a list of turns.
func parseTurns(f field, ignored ignoreList) (turns []rowTurn, err error) {
	if f.blank() {
		return nil, nil
	}
	if !f.IsArray() {
		if f.IsObject() || slices.Contains(chatKeys, f.key) {
			return nil, fmt.Errorf("%q is %.40q; write a list of messages, or a text under \"prompt\"", f.name, f.String())
		}
		return []rowTurn{{Message: Message{Role: roleUser, Text: f.String()}}}, nil
	}
	for _, value := range f.ForEach {
		if value.Type != gjson.String && !value.IsObject() {
			return nil, fmt.Errorf("%q holds %.40s; write each turn as a text or a message object", f.name, value.Raw)
		}
		turn, err := parseTurn(ignored.open(newRecord(value)))
		if err != nil {
			return nil, err
		}
		if turn.Text != "" || turn.Raw != nil || turn.Role == roleAssistant && turn.outputTokens > 0 {
			turns = append(turns, turn)
		}
	}
	return turns, nil
}

// parseHistory reads earlier turns, as messages or as pairs of a question and its answer.
// A history in any other form has none, and is a context.
func parseHistory(f field, ignored ignoreList) (turns []rowTurn, err error) {
	switch first := f.Get("0"); {
	case !f.IsArray():
	case first.IsObject() && newRecord(first).has("role", "from"):
		return parseTurns(f, ignored)
	case first.IsArray():
		for _, pair := range f.ForEach {
			texts := pair.Array()
			if len(texts) != 2 || texts[0].Type != gjson.String || texts[1].Type != gjson.String {
				return nil, nil
			}
			turns = append(turns, rowTurn{Message: Message{Role: roleUser, Text: texts[0].Str}},
				rowTurn{Message: Message{Role: roleAssistant, Text: texts[1].Str}})
		}
	}
	return turns, nil
}

func parseTurn(r record) (turn rowTurn, err error) {
	if turn.Message, err = parseMessage(r); err != nil {
		return turn, err
	}
	if tools := r.get("tools"); !tools.empty() {
		return turn, tools.unsendable("is within a turn", "move it to the row")
	}
	contentKey := r.get(contentKeys...).key
	r = r.without(messageKeys...)
	if turn.Role != roleUser && turn.Role != roleTool {
		turn.unsent = r.without(contentKey).without(lengthKeys...).names()
		turn.outputTokens, err = r.get(lengthKeys...).tokens()
		return turn, err
	}
	if turn.settings, err = parseSettings(r); err != nil {
		return turn, err
	}
	material, err := parseMaterial(r, contentKey, []rowTurn{turn})
	turn.Message, turn.unsent = material.addTo(turn.Message), material.unsent.names()
	return turn, err
}

func parseMessage(r record) (Message, error) {
	if !r.blank() && !r.has(contentKeys...) && !r.has("toolcalls", "functioncall") {
		return Message{}, errors.New(`a turn has no "content", "value" or "text"; give that name to its text`)
	}
	role, err := parseRole(r.get("role", "from").String())
	content := r.get(contentKeys...)
	m := Message{Role: role, Text: content.String()}
	var parts []json.RawMessage
	if content.IsArray() {
		m.Text, parts = parseParts(content.Result)
	}
	w := wireMessage{Role: role, Name: r.get("name").Str, ToolCallID: r.get("toolcallid").Str}
	w.Reasoning = r.get("reasoningcontent").Str
	if calls := r.get("toolcalls"); calls.Get("0").Exists() {
		w.ToolCalls = compact(calls.Raw)
	}
	if call := r.get("functioncall"); call.IsObject() {
		w.FunctionCall = compact(call.Raw)
	}
	if parts != nil || cmp.Or(w.Name, w.ToolCallID, w.Reasoning) != "" || w.ToolCalls != nil || w.FunctionCall != nil {
		m = w.encode(m.Text, parts)
	}
	return m, err
}

// parseParts returns the text of a list of content parts, and the parts too if they hold more than text.
func parseParts(content gjson.Result) (text string, parts []json.RawMessage) {
	var texts []string
	for _, part := range content.ForEach {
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
	case roleSystem:
		return roleSystem, nil
	case "developer", "function":
		return strings.Clone(role), nil
	}
	return "", fmt.Errorf("a turn has the unknown role %.40q; use system, user, assistant or tool", name)
}
