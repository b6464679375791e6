package prompt

import (
	"encoding/json"
	"strings"
	"testing"
)

// readAnyFormat passes content to visit under a name that the fuzzer picks.
func readAnyFormat(t *testing.T, format uint8, content string, columns []string, visit func(record) error) bool {
	name := []string{"x", "x.jsonl", "x.csv", "x.txt"}[format%4]
	err := readText(name, strings.NewReader(content), columns, visit)
	if err != nil && (!strings.HasPrefix(err.Error(), name) || strings.Contains(err.Error(), "\n")) {
		t.Errorf("want one line that names the file, got %q", err)
	}
	return err == nil
}

func FuzzDataset(f *testing.F) {
	f.Add(uint8(1), toolRow)
	for _, content := range equalFiles {
		f.Add(uint8(1), content)
		f.Add(uint8(2), content)
	}
	for _, c := range brokenDatasets {
		f.Add(uint8(0), c.content)
	}
	f.Fuzz(func(t *testing.T, format uint8, content string) {
		d := &Dataset{digest: newDigest()}
		if !readAnyFormat(t, format, content, promptKeys, d.add) {
			return
		}
		for turns := 1; turns <= 2; turns++ {
			source := d.Source(0, turns)
			for index := range d.Sampled() {
				p := mustPrompt(t, source, index, "T")
				validSizes := len(p.FollowUps) < turns && p.OutputTokens >= 0
				validTools := p.Tools == nil || json.Valid(p.Tools)
				if !strings.HasPrefix(p.Text(), "T ") || !validSizes || !validTools {
					t.Errorf("got %+v, want a tag, up to %d turns, no negative length and valid tools", p, turns)
				}
				for _, m := range p.Messages {
					if m.Raw != nil && !json.Valid(m.Raw) {
						t.Errorf("got the message %s, want valid JSON", m.Raw)
					}
				}
			}
		}
	})
}

func FuzzTrace(f *testing.F) {
	f.Add(uint8(1), sampleTrace)
	f.Add(uint8(2), "timestamp,input_length,output_length,hash_ids\n0,600,1,\"[1,2]\"\n")
	sizer := wordSizer()
	f.Fuzz(func(t *testing.T, format uint8, content string) {
		trace := &Trace{}
		if !readAnyFormat(t, format, content, mooncakeColumns, trace.add) || trace.Longest() > 50_000 {
			return
		}
		source, err := sizer.Replay(trace, 0)
		if err != nil {
			t.Fatal(err)
		}
		for index := range trace.Len() {
			p := mustPrompt(t, source("T"), index, "")
			if p.InputTokens < 1 || p.OutputTokens < 1 || !strings.HasPrefix(p.Text(), "T") {
				t.Errorf("got %+v, want a tag and a token each way", p)
			}
		}
	})
}

func FuzzCases(f *testing.F) {
	f.Add(uint8(1), sampleCases)
	f.Add(uint8(2), "prompt;expect;contains\nq;a;yes\n")
	f.Fuzz(func(t *testing.T, format uint8, content string) {
		readAnyFormat(t, format, content, caseColumns, func(r record) error {
			c, err := parseCase(r)
			if err == nil && (c.Prompt == "" || !c.Passes(c.Expect) || c.Passes("")) {
				t.Errorf("got %+v, want a question that its answer passes and silence fails", c)
			}
			return err
		})
	})
}
