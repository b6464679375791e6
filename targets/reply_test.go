package targets

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"screen/result"
)

type decoded struct {
	Sequences []Sequence
	Chunks    []string
	Failure   string
}

func decode(api string, sequences int, pieces ...string) decoded {
	return decodeFor(&Request{dialect: DialectNamed(api), Sequences: sequences, MaxTokens: 100, Keep: true}, pieces...)
}

func decodeFor(request *Request, pieces ...string) decoded {
	var out decoded
	reply := Reply{OnChunk: func(_ *Sequence, output []byte) { out.Chunks = append(out.Chunks, string(output)) }}
	reply.Reset(request)
	for _, piece := range pieces {
		reply.Feed([]byte(piece))
	}
	if err := reply.Close(nil); err != nil {
		out.Failure = err.Error()
	}
	out.Sequences = reply.Sequences
	return out
}

func events(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

// Each stream says 深圳 "is" in three chunks, in the shape of the server named.
var streams = []struct {
	name, api, body string
	usage           Usage
	ids             []int
}{
	{"llama.cpp", "chat", events(
		`{"choices":[{"finish_reason":null,"index":0,"delta":{"role":"assistant","content":null}}]}`,
		`{"choices":[{"finish_reason":null,"index":0,"delta":{"content":"深"}}]}`,
		`{"choices":[{"finish_reason":null,"index":0,"delta":{"content":"圳"}}]}`,
	) + ":\n\n" + events(
		`{"choices":[{"finish_reason":null,"index":0,"delta":{"content":" \"is\""}}]}`,
		`{"choices":[{"finish_reason":"length","index":0,"delta":{}}]}`,
		`{"choices":[],"usage":{"completion_tokens":5,"prompt_tokens":9,"prompt_tokens_details":{"cached_tokens":2}},`+
			`"timings":{"cache_n":2,"prompt_n":7,"prompt_ms":500,`+
			`"predicted_n":5,"predicted_ms":250,"draft_n":4,"draft_n_accepted":2}}`,
		`[DONE]`,
	), Usage{
		Prompt: 9, Output: 5, Cached: 2, CachedKnown: true, Drafted: 4, Accepted: 2,
		Prefill: result.Ratio{Sum: 7, Over: 0.5}, Decode: result.Ratio{Sum: 4, Over: 0.25},
	}, nil},
	{"vLLM", "chat", events(
		`{"choices":[{"index":0,"delta":{"role":"assistant","content":""}}],"usage":null}`,
		`{"choices":[{"index":0,"delta":{"reasoning":"\u6df1"},"logprobs":{"content":[{"logprob":-Infinity}]}}]}`,
		`{"choices":[{"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"\u5733"}}]}}]}`,
		`{"choices":[{"index":0,"delta":{"content":" \"is\""},"finish_reason":"length"}]}`,
		`{"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":5},`+
			`"metrics":{"speculative_decoding":{"mean_acceptance_length":2.5}}}`,
	), Usage{Prompt: 9, Output: 5, AcceptLength: 2.5}, nil},
	{"SGLang, list of details", "chat", events(
		`{"choices":[{"index":0,"delta":{"reasoning_content":"深","content":null}}]}`,
		`{"choices":[{"index":0,"delta":{"content":"圳"}}]}`,
		"{\"choices\":[{\"index\":0,\ndata: \"delta\":{\"content\":\" \\\"is\\\"\"}}]}",
		`{"choices":[],"sglext":{"spec_tokens_details":[{"spec_accept_length":3.5,`+
			`"spec_num_correct_drafts":3,"spec_num_proposed_drafts":6}]}}`,
		`[DONE]`,
	), Usage{AcceptLength: 3.5, Drafted: 6, Accepted: 3}, nil},
	{"Ollama", "completions", events(
		`{"choices":[{"text":"深","index":0}],"usage":{"prompt_tokens":0,"completion_tokens":0}}`,
		`{"choices":[{"text":"圳","index":0}]}`,
		`{"choices":[{"text":" \"is\"","index":0,"finish_reason":"length"}]}`,
		`{"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":5}}`, `[DONE]`,
	), Usage{Prompt: 9, Output: 5}, nil},
	{"llama.cpp", "llama", events(
		`{"content":"深","tokens":[7],"stop":false,"tokens_predicted":1}`, `{"content":"圳","tokens":[8],"stop":false}`,
		`{"content":" \"is\"","tokens":[9],"stop":false}`,
		`{"content":"","tokens":[],"stop":true,"tokens_predicted":3,"tokens_evaluated":9,"tokens_cached":11,`+
			`"stop_type":"limit","timings":{"cache_n":0}}`,
	), Usage{Prompt: 9, Output: 3, CachedKnown: true}, []int{7, 8, 9}},
	{"cumulative", "sglang", events(
		`{"text":"深","output_ids":[7],"meta_info":{"completion_tokens":1,"finish_reason":null}}`,
		`{"text":"深圳","output_ids":[7,8],"meta_info":{"completion_tokens":2}}`,
		`{"text":"深圳 \"is\"","output_ids":[7,8,9],"meta_info":{"prompt_tokens":9,"completion_tokens":3,`+
			`"cached_tokens":1,"spec_accept_length":1.5,"finish_reason":{"type":"length"}}}`, `[DONE]`,
	), Usage{Prompt: 9, Output: 3, Cached: 1, CachedKnown: true, AcceptLength: 1.5}, []int{7, 8, 9}},
	{"incremental", "sglang", events(
		`{"text":"深","output_ids":[7],"meta_info":{"completion_tokens":1}}`,
		`{"text":"圳","output_ids":[8],"meta_info":{"completion_tokens":2}}`,
		`{"text":" \"is\"","output_ids":[9],"meta_info":{"completion_tokens":3,"finish_reason":{"type":"stop"}}}`,
	), Usage{Output: 3}, []int{7, 8, 9}},
	{"Ollama", "ollama", `{"message":{"thinking":"深","content":""},"done":false}
{"message":{"content":"圳"},"done":false}
{"message":{"content":" \"is\""},"done":false}
{"message":{"content":""},"done":true,"done_reason":"stop",` +
		`"prompt_eval_count":9,"prompt_eval_duration":5e8,"eval_count":3,"eval_duration":1000000000}`,
		Usage{Prompt: 9, Output: 3, Prefill: result.Ratio{Sum: 9, Over: 0.5}, Decode: result.Ratio{Sum: 3, Over: 1}},
		nil},
}

func TestStreams(t *testing.T) {
	for _, s := range streams {
		got := decode(s.api, 1, s.body)
		seq, chunks := got.Sequences[0], []string{"深", "圳", ` "is"`}
		if got.Failure != "" || !slices.Equal(got.Chunks, chunks) {
			t.Errorf("%s %s: got %q and failure %q, want %q and none", s.api, s.name, got.Chunks, got.Failure, chunks)
		}
		hash := crc32.ChecksumIEEE([]byte(`深圳 "is"`))
		if seq.Usage != s.usage || !slices.Equal(seq.IDs, s.ids) || seq.Hash != hash {
			t.Errorf("%s %s: got usage %+v, ids %v, hash %x; want %+v, %v, %x",
				s.api, s.name, seq.Usage, seq.IDs, seq.Hash, s.usage, s.ids, hash)
		}
	}
}

func TestAnySplitGivesOneResult(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := rapid.SampledFrom(streams).Draw(t, "stream")
		body := rapid.SampledFrom([]string{"", "\ufeff"}).Draw(t, "mark") +
			strings.ReplaceAll(s.body, "\n", rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "line end"))
		longest := rapid.SampledFrom([]int{1, 7, 2000}).Draw(t, "longest piece")
		var pieces []string
		for body != "" {
			n := min(len(body), rapid.IntRange(1, longest).Draw(t, "piece"))
			pieces, body = append(pieces, body[:n]), body[n:]
		}
		if got, want := decode(s.api, 1, pieces...), decode(s.api, 1, s.body); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	})
}

