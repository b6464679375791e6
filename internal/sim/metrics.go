package sim

import (
	"fmt"
	"net/http"
	"strings"
)

// A metric is one quantity, under each server's name for it, if it has one.
type metric struct {
	llama, vllm, sglang string
	value               float64
}

func (s *Server) metrics() []metric {
	e := s.engine
	t := e.snapshot()
	list := []metric{
		{"", "prompt_tokens_total", "prompt_tokens_total", float64(t.promptTokens)},
		{"prompt_tokens_total", "", "", float64(t.promptTokens - t.cachedTokens)},
		{"prompt_tokens_cached_total", "prompt_tokens_cached_total", "cached_tokens_total", float64(t.cachedTokens)},
		{"", "prefix_cache_hits_total", "", float64(t.cachedTokens)},
		{"", "prefix_cache_queries_total", "", float64(t.promptTokens)},
		{"tokens_predicted_total", "generation_tokens_total", "generation_tokens_total", float64(t.outputTokens)},
		{"requests_processing", "num_requests_running", "num_running_reqs", float64(e.running.Load())},
		{"requests_deferred", "num_requests_waiting", "num_queue_reqs", float64(e.queued.Load())},
		{"", "kv_cache_usage_perc", "token_usage", min(1, ratio(t.heldTokens, s.config.KVTokens))},
		{"", "num_preemptions_total", "num_retracted_requests_total", 0},
	}
	if s.config.TokensPerStep == 1 {
		return list
	}
	const spec = "spec_decode_num_"
	drafts := e.drafts(t.steps)
	return append(list, []metric{
		{spec + "drafts_total", spec + "drafts_total", "spec_verify_calls_total", float64(t.steps)},
		{spec + "draft_tokens_total", spec + "draft_tokens_total", "", float64(drafts)},
		{spec + "accepted_tokens_total", spec + "accepted_tokens_total", "", float64(t.acceptedDrafts)},
		{"", "", "spec_accept_length", ratio(t.tokensSinceFlush, t.stepsSinceFlush)},
		{"", "", "spec_accept_rate", ratio(t.acceptedDrafts, drafts)},
	}...)
}

// serveMetrics writes Prometheus text.
func (s *Server) serveMetrics(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4")
	for _, m := range s.metrics() {
		name, labels, digits := m.vllm, fmt.Sprintf("{model_name=%q}", s.config.Model), 15
		switch s.config.As {
		case asLlama:
			name, labels, digits = m.llama, "", 6
		case asSGLang:
			name = m.sglang
		}
		if name == "" {
			continue
		}
		kind := "gauge"
		if strings.HasSuffix(name, "_total") {
			kind = "counter"
		}
		name = s.imitation.owner + ":" + name
		fmt.Fprintf(w, "# TYPE %s %s\n%s%s %.*g\n", name, kind, name, labels, digits, m.value)
	}
	if s.config.As == asVLLM {
		fmt.Fprintf(w, "# TYPE vllm:cache_config_info gauge\n"+
			`vllm:cache_config_info{block_size="%d",num_gpu_blocks="%d",kv_cache_size_tokens="%d"} 1`+"\n",
			blockTokens, s.config.KVTokens/blockTokens, s.config.KVTokens)
	}
}
