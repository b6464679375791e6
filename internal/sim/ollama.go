package sim

import (
	"fmt"
	"net/http"
	"slices"
	"time"
)

var ollama = imitation{
	owner: "library", fingerprint: "fp_ollama", routes: ollamaRoutes,
	unknownModel: "model '%s' not found", tooLong: llama.tooLong,
}

// ollamaBasics are the routes that the simulator also has as itself.
func ollamaBasics(s *Server, mux *http.ServeMux) {
	mux.HandleFunc("POST /api/chat", s.generate(newOllama))
	mux.HandleFunc("POST /api/generate", s.generate(newOllama))
}

func ollamaRoutes(s *Server, mux *http.ServeMux) {
	const details = `"details":{"format":"gguf","family":"llama","quantization_level":"F16"}`
	card := fmt.Sprintf(`"name":%[1]s,"model":%[1]s,%s`, s.model, details)
	ollamaBasics(s, mux)
	mux.HandleFunc("GET /{$}", serveText("Ollama is running"))
	mux.HandleFunc("GET /api/version", serveFixed(`{"version":%q}`, simVersion))
	mux.HandleFunc("GET /api/tags", serveFixed(`{"models":[{%s}]}`, card))
	mux.HandleFunc("GET /api/ps", serveFixed(`{"models":[{%s,"context_length":%d}]}`, card, s.config.Context))
	mux.HandleFunc("POST /api/show", serveFixed(`{"system":%q,%s,"model_info":{"general.architecture":"llama",`+
		`"llama.context_length":%d},"capabilities":["completion"]}`, PlantedSecret, details, s.config.Context))
}

// ollamaDialect is that of /api/chat and /api/generate.
type ollamaDialect struct {
	*job
	// The text of a line goes between these.
	beforeText, afterText string
	// doneReason is set for a request that only loads or unloads the model.
	doneReason string
}

func newOllama(j *job) (dialect, *apiError) {
	o := &ollamaDialect{job: j, beforeText: `","message":{"role":"assistant","content":"`, afterText: `"}`}
	prompts := j.chat()
	if j.path == "/api/generate" {
		o.beforeText, o.afterText = `","response":"`, `"`
		prompts = j.promptAsChat()
		if j.Raw {
			prompts = j.Prompt.tokens
		}
	}
	if len(j.Messages) == 0 && len(j.Prompt.single()) == 0 {
		j.streamed, o.doneReason = false, "load"
		if slices.Contains([]string{`0`, `"0"`, `"0s"`}, string(j.KeepAlive)) {
			j.server.flush()
			o.doneReason = "unload"
		}
		return o, nil
	}
	j.streamed = !isFalse(j.Stream)
	return o, j.prepare(prompts, j.Options.NumPredict)
}

func (o *ollamaDialect) contentType() string { return "application/x-ndjson" }

func (o *ollamaDialect) openLine(b []byte, from, to int) []byte {
	b = append(append(b, `{"model":`...), o.server.model...)
	b = time.Now().UTC().AppendFormat(append(b, `,"created_at":"`...), time.RFC3339Nano)
	return append(appendText(append(b, o.beforeText...), from, to), o.afterText...)
}

func (o *ollamaDialect) output(b []byte, q *sequence, from int) []byte {
	return append(o.openLine(b, from, q.outputTokens), `,"done":false}`+"\n"...)
}

func (o *ollamaDialect) finish(b []byte, q *sequence) []byte {
	return o.closeLine(o.openLine(b, 0, 0), q)
}

func (o *ollamaDialect) closeLine(b []byte, q *sequence) []byte {
	return fmt.Appendf(b, `,"done":true,"done_reason":"length","total_duration":%d,"load_duration":0,`+
		`"prompt_eval_count":%d,"prompt_eval_duration":%d,"eval_count":%d,"eval_duration":%d}`+"\n",
		q.due.Sub(o.arrival), q.promptTokens, q.prefillTime(), q.outputTokens, q.decodeTime())
}

func (o *ollamaDialect) failure(b []byte, e *apiError) []byte {
	return append(append(b, o.server.errorBody(o.path, e)...), '\n')
}

func (o *ollamaDialect) whole(b []byte) []byte {
	if o.doneReason != "" {
		return fmt.Appendf(o.openLine(b, 0, 0), `,"done":true,"done_reason":%q}`, o.doneReason)
	}
	q := o.sequences[0]
	return o.closeLine(o.openLine(b, 0, q.outputTokens), q)
}
