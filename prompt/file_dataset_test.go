package prompt

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"screen/setting"

	"golang.org/x/text/encoding/unicode"
)

func writeFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func mustOpenDataset(t *testing.T, name, content string) *Dataset {
	t.Helper()
	d, err := OpenDataset(writeFile(t, name, content))
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func gzipped(content string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, content)
	_ = w.Close()
	return out.String()
}

// savedForms returns a text as different programs save it.
func savedForms(content string) map[string]string {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(content)
	return map[string]string{
		"clean": content, "BOM": "\ufeff" + content, "UTF-16": utf16, "gzip": gzipped(content),
		"blank lines": "\n\n" + content + "\n \n",
		"CRLF":        strings.ReplaceAll(content, "\n", "\r\n"), "CR": strings.ReplaceAll(content, "\n", "\r"),
	}
}

// describe writes a prompt on one line.
func describe(p Prompt) string {
	var parts []string
	for _, m := range p.Messages {
		parts = append(parts, m.Role+":"+m.Text)
	}
	for _, turn := range p.FollowUps {
		parts = append(parts, "then:"+Prompt{Messages: turn.Messages}.Text())
	}
	return fmt.Sprintf("%s ->%d%s", strings.Join(parts, "|"), p.OutputTokens, []byte(p.Options))
}

// equalFiles all hold the same two prompts.
var equalFiles = map[string]string{
	"vllm.jsonl": `{"prompt":"Café, please","output_tokens":5}` + "\n" + `{"prompt":"a\n\"b\"\\"}` + "\n",
	"aiperf.jsonl": `{"Text":"Caf\u00e9, please","outputLength":"5"}` + "\n{}\n" +
		`{"id":1,"text":" "}` + "\n" + `{"text":"a\n\"b\"\\","output_length":null}`,
	"no-extension": "[\n {\n  \"PROMPT\": \"Café, please\",\n  \"max_tokens\": 5.0\n },\n" + ` "a\n\"b\"\\"` + "\n]",
	"pasted.json": "```json\n// a comment\n" +
		`{"data":[{"prompt":"Café, please","output_tokens":5},null,"a\n\"b\"\\"]}` + "\n```",
	"batch.jsonl": `{"custom_id":"1","body":{"messages":[{"role":"User","content":"Café, please"}],` +
		`"max_completion_tokens":5}}` + "\n" + `{"body":{"prompt":"a\n\"b\"\\"}}`,
	"parts.jsonl": `{"messages":[{"role":"user","content":"Café, please"}],"max_tokens":5}` +
		`{"messages":[{"role":"user","content":[{"type":"text","text":"a"},{"type":"text","text":"\"b\"\\"}]}]}`,
	"sharegpt.json": `[{"conversations":[{"from":"human","value":"Café, please"},` +
		`{"from":"gpt","value":"Twenty bytes of text"}]},{"conversations":[]},` +
		`{"conversations":[{"role":"user","content":"a\n\"b\"\\"}]}]`,
	"comma.csv": "id,prompt,output_tokens\n1,\"Café, please\",5\n,,\n3\n2,\"a\n\"\"b\"\"\\\",\n",
	"excel.csv": "sep=;\nMy prompts;;\n Prompt ;Output Tokens;\nCafé, please;5;\n" +
		" Prompt ;Output Tokens;\n\"a\n\"\"b\"\"\\\";;\n",
	"tabs.tsv": "output_tokens\ttext\n5\tCafé, please\n\t\"a\n\"\"b\"\"\\\"\n",
}

func TestFormatsAndEncodingsGiveOneDataset(t *testing.T) {
	want, digests := []string{"user:Café, please ->5", "user:a\n\"b\"\\ ->0"}, map[string]bool{}
	for name, clean := range equalFiles {
		for form, content := range savedForms(clean) {
			d := mustOpenDataset(t, name, content)
			var got []string
			for index := range d.Rows() {
				got = append(got, describe(mustPrompt(t, d.Source(1, 1), index, "")))
			}
			slices.Sort(got)
			if !slices.Equal(got, want) {
				t.Errorf("%s, %s: got %q, want %q", name, form, got, want)
			}
			digests[d.Digest()] = true
		}
	}
	digests[mustOpenDataset(t, "x.jsonl", strings.Replace(equalFiles["vllm.jsonl"], "5", "6", 1)).Digest()] = true
	checkNear(t, "digests of equal files and one other", len(digests), 2, 0)
}