func TestFailures(t *testing.T) {
	token := events(`{"choices":[{"delta":{"content":"a"}}]}`)
	for tail, want := range map[string]string{
		events(`{"error":{"message":"no room"}}`, "[DONE]"):          "no room",
		events(`{"error":"no \"room\""}`, "[DONE]"):                  `no "room"`,
		events(`{"object":"error","message":"no room"}`, "[DONE]"):   "no room",
		"event: error\n" + events(`{"message":"no room"}`, "[DONE]"): "no room",
		"event: error\ndata: no room":                                "no room",
		`error: {"code":500,"message":"no room"}` + "\n\n":           "no room",
		events(`{"choices":[{"finish_reason":"abort"}]}`, "[DONE]"):  "abort",
		events(`{"choices":[{"index":99999999}]}`):                   "over the limit",
		"":                   "truncated",
		`data: {"choices":[`: "truncated",
		events(`{"choices":[{"finish_reason":"stop"}]}`, `{"error":"late"}`): "late",
		events(`{"error":null}`, "[DONE]"):                                   "",
		events(`{"choices":[{"finish_reason":"stop"}]}`):                     "",
		"data:[DONE]": "",
	} {
		if got := decode("chat", 1, token+tail).Failure; !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%q: got %q, want %q", tail, got, want)
		}
	}
}

func TestBatchSequences(t *testing.T) {
	body := events(`{"choices":[{"index":1,"text":"b"}]}`,
		`{"choices":[{"index":0,"text":"a"},{"index":1,"text":"c"}]}`,
		`{"choices":[],"usage":{"prompt_tokens":11,"completion_tokens":4}}`, "[DONE]")
	got := decode("completions", 2, body).Sequences
	if string(got[0].Text) != "a" || string(got[1].Text) != "bc" {
		t.Errorf("got texts %q and %q, want a and bc", got[0].Text, got[1].Text)
	}
	if prompt := got[0].Usage.Prompt + got[1].Usage.Prompt; prompt != 11 || got[1].Usage.Output != 2 {
		t.Errorf("got %d prompt tokens in all and %d output in the second, want 11 and 2", prompt, got[1].Usage.Output)
	}
	if failure := decode("completions", 3, body).Failure; !strings.Contains(failure, "prompt 3") {
		t.Errorf("with a third prompt unanswered: got failure %q, want one that names prompt 3", failure)
	}
}

