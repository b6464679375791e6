package targets

import (
	"bytes"
	"encoding/json"

	"github.com/buger/jsonparser"
)

var sglangDialect = Dialect{
	Name: "sglang", path: "/generate",
	settings: sglangSettings, textField: "text", idsField: "input_ids", decode: decodeSGLang, schemaAsText: true,
	vocabulary: vocabulary{
		"max_tokens": "sampling_params.max_new_tokens", "min_tokens": "sampling_params.min_new_tokens",
		"seed": "sampling_params.sampling_seed", "response_format": "sampling_params.json_schema",
	}.with("", "model lora_path cache_salt").with("sampling_params.", `temperature top_p top_k min_p stop stop_token_ids
		logit_bias ignore_eos presence_penalty frequency_penalty repetition_penalty skip_special_tokens
		json_schema regex ebnf`),
}

func sglangSettings(t *Target, s shape) ([]byte, error) {
	type params struct {
		MaxNewTokens int      `json:"max_new_tokens"`
		MinNewTokens int      `json:"min_new_tokens,omitempty"`
		IgnoreEOS    bool     `json:"ignore_eos"`
		Temperature  float64  `json:"temperature"`
		TopP         *float64 `json:"top_p,omitempty"`
		Seed         *uint64  `json:"sampling_seed,omitempty"`
	}
	return json.Marshal(struct {
		Stream bool   `json:"stream"`
		Params params `json:"sampling_params"`
	}{true, params{s.maxTokens, s.minTokens(), s.exact, t.Sampling.Temperature, t.Sampling.TopP, t.Sampling.Seed}})
}

func decodeSGLang(r *Reply, event []byte) {
	var text, ids, meta []byte
	index := 0
	eachField(event, func(key, value []byte, kind jsonparser.ValueType) {
		switch string(key) {
		case "index":
			index = integer(value)
		case "text":
			text = value
		case "output_ids":
			ids = value
		case "meta_info":
			meta = value
		case "error":
			r.failWith(value, kind)
		}
	})
	seq := r.sequence(index)
	if seq == nil {
		return
	}
	before := seq.Usage.Output
	decodeMetaInfo(r, seq, meta)
	allIDs := func() bool { return bytes.Count(ids, []byte(","))+1 == seq.Usage.Output }
	if h := &seq.history; h.grown < surelyCumulative && !h.incremental && before > 0 && len(ids) > 0 && allIDs() {
		h.grown = surelyCumulative // cumulative ids never come with incremental text
	}
	r.addText(seq.history.fresh(text, seq.Usage.Output > before))
	if r.keep && len(ids) > 0 {
		if allIDs() {
			seq.history.allIDs = append(seq.history.allIDs[:0], ids...)
			seq.IDs = seq.IDs[:0]
		} else {
			r.settleIDs(seq)
			r.addIDs(seq, ids)
		}
	}
	r.endChunk(seq)
}

func decodeMetaInfo(r *Reply, seq *Sequence, meta []byte) {
	eachField(meta, func(key, value []byte, kind jsonparser.ValueType) {
		switch string(key) {
		case "prompt_tokens":
			seq.Usage.Prompt = integer(value)
		case "completion_tokens":
			seq.Usage.Output = integer(value)
		case "cached_tokens":
			seq.Usage.setCached(value)
		case "finish_reason":
			reason := string(field(value, "type"))
			if kind == jsonparser.String {
				reason = string(value)
			} else if among(gaveUp, reason) {
				r.failWith(value, jsonparser.Object)
			}
			r.finish(seq, reason)
		default:
			decodeSpecField(&seq.Usage, key, value)
		}
	})
}

// decodeSpecDetails reads the sglext object of SGLang's OpenAI endpoints.
func decodeSpecDetails(r *Reply, sglext []byte) {
	index := 0
	next := func(details []byte) {
		if seq := r.sequence(index); seq != nil {
			eachField(details, func(key, value []byte, _ jsonparser.ValueType) { decodeSpecField(&seq.Usage, key, value) })
		}
		index++
	}
	if details := field(sglext, "spec_tokens_details"); bytes.HasPrefix(details, []byte("[")) {
		eachItem(details, next)
	} else {
		next(details)
	}
}

func decodeSpecField(u *Usage, key, value []byte) {
	switch string(key) {
	case "spec_accept_length":
		u.AcceptLength = number(value)
	case "spec_num_proposed_drafts":
		u.Drafted = integer(value)
	case "spec_num_correct_drafts":
		u.Accepted = integer(value)
	}
}

// A history finds the new part of SGLang's text, which is cumulative or
// incremental by a server setting. It keeps only the end of the text so far.
type history struct {
	length int
	end    [16]byte
	// grown counts the events that extended the text before them.
	grown       int
	incremental bool
	allIDs      []byte // the latest cumulative list, parsed once at the end
}

// surelyCumulative is more extensions in a row than separate tokens make by chance.
const surelyCumulative = 3

func (h *history) fresh(text []byte, newTokens bool) []byte {
	if h.incremental || len(text) == 0 {
		return text
	}
	kept := min(h.length, len(h.end))
	extends := len(text) >= h.length && bytes.Equal(text[h.length-kept:h.length], h.end[:kept])
	repeatedToken := len(text) == h.length && newTokens && h.grown == 1
	var fresh []byte
	switch {
	case extends && !repeatedToken:
		fresh = text[h.length:]
		h.grown++
	case h.grown < surelyCumulative:
		h.incremental = true
		return text
	} // otherwise a stop string was cut off
	h.length = len(text)
	copy(h.end[:], text[max(0, len(text)-len(h.end)):])
	return fresh
}