func TestRows(t *testing.T) {
	const (
		shareGPT = `{"conversations":[{"from":"gpt","value":"Hi"},{"from":"human","value":"q1"},` +
			`{"from":"gpt","value":"Twenty bytes of text"},{"from":"human","value":"q2"},` +
			`{"from":"human","value":"q3"}]}`
		chat = `{"messages":[{"role":"system","content":"s"},{"role":"user","content":"q1"},` +
			`{"role":"assistant","content":"a1"},{"role":"user","content":"q2"},` +
			`{"role":"assistant","content":"This one has 22 bytes."}]}`
		turns  = `{"session_id":"s","turns":[{"text":"q1","output_length":7},{"text":"q2","delay":5}]}`
		alpaca = `{"instruction":"Add","input":"1 2","output":"three","system":"s"}`
	)
	for _, c := range []struct {
		name, content string
		turns         int
		want          string
	}{
		{"x.json", shareGPT, 1, "user:T q1 ->5"},
		{"x.json", shareGPT, 2, "user:T q1|then:q2 ->5"},
		{"x.json", shareGPT, 9, "user:T q1|then:q2|then:q3 ->5"},
		{"x.json", chat, 1, "system:T s|user:q1|assistant:a1|user:q2 ->6"},
		{"x.json", chat, 2, "system:T s|user:q1|then:q2 ->0"},
		{"x.json", turns, 3, "user:T q1|then:q2 ->7"},
		{"x.json", `{"prompt":["q1","q2"]}`, 1, "user:T q1 ->0"},
		{"x.json", alpaca, 1, "system:T s|user:Add\n\n1 2 ->0"},
		{"x.json", `{"text":"kept","prompt":"  kept  "}`, 1, "user:T   kept   ->0"},
		{"x.csv", "messages\n" + `"[{""role"":""user"",""content"":""q""}]"`, 1, "user:T q ->0"},
		{"x.csv", "prompt\nOne, two; three\n", 1, "user:T One, two; three ->0"},
		{"x.csv", ",,prompt\ntrain,0,q\n", 1, "user:T q ->0"},
		{"export", "id;prompt\n1;q\n", 1, "user:T q ->0"},
		{"x.txt", "\n [INST] Say \"hi\", {name} \n\n", 1, "user:T [INST] Say \"hi\", {name} ->0"},
	} {
		d := mustOpenDataset(t, c.name, c.content)
		if got := describe(mustPrompt(t, d.Source(0, c.turns), 0, "T")); got != c.want || d.Rows() != 1 {
			t.Errorf("%s with %d turns: got %q of %d rows, want %q", c.content, c.turns, got, d.Rows(), c.want)
		}
	}
}

const toolRow = `{"tools":[ {"type":"function"} ],"messages":[
	{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:x"}},{"type":"text","text":"q"}]},
	{"role":"assistant","content":null,"tool_calls":[{"id":"c"}]},
	{"role":"tool","tool_call_id":"c","content":"result"}]}`

