package prompt

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/text/unicode/norm"
)

const maxCases = 100_000

var caseColumns = []string{"prompt", "question"}

// A Case is a question with a known answer.
type Case struct {
	Name, Prompt, Expect string
	// Contains accepts any answer that holds Expect.
	Contains bool
}

// Passes reports whether answer is right. White space around it, and the way
// that its accents are composed, do not count.
func (c Case) Passes(answer string) bool {
	answer, expect := norm.NFC.String(answer), norm.NFC.String(strings.TrimSpace(c.Expect))
	if c.Contains {
		return strings.Contains(answer, expect)
	}
	return strings.TrimSpace(answer) == expect
}

// KnownAnswer returns a question that any working chat model gets right.
func KnownAnswer() Case {
	return Case{Name: "known answer", Prompt: "What is the capital of France? Reply with one word.", Expect: "Paris", Contains: true}
}

// Inventory returns a question about one line of a list with that many items.
// It tests the server and not the model, so only the item asked for has a
// serial number, and the answer may be a sentence.
func Inventory(seed uint64, items int) Case {
	items = max(items, 1)
	random := newRandom(seed)
	looks, things := strings.Split(prose.decks["look"], "|"), strings.Split(prose.decks["thing"], "|")
	shuffle(random, things)
	wanted, things := things[0], things[1:]
	wantedAt, serial := items/4+random.IntN(items/2+1), fmt.Sprint(1000+random.IntN(9000))

	var text strings.Builder
	text.WriteString("Inventory:\n")
	for i := range items {
		if i == wantedAt {
			fmt.Fprintf(&text, "The serial number of the %s is %s.\n", wanted, serial)
			continue
		}
		look, thing := looks[random.IntN(len(looks))], things[random.IntN(len(things))]
		fmt.Fprintf(&text, "One %s %s is on shelf %d.\n", look, thing, 1+random.IntN(99))
	}
	fmt.Fprintf(&text, "\nWhat is the serial number of the %s? Reply with only the four digits.", wanted)
	return Case{Name: "inventory", Prompt: text.String(), Expect: serial, Contains: true}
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

func parseCase(r record) (Case, error) {
	question, expect, contains := r.get(caseColumns...), r.get("expect", "expected", "answer"), r.get("contains")
	c := Case{Name: r.get("name", "id").String(), Prompt: question.String(), Expect: expect.String()}
	switch flag := plainKey(contains.String()); {
	case question.blank() || question.Type == gjson.JSON:
		return c, errors.New(`the case has no text under "prompt"; add the question to ask`)
	case expect.Type == gjson.JSON || contains.Type == gjson.JSON:
		return c, errors.New(`the expected answer is a list or an object; write it as one text`)
	case expect.blank() && (contains.blank() || contains.IsBool()):
		return c, errors.New(`the case expects nothing; add "expect", or "contains" with a text`)
	case expect.blank():
		c.Expect, c.Contains = contains.String(), true
	case flag == "true" || flag == "yes" || flag == "1":
		c.Contains = true
	case flag != "" && flag != "false" && flag != "no" && flag != "0":
		return c, errors.New(`the case has a text under both "expect" and "contains"; keep one`)
	}
	if err := r.unambiguous(question.key, expect.key, "contains"); err != nil {
		return c, err
	}
	parsed, err := parseRow(r.without(expect.key, "contains", "name", "priority").without(answerKeys...), nil)
	if u, ok := errors.AsType[unsendable](err); ok { // No flag leaves out a field of a case.
		return c, fmt.Errorf("%q %s; remove it, or %s", u.name, u.problem, u.remedy)
	}
	if err != nil {
		return c, err
	}
	asked := parsed.single
	if len(asked.Messages) != 1 || asked.Messages[0].Raw != nil || asked.Options != nil || parsed.tools != nil {
		return c, errors.New("a case is one text, without a system prompt, images, tools or request options; " +
			"remove those, and give options with --extra-body")
	}
	c.Prompt = asked.Messages[0].Text
	return c, nil
}
