package targets

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"screen/result"
)

// pages is a server that has only these replies.
type pages map[string]string

func (p pages) fetch(_ context.Context, path string, _ []byte) ([]byte, error) {
	if body, ok := p[path]; ok {
		return []byte(body), nil
	}
	return nil, NewRefusal(http.StatusNotFound, nil)
}

func (p pages) open(t *testing.T, model string) (*Target, error) {
	address, _ := ParseAddress("server:1")
	return Open(t.Context(), address, p.fetch, Options{Model: model, Dialect: &chatDialect})
}

func TestAddresses(t *testing.T) {
	for raw, want := range map[string]string{
		" host:80 ":                   "http://host:80 /v1 ",
		"https://u:p@host/a/v1/?k=1":  "https://host/a /v1 ",
		"[::1]:8080/v1/completions":   "http://[::1]:8080 /v1 completions",
		"host/beta/chat/completions":  "http://host/beta  chat",
		"HTTP://host:8080/completion": "http://host:8080 /v1 llama",
		"host/api/chat":               "http://host /v1 ollama",
	} {
		if a, err := ParseAddress(raw); err != nil || a.String()+" "+a.v1+" "+a.API != want {
			t.Errorf("%q: %+v, %v", raw, a, err)
		}
	}
	for _, raw := range []string{"", ":8080", "host:99999", "ws://host", "http://u:hunter2@ho st"} {
		if _, err := ParseAddress(raw); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", raw, err)
		}
	}
}

func TestChoosingAModel(t *testing.T) {
	server := pages{"/v1/models": `{"data":[{"id":"qwen:latest"},{"id":"/models/Tiny.gguf"}]}`}
	for typed, want := range map[string]string{"qwen": "qwen:latest", "tiny": "/models/Tiny.gguf", "": "has 2 models"} {
		if target, err := server.open(t, typed); err == nil && target.Model != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %+v, %v", typed, target, err)
		}
	}
}

func TestOlderSGLangIsRecognisedAndWatched(t *testing.T) {
	server := pages{
		"/v1/models": `{"data":[{"id":"m","max_model_len":4096}]}`,
		"/get_server_info": `{"version":"0.4","api_key":"k","dp_size":2,"internal_states":[
			{"effective_max_running_requests_per_dp":8,"memory_usage":{"token_capacity":100},"avg_spec_accept_length":2},
			{"memory_usage":{"token_capacity":50},"avg_spec_accept_length":3}]}`,
		"/metrics": "# TYPE sglang:prompt_tokens_total counter\nsglang:prompt_tokens_total{dp=\"0\"} 1e3\nsglang:cached_tokens_total 0\n",
	}
	target, err := server.open(t, "")
	if want := (result.Server{Kind: "sglang", Version: "0.4", Model: "m", Context: 4096, Slots: 16, KVTokens: 150}); err != nil || target.Server != want {
		t.Fatalf("%+v, %v", target, err)
	}
	watch := target.Watch(t.Context())
	server["/metrics"] = "sglang:prompt_tokens_total{dp=\"0\"} 1.1e3\nsglang:prompt_tokens_total{dp=\"1\"} 100\nsglang:prompt_tokens_created 9e9\nsglang:cached_tokens_total 50\nsglang:num_queue_reqs 3\n"
	watch.Sample(t.Context())
	round := result.Round{Stats: result.Stats{Tally: result.Tally{Prompt: result.Ratio{Sum: 200, Over: 2}}}}
	watch.Finish(t.Context(), &round)
	round.Compute()
	for name, want := range (result.Values{result.CacheHitRate: 0.25, result.ServerQueue: 3, result.ServerAcceptBefore: 2.5, result.ServerPromptTokens: 200}) {
		if round.Values[name] != want {
			t.Errorf("%s is %v, want %v", name, round.Values[name], want)
		}
	}
}

func TestFlushThatFailsInsideA200(t *testing.T) {
	target, _ := pages{"/v1/models": `{"data":[{"id":"m","owned_by":"vllm"}]}`, "/reset_prefix_cache": `{"success":false}`}.open(t, "")
	if target.FlushCache(t.Context()) == nil {
		t.Error("the failure went unnoticed")
	}
}

func TestNewerNameOfTheOutputLimit(t *testing.T) {
	target, _ := pages{}.open(t, "m")
	var sent string
	err := target.Try(func() error {
		settings, _ := target.settings(shape{maxTokens: 7}, nil)
		if sent = string(settings.json); strings.Contains(sent, `"max_tokens"`) {
			return NewRefusal(http.StatusBadRequest, []byte("use max_completion_tokens instead"))
		}
		return nil
	})
	if err != nil || !strings.Contains(sent, `"max_completion_tokens":7`) {
		t.Error(sent, err)
	}
}
