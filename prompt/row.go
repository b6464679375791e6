package prompt

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The keys of a dataset's rows, in order of preference.
var (
	chatKeys   = []string{"messages", "conversations", "conversation", "turns"}
	textKeys   = []string{"prompt", "instruction", "question", "text", "textinput", "input", "query"}
	promptKeys = slices.Concat(textKeys, chatKeys)
	systemKeys = []string{"system", "systemprompt", "systemmessage", "systeminstruction", "instructions"}
	lengthKeys = []string{
		"outputtokens", "outputlength", "outputlen", "outputtokenscount", "expectedoutputlen", "completiontokens",
		"maxcompletiontokens", "maxtokens", "maxoutputtokens", "maxnewtokens", "maxgenlen", "numpredict", "npredict",
	}
	answerKeys = []string{"completion", "response", "output", "answer"}
)

// bytesPerToken turns a reference answer into an output length. It is not
// measured, so that every server gets the same workload.
const bytesPerToken = 4

// A row is one entry of a dataset.
type row struct {
	// single is sent as a request of its own.
	single Turn
	// conversation is empty unless it has several turns.
	conversation []Turn
	tools        json.RawMessage
	// statedTokens is the length of single if the row gives it as a number.
	statedTokens int
	// unsent names the fields that were left out.
	unsent []string
}

// parseRow returns a row without messages if r asks nothing.
func parseRow(r record, ignored ignoreList) (row, error) {
	r = ignored.open(r)
	if err := checkIsPrompt(r); err != nil {
		return row{}, err
	}
	f := r.get(chatKeys...).structured()
	if f.blank() {
		f = r.get(textKeys...)
	}
	var unsent []string
	if f.key == "conversations" || f.key == "conversation" { // In a log of chats, it names the model that answered.
		unsent, r = record{r.get("model")}.names(), r.without("model")
	}
	shared, settingsErr := parseSettings(r)
	turns, turnsErr := parseTurns(f, ignored)
	history, historyErr := parseHistory(r.get(historyKeys...).structured(), ignored)
	tools, toolsErr := parseTools(r.get("tools").structured())
	if err := cmp.Or(settingsErr, r.unambiguous(promptKeys...), turnsErr, historyErr, toolsErr); err != nil {
		return row{}, err
	}
	if history != nil {
		r = r.without(historyKeys...)
	}
	material, err := parseMaterial(r.without("tools").without(systemKeys...), f.key, turns)
	if err != nil {
		return row{}, err
	}
	if len(turns) == 0 && !material.empty() { // A document may come with an empty question.
		turns = []rowTurn{{Message: Message{Role: roleUser}}}
	}
	if first := slices.IndexFunc(turns, func(t rowTurn) bool { return t.Role == roleUser }); first >= 0 {
		turns[first].Message = material.addTo(turns[first].Message)
		if slices.ContainsFunc(history, func(t rowTurn) bool { return !saidIn(turns, t.Text) }) {
			turns = slices.Insert(turns, first, history...)
		}
	}
	// OpenAI messages are one request; the other lists are conversations.
	whole := !slices.Contains(chatKeys[1:], f.key) && (!f.IsArray() || f.Get("0").IsObject())
	continues := string(shared.options["continue_final_message"]) == "true"
	if last := len(turns) - 1; last >= 0 && turns[last].Role == roleAssistant && (continues || whole && f.inBody) {
		turns[last].prefill, whole = true, true
	}
	turns = withSystem(turns, r)
	if answer := r.get(answerKeys...); answer.Str != "" {
		turns = append(turns, rowTurn{Message: Message{Role: roleAssistant, Text: answer.Str}})
	}
	parsed := newRow(turns, whole, shared)
	parsed.tools, parsed.unsent = tools, slices.Concat(unsent, material.unsent.names(), parsed.unsent)
	return parsed, nil
}

// otherRoute matches the url of a batch file's request that generates no text.
var otherRoute = regexp.MustCompile(
	`^/(?:.*/)?(?:embed|embeddings|moderations|rerank|score|classify|pooling|images|audio|videos)(?:$|[/?])`)

