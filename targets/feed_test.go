package targets

import (
	"fmt"
	"strings"
	"testing"

	"screen/prompt"
)

// A sampleStream is a long reply in the layout of a real server.
type sampleStream struct {
	name, api string
	// event is a format for the chunk's number (1), its text (2), and all text (3) and token ids (4) so far.
	event string
}

const (
	chatHead = `data: {"id":"chatcmpl-0123456789abcdef","object":"chat.completion.chunk","created":1798761600,` +
		`"model":"Qwen/Qwen3-8B","choices":[{"index":0,"delta":{"content":"%[2]s"},"logprobs":null,` +
		`"finish_reason":null}]`
	completionsHead = `data: {"id":"cmpl-0123456789abcdef","object":"text_completion","created":1798761600,` +
		`"model":"Qwen/Qwen3-8B","choices":[{"index":0,"text":"%[2]s","logprobs":null,"finish_reason":null}]`
	runningUsage = `,"usage":{"prompt_tokens":512,"total_tokens":9%[1]d,"completion_tokens":%[1]d}`
	sglangMeta   = `"meta_info":{"id":"0123456789abcdef","finish_reason":null,"prompt_tokens":512,` +
		`"completion_tokens":%[1]d,"cached_tokens":0}}` + "\n\n"

	sampleChunks = 256
)

// Only the events of the two "repeating" streams fit an eventTemplate.
var sampleStreams = []sampleStream{
	{"chat/repeating", "chat", chatHead + "}\n\n"},
	{"chat/varying", "chat", chatHead + `,"obfuscation":"x%[1]d"}` + "\n\n"},
	{"completions/repeating", "completions", completionsHead + "}\n\n"},
	{"completions/varying", "completions", completionsHead + runningUsage + "}\n\n"},
	{"llama", "llama", `data: {"index":0,"content":"%[2]s","tokens":[37%[1]d],"stop":false,"id_slot":-1,` +
		`"tokens_predicted":%[1]d,"tokens_evaluated":512}` + "\n\n"},
	{"sglang/incremental", "sglang", `data: {"text":"%[2]s","output_ids":[37%[1]d],` + sglangMeta},
	{"sglang/cumulative", "sglang", `data: {"text":"%[3]s","output_ids":[%[4]s],` + sglangMeta},
	{"ollama", "ollama", `{"model":"qwen3:8b","created_at":"2027-01-02T14:39:44.%06[1]dZ",` +
		`"message":{"role":"assistant","content":"%[2]s"},"done":false}` + "\n"},
}

// replay returns a function that feeds the whole stream to a Reply, one event at a time, and counts its chunks.
func (s sampleStream) replay(tb testing.TB) func() (chunks int) {
	texts := []string{
		" The", " harbour", `,\n`, " 深圳", " is", ` \"old\"`, ` \u00e9t\u00e9`, " and", `\ud83d\ude00`, ".",
	}
	var stream [][]byte
	var allText string
	var allIDs []string
	for i := range sampleChunks {
		text := texts[i%len(texts)]
		allText, allIDs = allText+text, append(allIDs, fmt.Sprint(3700+i))
		stream = append(stream, fmt.Appendf(nil, s.event, i+1, text, allText, strings.Join(allIDs, ",")))
	}
	target := setup{api: s.api}.open(tb)
	request, err := target.Request(tb.Context(), Ask{Prompts: []prompt.Prompt{greeting}, MaxTokens: sampleChunks})
	if err != nil {
		tb.Fatal(err)
	}
	reply := Reply{OnChunk: func(*Sequence, []byte) {}}
	return func() int {
		reply.Reset(request)
		for _, event := range stream {
			reply.Feed(event)
		}
		return reply.Sequences[0].Chunks
	}
}

func TestChunksAllocateNothing(t *testing.T) {
	for _, s := range sampleStreams {
		replay, chunks := s.replay(t), 0
		allocations := testing.AllocsPerRun(5, func() { chunks = replay() })
		if allocations > 0 || chunks != sampleChunks {
			t.Errorf("%s: %v allocations for %d chunks, want none for %d", s.name, allocations, chunks, sampleChunks)
		}
	}
}

func BenchmarkFeed(b *testing.B) {
	for _, s := range sampleStreams {
		b.Run(s.name, func(b *testing.B) {
			b.ReportAllocs()
			replay := s.replay(b)
			for b.Loop() {
				replay()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*sampleChunks), "ns/chunk")
		})
	}
}
