package sim

import (
	"fmt"
	"net/http"
)

var vllm = imitation{
	owner: "vllm", fingerprint: "vllm-" + simVersion, headers: onArrival, needsJSONType: true, routes: vllmRoutes,
	events: eventFields{
		inChat: `,"token_ids":null`, inLastChat: `,"stop_reason":null,"token_ids":null,"weight_versions":null`,
		inCompletion: `,"stop_reason":null,"prompt_token_ids":null,"token_ids":null,"weight_versions":null`,
		afterRole:    `,"prompt_token_ids":null,"prompt_text":null`,
		afterChat:    `,"kv_transfer_params":null`, afterCompletion: `,"kv_transfer_params":null`,
	},
	unknownModel: "The model `%s` does not exist.",
	tooLong: "This model's maximum context length is %d tokens. However, your prompt contains %d input tokens " +
		"and you requested %d output tokens.",
}

// vllmRoutes are those of a vLLM in development mode, with a profiler.
func vllmRoutes(s *Server, mux *http.ServeMux) {
	mux.HandleFunc("GET /health", serveText(""))
	mux.HandleFunc("GET /version", serveFixed(`{"version":%q}`, simVersion))
	mux.HandleFunc("GET /metrics", s.serveMetrics)
	mux.HandleFunc("GET /server_info", serveFixed(
		`{"vllm_config":{"model_config":{"model":%s,"max_model_len":%d,"hf_token":%q},`+
			`"scheduler_config":{"max_num_seqs":%d},`+
			`"parallel_config":{"tensor_parallel_size":1,"data_parallel_size":1}},"vllm_env":{},"system_env":{}}`,
		s.model, s.config.Context, PlantedSecret, s.config.Slots))
	mux.HandleFunc("POST /tokenize", s.serveTokenize(s.config.Context))
	mux.HandleFunc("POST /reset_prefix_cache", func(w http.ResponseWriter, _ *http.Request) {
		flushed := s.flushIfIdle()
		writeJSON(w, http.StatusOK, fmt.Appendf(nil, `{"success":%t}`, flushed))
	})
	profilerRoutes(s, mux, "", "")
}
