package prompt

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// The keys of what a row may hold beside its question.
var (
	historyKeys = []string{"history", "chathistory"}
	contextKeys = append([]string{
		"context", "contexts", "ctx", "ctxs", "passage", "passages", "document", "documents", "doc", "docs", "article",
		"paragraph", "paragraphs", "story", "background", "evidence", "premise", "table", "schema", "content", "body",
	}, historyKeys...)
	choicesKeys = []string{"choices", "options", "answerchoices", "candidates", "endings", "hint", "hypothesis"}
	// choiceColumn matches one choice, as in A, option_b or choice3.
	choiceColumn = regexp.MustCompile(`^(?:[a-e]|(?:option|choice)(?:[a-j]|\d+))$`)
	imageKeys    = []string{"image", "images", "imageurl", "imageurls", "imagepath", "imagepaths"}
	mediaKeys    = []string{"audio", "audios", "audiourl", "audiopath", "video", "videos", "videourl", "videopath"}
)

// material is what goes into a user's message besides its own text.
type material struct {
	before, after []string
	images        []json.RawMessage
	// unsent are the fields that have no place in a request.
	unsent record
}

// parseMaterial reads the fields of r that are not its prompt, which is under
// mainKey and has the turns said. It fails rather than drop what looks meant for the model.
func parseMaterial(r record, mainKey string, said []rowTurn) (m material, err error) {
	for _, f := range r {
		if f.key == mainKey || f.blank() || f.isSetting() {
			continue
		}
		switch {
		case slices.Contains(contextKeys, f.key), slices.Contains(textKeys, f.key):
			m.addText(f, mainKey, said)
		case slices.Contains(choicesKeys, f.key):
			m.addChoices(f.choices(), said)
		// A letter without the first two is no choice: "a" is often the answer.
		case choiceColumn.MatchString(f.key) && (len(f.key) > 1 || r.has("a") && r.has("b")):
			m.addChoices(f.name+": "+f.text(), said)
		case slices.Contains(imageKeys, f.key):
			err = m.addImages(f)
		case slices.Contains(mediaKeys, f.key) && !f.empty():
			err = f.unsendable("cannot be sent beside the prompt", `make it a content part under "messages"`)
		default:
			m.unsent = append(m.unsent, f)
		}
		if err != nil {
			return m, err
		}
	}
	return m, m.checkUnsent(said)
}

func (m *material) addText(f field, mainKey string, said []rowTurn) {
	text := f.text()
	// Datasets often keep the prompt twice: in its parts, and as it was put together.
	assembled := mainKey == "prompt" || slices.Contains(chatKeys, mainKey) || mainKey == "value"
	holdsPrompt := func(t rowTurn) bool { return t.Role == roleUser && t.Text != "" && strings.Contains(text, t.Text) }
	switch {
	case text == "", assembled && saidIn(said, text):
	case (f.key == "text" || f.key == "prompt") && slices.ContainsFunc(said, holdsPrompt):
	case slices.Contains(historyKeys, f.key),
		mainKey != "instruction" && (f.key == "instruction" || slices.Contains(contextKeys, f.key)):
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
			return f.unsendable(fmt.Sprintf("holds %.40q", image.String()),
				"write each image as an http, https or data URL")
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

// choices returns a choice a line. Labels may be a list beside the texts, or a field of each choice.
func (f field) choices() string {
	f = f.structured()
	labels, texts := f.Get("label").Array(), f.Get("text").Array()
	if f.IsArray() {
		labels, texts = f.Get("#.label").Array(), f.Get("#.text").Array()
	}
	if len(texts) == 0 || len(labels) != len(texts) {
		return f.text()
	}
	var lines []string
	for i, text := range texts {
		lines = appendLines(lines, labels[i].String(), text)
	}
	return strings.Join(lines, "\n")
}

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
