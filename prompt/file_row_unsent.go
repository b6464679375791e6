package prompt

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
)

// A field may be the bulk of a prompt if it has bulkBytes of prose, and bulkFactor times what is sent.
const bulkBytes, bulkFactor = 1 << 10, 3

var (
	nameWord = regexp.MustCompile(`[A-Z]+[a-z]*|[a-z]+`)
	// answerOrNote matches a word in the name of an answer, of what a reply is graded by, or of a note about the row.
	answerOrNote = regexp.MustCompile(`^(?:answer|response|reply|output|completion|generation|generated|prediction|` +
		`solution|proof|code|patch|diff|translation|summary|summarie|highlight|chosen|rejected|` +
		`explanation|rationale|reasoning|thinking|thought|cot|step|trajectory|support|supporting|hint|` +
		`test|testcase|reference|gold|truth|groundtruth|target|expected|label|class|classe|` +
		`rubric|checklist|criteria|critique|feedback|judgment|eval|evaluation|reward|score|annotation|` +
		`original|meta|metadata|info|kwarg|tag|url|license)s?$`)
)

// checkUnsent fails if what is left out may be most of what the row has to say.
func (e extras) checkUnsent(messages []rowMessage) error {
	sent := 0
	for _, text := range slices.Concat(e.before, e.after) {
		sent += len(text)
	}
	for _, m := range messages {
		sent += len(m.Text)
	}
	bulk := max(bulkBytes, bulkFactor*sent)
	for _, f := range e.unsent {
		isLong := max(len(f.Raw), len(f.Str)) >= bulk // This spares most fields the slower tests.
		if isLong && !f.isAnswerOrNote() && proseBytes(f.structured().Result) >= bulk {
			return unsendableError{f.name, "holds a long text under an unknown name", `call it "context" to send it`}
		}
	}
	return nil
}

func (f field) isAnswerOrNote() bool {
	return slices.ContainsFunc(nameWord.FindAllString(f.name, -1), func(word string) bool {
		return answerOrNote.MatchString(strings.ToLower(word))
	})
}

// proseBytes adds up the strings in a value that are more than an identifier.
func proseBytes(value gjson.Result) (total int) {
	if value.Type == gjson.JSON {
		for _, entry := range value.ForEach {
			total += proseBytes(entry)
		}
		return total
	}
	isProse := func(r rune) bool { return unicode.IsSpace(r) || r > unicode.MaxASCII }
	if len(value.Str) >= bulkBytes || strings.ContainsFunc(value.Str, isProse) {
		return len(value.Str)
	}
	return 0
}
