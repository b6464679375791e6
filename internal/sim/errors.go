package sim

import (
	"fmt"
	"net/http"
	"strings"
)

// An apiError is a refusal or a failure, before a server gives it its shape.
type apiError struct {
	status  int
	message string
	// promptTokens is set when the context is too short.
	promptTokens int
}

var errInjected = &apiError{status: http.StatusInternalServerError, message: "simulated fault"}

func badRequest(message string) *apiError {
	return &apiError{status: http.StatusBadRequest, message: message}
}

// errorBody renders e as the server would on the given path.
func (s *Server) errorBody(path string, e *apiError) []byte {
	message := toJSON(e.message)
	switch as, openAI := s.config.As, strings.HasPrefix(path, "/v1/"); {
	case as == asOllama && openAI:
		return fmt.Appendf(nil, `{"error":{"message":%s,"type":%q,"param":null,"code":null}}`, message, e.snakeType())
	case as == asLlama && e.promptTokens > 0:
		return fmt.Appendf(nil, `{"error":{"code":400,"message":%s,"type":"exceed_context_size_error",`+
			`"n_prompt_tokens":%d,"n_ctx":%d}}`, message, e.promptTokens, s.config.Context)
	case as == asLlama:
		return fmt.Appendf(nil, `{"error":{"code":%d,"message":%s,"type":%q}}`, e.status, message, e.snakeType())
	case strings.HasPrefix(path, "/api/"), as == asOllama, e.status == http.StatusUnauthorized && as != asItself:
		return fmt.Appendf(nil, `{"error":%s}`, message)
	case as == asSGLang && openAI:
		return fmt.Appendf(nil, `{"object":"error",%s}`, e.openAIFields())
	}
	return fmt.Appendf(nil, `{"error":{%s}}`, e.openAIFields())
}

func (e *apiError) openAIFields() string {
	camelType := strings.TrimSuffix(strings.ReplaceAll(http.StatusText(e.status), " ", ""), "Error") + "Error"
	return fmt.Sprintf(`"message":%s,"type":%q,"param":null,"code":%d`, toJSON(e.message), camelType, e.status)
}

func (e *apiError) snakeType() string {
	switch e.status {
	case http.StatusUnauthorized:
		return "authentication_error"
	case http.StatusNotFound:
		return "not_found_error"
	case http.StatusInternalServerError:
		return "server_error"
	}
	return "invalid_request_error"
}

func (s *Server) refuse(w http.ResponseWriter, r *http.Request, e *apiError) {
	writeJSON(w, e.status, s.errorBody(r.URL.Path, e))
}
