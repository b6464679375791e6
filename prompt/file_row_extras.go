package prompt

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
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

// extras are what goes into a user's message besides its own text.
type extras struct {
	before, after []string
	images        []json.RawMessage
	// unsent are the fields that have no place in a request.
	unsent record
}

// parseExtras reads the fields of r besides the one under promptKey, which gave the messages. It fails rather than
// drop what looks meant for the model.
func parseExtras(r record, promptKey string, messages []rowMessage) (e extras, err error) {
	for _, f := range r {
		if f.key == promptKey || f.blank() || f.isSetting() {
			continue
		}
		switch {
		case f.in(contextKeys), f.in(textKeys):
			e.addText(f, promptKey, messages)
		case f.in(choicesKeys):
			e.addChoices(choicesText(f.structured()), messages)
		// A single letter is a choice only if there are both A and B, since "a" alone is often the answer.
		case choiceColumn.MatchString(f.key) && (len(f.key) > 1 || r.has("a") && r.has("b")):
			e.addChoices(f.name+": "+f.text(), messages)
		case f.in(imageKeys):
			if err := e.addImages(f); err != nil {
				return e, err
			}
		case f.in(mediaKeys) && !f.empty():
			const remedy = `make it a content part under "messages"`
			return e, unsendableError{f.name, "cannot be sent beside the prompt", remedy}
		default:
			e.unsent = append(e.unsent, f)
		}
	}
	return e, e.checkUnsent(messages)
}

func (e *extras) addText(f field, promptKey string, messages []rowMessage) {
	text := f.text()
	// Datasets often keep the prompt twice: in its parts, and as it was put together.
	promptIsAssembled := promptKey == "prompt" || promptKey == "value" || slices.Contains(chatKeys, promptKey)
	isPartOfPrompt := promptIsAssembled && containsText(messages, text)
	isAssembledCopy := (f.key == "text" || f.key == "prompt") && slices.ContainsFunc(messages, func(m rowMessage) bool {
		return m.Role == roleUser && m.Text != "" && strings.Contains(text, m.Text)
	})
	if text == "" || isPartOfPrompt || isAssembledCopy {
		return
	}
	// An instruction comes before its input and its context, and a context before a question.
	if f.in(historyKeys) || promptKey != "instruction" && (f.key == "instruction" || f.in(contextKeys)) {
		e.before = append(e.before, text)
	} else {
		e.after = append(e.after, text)
	}
}

func (e *extras) addChoices(text string, messages []rowMessage) {
	if text != "" && !containsText(messages, text) {
		e.after = append(e.after, text)
	}
}

// choicesText returns a choice a line. Labels may be a list beside the texts, or a field of each choice.
func choicesText(f field) string {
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

// addImages takes no path, since a dataset must not decide which local files leave the machine.
func (e *extras) addImages(f field) error {
	for _, image := range f.structured().Array() {
		if image.IsObject() && image.Get("url").Exists() {
			image = image.Get("url")
		}
		if scheme, _, _ := strings.Cut(image.Str, ":"); scheme != "http" && scheme != "https" && scheme != "data" {
			problem := fmt.Sprintf("holds %.40q", image.String())
			return unsendableError{f.name, problem, "write each image as an http, https or data URL"}
		}
		e.images = append(e.images, imagePart(image.Str))
	}
	return nil
}

func (e extras) empty() bool { return e.before == nil && e.after == nil && e.images == nil }

// addTo returns m with the extras in it.
func (e extras) addTo(m Message) Message {
	if e.empty() {
		return m
	}
	before, after := joinParagraphs(e.before...), joinParagraphs(e.after...)
	text := joinParagraphs(before, m.Text, after)
	if m.Raw == nil && e.images == nil {
		return Message{Role: m.Role, Text: text}
	}
	raw, parts := m.decode()
	if len(parts) > 0 {
		parts = slices.Concat(partsOf(before), parts, partsOf(after), e.images)
	} else if e.images != nil {
		parts = append(partsOf(text), e.images...)
	}
	return raw.withContent(text, parts)
}

func joinParagraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n\n")
}

func partsOf(text string) []json.RawMessage {
	if text == "" {
		return nil
	}
	return []json.RawMessage{textPart(text)}
}
