package prompt

import (
	"slices"
	"strings"
	"testing"
)

const sampleCases = `{"name":"sum","prompt":"2+2?","expect":4}
{"Prompt":"Capital?","Contains":"Lima"}
{"prompt":"Greet","expect":"hi","contains":true}
{"prompt":"Part","expect":"bye","contains":false}
`

func TestPasses(t *testing.T) {
	exact, loose := Case{Expect: "Perú "}, Case{Expect: "Perú", Contains: true}
	for answer, want := range map[string][2]bool{
		" Perú\n": {true, true}, "Peru\u0301": {true, true}, "It is Perú.": {false, true}, "perú": {}, "": {},
	} {
		if got := [2]bool{exact.Passes(answer), loose.Passes(answer)}; got != want {
			t.Errorf("%q: got %v, want %v", answer, got, want)
		}
	}
	known := KnownAnswer()
	checkEqual(t, "the known answer passes", known.Passes("Paris."), true)
	checkEqual(t, "an echo passes", known.Passes(known.Prompt), false)
}

func TestInventoryHasOneRightAnswer(t *testing.T) {
	for _, items := range []int{1, 2, 120, 5000} {
		c := Inventory(7, items)
		_, question, _ := strings.Cut(c.Prompt, "What is the serial number of the ")
		name, _, _ := strings.Cut(question, "?")
		for _, text := range []string{" " + name + " ", c.Expect, "the " + name + " is " + c.Expect + "."} {
			if got := strings.Count(c.Prompt, text); got != 1 {
				t.Errorf("%d items: got %q %d times, want it once", items, text, got)
			}
		}
		checkNear(t, "items", strings.Count(c.Prompt, ".\n"), items, 0)
		checkEqual(t, "the inventory of one seed", Inventory(7, items), c)
		checkDifferent(t, "the inventories of two seeds", Inventory(8, items), c)
	}
}

func TestReadCases(t *testing.T) {
	want := []Case{
		{"sum", "2+2?", "4", false}, {"case 2", "Capital?", "Lima", true},
		{"case 3", "Greet", "hi", true}, {"case 4", "Part", "bye", false},
	}
	forms := savedForms(sampleCases)
	forms["table"] = "name,prompt,expect,contains\nsum,2+2?,4,\n,Capital?,,Lima\n,Greet,hi,TRUE\n,Part,bye,no\n"
	for form, content := range forms {
		if got, err := ReadCases(writeFile(t, "cases", content)); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, %v; want %v", form, got, err, want)
		}
	}
}

func TestBrokenCases(t *testing.T) {
	for cause, row := range map[string]string{
		`under "prompt"`:  `{"expect":"a"}`,
		"expects nothing": `{"prompt":"q","contains":true}`,
		"keep one":        `{"prompt":"q","expect":"a","contains":"b"}`,
		"one text":        `{"prompt":"q","expect":["a"]}`,
	} {
		_, err := ReadCases(writeFile(t, "x.jsonl", sampleCases+row))
		checkError(t, err, "x.jsonl, line 5", cause)
	}
	_, err := ReadCases(writeFile(t, "x.jsonl", "\n"))
	checkError(t, err, "no cases")
}
