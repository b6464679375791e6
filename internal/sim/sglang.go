package sim

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

const noStop = `,"matched_stop":null`

var sglang = imitation{
	owner: "sglang", needsJSONType: true, routes: sglangRoutes,
	events: eventFields{
		inRole: noStop, inChat: noStop, inLastChat: noStop, inCompletion: noStop, afterCompletion: `,"usage":null`,
		inUsage: `,"reasoning_tokens":0,"completion_tokens_details":{"reasoning_tokens":0}`,
	},
	tooLong: "Requested token count exceeds the model's maximum context length. " +
		"This model's maximum context length is %d tokens on this server. " +
		"You requested %d tokens from the input messages and %d tokens for the completion.",
}

func sglangRoutes(s *Server, mux *http.ServeMux) {
	mux.HandleFunc("GET /health", serveText(""))
	mux.HandleFunc("GET /metrics", s.serveMetrics)
	mux.HandleFunc("POST /generate", s.generate(newSGLang))
	mux.HandleFunc("GET /server_info", serveJSON(s.sglangInfo))
	for _, prefix := range []string{"/", "/v1/"} {
		// The length in this reply is the tokenizer's, not the server's limit.
		mux.HandleFunc("POST "+prefix+"tokenize", s.serveTokenize(8*s.config.Context))
	}
	mux.HandleFunc("/flush_cache", func(w http.ResponseWriter, _ *http.Request) {
		flushed := s.flushIfIdle()
		if !flushed {
			http.Error(w, "Cache not flushed because there are pending requests.", http.StatusBadRequest)
			return
		}
		fmt.Fprintln(w, "Cache flushed.")
	})
	profilerRoutes(s, mux, "Start profiling.\n", "Stop profiling. This will take some time.\n")
}

func (s *Server) sglangModel() string {
	return fmt.Sprintf(`"model_path":%[1]s,"tokenizer_path":%[1]s,"served_model_name":%[1]s`, s.model)
}

func (s *Server) sglangInfo() []byte {
	c, t := s.config, s.engine.snapshot()
	arguments := fmt.Sprintf(`%s,"context_length":%d,"tp_size":1,"dp_size":1,"max_running_requests":%d,`+
		`"incremental_streaming_output":%t,"api_key":%s,"admin_api_key":%[6]q,"ssl_keyfile_password":%[6]q`,
		s.sglangModel(), c.Context, c.Slots, c.Incremental, toJSON(c.APIKey), PlantedSecret)
	launch := "sglang serve --model-path " + c.Model + " --admin-api-key " + PlantedSecret
	if c.APIKey != "" {
		launch += " --api-key " + c.APIKey
	}
	b := fmt.Appendf(nil, `{%s,"version":%q,"launch_command":%s,"max_total_num_tokens":%d,"internal_states":[{%[1]s,`,
		arguments, simVersion, toJSON(launch), c.KVTokens)
	b = fmt.Appendf(b, `"memory_usage":{"token_capacity":%d},"effective_max_running_requests_per_dp":%d,`+
		`"last_gen_throughput":%g`, c.KVTokens, c.Slots, t.lastThroughput)
	if s.engine.drafts(t.stepsSinceFlush) > 0 {
		b = fmt.Appendf(b, `,"avg_spec_accept_length":%g`, ratio(t.tokensSinceFlush, t.stepsSinceFlush))
	}
	return append(b, "}]}"...)
}

// samplingParams refuses unknown keys, as SGLang does.
type samplingParams struct{ maxNewTokens *int }

var samplingKeys = strings.Fields(`max_new_tokens min_new_tokens stop stop_token_ids stop_regex temperature top_p top_k
	min_p frequency_penalty presence_penalty repetition_penalty n json_schema regex ebnf structural_tag ignore_eos
	skip_special_tokens spaces_between_special_tokens no_stop_trim custom_params stream_interval logit_bias
	sampling_seed`)

func (p *samplingParams) UnmarshalJSON(raw []byte) error {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(raw, &fields); err != nil {
		return err
	}
	for key := range fields {
		if !slices.Contains(samplingKeys, key) {
			return fmt.Errorf("SamplingParams got an unexpected keyword argument '%s'", key)
		}
	}
	if limit, ok := fields["max_new_tokens"]; ok {
		return json.Unmarshal(limit, &p.maxNewTokens)
	}
	return nil
}

// sglangDialect is that of /generate.
type sglangDialect struct {
	*job
	isBatch bool
}

func newSGLang(j *job) (dialect, *apiError) {
	input := j.Text
	if input.tokens == nil {
		input = j.InputIDs
	}
	j.refusesInStream = j.streamed && j.server.config.As == asSGLang
	return &sglangDialect{j, input.isBatch}, j.prepare(input.tokens, j.SamplingParams.maxNewTokens)
}

func (g *sglangDialect) output(b []byte, q *sequence, from int) []byte {
	if !g.server.config.Incremental {
		from = 0
	}
	return append(g.result(append(b, "data: "...), q, from), "\n\n"...)
}

func (g *sglangDialect) result(b []byte, q *sequence, from int) []byte {
	b = appendText(append(b, `{"text":"`...), from, q.outputTokens)
	b = appendIDs(append(b, `","output_ids":`...), from, q.outputTokens)
	b = appendInt(appendInt(b, `,"meta_info":{"id":"`, int(g.number)), "-", q.index)
	if q.done() {
		b = append(appendInt(b, `","finish_reason":{"type":"length","length":`, q.limit), '}')
	} else {
		b = append(b, `","finish_reason":null`...)
	}
	b = appendInt(b, `,"prompt_tokens":`, q.promptTokens)
	b = appendInt(b, `,"weight_version":"default","completion_tokens":`, q.outputTokens)
	b = appendInt(b, `,"cached_tokens":`, q.cachedTokens)
	if q.done() && g.server.engine.drafts(q.steps) > 0 {
		b = g.appendSpecStats(append(b, ','), q)
	}
	b = append(b, '}')
	if g.isBatch && g.streamed {
		b = appendInt(b, `,"index":`, q.index)
	}
	return append(b, '}')
}

func (g *sglangDialect) end(b []byte) []byte { return append(b, sseDone...) }

// failure gives a refusal as an error, and a fault as an abort with no error key.
func (g *sglangDialect) failure(b []byte, e *apiError) []byte {
	if e != errInjected {
		return g.job.failure(b, e)
	}
	return fmt.Appendf(b, `data: {"text":"","output_ids":[],"meta_info":{"finish_reason":`+
		`{"type":"abort","status_code":%d,"message":%s}}}`+"\n\n"+sseDone, e.status, toJSON(e.message))
}

func (g *sglangDialect) whole(b []byte) []byte {
	return g.appendEach(b, g.isBatch, func(b []byte, q *sequence) []byte { return g.result(b, q, 0) })
}

// appendSpecStats appends SGLang's figures on the speculative decoding of a sequence.
func (j *job) appendSpecStats(b []byte, q *sequence) []byte {
	accepted, drafts := q.acceptedDrafts(), j.server.engine.drafts(q.steps)
	return fmt.Appendf(b, `"spec_accept_length":%g,"spec_accept_rate":%g,"spec_verify_ct":%d,`+
		`"spec_num_correct_drafts":%d,"spec_num_proposed_drafts":%d`,
		ratio(q.outputTokens, q.steps), ratio(accepted, drafts), q.steps, accepted, drafts)
}
