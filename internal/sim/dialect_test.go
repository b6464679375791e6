package sim

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

const (
	chatPath        = "/v1/chat/completions"
	completionsPath = "/v1/completions"
	hi              = `"messages":[{"role":"user","content":"hi"}]` // 13 tokens with the template
	streamUsage     = `"stream":true,"stream_options":{"include_usage":true}`
)

type fields = map[string]string

func TestReplies(t *testing.T) {
	chat := `{` + hi + `,"max_tokens":4,"return_spec_tokens_details":true,` + streamUsage + `}`
	long := `"` + strings.Repeat("word", 40) + `"`
	const (
		parts        = `"messages":[{"role":"user","content":[{"type":"text","text":"hi"}]}]`
		runningUsage = `"stream":true,"stream_options":{"include_usage":true,"continuous_usage_stats":true}`
	)
	const text, finish, steps = "choices.0.delta.content", "choices.0.finish_reason", " the| old cat| saw"
	for _, c := range []struct {
		name, as, path, body string
		status               int
		want                 fields
	}{
		{"own chat", asItself, chatPath, chat, 200,
			fields{text: steps, finish: "length", "usage.prompt_tokens": "13", "usage.completion_tokens": "4"}},
		{"llama chat", asLlama, chatPath, chat, 200,
			fields{text: " the| old| cat| saw", finish: "length", "timings.draft_n_accepted": "1"}},
		{"vllm chat", asVLLM, chatPath, chat, 200,
			fields{text: steps, "metrics.speculative_decoding.mean_acceptance_length": "1.5"}},
		{"sglang chat", asSGLang, chatPath, chat, 200,
			fields{finish: "length", "sglext.spec_tokens_details.spec_accept_length": "2",
				"usage.prompt_tokens_details": ""}},
		{"ollama chat", asOllama, chatPath, chat, 200,
			fields{text: steps, "choices.0.delta.role": "assistant", "usage.total_tokens": "17"}},
		{"whole chat", asVLLM, chatPath, `{` + parts + `,"max_completion_tokens":2}`, 200,
			fields{"choices.0.message.content": " the old", "usage.prompt_tokens": "13"}},
		{"running usage", asVLLM, completionsPath, `{"prompt":"a","max_tokens":3,` + runningUsage + `}`, 200,
			fields{"usage.completion_tokens": "1|3|3"}},
		{"batch of ids", asVLLM, completionsPath, `{"prompt":[[1,2],[3]],"max_tokens":1}`, 200,
			fields{"choices.#.index": "[0,1]", "usage.prompt_tokens": "3"}},
		{"llama completions", asLlama, completionsPath, `{"prompt":"a","max_tokens":1,"stream":true}`, 200,
			fields{"choices.0.text": " the", "usage.completion_tokens": "1"}},
		{"ollama completions", asOllama, completionsPath, `{"prompt":"hi","max_tokens":1,` + streamUsage + `}`, 200,
			fields{"usage.prompt_tokens": "0|13"}},
		{"llama native", asItself, "/completion", `{"prompt":"a \"b\"","n_predict":2,"stream":true}`, 200,
			fields{"content": " the| old", "prompt": `a "b"`, "stop_type": "limit"}},
		{"llama whole", asLlama, "/completion", `{"prompt":[5,6],"n_predict":2}`, 200,
			fields{"content": " the old", "timings.prompt_n": "2"}},
		{"sglang native", asSGLang, "/generate",
			`{"text":"a","sampling_params":{"max_new_tokens":3},"stream":true}`, 200,
			fields{"text": " the| the old cat", "output_ids.#": "1|3",
				"meta_info.finish_reason.type": "length", "meta_info.spec_verify_ct": "1"}},
		{"sglang whole batch", asSGLang, "/generate", `{"text":["a","b"],"sampling_params":{"max_new_tokens":1}}`, 200,
			fields{"#.text": `[" the"," the"]`}},
		{"ollama native", asOllama, "/api/chat", `{` + hi + `,"options":{"num_predict":4}}`, 200,
			fields{"message.content": steps, "eval_count": "4", "prompt_eval_count": "13"}},
		{"ollama raw", asOllama, "/api/generate",
			`{"prompt":"hi","raw":true,"stream":false,"options":{"num_predict":1}}`, 200,
			fields{"response": " the", "prompt_eval_count": "1"}},
		{"ollama unload", asOllama, "/api/generate", `{"keep_alive":0}`, 200, fields{"done_reason": "unload"}},

		{"llama overflow", asLlama, "/completion", `{"prompt":` + long + `}`, 400,
			fields{"error.type": "exceed_context_size_error", "error.n_prompt_tokens": "40"}},
		{"llama stops early", asLlama, "/completion", `{"prompt":"a","n_predict":99}`, 200,
			fields{"truncated": "true", "tokens_predicted": "31"}},
		{"vllm overflow", asVLLM, completionsPath, `{"prompt":"a","max_tokens":32}`, 400,
			fields{"error.type": "BadRequestError"}},
		{"sglang overflow", asSGLang, completionsPath, `{"prompt":` + long + `}`, 400, fields{"object": "error"}},
		{"sglang overflow in a 200", asSGLang, "/generate", `{"stream":true,"text":` + long + `}`, 200,
			fields{"error.code": "400"}},
		{"sglang unknown parameter", asSGLang, "/generate", `{"text":"a","sampling_params":{"max_tokens":1}}`, 400,
			fields{"error.code": "400"}},
		{"ollama cuts silently", asOllama, "/api/generate", `{"prompt":` + long + `}`, 200,
			fields{"prompt_eval_count": "16"}},
		{"ollama told not to cut", asOllama, "/api/generate", `{"truncate":false,"prompt":` + long + `}`, 400,
			fields{"eval_count": ""}},
		{"wrong model", asOllama, "/api/chat", `{"model":"x",` + hi + `}`, 404, fields{"error": "model 'x' not found"}},
		{"no prompt", asItself, completionsPath, `{"prompt":[]}`, 400, fields{"error.code": "400"}},
		{"not JSON", asItself, chatPath, `{`, 400, fields{"error.code": "400"}},

		{"models", asItself, "/v1/models", "", 200,
			fields{"data.0.owned_by": "screen-sim", "data.0.max_model_len": "32"}},
		{"props", asLlama, "/props", "", 200, fields{"default_generation_settings.n_ctx": "32", "total_slots": "256"}},
		{"vllm info", asVLLM, "/server_info", "", 200, fields{"vllm_config.model_config.hf_token": PlantedSecret}},
		{"sglang info", asSGLang, "/server_info", "", 200,
			fields{"internal_states.0.admin_api_key": PlantedSecret, "internal_states.0.avg_spec_accept_length": ""}},
		{"ollama context", asOllama, "/api/ps", "", 200, fields{"models.0.context_length": "32"}},
		{"ollama card", asOllama, "/api/show", `{}`, 200, fields{"system": PlantedSecret}},
		{"template", asLlama, "/apply-template", `{` + hi + `}`, 200,
			fields{"prompt": "<|im_start|>user\nhi<|im_end|>\n<|im_start|>assistant\n"}},
		{"llama tokenize", asLlama, "/tokenize", `{"prompt":"ignored"}`, 200, fields{"tokens": "[]"}},
		{"vllm tokenize", asVLLM, "/tokenize", `{` + hi + `}`, 200, fields{"count": "13"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			a := call(t, start(t, c.as, func(c *Config) { c.TokensPerStep, c.Context = 2, 32 }), c.path, c.body)
			if a.status != c.status || a.err != nil {
				t.Fatalf("got %+v, want status %d", a, c.status)
			}
			for path, want := range c.want {
				a.expect(t, path, want)
			}
		})
	}
}

