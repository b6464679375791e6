package prompt

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"unicode"

	"screen/setting"
)

// A tokenizer counts the tokens of a text.
type tokenizer func(text string) int

var tokenizers = map[string]tokenizer{
	// Most words are one token and some are several, as in real vocabularies.
	"word": byWord(func(word string) int { return 1 + int(word[len(word)-1])%3*(len(word)/6) }),
	"pair": byWord(func(word string) int { return (len(word) + 1) / 2 }),
	"char": func(text string) int { return len(text) },
	// This one is not the sum of its parts.
	"quarter": func(text string) int { return len(text) / 4 },
}

// byWord prices each run of letters, with the character before it; any other character is a token.
func byWord(price func(word string) int) tokenizer {
	return func(text string) (tokens int) {
		for text != "" {
			end := len(text) - len(strings.TrimLeftFunc(text[1:], unicode.IsLetter))
			tokens, text = tokens+price(text[:end]), text[end:]
		}
		return tokens
	}
}

// size counts messages in a chat template.
func (tokenize tokenizer) size(messages []Message) int {
	tokens := 3
	for _, m := range messages {
		tokens += 5 + tokenize(m.Text)
	}
	return tokens
}

// A meter is a Counter that records its use.
type meter struct {
	tokenizer
	calls, largest int
}

func (m *meter) count(p Prompt) (int, error) {
	tokens := m.size(p.Messages)
	m.calls, m.largest = m.calls+1, max(m.largest, tokens)
	return tokens, nil
}

func wordSizer() *Sizer { return NewSizer((&meter{tokenizer: tokenizers["word"]}).count, 0) }

func mustGenerate(t testing.TB, s *Sizer, spec Spec) Source {
	t.Helper()
	source, err := s.Generate(spec)
	if err != nil {
		t.Fatal(err)
	}
	return source
}

func mustPrompt(t testing.TB, source Source, index int, tag string) Prompt {
	t.Helper()
	p, err := source(index, tag)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func checkNear(t *testing.T, what string, got, want, tolerance int) {
	t.Helper()
	if got < want-tolerance || got > want+tolerance {
		t.Errorf("%s: got %d, want %d ± %d", what, got, want, tolerance)
	}
}

func checkEqual[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func checkDifferent[T any](t *testing.T, what string, a, b T) {
	t.Helper()
	if reflect.DeepEqual(a, b) {
		t.Errorf("%s: got %v for both, want them to differ", what, a)
	}
}

func adviceToIgnore(field string) string { return fmt.Sprintf("%s %q", setting.IgnoreFields, field) }

func checkError(t *testing.T, err error, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one with %q", err, want)
		}
	}
}

func commonPrefix(a, b string) string {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return a[:n]
}
