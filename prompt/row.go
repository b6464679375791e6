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

// The keys of a dataset's rows, in order of preference.
var (
	chatKeys   = []string{"messages", "conversations", "conversation", "turns"}
	textKeys   = []string{"prompt", "instruction", "question", "text", "textinput", "input", "query"}
	promptKeys = slices.Concat(textKeys, chatKeys)
	lengthKeys = []string{"outputtokens", "outputlength", "outputlen", "outputtokenscount", "maxcompletiontokens", "maxtokens", "maxoutputtokens", "maxnewtokens"}
	answerKeys = []string{"completion", "response", "output", "answer"}
)

// bytesPerToken turns a reference answer into an output length. It is not
// measured, so that every server gets the same workload.
const bytesPerToken = 4

// An exchange is what a row sends first, and the length of the reply to it.
type exchange struct {
	messages     []Message
	outputTokens int
}

// A row is one entry of a dataset.
type row struct {
	// single is sent as a request of its own; opening starts a conversation,
	// and is empty without followUps.
	single, opening exchange
	followUps       []Message
	tools           json.RawMessage
}

// parseRow returns a row without messages if r asks nothing.
func parseRow(r record) (row, error) {
	if body := r.get("body"); body.IsObject() {
		r = newRecord(body.Result)
	}
	if !r.has(promptKeys...) {
		if r.has("hashids", "inputlength") {
			return row{}, errors.New("the row has lengths but no text; replay this file with --trace")
		}
		return row{}, errors.New(`the row has no "prompt", "text", "messages" or "conversations"; give that name to the field to send`)
	}
	length := r.get(lengthKeys...)
	outputTokens, err := length.tokens()
	if err := cmp.Or(err, r.unambiguous(promptKeys...), r.unambiguous(length.key)); err != nil {
		return row{}, err
	}
	f := r.get(chatKeys...).structured()
	if f.blank() {
		f = r.get(textKeys...)
	}
	turns, firstLength, err := parseTurns(f)
	if err != nil || len(turns) == 0 {
		return row{}, err
	}
	if context := r.get("input", "context"); f.key == "instruction" && !context.blank() {
		turns[0].Text += "\n\n" + context.String()
	}
	if system := r.get("system", "systemprompt", "instructions"); system.Type == gjson.String && turns[0].Role != roleSystem {
		turns = slices.Insert(turns, 0, Message{Role: roleSystem, Text: system.Str})
	}
	if answer := r.get(answerKeys...); answer.Type == gjson.String {
		turns = append(turns, Message{Role: roleAssistant, Text: answer.Str})
	}
	// OpenAI messages are one request; the other lists are conversations.
	whole := !slices.Contains(chatKeys[1:], f.key) && (!f.IsArray() || f.Get("0").IsObject())
	parsed := newRow(turns, whole, cmp.Or(outputTokens, firstLength))
	if tools := r.get("tools").structured(); whole && tools.IsArray() && tools.Get("0").Exists() {
		parsed.tools = compact(tools.Raw)
	}
	return parsed, nil
}

// newRow arranges turns. If they are whole, a single request holds them all;
// otherwise it holds the first question.
func newRow(turns []Message, whole bool, outputTokens int) row {
	var r row
	upTo := func(last int, messages []Message) exchange {
		e := exchange{messages, outputTokens}
		if outputTokens == 0 && last+1 < len(turns) && turns[last+1].Role == roleAssistant {
			e.outputTokens = (len(turns[last+1].Text) + bytesPerToken - 1) / bytesPerToken
		}
		return e
	}
	var system []Message
	last, usesTools := -1, false
	for i, m := range turns {
		switch {
		case m.Role == roleTool || m.Role == "function":
			last, usesTools = i, true
		case m.Role == roleSystem || m.Role == "developer":
			system = append(system, m)
		case m.Role == roleUser && r.opening.messages == nil:
			last, r.opening = i, upTo(i, append(slices.Clone(system), m))
		case m.Role == roleUser:
			last, r.followUps = i, append(r.followUps, m)
		}
	}
	r.single = r.opening
	if whole && last >= 0 {
		r.single = upTo(last, slices.Clone(turns[:last+1]))
	}
	// Results of tools only make sense after the recorded calls.
	if r.followUps == nil || whole && usesTools {
		r.opening, r.followUps = exchange{}, nil
	}
	return r
}

// parseTurns reads a text or a list of turns, and the output length that the first one asks for.
func parseTurns(f field) (turns []Message, outputTokens int, err error) {
	if f.blank() {
		return nil, 0, nil
	}
	if !f.IsArray() {
		if f.IsObject() || slices.Contains(chatKeys, f.key) {
			return nil, 0, fmt.Errorf("%q is %.40q; write a list of messages, or a text under \"prompt\"", f.name, f.String())
		}
		return []Message{{Role: roleUser, Text: f.String()}}, 0, nil
	}
	for _, value := range f.ForEach {
		r := newRecord(value)
		if value.Type != gjson.String && !value.IsObject() {
			return nil, 0, fmt.Errorf("%q holds %.40s; write each turn as a text or a message object", f.name, value.Raw)
		}
		m, err := parseMessage(r)
		if err == nil && len(turns) == 0 {
			outputTokens, err = r.get(lengthKeys...).tokens()
		}
		if err != nil {
			return nil, 0, err
		}
		if m.Text != "" || m.Raw != nil {
			turns = append(turns, m)
		}
	}
	return turns, outputTokens, nil
}

func parseMessage(r record) (Message, error) {
	if !r.blank() && !r.has("content", "value", "text", "prompt", "toolcalls", "functioncall") {
		return Message{}, errors.New(`a turn has no "content", "value" or "text"; give that name to its text`)
	}
	role, err := parseRole(r.get("role", "from").String())
	content := r.get("content", "value", "text", "prompt")
	m := Message{Role: role, Text: content.String()}
	var parts []json.RawMessage
	if content.IsArray() {
		m.Text, parts = parseParts(content.Result)
	}
	w := wireMessage{Role: role, Name: r.get("name").Str, ToolCallID: r.get("toolcallid").Str}
	if calls := r.get("toolcalls"); calls.Get("0").Exists() {
		w.ToolCalls = compact(calls.Raw)
	}
	if call := r.get("functioncall"); call.IsObject() {
		w.FunctionCall = compact(call.Raw)
	}
	if parts != nil || w.Name != "" || w.ToolCallID != "" || w.ToolCalls != nil || w.FunctionCall != nil {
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
