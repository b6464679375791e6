package sim

import (
	"fmt"
	"net/http"
)

// A persona is what sets one imitated server apart, besides its dialects.
type persona struct {
	owner       string
	fingerprint string
	headers     moment
	// unknownModel refuses a model's name; without it any name is taken.
	unknownModel string
	// tooLong is given the context, prompt and output lengths.
	tooLong       string
	needsJSONType bool
	routes        func(*Server, *http.ServeMux)
}

// A moment is when a stream's headers leave.
type moment int

const (
	onOutput moment = iota
	onArrival
	onAdmission
)

const (
	vllmTooLong = "This model's maximum context length is %d tokens. However, your prompt contains %d input tokens " +
		"and you requested %d output tokens."
	llamaTooLong     = "request (%[2]d tokens) exceeds the available context size (%[1]d tokens), try increasing it"
	vllmUnknownModel = "The model `%s` does not exist."
)

var personas = map[string]persona{
	asItself: {owner: "screen-sim", headers: onArrival, unknownModel: vllmUnknownModel, tooLong: vllmTooLong, routes: ownRoutes},
	asLlama:  {owner: "llamacpp", fingerprint: llamaBuild, headers: onAdmission, tooLong: llamaTooLong, routes: llamaRoutes},
	asVLLM: {
		owner: "vllm", fingerprint: "vllm-" + simVersion, headers: onArrival, unknownModel: vllmUnknownModel,
		tooLong: vllmTooLong, needsJSONType: true, routes: vllmRoutes,
	},
	asSGLang: {
		owner: "sglang", needsJSONType: true, routes: sglangRoutes,
		tooLong: "Requested token count exceeds the model's maximum context length of %d tokens. " +
			"You requested %d tokens from the input messages and %d tokens for the completion.",
	},
	asOllama: {owner: "library", fingerprint: "fp_ollama", unknownModel: "model '%s' not found", tooLong: llamaTooLong, routes: ollamaRoutes},
}

// Versions say that the server is simulated, wherever a run records them.
const (
	simVersion = "0.0.0-sim"
	llamaBuild = "b0-sim"
)

// PlantedSecret is among the settings that the imitations of vLLM and SGLang
// leak from /server_info, as the real servers leak theirs.
const PlantedSecret = "sim-planted-secret"

func ownRoutes(s *Server, mux *http.ServeMux) {
	llamaBasics(s, mux)
	mux.HandleFunc("POST /generate", s.generate(newSGLang))
	mux.HandleFunc("POST /api/chat", s.generate(newOllama))
	mux.HandleFunc("POST /api/generate", s.generate(newOllama))
}

func (s *Server) modelList() []byte {
	b := fmt.Appendf(nil, `{"object":"list","data":[{"id":%s,"object":"model","created":0,"owned_by":%q`, s.model, s.persona.owner)
	switch s.config.As {
	case asLlama:
		b = fmt.Appendf(b, `,"meta":{"n_ctx_train":%d}`, s.config.Context)
	case asItself, asVLLM, asSGLang:
		b = fmt.Appendf(b, `,"root":%s,"max_model_len":%d`, s.model, s.config.Context)
	}
	return append(b, "}]}"...)
}

func (s *Server) flush() {
	s.engine.flush()
	s.truth.update(func(t *Truth) { t.Flushes++ })
}

// profilerRoutes counts starts; there is nothing to profile.
func profilerRoutes(s *Server, mux *http.ServeMux, started, stopped string) {
	mux.HandleFunc("POST /start_profile", func(w http.ResponseWriter, _ *http.Request) {
		s.truth.update(func(t *Truth) { t.Profiles++ })
		fmt.Fprint(w, started)
	})
	mux.HandleFunc("POST /stop_profile", serveText(stopped))
}
