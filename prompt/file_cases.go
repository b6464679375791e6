package prompt

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/text/unicode/norm"

	"screen/setting"
)

const maxCases = 100_000

var caseColumns = []string{"prompt", "question"}

// A Case is a question with a known answer.
type Case struct {
	Name, Prompt, Expect string
	// Contains accepts any answer that holds Expect.
	Contains bool
}

// Passes reports whether answer is right. White space around it, and how its accents are composed, do not count.
func (c Case) Passes(answer string) bool {
	answer, expect := norm.NFC.String(answer), norm.NFC.String(strings.TrimSpace(c.Expect))
	if c.Contains {
		return strings.Contains(answer, expect)
	}
	return strings.TrimSpace(answer) == expect
}

// ReadCases reads a user's cases, from the same kinds of file as a dataset.
func ReadCases(path string) ([]Case, error) {
	var cases []Case
	err := readFile(path, caseColumns, func(r record) error {
		if len(cases) == maxCases {
			return fmt.Errorf("the file is over the limit of %d cases; split it", maxCases)
		}
		c, err := parseCase(r)
		c.Name = cmp.Or(c.Name, fmt.Sprintf("case %d", len(cases)+1))
		cases = append(cases, c)
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(cases) == 0 {
		return nil, fmt.Errorf(`%s holds no cases; give it rows with "prompt" and "expect"`, path)
	}
	return cases, nil
}

func parseCase(r record) (c Case, err error) {
	question, expect := r.get(caseColumns...), r.get("expect", "expected", "answer")
	if question.blank() || question.Type == gjson.JSON {
		return c, errors.New(`the case has no text under "prompt"; add the question to ask`)
	}
	c.Name = r.get("name", "id").String()
	c.Expect, c.Contains, err = parseExpected(expect, r.get("contains"))
	if err := cmp.Or(err, r.checkUnambiguous(question.key, expect.key, "contains")); err != nil {
		return c, err
	}
	parsed, _, err := parseRow(r.without(expect.key, "contains", "name", "priority").without(answerKeys...), nil)
	if u, ok := errors.AsType[unsendableError](err); ok { // No setting leaves out a field of a case.
		return c, fmt.Errorf("%q %s; remove it, or %s", u.name, u.problem, u.remedy)
	}
	if err != nil {
		return c, err
	}
	asked := parsed.single
	if len(asked.Messages) != 1 || asked.Messages[0].Raw != nil || asked.Options != nil || parsed.tools != nil {
		return c, fmt.Errorf("a case is one text, without a system prompt, images, tools or request options; "+
			"remove those, and give options with %s", setting.ExtraBody)
	}
	c.Prompt = asked.Messages[0].Text
	return c, nil
}

// parseExpected reads the right answer. "contains" holds either that text, or a yes or no about "expect".
func parseExpected(expect, contains field) (text string, isPart bool, err error) {
	switch {
	case expect.Type == gjson.JSON || contains.Type == gjson.JSON:
		return "", false, errors.New(`the expected answer is a list or an object; write it as one text`)
	case expect.blank() && (contains.blank() || contains.IsBool()):
		return "", false, errors.New(`the case expects nothing; add "expect", or "contains" with a text`)
	case expect.blank():
		return contains.String(), true, nil
	}
	switch plainKey(contains.String()) {
	case "true", "yes", "1":
		return expect.String(), true, nil
	case "false", "no", "0", "":
		return expect.String(), false, nil
	}
	return "", false, errors.New(`the case has a text under both "expect" and "contains"; keep one`)
}
