package sim

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

// An imitation is what sets one server apart. Differences inside a reply are in its dialect.
type imitation struct {
	owner       string // of the model in /v1/models, and the prefix of the metrics
	fingerprint string
	events      eventFields
	headers     moment
	// unknownModel is the format of the refusal of a model's name. Without it any name is taken.
	unknownModel string
	// tooLong is the format of the refusal of a long request, given the context, prompt and output lengths.
	tooLong       string
	needsJSONType bool
	routes        func(*Server, *http.ServeMux)
}

// eventFields are the constant parts of OpenAI's events. Each is JSON that begins with a comma, or is empty.
type eventFields struct {
	// inChat and inCompletion follow a choice's finish reason, and inLastChat replaces inChat beside a reason.
	inChat, inLastChat, inCompletion string
	// inRole follows the finish reason in the event that announces the role.
	inRole string
	// afterRole, afterChat and afterCompletion follow the choices.
	afterRole, afterChat, afterCompletion string
	// inUsage follows the counts.
	inUsage string
}

// A moment is when a stream's headers are sent.
type moment int

const (
	onOutput moment = iota
	onArrival
	onAdmission
)

var imitations = map[string]imitation{
	asItself: {
		owner: "screen-sim", headers: onArrival, unknownModel: vllm.unknownModel, tooLong: vllm.tooLong,
		routes: ownRoutes,
	},
	asLlama: llama, asVLLM: vllm, asSGLang: sglang, asOllama: ollama,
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
	ollamaBasics(s, mux)
}

func (s *Server) modelList() []byte {
	b := fmt.Appendf(nil, `{"object":"list","data":[{"id":%s,"object":"model","created":0,"owned_by":%q`,
		s.model, s.imitation.owner)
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

// flushIfIdle is the flush of the servers that refuse it while a sequence runs.
func (s *Server) flushIfIdle() bool {
	idle := s.engine.running.Load() == 0
	if idle {
		s.flush()
	}
	return idle
}

// profilerRoutes counts starts; there is nothing to profile.
func profilerRoutes(s *Server, mux *http.ServeMux, started, stopped string) {
	mux.HandleFunc("POST /start_profile", func(w http.ResponseWriter, r *http.Request) {
		if settings, _ := io.ReadAll(r.Body); len(settings) > 0 && !json.Valid(settings) {
			http.Error(w, "JSON decode error", http.StatusBadRequest)
			return
		}
		s.truth.update(func(t *Truth) { t.Profiles++ })
		fmt.Fprint(w, started)
	})
	mux.HandleFunc("POST /stop_profile", serveText(stopped))
}