func TestIncrementalBatch(t *testing.T) {
	s := start(t, asSGLang, func(c *Config) { c.Incremental, c.Slots = true, 1 })
	a := call(t, s, "/generate", `{"input_ids":[[1],[2]],"sampling_params":{"max_new_tokens":2},"stream":true}`)
	a.expect(t, "text", " the| old| the| old")
	a.expect(t, "index", "0|0|1|1")
}

func TestKey(t *testing.T) {
	for _, c := range []struct {
		as, path string
		status   int
	}{
		{asItself, "/v1/models", 401}, {asItself, "/sim/truth", 200},
		{asLlama, "/v1/models", 200}, {asLlama, "/props", 401},
		{asVLLM, "/server_info", 200}, {asVLLM, "/v1/models", 401}, {asSGLang, "/server_info", 401},
	} {
		s := start(t, c.as, func(c *Config) { c.APIKey = "k" })
		if a := call(t, s, c.path, ""); a.status != c.status {
			t.Errorf("%s as %q without the key: got status %d, want %d", c.path, c.as, a.status, c.status)
		}
		request, recorder := httptest.NewRequest(http.MethodGet, c.path, nil), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer k")
		s.handler().ServeHTTP(recorder, request)
		if recorder.Code != http.StatusOK {
			t.Errorf("%s as %q with the key: got status %d, want 200", c.path, c.as, recorder.Code)
		}
	}
}

