package sim

import (
	"fmt"
	"net/http"
)

// vllmRoutes are those of a vLLM in development mode, with a profiler.
func vllmRoutes(s *Server, mux *http.ServeMux) {
	c := s.config
	mux.HandleFunc("GET /health", serveText(""))
	mux.HandleFunc("GET /version", serveFixed(`{"version":"`+simVersion+`"}`))
	mux.HandleFunc("GET /metrics", s.serveMetrics)
	mux.HandleFunc("GET /server_info", serveFixed(fmt.Sprintf(
		`{"vllm_config":{"model_config":{"model":%s,"max_model_len":%d,"hf_token":%q},"scheduler_config":{"max_num_seqs":%d},`+
			`"parallel_config":{"tensor_parallel_size":1,"data_parallel_size":1}},"vllm_env":{},"system_env":{}}`,
		s.model, c.Context, PlantedSecret, c.Slots)))
	mux.HandleFunc("POST /tokenize", s.withBody(tokenizeWithCount(c.Context)))
	mux.HandleFunc("POST /detokenize", s.withBody(func(b *body) []byte {
		return fmt.Appendf(nil, `{"prompt":%s}`, toJSON(detokenize(b.Tokens)))
	}))
	mux.HandleFunc("POST /reset_prefix_cache", serveJSON(func() []byte {
		idle := s.engine.running.Load() == 0
		if idle {
			s.flush()
		}
		return fmt.Appendf(nil, `{"success":%t}`, idle)
	}))
	profilerRoutes(s, mux, "", "")
}

// tokenizeWithCount answers /tokenize as vLLM and SGLang do.
func tokenizeWithCount(maxModelLen int) func(*body) []byte {
	return func(b *body) []byte {
		tokens := b.Prompt.single()
		if chat := b.chat(); chat != nil {
			tokens = chat[0]
		}
		return fmt.Appendf(nil, `{"count":%d,"max_model_len":%d,"tokens":%s}`, len(tokens), maxModelLen, toJSON(tokens))
	}
}
