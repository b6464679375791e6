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
	return Open(t.Context(), address, p.fetch, Options{Model: model, Dialect: chatDialect{}})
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
		a, err := ParseAddress(raw)
		if err != nil {
			t.Errorf("%q: got %v, want %q", raw, err, want)
		} else if got := a.String() + " " + a.v1 + " " + a.API; got != want {
			t.Errorf("%q: got %q, want %q", raw, got, want)
		}
	}
	for _, raw := range []string{"", ":8080", "host:99999", "ws://host", "http://u:hunter2@ho st"} {
		if _, err := ParseAddress(raw); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want an error without the password", raw, err)
		}
	}
}

func TestContextIsWhatARequestMayUse(t *testing.T) {
	const sglang = `{"data":[{"id":"m","owned_by":"sglang","max_model_len":4096}]}`
	for name, c := range map[string]struct {
		server pages
		want   int
	}{
		"adapter": {pages{"/v1/models": `{"data":[{"id":"base","owned_by":"vllm","max_model_len":4096},` +
			`{"id":"m","owned_by":"vllm","parent":"base","max_model_len":null}]}`}, 4096},
		"EAGLE": {pages{"/v1/models": sglang, "/server_info": `{"model_path":"m","speculative_algorithm":"EAGLE3",` +
			`"speculative_eagle_topk":8,"speculative_num_steps":5,"speculative_num_draft_tokens":32}`}, 4056},
		"n-grams": {pages{"/v1/models": sglang, "/server_info": `{"model_path":"m","speculative_algorithm":"NGRAM",` +
			`"speculative_num_draft_tokens":32}`}, 4096},
	} {
		if target, err := c.server.open(t, "m"); err != nil || target.Server.Context != c.want {
			t.Errorf("%s: got %+v and the error %v, want a context of %d", name, target, err, c.want)
		}
	}
}

func TestChoosingAModel(t *testing.T) {
	server := pages{"/v1/models": `{"data":[{"id":"qwen:latest"},{"id":"/models/Tiny.gguf"}]}`}
	for typed, want := range map[string]string{"qwen": "qwen:latest", "tiny": "/models/Tiny.gguf"} {
		if target, err := server.open(t, typed); err != nil || target.Model != want {
			t.Errorf("%q: got %+v, %v; want the model %q", typed, target, err, want)
		}
	}
	if _, err := server.open(t, ""); err == nil || !strings.Contains(err.Error(), "has 2 models") {
		t.Errorf("no name: got %v, want an error that says that there are 2 models", err)
	}
}

func TestOlderSGLangIsRecognisedAndWatched(t *testing.T) {
	server := pages{
		"/v1/models": `{"data":[{"id":"m","max_model_len":4096}]}`,
		"/get_server_info": `{"version":"0.4","api_key":"k","dp_size":2,"internal_states":[
			{"effective_max_running_requests_per_dp":8,"memory_usage":{"token_capacity":100},
			 "avg_spec_accept_length":2},
			{"memory_usage":{"token_capacity":50},"avg_spec_accept_length":3}]}`,
		"/metrics": "# TYPE sglang:prompt_tokens_total counter\n" +
			"sglang:prompt_tokens_total{dp=\"0\"} 1e3\nsglang:cached_tokens_total 0\n",
	}
	target, err := server.open(t, "")
	want := result.Server{Kind: "sglang", Version: "0.4", Model: "m", Context: 4096, Slots: 16, KVTokens: 150}
	if err != nil || target.Server != want {
		t.Fatalf("got %+v, %v; want the server %+v", target, err, want)
	}
	watch := target.Watch(t.Context())
	server["/metrics"] = "sglang:prompt_tokens_total{dp=\"0\"} 1.1e3\nsglang:prompt_tokens_total{dp=\"1\"} 100\n" +
		"sglang:prompt_tokens_created 9e9\nsglang:cached_tokens_total 50\nsglang:num_queue_reqs 3\n"
	watch.Sample(t.Context())
	round := result.Round{Tally: result.Tally{Prompt: result.Ratio{Sum: 200, Over: 2}}}
	watch.Finish(t.Context(), &round)
	round.Compute()
	for name, want := range (result.Values{
		result.CacheHitRate: 0.25, result.ServerQueue: 3,
		result.ServerAcceptBefore: 2.5, result.ServerPromptTokens: 200,
	}) {
		if round.Values[name] != want {
			t.Errorf("%s is %v, want %v", name, round.Values[name], want)
		}
	}
}

func TestFlushThatFailsInsideA200(t *testing.T) {
	target, _ := pages{
		"/v1/models": `{"data":[{"id":"m","owned_by":"vllm"}]}`, "/reset_prefix_cache": `{"success":false}`,
	}.open(t, "")
	if target.FlushCache(t.Context()) == nil {
		t.Error(`got no error for {"success":false}, want one`)
	}
}

func TestNewerNameOfTheOutputLimit(t *testing.T) {
	target, _ := pages{}.open(t, "m")
	var sent string
	err := target.Try(func() error {
		options, _ := target.optionsFor(generation{maxTokens: 7}, nil)
		sent = string(options.json)
		if strings.Contains(sent, `"max_tokens"`) {
			return NewRefusal(http.StatusBadRequest, []byte("use max_completion_tokens instead"))
		}
		return nil
	})
	if err != nil || !strings.Contains(sent, `"max_completion_tokens":7`) {
		t.Errorf("got %s, %v; want a max_completion_tokens of 7 and no error", sent, err)
	}
}

func TestMetricsAreAskedForAgainAfterAFailure(t *testing.T) {
	server, busy := pages{"/v1/models": `{"data":[{"id":"m","owned_by":"vllm"}]}`}, 3
	server["/metrics"] = "vllm:num_requests_running 3\n"
	address, _ := ParseAddress("server:1")
	target, _ := Open(t.Context(), address, func(ctx context.Context, path string, body []byte) ([]byte, error) {
		if path == "/metrics" && busy > 0 {
			busy--
			return nil, NewRefusal(http.StatusServiceUnavailable, nil)
		}
		return server.fetch(ctx, path, body)
	}, Options{Dialect: chatDialect{}})
	for range busy {
		target.Running(t.Context())
	}
	if running, known := target.Running(t.Context()); running != 3 {
		t.Errorf("got %v (known: %t), want 3", running, known)
	}
}

func TestRemedyForAWrongKeyNamesNoFlag(t *testing.T) {
	got := NewRefusal(http.StatusUnauthorized, nil).Error()
	if !strings.Contains(got, "APIKey") || strings.Contains(got, "--") {
		t.Errorf("got %q, want the setting APIKey and no flag", got)
	}
}
