package prompt

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestShortAnswersAreNoLength(t *testing.T) {
	for fields, want := range map[string]int{
		`"answer":"B"`: 0, `"answer":3`: 0, `"answer":"1,234.5"`: 0, `"answer":"1, 2, 3, 4"`: 0,
		`"output":"Not enough information"`: 0, `"answer":"B","max_tokens":1`: 1,
		`"answer":"It was the keeper who wrote it."`: 8, `"answer":"` + strings.Repeat("灯台", 20) + `"`: 30,
	} {
		d := mustOpenDataset(t, "x.jsonl", `{"question":"q",`+fields+`}`)
		checkNear(t, fields, mustPrompt(t, d.Source(0, 1), 0, "").OutputTokens, want, 0)
	}
}

var longText = strings.Repeat("Fog and ships. ", 80)

func TestAllOfARowIsSent(t *testing.T) {
	const user = `"messages":[{"role":"user","content":"q"}]`
	for _, c := range []struct{ content, want string }{
		{`{"input":"q","context":"c","answer":"B"}`, "user:c\n\nq ->0"},
		{`{"input":"","context":"c"}`, "user:c ->0"},
		{`{"question":"q","passage":"p","choices":["x","y"],"id":7}`, "user:p\n\nq\n\nx\ny ->0"},
		{`{"question":"q","documents":[{"title":"t","text":"d"}]}`, "user:title: t\ntext: d\n\nq ->0"},
		{`{"question":"q","options":{"A":"x","B":"y"}}`, "user:q\n\nA: x\nB: y ->0"},
		{`{"prompt":"Translate","text":"Hello"}`, "user:Translate\n\nHello ->0"},
		{`{"instruction":"Sort","input":"[2, 1]","context":"c"}`, "user:Sort\n\n[2, 1]\n\nc ->0"},
		{`{"instruction":"Add","input":"1 2","text":"### Add\n1 2"}`, "user:Add\n\n1 2 ->0"},
		{`{"prompt":"c then q","question":"q","context":"c"}`, "user:c then q ->0"},
		{`{"prompt":"q",` + user + `}`, "user:q ->0"},
		{`{"context":"c",` + user + `}`, "user:c\n\nq ->0"},
		{`{"turns":[{"text":"q","context":"c"}]}`, "user:c\n\nq ->0"},
		{`{"system":[{"type":"text","text":"s"}],` + user + `}`, "system:s|user:q ->0"},
		{`{"system":"a","messages":[{"role":"system","content":"b"},"q"]}`, "system:a\n\nb|user:q ->0"},
		{`{"prompt":"q","source":"web","solution":"` + longText + `"}`, "user:q ->0"},
		{
			`{"prompt":"q","Top P":"0.5","stop":"\n","seed":9007199254740993}`,
			`user:q ->0{"seed":9007199254740993,"stop":"\n","top_p":0.5}`,
		},
		{`{"prompt":"q","options":{"temperature":1,"num_predict":9}}`, `user:q ->9{"temperature":1}`},
		{`{"prompt":"q","sampling_params":{"max_new_tokens":9,"odd":[1]}}`, `user:q ->9{"odd":[1]}`},
		{`{"url":"/v1","body":{"model":"m","stream":false,"odd":1,` + user + `}}`, `user:q ->0{"model":"m","odd":1}`},
		{`{"model":"vicuna","conversation":["q"]}`, "user:q ->0"},
		{
			`{"system":"s","max_tokens":3,"top_k":5,"data":[{"prompt":"q","output_tokens":2}]}`,
			`system:s|user:q ->2{"top_k":5}`,
		},
		{
			`{"reasoning":{"effort":"low"},"priority":3,"enable_thinking":true,"lora":[{"id":0}],` + user + `}`,
			`user:q ->0{"enable_thinking":true,"lora":[{"id":0}],"priority":3,"reasoning":{"effort":"low"}}`,
		},
		{`{"prompt":"q","reasoning":"So.","priority":"high","verbosity":2,"seed":"def f"}`, "user:q ->0"},
		{
			`{"body":{"priority":"high","config":{"x":1},` + user + `}}`,
			`user:q ->0{"config":{"x":1},"priority":"high"}`,
		},
		{
			`{"messages":["q",{"role":"assistant","content":"It is"}],"continue_final_message":true}`,
			`user:q|assistant:It is ->0{"continue_final_message":true}`,
		},
		{`{"body":{"messages":[{"content":"q"},{"role":"assistant","content":"{"}]}}`, "user:q|assistant:{ ->0"},
		{`{"question":"q","choices":{"text":["x","y"],"label":["A","B"]}}`, "user:q\n\nA: x\nB: y ->0"},
		{`{"question":"q","choices":[{"label":"A","text":"x"}]}`, "user:q\n\nA: x ->0"},
		{
			`{"instruction":"q2","input":"i","system":"s","history":[["q1","a1"]]}`,
			"system:s|user:q1|assistant:a1|user:q2\n\ni ->0",
		},
		{`{"query":"q2","history":[{"role":"user","content":"q1"}]}`, "user:q1|user:q2 ->0"},
		{`{"instruction":"q","history":"h"}`, "user:h\n\nq ->0"},
		{"a,prompt\nthe answer,q\n", "user:q ->0"},
		{"question,A,B,Context\nq,x,y,c\n", "user:c\n\nq\n\nA: x\n\nB: y ->0"},
		{
			"prompt;temperature;ignore_eos;stop;top_p\nq;.5;TRUE;\"[\"\"x\"\"]\";\n",
			`user:q ->0{"ignore_eos":true,"stop":["x"],"temperature":0.5}`,
		},
	} {
		if got := describe(mustPrompt(t, mustOpenDataset(t, "x", c.content).Source(0, 1), 0, "")); got != c.want {
			t.Errorf("%s: got %q, want %q", c.content, got, c.want)
		}
	}
}

