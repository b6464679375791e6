package prompt

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"screen/setting"
)

// The keys of a dataset's rows, in order of preference.
var (
	chatKeys   = []string{"messages", "conversations", "conversation", "turns"}
	textKeys   = []string{"prompt", "instruction", "question", "text", "textinput", "input", "query"}
	promptKeys = slices.Concat(textKeys, chatKeys)
	systemKeys = []string{"system", "systemprompt", "systemmessage", "systeminstruction", "instructions"}
	answerKeys = []string{"completion", "response", "output", "answer"}
)

// bytesPerToken turns a reference answer into an output length. It is not measured, so that every server gets the
// same workload.
const bytesPerToken = 4

// A row is one entry of a dataset.
type row struct {
	// single is the row as a request of its own. It has no messages if the row asks nothing.
	single Turn
	// conversation is the row turn by turn, or nil if it has only one.
	conversation []Turn
	tools        json.RawMessage
	// statedTokens is the output length of single if the row gives it as a number.
	statedTokens int
}

// turns returns what the row sends in a conversation of up to limit turns.
func (r row) turns(limit int) []Turn {
	if limit <= 1 || r.conversation == nil {
		return []Turn{r.single}
	}
	return r.conversation[:min(limit, len(r.conversation))]
}

// allTurns returns every request that the row can make.
func (r row) allTurns() []Turn { return append([]Turn{r.single}, r.conversation...) }

// parseRow returns a record as a row, and the names of the fields that it leaves out.
func parseRow(r record, ignored ignoreList) (parsed row, unsent []string, err error) {
	r = ignored.flatten(r)
	if err := checkIsPrompt(r); err != nil {
		return row{}, nil, err
	}
	prompt := r.get(chatKeys...).structured()
	if prompt.blank() {
		prompt = r.get(textKeys...)
	}
	if prompt.key == "conversations" || prompt.key == "conversation" {
		// In a log of chats, "model" is the model that answered, and not one to ask for.
		unsent, r = record{r.get("model")}.names(), r.without("model")
	}
	shared, settingsErr := parseSettings(r)
	messages, messagesErr := parseMessages(prompt, ignored)
	history, historyErr := parseHistory(r.get(historyKeys...).structured(), ignored)
	tools, toolsErr := parseTools(r.get("tools").structured())
	if err := cmp.Or(settingsErr, r.checkUnambiguous(promptKeys...), messagesErr, historyErr, toolsErr); err != nil {
		return row{}, nil, err
	}
	if history != nil {
		r = r.without(historyKeys...)
	}
	extra, err := parseExtras(r.without("tools").without(systemKeys...), prompt.key, messages)
	if err != nil {
		return row{}, nil, err
	}
	messages = withExtras(messages, extra, history)
	unsent = append(unsent, extra.unsent.names()...)
	for _, m := range messages {
		unsent = append(unsent, m.unsent...)
	}

	// A list of OpenAI messages is one request. The other lists are conversations, which start at their first turn.
	isRequest := !prompt.in(chatKeys[1:]) && (!prompt.IsArray() || prompt.Get("0").IsObject())
	continues := string(shared.options["continue_final_message"]) == "true" || isRequest && prompt.inBody
	if last := len(messages) - 1; last >= 0 && messages[last].Role == roleAssistant && continues {
		messages[last].prefill, isRequest = true, true
	}
	messages = withSystem(messages, r)
	if answer := r.get(answerKeys...).Str; answer != "" {
		messages = append(messages, textMessage(roleAssistant, answer))
	}
	parsed = newRow(messages, isRequest, shared)
	parsed.tools = tools
	return parsed, unsent, nil
}

// otherRoute matches the url of a batch file's request that generates no text.
var otherRoute = regexp.MustCompile(
	`^/(?:.*/)?(?:embed|embeddings|moderations|rerank|score|classify|pooling|images|audio|videos)(?:$|[/?])`)

// checkIsPrompt fails for a row that is not a request for text.
func checkIsPrompt(r record) error {
	switch route := r.get("url").Str; {
	case otherRoute.MatchString(route) && slices.ContainsFunc(r, func(f field) bool { return f.inBody }):
		return fmt.Errorf("the row is a request to %.60q, which generates no text; "+
			"keep only the rows for chat or completions", route)
	case r.has(promptKeys...):
		return nil
	case r.has("hashids", "inputlength"):
		return fmt.Errorf("the row has lengths but no text; replay this file with %s", setting.Trace)
	}
	return errors.New(`the row has no "prompt", "text", "messages" or "conversations"; ` +
		`give that name to the field to send`)
}