// checkIsPrompt fails for a row that is something else than a request for text.
func checkIsPrompt(r record) error {
	switch route := r.get("url").Str; {
	case otherRoute.MatchString(route) && slices.ContainsFunc(r, func(f field) bool { return f.inBody }):
		return fmt.Errorf("the row is a request to %.60q, which generates no text; "+
			"keep only the rows for chat or completions", route)
	case r.has(promptKeys...):
		return nil
	case r.has("hashids", "inputlength"):
		return errors.New("the row has lengths but no text; replay this file with --trace")
	}
	return errors.New(`the row has no "prompt", "text", "messages" or "conversations"; ` +
		`give that name to the field to send`)
}

// withSystem puts the row's system texts first, in one message, since many chat templates take only one.
func withSystem(turns []rowTurn, r record) []rowTurn {
	for _, f := range slices.Backward(r) {
		if !slices.Contains(systemKeys, f.key) || f.blank() {
			continue
		}
		text := f.String()
		if f.IsArray() {
			text, _ = parseParts(f.Result)
		}
		switch {
		case text == "":
		case len(turns) == 0 || turns[0].Role != roleSystem:
			turns = slices.Insert(turns, 0, rowTurn{Message: Message{Role: roleSystem, Text: text}})
		case !strings.Contains(turns[0].Text, text):
			turns[0].Message = material{before: []string{text}}.addTo(turns[0].Message)
		}
	}
	return turns
}

// parseTools returns OpenAI's form of a list of tools, which datasets also give as bare functions.
func parseTools(f field) (json.RawMessage, error) {
	if !f.blank() && !f.IsArray() {
		return nil, f.unsendable("is not a list", "write a JSON list of OpenAI tools")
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

// newRow arranges turns. If they are whole, a single request holds them all;
// otherwise it holds the first question.
func newRow(turns []rowTurn, whole bool, shared settings) row {
	// ask makes the request whose last message is turns[last].
	ask := func(last int, messages []Message) (turn Turn, stated int) {
		var reply rowTurn
		if last+1 < len(turns) && turns[last+1].Role == roleAssistant {
			reply = turns[last+1]
		}
		s := turns[last].over(reply.settings).over(shared)
		return Turn{messages, cmp.Or(s.outputTokens, answerTokens(reply.Text)), encodeOptions(s.options)}, s.outputTokens
	}
	var r row
	var all, pending []Message
	last, scripted := -1, false
	for i, t := range turns {
		all = append(all, t.Message)
		r.unsent = append(r.unsent, t.unsent...)
		switch t.Role {
		case roleAssistant:
			if t.prefill {
				last, scripted = i, true
			}
		case roleTool, "function":
			last, scripted = i, true
		case roleSystem, "developer":
			pending = append(pending, t.Message)
		case roleUser:
			turn, stated := ask(i, append(pending, t.Message))
			if r.conversation == nil {
				r.single, r.statedTokens = turn, stated
			}
			last, pending, r.conversation = i, nil, append(r.conversation, turn)
		}
	}
	if whole && last >= 0 {
		r.single, r.statedTokens = ask(last, slices.Clone(all[:last+1]))
	}
	// Results of tools, and the start of a reply, only make sense after the recorded turns.
	if len(r.conversation) == 1 || whole && scripted {
		r.conversation = nil
	}
	return r
}

// answerTokens returns the length of a reference answer. It is 0 for a label,
// a number or a few words: they are what a reply is graded by, and say nothing of its length.
func answerTokens(answer string) int {
	const anyWordsBytes, fewWordsBytes, fewWords = 16, 48, 3
	if size := len(strings.TrimSpace(answer)); size <= anyWordsBytes ||
		size <= fewWordsBytes && len(strings.Fields(answer)) <= fewWords {
		return 0
	}
	return (len(answer) + bytesPerToken - 1) / bytesPerToken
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