func TestToolsAndImagesPassThrough(t *testing.T) {
	source := mustOpenDataset(t, "x.json", toolRow).Source(0, 3)
	mustPrompt(t, source, 0, "earlier")
	p := mustPrompt(t, source, 0, "T")
	got := []string{string(p.Tools), p.Messages[0].Text}
	for _, m := range p.Messages {
		got = append(got, string(m.Raw))
	}
	want := []string{
		`[{"type":"function"}]`, "T q",
		`{"role":"user","content":[{"type":"text","text":"T"},` +
			`{"type":"image_url","image_url":{"url":"data:x"}},{"type":"text","text":"q"}]}`,
		`{"role":"assistant","content":"","tool_calls":[{"id":"c"}]}`,
		`{"role":"tool","content":"result","tool_call_id":"c"}`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestSeedOrdersRowsAndTheyAreReused(t *testing.T) {
	d := mustOpenDataset(t, "x.txt", strings.Join(strings.Split("abcdefghij", ""), "\n"))
	order := func(seed uint64) (texts []string) {
		for index := range 20 {
			texts = append(texts, mustPrompt(t, d.Source(seed, 1), index, "").Text())
		}
		return texts
	}
	got := order(1)
	checkEqual(t, "the first pass, sorted", strings.Join(slices.Sorted(slices.Values(got[:10])), ""), "abcdefghij")
	checkEqual(t, "the second pass", got[10:], got[:10])
	checkEqual(t, "the order of one seed", order(1), got)
	checkDifferent(t, "the orders of two seeds", order(2), got)
}

func TestLargeDatasetKeepsAnEvenSample(t *testing.T) {
	const rows = 4000
	d, padding := &Dataset{digest: newDigest()}, strings.Repeat("x", 20_000)
	for i := range rows {
		if err := d.add(record{textField("prompt", fmt.Sprintf("%04d", i)+padding)}); err != nil {
			t.Fatal(err)
		}
	}
	source, late, size := d.Source(0, 1), 0, 0
	for index := range d.Sampled() {
		text := mustPrompt(t, source, index, "").Text()
		size += len(text)
		if text >= "2" {
			late++
		}
	}
	checkNear(t, "rows", d.Rows(), rows, 0)
	checkNear(t, "bytes held", size, maxSampleBytes*7/10, maxSampleBytes*3/10)
	checkNear(t, "percent from the second half", 100*late/d.Sampled(), 50, 5)
}

var brokenDatasets = []struct{ name, content, line, cause string }{
	{"x.jsonl", "\"a\"\n\n{\"prompt\":\"b\",}\n", "line 3", "not valid JSON"},
	{"x.jsonl", "\"a\"\r\n{\"prompt\":\"b\n\"c\"\n", "line 2", "not valid JSON"},
	{"x.json", "[{\n\"prompt\":\"a\"\n},\n{\"title\":\"b\"}]", "line 4", `no "prompt"`},
	{"x.json", "[\"a\",\n\"b\"", "line 2", "cut off"},
	{"x.json", `{"data":["a",{"id":1}]}`, "line 1", `entry 2 of "data"`},
	{"x.jsonl", "Hello\n", "line 1", "*.txt"},
	{"x.jsonl", `{"prompt":"a","Prompt":"b"}`, "line 1", "two different values"},
	{"x.jsonl", `{"prompt":[1,2]}`, "line 1", "write each turn"},
	{"x.jsonl", `{"url":"/v1/embeddings","body":{"input":"a"}}`, "line 1", "generates no text"},
	{"x.jsonl", `{"messages":"a"}`, "line 1", "list of messages"},
	{"x.jsonl", `{"messages":[{"role":"boss","content":"a"}]}`, "line 1", `role "boss"`},
	{"x.jsonl", `{"prompt":"a","max_tokens":-3}`, "line 1", `"max_tokens" is "-3"`},
	{"x.jsonl", `{"timestamp":0,"input_length":5}`, "line 1", setting.Trace.String()},
	{"x.jsonl", `{"prompt":` + strings.Repeat("[", 1000), "line 1", "nests deeper"},
	{"x.csv", "Title\nid,prompt\n1,a\n2,b, c\n", "line 4", "3 cells"},
	{"x.csv", "id,prompt\n1,\"a\n2,b\n", "line 2", "quote"},
	{"x.csv", "prompt;max_tokens\na;1.000\n", "line 2", "without separators"},
	{"x.csv", "a,b\n1,2\n", "line 1", `"prompt" column`},
	{"x.txt", "fine\ncaf\xe9\n", "line 2", "UTF-8"},
	{"x.txt", "\ufefffine\ncaf\xe9\n", "line 2", "UTF-8"},
	{"x.parquet", "PAR1\x00\x00", "line 1", "UTF-8"},
	{"x.txt.gz", gzipped("a\nb\n")[:20], "line", "cut off"},
	{"x.txt", "\n \n", "x.txt", "no prompts"},
}

func TestBrokenDatasets(t *testing.T) {
	for _, c := range brokenDatasets {
		_, err := OpenDataset(writeFile(t, c.name, c.content))
		checkError(t, err, c.name, c.line, c.cause)
	}
}

// endless is a line that never ends.
type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, bytes.Repeat([]byte{'x'}, len(p))), nil }

func TestEndlessRowIsRefused(t *testing.T) {
	for name, start := range map[string]string{"x.txt": "a\n", "x.csv": "prompt\n", "x.json": "\n{\"prompt\":\""} {
		file := io.MultiReader(strings.NewReader(start), endless{})
		err := readText(name, file, promptKeys, func(record) error { return nil })
		checkError(t, err, "line 2", "limit of 32 MiB")
	}
}
