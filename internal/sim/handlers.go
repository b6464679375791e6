package sim

import (
	"fmt"
	"net/http"
)

func writeJSON(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", jsonType)
	w.WriteHeader(status)
	_, _ = w.Write(body) // A client that left needs no reply.
}

// serveJSON answers every request with the current value of body.
func serveJSON(body func() []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, http.StatusOK, body()) }
}

func serveFixed(format string, args ...any) http.HandlerFunc {
	body := fmt.Appendf(nil, format, args...)
	return serveJSON(func() []byte { return body })
}

func serveText(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) }
}

// serveParsed answers in JSON from a request's parsed body.
func (s *Server) serveParsed(answer func(*body) []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if b, e := readBody(w, r); e != nil {
			s.refuse(w, r, e)
		} else {
			writeJSON(w, http.StatusOK, answer(b))
		}
	}
}

func (s *Server) serveDetokenize() http.HandlerFunc {
	return s.serveParsed(func(b *body) []byte {
		return fmt.Appendf(nil, `{"content":%s}`, toJSON(detokenize(b.Tokens)))
	})
}

// serveTokenize answers as vLLM and SGLang do.
func (s *Server) serveTokenize(maxModelLen int) http.HandlerFunc {
	return s.serveParsed(func(b *body) []byte {
		tokens := b.Prompt.single()
		if chat := b.chat(); chat != nil {
			tokens = chat[0]
		}
		return fmt.Appendf(nil, `{"count":%d,"max_model_len":%d,"tokens":%s}`, len(tokens), maxModelLen, toJSON(tokens))
	})
}