func TestSGLangTextThatLooksLikeTheOtherKind(t *testing.T) {
	for want, texts := range map[string][]string{
		"aaab":  {"a", "a", "a", "b"},
		"abcde": {"a", "ab", "abc", "abcd", "abcde", "abc"}, // a stop string is cut off at the end
	} {
		var body string
		for i, text := range texts {
			body += events(fmt.Sprintf(`{"text":%q,"meta_info":{"completion_tokens":%d}}`, text, i+1))
		}
		if got := strings.Join(decode("sglang", 1, body).Chunks, ""); got != want {
			t.Errorf("%q: got %q, want %q", texts, got, want)
		}
	}
}

func TestSGLangTokenWithoutText(t *testing.T) {
	body := events(`{"text":"Hi","output_ids":[1],"meta_info":{"completion_tokens":1}}`,
		`{"text":"Hi","output_ids":[1,2],"meta_info":{"completion_tokens":2}}`,
		`{"text":"Hi 😀","output_ids":[1,2,3],"meta_info":{"completion_tokens":3}}`)
	if got, want := decode("sglang", 1, body).Chunks, []string{"Hi", " 😀"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// withoutTemplate is a dialect whose every event is decoded.
type withoutTemplate struct{ Dialect }

func (d withoutTemplate) Traits() Traits {
	traits := d.Dialect.Traits()
	traits.repetitive = false
	return traits
}

// countingDialect counts the events that it decodes.
type countingDialect struct {
	chatDialect
	decoded int
}

func (d *countingDialect) decode(r *Reply, event jsonValue) {
	d.decoded++
	d.chatDialect.decode(r, event)
}

func TestEventLikeTheLastIsNotDecodedAgain(t *testing.T) {
	dialect, event := &countingDialect{}, chatHead+"}\n\n"
	got := decodeFor(&Request{dialect: dialect, Sequences: 1},
		fmt.Sprintf(event, 1, ` line\n`), fmt.Sprintf(event, 2, ` other\n`))
	if want := []string{" line\n", " other\n"}; dialect.decoded != 1 || !slices.Equal(got.Chunks, want) {
		t.Errorf("got %q with %d events decoded, want %q with 1", got.Chunks, dialect.decoded, want)
	}
}

func TestReplyKeepsNothingOfTheCallersBuffer(t *testing.T) {
	reply := Reply{OnChunk: func(*Sequence, []byte) {}}
	reply.Reset(&Request{dialect: chatDialect{}, Sequences: 1, MaxTokens: 1, Keep: true})
	buffer := []byte(events(`{"model":"m","choices":[{"text":"a","finish_reason":"length"}],"error":"late"}`))
	reply.Feed(buffer)
	clear(buffer)
	got := fmt.Sprintf("%s %s %s %v", reply.Model, reply.Sequences[0].Text, reply.Sequences[0].Finish, reply.Close(nil))
	if want := "m a length error in the stream: late"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTextIsUnescapedAsEncodingJSONDoes(t *testing.T) {
	parts := strings.Fields(`a 深 u d83d \" \\ \/ \b \f \n \r \t \u0000 \u00E9 \u6df1 \ud83d \ude00 \uffff`)
	rapid.Check(t, func(t *rapid.T) {
		quoted := `"` + strings.Join(rapid.SliceOf(rapid.SampledFrom(parts)).Draw(t, "parts"), "") + `"`
		var want string
		if err := json.Unmarshal([]byte(quoted), &want); err != nil {
			t.Fatal(err)
		}
		if got := jsonValue(quoted).text(); got != want {
			t.Fatalf("%s: got %q, want %q", quoted, got, want)
		}
	})
}

func FuzzReply(f *testing.F) {
	for _, s := range streams {
		f.Add(s.body, 40)
	}
	for _, text := range []string{`b`, `\n`, ``, `\`, `b"},"finish_reason":"abort","x":{"y":"`, "\t"} {
		const event = `{"choices":[{"index":1,"delta":{"content":"%s"}}],"usage":{"completion_tokens":2}}`
		f.Add(events(fmt.Sprintf(event, "a"), fmt.Sprintf(event, text), fmt.Sprintf(event, "c"), "[DONE]"), 0)
	}
	f.Fuzz(func(t *testing.T, body string, cut int) {
		cut = int(uint(cut) % uint(len(body)+1))
		for _, d := range Dialects {
			name := d.Traits().Name
			whole, split := decode(name, 1, body), decode(name, 1, body[:cut], body[cut:])
			if !reflect.DeepEqual(whole, split) {
				t.Fatalf("%s, split at %d: got %+v, want %+v", name, cut, split, whole)
			}
			quick := decodeFor(&Request{dialect: d, Sequences: 1}, body)
			slow := decodeFor(&Request{dialect: withoutTemplate{d}, Sequences: 1}, body)
			if !reflect.DeepEqual(quick, slow) {
				t.Fatalf("%s: got %+v, want %+v as without a template", name, quick, slow)
			}
		}
	})
}
