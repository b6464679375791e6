package sim

import (
	"cmp"
	"fmt"
	"net/http"
)

var llama = imitation{
	owner: "llamacpp", fingerprint: llamaBuild, headers: onAdmission, routes: llamaRoutes,
	tooLong: "request (%[2]d tokens) exceeds the available context size (%[1]d tokens), try increasing it",
}

// llamaBasics are the routes that the simulator also has as itself.
func llamaBasics(s *Server, mux *http.ServeMux) {
	mux.HandleFunc("GET /health", serveFixed(`{"status":"ok"}`))
	mux.HandleFunc("GET /props", serveFixed(`{"default_generation_settings":{"n_ctx":%d},"total_slots":%d,`+
		`"model_alias":%s,"model_path":%s,"build_info":%q}`,
		s.config.Context, s.config.Slots, s.model, toJSON("/models/"+s.config.Model+".gguf"), llamaBuild))
	mux.HandleFunc("POST /completion", s.generate(newLlama))
	mux.HandleFunc("POST /tokenize", s.serveParsed(func(b *body) []byte {
		return fmt.Appendf(nil, `{"tokens":%s}`, toJSON(tokenize(b.Content)))
	}))
	mux.HandleFunc("POST /detokenize", s.serveDetokenize())
	mux.HandleFunc("POST /apply-template", s.serveParsed(func(b *body) []byte {
		return fmt.Appendf(nil, `{"prompt":%s}`, toJSON(applyTemplate(b.Messages)))
	}))
}

func llamaRoutes(s *Server, mux *http.ServeMux) {
	llamaBasics(s, mux)
	mux.HandleFunc("GET /metrics", s.serveMetrics)
	mux.HandleFunc("POST /slots/{id}", func(w http.ResponseWriter, r *http.Request) {
		var id int
		_, err := fmt.Sscan(r.PathValue("id"), &id)
		if err != nil || id < 0 || id >= s.config.Slots || r.URL.Query().Get("action") != "erase" {
			s.refuse(w, r, badRequest("Invalid slot ID or action"))
			return
		}
		s.flush()
		writeJSON(w, http.StatusOK, fmt.Appendf(nil, `{"id_slot":%d}`, id))
	})
}

// llamaDialect is that of /completion.
type llamaDialect struct {
	*job
	prompts [][]token // The last event repeats the prompt.
}

func newLlama(j *job) (dialect, *apiError) {
	l := &llamaDialect{j, j.Prompt.tokens}
	return l, j.prepare(l.prompts, cmp.Or(j.NPredict, j.MaxTokens))
}

func (l *llamaDialect) output(b []byte, q *sequence, from int) []byte {
	b = appendInt(b, `data: {"index":`, q.index)
	b = appendText(append(b, `,"content":"`...), from, q.outputTokens)
	b = appendIDs(append(b, `","tokens":`...), from, q.outputTokens)
	b = appendInt(b, `,"stop":false,"id_slot":-1,"tokens_predicted":`, q.outputTokens)
	return append(appendInt(b, `,"tokens_evaluated":`, q.promptTokens), "}\n\n"...)
}

func (l *llamaDialect) finish(b []byte, q *sequence) []byte {
	return append(l.result(append(b, "data: "...), q), "\n\n"...)
}

func (l *llamaDialect) result(b []byte, q *sequence) []byte {
	from := 0
	if l.streamed {
		from = q.outputTokens
	}
	b = fmt.Appendf(b, `{"index":%d,"content":"%s","tokens":%s,"id_slot":0,"stop":true,"model":%s,`,
		q.index, appendText(nil, from, q.outputTokens), appendIDs(nil, from, q.outputTokens), l.server.model)
	b = fmt.Appendf(b, `"tokens_predicted":%d,"tokens_evaluated":%d,"prompt":%s,"truncated":%t,`,
		q.outputTokens, q.promptTokens, toJSON(detokenize(l.prompts[q.index])), q.truncated)
	b = appendInt(b, `"stop_type":"limit","stopping_word":"","tokens_cached":`, q.promptTokens+q.outputTokens-1)
	return append(l.appendTimings(b, q), '}')
}

func (l *llamaDialect) whole(b []byte) []byte { return l.appendEach(b, len(l.sequences) > 1, l.result) }

// appendTimings appends llama.cpp's own timings of a sequence.
func (j *job) appendTimings(b []byte, q *sequence) []byte {
	uncached, decoded := q.promptTokens-q.cachedTokens, q.outputTokens-1
	prefill, decode := q.prefillTime(), q.decodeTime()
	b = appendInt(b, `,"timings":{"cache_n":`, q.cachedTokens)
	b = fmt.Appendf(b, `,"prompt_n":%d,"prompt_ms":%g,"prompt_per_token_ms":%g,"prompt_per_second":%g`,
		uncached, milliseconds(prefill), milliseconds(prefill)*ratio(1, uncached), perSecond(uncached, prefill))
	b = fmt.Appendf(b, `,"predicted_n":%d,"predicted_ms":%g,"predicted_per_token_ms":%g,"predicted_per_second":%g`,
		q.outputTokens, milliseconds(decode), milliseconds(decode)*ratio(1, decoded), perSecond(decoded, decode))
	if drafts := j.server.engine.drafts(q.steps); drafts > 0 {
		b = fmt.Appendf(b, `,"draft_n":%d,"draft_n_accepted":%d`, drafts, q.acceptedDrafts())
	}
	return append(b, '}')
}
