package sim

import (
	"cmp"
	"fmt"
	"net/http"
)

// llamaBasics are the routes that the simulator also has as itself.
func llamaBasics(s *Server, mux *http.ServeMux) {
	mux.HandleFunc("GET /health", serveFixed(`{"status":"ok"}`))
	mux.HandleFunc("GET /props", serveFixed(fmt.Sprintf(
		`{"default_generation_settings":{"n_ctx":%d},"total_slots":%d,"model_alias":%s,"model_path":%s,"build_info":%q}`,
		s.config.Context, s.config.Slots, s.model, toJSON("/models/"+s.config.Model+".gguf"), llamaBuild)))
	mux.HandleFunc("POST /completion", s.generate(newLlama))
	mux.HandleFunc("POST /tokenize", s.withBody(func(b *body) []byte {
		return fmt.Appendf(nil, `{"tokens":%s}`, toJSON(tokenize(b.Content)))
	}))
	mux.HandleFunc("POST /detokenize", s.withBody(func(b *body) []byte {
		return fmt.Appendf(nil, `{"content":%s}`, toJSON(detokenize(b.Tokens)))
	}))
	mux.HandleFunc("POST /apply-template", s.withBody(func(b *body) []byte {
		return fmt.Appendf(nil, `{"prompt":%s}`, toJSON(applyTemplate(b.Messages)))
	}))
}

func llamaRoutes(s *Server, mux *http.ServeMux) {
	llamaBasics(s, mux)
	mux.HandleFunc("GET /metrics", s.serveMetrics)
	mux.HandleFunc("POST /slots/{id}", func(w http.ResponseWriter, r *http.Request) {
		var id int
		if _, err := fmt.Sscan(r.PathValue("id"), &id); err != nil || id < 0 || id >= s.config.Slots || r.URL.Query().Get("action") != "erase" {
			s.refuse(w, r, badRequest("Invalid slot ID or action"))
			return
		}
		s.flush()
		writeJSON(w, http.StatusOK, fmt.Appendf(nil, `{"id_slot":%d}`, id))
	})
}

// llama is the dialect of /completion.
type llama struct {
	*job
	prompts [][]token // The last event repeats the prompt.
}

func newLlama(j *job) (dialect, *apiError) {
	l := &llama{j, j.Prompt.tokens}
	if e := j.prepare(l.prompts, cmp.Or(j.NPredict, j.MaxTokens)); e != nil {
		return nil, e
	}
	return l, nil
}

func (l *llama) contentType() string { return sseType }

func (l *llama) output(b []byte, q *sequence, from int) []byte {
	b = appendInt(b, `data: {"index":`, q.index)
	b = appendText(append(b, `,"content":"`...), from, q.outputTokens)
	b = appendIDs(append(b, `","tokens":`...), from, q.outputTokens)
	b = appendInt(b, `,"stop":false,"id_slot":-1,"tokens_predicted":`, q.outputTokens)
	return append(appendInt(b, `,"tokens_evaluated":`, q.promptTokens), "}\n\n"...)
}

func (l *llama) finish(b []byte, q *sequence) []byte {
	return append(l.result(append(b, "data: "...), q), "\n\n"...)
}

func (l *llama) result(b []byte, q *sequence) []byte {
	from := 0
	if l.streamed {
		from = q.outputTokens
	}
	b = fmt.Appendf(b, `{"index":%d,"content":"%s","tokens":%s,"id_slot":0,"stop":true,"model":%s,"tokens_predicted":%d,`+
		`"tokens_evaluated":%d,"prompt":%s,"truncated":%t,"stop_type":"limit","stopping_word":"","tokens_cached":%d`,
		q.index, appendText(nil, from, q.outputTokens), appendIDs(nil, from, q.outputTokens), l.server.model, q.outputTokens,
		q.promptTokens, toJSON(detokenize(l.prompts[q.index])), q.truncated, q.promptTokens+q.outputTokens-1)
	return append(appendTimings(b, l.server.engine, q), '}')
}

func (l *llama) end(b []byte) []byte { return b }

func (l *llama) failure(b []byte, e *apiError) []byte {
	return fmt.Appendf(b, "data: %s\n\n", l.server.errorBody(l.path, e))
}

func (l *llama) whole(b []byte) []byte {
	if len(l.sequences) > 1 {
		return appendEach(b, l.sequences, l.result)
	}
	return l.result(b, l.sequences[0])
}

func appendTimings(b []byte, e *engine, q *sequence) []byte {
	uncached, decoded := q.promptTokens-q.cachedTokens, q.outputTokens-1
	prefill, decode := q.prefillTime(), q.decodeTime()
	b = fmt.Appendf(b, `,"timings":{"cache_n":%d,"prompt_n":%d,"prompt_ms":%g,"prompt_per_token_ms":%g,"prompt_per_second":%g,`+
		`"predicted_n":%d,"predicted_ms":%g,"predicted_per_token_ms":%g,"predicted_per_second":%g`,
		q.cachedTokens, uncached, milliseconds(prefill), milliseconds(prefill)*ratio(1, uncached), perSecond(uncached, prefill),
		q.outputTokens, milliseconds(decode), milliseconds(decode)*ratio(1, decoded), perSecond(decoded, decode))
	if drafts := e.drafts(q.steps); drafts > 0 {
		b = fmt.Appendf(b, `,"draft_n":%d,"draft_n_accepted":%d`, drafts, q.acceptedDrafts())
	}
	return append(b, '}')
}