// withExtras puts the extras into the first question, and the history before it unless the messages repeat it.
func withExtras(messages []rowMessage, extra extras, history []rowMessage) []rowMessage {
	if len(messages) == 0 && !extra.empty() { // A document may come with an empty question.
		messages = []rowMessage{textMessage(roleUser, "")}
	}
	first := slices.IndexFunc(messages, func(m rowMessage) bool { return m.Role == roleUser })
	if first < 0 {
		return messages
	}
	messages[first].Message = extra.addTo(messages[first].Message)
	if slices.ContainsFunc(history, func(m rowMessage) bool { return !containsText(messages, m.Text) }) {
		return slices.Insert(messages, first, history...)
	}
	return messages
}

// withSystem puts the row's system texts first, in one message, since many chat templates take only one.
func withSystem(messages []rowMessage, r record) []rowMessage {
	for _, f := range slices.Backward(r) {
		if !f.in(systemKeys) || f.blank() {
			continue
		}
		text, _ := parseContent(f)
		if text == "" {
			continue
		}
		if len(messages) == 0 || messages[0].Role != roleSystem {
			messages = slices.Insert(messages, 0, textMessage(roleSystem, text))
		} else if !strings.Contains(messages[0].Text, text) {
			messages[0].Message = extras{before: []string{text}}.addTo(messages[0].Message)
		}
	}
	return messages
}

// parseTools returns OpenAI's form of a list of tools, which datasets also give as bare functions.
func parseTools(f field) (json.RawMessage, error) {
	if !f.blank() && !f.IsArray() {
		return nil, unsendableError{f.name, "is not a list", "write a JSON list of OpenAI tools"}
	}
	var tools []string
	for _, tool := range f.Array() {
		if tool.Get("name").Exists() && !tool.Get("type").Exists() {
			tool.Raw = `{"type":"function","function":` + tool.Raw + `}`
		}
		tools = append(tools, tool.Raw)
	}
	if tools == nil {
		return nil, nil
	}
	return compact("[" + strings.Join(tools, ",") + "]"), nil
}

// newRow makes a turn of each question. The single request holds all the messages up to the last one that wants an
// answer if they are a request, and otherwise the first question.
func newRow(messages []rowMessage, isRequest bool, shared settings) (r row) {
	var all, pending []Message
	last := -1
	// Results of tools, and the start of a reply, only make sense after the recorded replies, not the server's own.
	needsRecording := false
	for i, m := range messages {
		all = append(all, m.Message)
		switch {
		case m.prefill, m.Role == roleTool, m.Role == roleFunction:
			last, needsRecording = i, true
		case m.Role == roleSystem, m.Role == roleDeveloper:
			pending = append(pending, m.Message)
		case m.Role == roleUser:
			turn, stated := newTurn(append(pending, m.Message), messages[i:], shared)
			if r.conversation == nil {
				r.single, r.statedTokens = turn, stated
			}
			r.conversation = append(r.conversation, turn)
			last, pending = i, nil
		}
	}
	if isRequest && last >= 0 {
		r.single, r.statedTokens = newTurn(slices.Clone(all[:last+1]), messages[last:], shared)
	}
	if len(r.conversation) == 1 || isRequest && needsRecording {
		r.conversation = nil
	}
	return r
}

// newTurn returns the turn that sends messages, the last of which is rest[0], and its output length if that is stated.
// The settings of that message come first, then those of the recorded reply, then the row's.
func newTurn(messages []Message, rest []rowMessage, shared settings) (turn Turn, stated int) {
	var reply rowMessage
	if len(rest) > 1 && rest[1].Role == roleAssistant {
		reply = rest[1]
	}
	stated = cmp.Or(rest[0].outputTokens, reply.outputTokens, shared.outputTokens)
	options := encodeOptions(shared.options, rest[0].options)
	return Turn{messages, cmp.Or(stated, answerTokens(reply.Text)), options}, stated
}

// answerTokens returns the length of a reference answer. It is 0 for a label, a number or a few words: they are what
// a reply is graded by, and say nothing of its length.
func answerTokens(answer string) int {
	const labelBytes, fewWordsBytes, fewWords = 16, 48, 3
	size := len(strings.TrimSpace(answer))
	if size <= labelBytes || size <= fewWordsBytes && len(strings.Fields(answer)) <= fewWords {
		return 0
	}
	return (len(answer) + bytesPerToken - 1) / bytesPerToken
}