func TestImagesAndToolsBesideAQuestionAreSent(t *testing.T) {
	d := mustOpenDataset(t, "x.jsonl", `{"conversations":["q"],"images":["data:x"],"tools":"[{\"name\":\"f\"}]"}`)
	p := mustPrompt(t, d.Source(0, 1), 0, "")
	got := string(p.Messages[0].Raw) + string(p.Tools)
	want := `{"role":"user","content":[{"type":"text","text":"q"},{"type":"image_url","image_url":{"url":"data:x"}}]}` +
		`[{"type":"function","function":{"name":"f"}}]`
	if got != want || !d.Chat {
		t.Errorf("got %s (needs chat: %t), want %s", got, d.Chat, want)
	}
}

func TestEachTurnHasItsOwnLengthAndOptions(t *testing.T) {
	d := mustOpenDataset(t, "x.jsonl", `{"top_p":0.5,"turns":[
		{"text":"q1","output_length":7}, {"role":"system","text":"s"}, {"text":"q2","max_tokens":9,"top_p":1},
		{"text":"q3"}, {"role":"assistant","text":"Twenty bytes of text"}, {"text":"q4"}]}`)
	var got []string
	for p := mustPrompt(t, d.Source(0, 4), 0, ""); ; p = p.Continued("a") {
		got = append(got, fmt.Sprintf("%d %d %s", len(p.Messages), p.OutputTokens, p.Options))
		if len(p.FollowUps) == 0 {
			break
		}
	}
	want := []string{`1 7 {"top_p":0.5}`, `4 9 {"top_p":1}`, `6 5 {"top_p":0.5}`, `8 0 {"top_p":0.5}`}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWhatCannotBeSentIsRefusedUnlessIgnored(t *testing.T) {
	for _, c := range []struct{ content, field, cause string }{
		{`{"question":"q","logbook":"` + longText + `"}`, "logbook", `call it "context"`},
		{`{"question":"q","notes":[` + strings.Repeat(`"a few words",`, 100) + `""]}`, "notes", "long text"},
		{`{"turns":[{"text":"q","file":"` + longText + `"}]}`, "file", "long text"},
		{"question,Log Book\nq," + longText, "Log Book", "long text"},
		{`{"question":"q","image":"cat.png"}`, "image", "data URL"},
		{`{"question":"q","audio":"a.wav"}`, "audio", "content part"},
		{`{"body":{"prompt":"q","n":4}}`, "n", "several replies"},
		{`{"prompt":"q","tools":"search"}`, "tools", "not a list"},
		{"prompt;temperature\nq;0,7\n", "temperature", "plain number"},
		{"prompt;stop\nq;['x']\n", "stop", "as JSON"},
	} {
		path := writeFile(t, "x", c.content)
		_, err := OpenDataset(path)
		checkError(t, err, "line", c.cause, adviceToIgnore(c.field))
		d, err := OpenDataset(path, c.field)
		if err != nil {
			t.Fatal(err)
		}
		if got := describe(mustPrompt(t, d.Source(0, 1), 0, "")); got != "user:q ->0" {
			t.Errorf("without %s: got %q, want the question alone", c.field, got)
		}
	}
}

func TestWhatIsLeftOutIsNamed(t *testing.T) {
	rows := map[string]string{
		`{"prompt":"q","notes":"` + longText[:900] + `","top_k":1}`:                                "notes",
		`{"prompt":"q","context":"` + longText + `","notes":"` + longText + `"}`:                   "notes",
		`{"custom_id":"1","body":{"prompt":"q","stream":false}}`:                                   "custom_id stream",
		`{"v":1,"data":[{"turns":[{"text":"q","delay":5},{"from":"gpt","text":"a","weight":1}]}]}`: "v delay weight",
	}
	for name := range strings.FieldsSeq(`code cot_content all_classes correct_answers kwargs original_question patch
		support testCases`) {
		rows[fmt.Sprintf(`{"question":"q",%q:%q}`, name, longText)] = name
	}
	for content, want := range rows {
		if got := strings.Join(mustOpenDataset(t, "x.jsonl", content).Unsent, " "); got != want {
			t.Errorf("%.80s: got %q, want %q", content, got, want)
		}
	}
}

func TestKeysInRowsAreSecretsAndIDsAreNot(t *testing.T) {
	const row = `{"prompt":"q","extra_body":{"request":"Zq7Xw9LmPt4Kd8Rb2Vn%05d","api_key":"hunter%04d"}}`
	var ids, keys strings.Builder
	for i := range 2 * maxSecrets {
		fmt.Fprintf(&ids, row, i, i/maxSecrets)
		fmt.Fprintf(&keys, row, 0, i)
	}
	secrets := mustOpenDataset(t, "x.jsonl", ids.String()).Secrets
	if got := secrets.Hide("hunter0000 hunter0001"); got != "[redacted] [redacted]" {
		t.Errorf("got %q, want both keys hidden", got)
	}
	_, err := OpenDataset(writeFile(t, "x.jsonl", keys.String()))
	checkError(t, err, "too many different keys", adviceToIgnore("api_key"))
}

func TestDigestCoversOptionsAndLaterLengths(t *testing.T) {
	digests := map[string]bool{}
	for _, second := range []string{``, `,"max_tokens":2`, `,"top_k":2`, `,"top_k":3`} {
		digests[mustOpenDataset(t, "x.jsonl", `{"turns":["q1",{"text":"q2"`+second+`}]}`).Digest()] = true
	}
	checkNear(t, "digests", len(digests), 4, 0)
}

func TestCasesKeepTheirContext(t *testing.T) {
	cases, err := ReadCases(writeFile(t, "x.jsonl", `{"question":"q","context":"c","choices":["x"],"answer":"x"}`))
	if want := "c\n\nq\n\nx"; err != nil || cases[0].Prompt != want {
		t.Errorf("got %+v, %v; want the prompt %q", cases, err, want)
	}
	_, err = ReadCases(writeFile(t, "x.jsonl", `{"prompt":"q","system":"s","expect":"x"}`))
	checkError(t, err, "line 1", "system prompt")
}
