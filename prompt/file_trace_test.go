package prompt

import (
	"strings"
	"testing"
	"time"
)

const sampleTrace = `{"timestamp":1500.5,"input_length":1200,"output_length":20,"hash_ids":[1,2,4]}
{"timestamp":1000,"input_length":2000,"output_length":10,"hash_ids":[1,2,3,5]}
{"timestamp":2000,"input_length":700,"output_length":2000,"hash_ids":[1,2]}
{"timestamp":2000,"input_length":600,"output_length":0}
{"timestamp":3000,"input_length":600,"output_length":1}
`

func mustOpenTrace(t *testing.T, name, content string) *Trace {
	t.Helper()
	trace, err := OpenTrace(writeFile(t, name, content), TraceOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return trace
}

func TestTrace(t *testing.T) {
	want := mustOpenTrace(t, "x.jsonl", sampleTrace)
	checkEqual(t, "requests", want.Len(), 5)
	checkEqual(t, "longest", want.Longest(), 2700)
	checkEqual(t, "first offset", want.Offset(0), 0)
	checkEqual(t, "second offset", want.Offset(1), 500500*time.Microsecond)
	forms := savedForms(sampleTrace)
	forms["table"] = "Timestamp;Input Length;Output Length;Hash IDs\n" +
		"0;2000;10;[1, 2, 3, 5]\n500.5;1200;20;[1,2,4]\n1000;700;2000;[1,2]\n1000;600;0\n2000;600;1;\n"
	for form, content := range forms {
		checkEqual(t, "digest of "+form, mustOpenTrace(t, "trace", content).Digest(), want.Digest())
	}
	otherID := mustOpenTrace(t, "x.jsonl", strings.Replace(sampleTrace, "4]", "3]", 1))
	checkDifferent(t, "digests with different hash ids", otherID.Digest(), want.Digest())
}

func TestReplaySharesBlocksWithinARound(t *testing.T) {
	trace := mustOpenTrace(t, "x.jsonl", sampleTrace)
	for name, tokenize := range tokenizers {
		round, err := NewSizer((&meter{tokenizer: tokenize}).count, 2048).Replay(trace, 1)
		if err != nil {
			t.Fatal(err)
		}
		var texts []string
		lengths := []struct{ input, output int }{{2000, 10}, {1200, 20}, {700, 2000}, {600, 1}, {600, 1}}
		for index, want := range lengths {
			p := mustPrompt(t, round(Tag(1)), index, Tag(uint64(index)))
			checkNear(t, name+" size", tokenize.size(p.Messages), want.input, 12)
			checkNear(t, "InputTokens", p.InputTokens, want.input, 0)
			checkNear(t, "OutputTokens", p.OutputTokens, want.output, 0)
			texts = append(texts, p.Text())
		}
		shared := func(a, b string) int { return tokenize.size([]Message{userMessage(commonPrefix(a, b))}) }
		checkNear(t, name+" two blocks", shared(texts[0], texts[1]), 1024, 8)
		checkNear(t, name+" a block and a part", shared(texts[0], texts[2]), 700, 12)
		checkNear(t, name+" rows without ids", shared(texts[3], texts[4]), 20, 20)
		if common := commonPrefix(texts[0], mustPrompt(t, round(Tag(2)), 0, "").Text()); common != "" {
			t.Errorf("two rounds share %q, want nothing", common)
		}
	}
}

func TestBrokenTraces(t *testing.T) {
	for cause, row := range map[string]string{
		"needs":         `{"prompt":"a"}`,
		`"timestamp"`:   `{"timestamp":"noon","input_length":1,"output_length":1}`,
		"whole number":  `{"timestamp":0,"input_length":1.5,"output_length":1}`,
		"to 16777216":   `{"timestamp":0,"input_length":1e12,"output_length":1}`,
		"list of ids":   `{"timestamp":0,"input_length":1,"output_length":1,"hash_ids":[null]}`,
		"block of 512 ": `{"timestamp":0,"input_length":64,"output_length":1,"hash_ids":[1,2,3,4]}`,
	} {
		_, err := OpenTrace(writeFile(t, "x.jsonl", sampleTrace+row), TraceOptions{})
		checkError(t, err, "x.jsonl, line 6", cause)
	}
	_, err := OpenTrace(writeFile(t, "x.jsonl", ""), TraceOptions{})
	checkError(t, err, "no requests")
}
