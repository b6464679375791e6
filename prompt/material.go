package prompt

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
)

// The keys of what a row may hold beside its question.
var (
	contextKeys = []string{
		"context", "contexts", "ctx", "ctxs", "passage", "passages", "document", "documents", "doc", "docs", "article",
		"paragraph", "paragraphs", "story", "background", "evidence", "premise", "table", "schema", "content", "body",
		"history", "chathistory",
	}
	choicesKeys = []string{"choices", "options", "answerchoices", "candidates", "endings", "hint"}
	// choiceColumn matches one choice, as in A, option_b or choice3.
	choiceColumn = regexp.MustCompile(`^(?:[a-e]|(?:option|choice)(?:[a-j]|\d+))$`)
	imageKeys    = []string{"image", "images", "imageurl", "imageurls", "imagepath", "imagepaths"}
	mediaKeys    = []string{"audio", "audios", "audiourl", "audiopath", "video", "videos", "videourl", "videopath"}
	// unsentKeys hold what a reply is graded by, or notes about the row, however long.
	unsentKeys = slices.Concat(answerKeys, []string{
		"answers", "responses", "outputs", "solution", "canonicalsolution", "explanation", "rationale", "reasoning",
		"reference", "references", "referenceanswer", "groundtruth", "target", "expected", "expectedoutput", "summary",
		"highlights", "chosen", "rejected", "test", "tests", "testlist", "metadata", "meta", "tags", "url",
	})
)

// A field of an unknown name is taken for metadata if it has less prose than
// this, and less data of any kind than that.
const longProse, longData = 200, 2 << 10

// material is what goes into a user's message besides its own text.
type material struct {
	before, after []string
	images        []json.RawMessage
}

// parseMaterial reads the fields of r that are not its prompt, which is under
// mainKey and has the turns said. It fails rather than drop what looks meant for the model.
func parseMaterial(r record, mainKey string, said []rowTurn) (m material, err error) {
	for _, f := range r {
		if f.key == mainKey || f.blank() || f.isSetting() || slices.Contains(unsentKeys, f.key) {
			continue
		}
		switch {
		case slices.Contains(contextKeys, f.key), slices.Contains(textKeys, f.key):
			m.addText(f, mainKey, said)
		case slices.Contains(choicesKeys, f.key):
			m.addChoices(f.text(), said)
		case choiceColumn.MatchString(f.key):
			m.addChoices(f.name+": "+f.text(), said)
		case slices.Contains(imageKeys, f.key):
			err = m.addImages(f)
		case slices.Contains(mediaKeys, f.key) && !f.empty():
			err = f.unsendable(`cannot be sent beside the prompt; make it a content part of a message under "messages"`)
		case f.long() && !saidIn(said, f.text()):
			err = f.unsendable(`holds a long text under an unknown name; call it "context" to send it`)
		}
		if err != nil {
			return m, err
		}
	}
	return m, nil
}

func (m *material) addText(f field, mainKey string, said []rowTurn) {
	text := f.text()
	// Datasets often keep the prompt twice: in its parts, and as it was put together.
	assembled := mainKey == "prompt" || slices.Contains(chatKeys, mainKey) || mainKey == "value"
	holdsPrompt := func(t rowTurn) bool { return t.Role == roleUser && t.Text != "" && strings.Contains(text, t.Text) }
	switch {
	case text == "", assembled && saidIn(said, text):
	case (f.key == "text" || f.key == "prompt") && slices.ContainsFunc(said, holdsPrompt):
	case mainKey != "instruction" && (f.key == "instruction" || slices.Contains(contextKeys, f.key)):
		m.before = append(m.before, text)
	default:
		m.after = append(m.after, text)
	}
}

func (m *material) addChoices(text string, said []rowTurn) {
	if text != "" && !saidIn(said, text) {
		m.after = append(m.after, text)
	}
}

func saidIn(said []rowTurn, text string) bool {
	return slices.ContainsFunc(said, func(t rowTurn) bool { return strings.Contains(t.Text, text) })
}

// addImages takes no path, since a dataset must not decide which local files leave the machine.
func (m *material) addImages(f field) error {
	for _, image := range f.structured().Array() {
		if image.IsObject() && image.Get("url").Exists() {
			image = image.Get("url")
		}
		switch scheme, _, _ := strings.Cut(image.Str, ":"); scheme {
		case "http", "https", "data":
			part := fmt.Appendf(nil, `{"type":"image_url","image_url":{"url":%s}}`, quote(image.Str))
			m.images = append(m.images, part)
		default:
			return f.unsendable(fmt.Sprintf("holds %.40q; write each image as an http, https or data URL", image.String()))
		}
	}
	return nil
}

func (m material) empty() bool { return m.before == nil && m.after == nil && m.images == nil }

// addTo returns a message with the material in it.
func (m material) addTo(message Message) Message {
	if m.empty() {
		return message
	}
	join := func(texts ...string) string {
		return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n\n")
	}
	before, after := join(m.before...), join(m.after...)
	text := join(before, message.Text, after)
	if message.Raw == nil && m.images == nil {
		return Message{Role: message.Role, Text: text}
	}
	textParts := func(text string) []json.RawMessage {
		if text == "" {
			return nil
		}
		return []json.RawMessage{textPart(text)}
	}
	w, parts := message.wire()
	if len(parts) > 0 {
		parts = slices.Concat(textParts(before), parts, textParts(after), m.images)
	} else if m.images != nil {
		parts = append(textParts(text), m.images...)
	}
	return w.encode(text, parts)
}

// text returns all that a field holds, an entry a line.
func (f field) text() string { return strings.Join(appendLines(nil, "", f.Result), "\n") }

// empty reports a field without a value, or with a list of none.
func (f field) empty() bool { return f.structured().text() == "" }

func appendLines(lines []string, label string, value gjson.Result) []string {
	switch {
	case value.Type == gjson.JSON:
		for key, entry := range value.ForEach {
			lines = appendLines(lines, key.Str, entry)
		}
	case value.String() == "":
	case label == "":
		lines = append(lines, value.String())
	default:
		lines = append(lines, label+": "+value.String())
	}
	return lines
}

func (f field) long() bool {
	if max(len(f.Raw), len(f.Str)) < longProse {
		return false
	}
	prose, data := textBytes(f.structured().Result)
	return prose >= longProse || data >= longData
}

// textBytes adds up the strings in a value, and those of them that are more than one word or name.
func textBytes(value gjson.Result) (prose, data int) {
	if value.Type == gjson.JSON {
		for _, entry := range value.ForEach {
			moreProse, moreData := textBytes(entry)
			prose, data = prose+moreProse, data+moreData
		}
		return prose, data
	}
	if strings.ContainsFunc(value.Str, func(r rune) bool { return unicode.IsSpace(r) || r > unicode.MaxASCII }) {
		prose = len(value.Str)
	}
	return prose, len(value.Str)
}