func TestCacheFlushAndMetrics(t *testing.T) {
	for _, c := range []struct {
		as, flush, cachedMetric string
	}{
		{asLlama, "/slots/0?action=erase", "llamacpp:prompt_tokens_cached_total"},
		{asVLLM, "/reset_prefix_cache", "vllm:prefix_cache_hits_total"},
		{asSGLang, "/flush_cache", "sglang:cached_tokens_total"},
	} {
		s := start(t, c.as, func(c *Config) { c.TokensPerStep = 2 })
		send := func(extra string, wantCached int) {
			t.Helper()
			call(t, s, completionsPath, fmt.Sprintf(`{"prompt":%q%s}`, strings.Repeat("word", 40), extra))
			if got := s.ResetTruth().CachedTokens; got != wantCached {
				t.Errorf("%s%s: %d cached tokens, want %d", c.as, extra, got, wantCached)
			}
		}
		send("", 0)
		send("", 32)
		send(`,"cache_prompt":false`, 0)
		send(`,"cache_salt":"x"`, 0)
		call(t, s, c.flush, "{}")
		send("", 0)

		parser := expfmt.NewTextParser(model.LegacyValidation)
		families, err := parser.TextToMetricFamilies(strings.NewReader(call(t, s, "/metrics", "").text))
		if err != nil {
			t.Fatal(err)
		}
		if got := families[c.cachedMetric].GetMetric()[0].GetCounter().GetValue(); got != 32 {
			t.Errorf("%s is %v, want 32", c.cachedMetric, got)
		}
	}
}

type discardConn struct{ net.Conn }

func (discardConn) Write(p []byte) (int, error) { return len(p), nil }

func TestChunksDoNotAllocate(t *testing.T) {
	s := start(t, asItself, nil)
	for i, read := range []endpoint{newChat, newCompletion, newLlama, newSGLang, newOllama} {
		prompt := prompts{tokens: [][]token{{1}}}
		j := &job{server: s, streamed: true, body: &body{Messages: []message{{}}, Prompt: prompt, Text: prompt}}
		d, e := read(j)
		if e != nil {
			t.Fatal(e)
		}
		r := &reply{job: j, dialect: d, conn: discardConn{}, chunked: true, opened: true}
		q, sleeper := j.sequences[0], s.engine.alarms.sleeper()
		q.outputTokens = 9
		allocations := testing.AllocsPerRun(20, func() {
			due := time.Now().Add(50 * time.Microsecond)
			if err := errors.Join(sleeper.until(t.Context(), due), r.emit(q, 8)); err != nil {
				t.Fatal(err)
			}
		})
		sleeper.close()
		if allocations != 0 {
			t.Errorf("endpoint %d: %v allocations per chunk, want 0", i, allocations)
		}
	}
}
