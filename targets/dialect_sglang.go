package targets

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

// sglangDialect is SGLang's native API.
type sglangDialect struct{}

func (sglangDialect) Traits() Traits {
	return Traits{Name: "sglang", path: "/generate", reserved: "stream text input_ids", options: sglangOptions}
}

var sglangOptions = vocabulary{
	"max_tokens": {path: "sampling_params.max_new_tokens"}, "min_tokens": {path: "sampling_params.min_new_tokens"},
	"seed": {path: "sampling_params.sampling_seed"}, "stop": {"sampling_params.stop", stopList},
	"json_schema": {"sampling_params.json_schema", schemaAsString},
	"response_format": {"sampling_params.json_schema", func(format gjson.Result) string {
		return schemaAsString(gjson.Parse(bareSchema(format)))
	}},
}.with("", "model lora_path cache_salt").with("sampling_params.", `temperature top_p top_k min_p stop_token_ids
	logit_bias ignore_eos presence_penalty frequency_penalty repetition_penalty skip_special_tokens regex ebnf`)

func schemaAsString(schema gjson.Result) string {
	if !schema.IsObject() {
		return schema.Raw
	}
	text, _ := json.Marshal(schema.Raw) // a string always encodes
	return string(text)
}

func (sglangDialect) defaults(t *Target, gen generation, _ userFields) ([]byte, error) {
	type params struct {
		MaxNewTokens int      `json:"max_new_tokens"`
		SkipSpecial  *bool    `json:"skip_special_tokens,omitempty"`
		IgnoreEOS    bool     `json:"ignore_eos"`
		Temperature  float64  `json:"temperature"`
		TopP         *float64 `json:"top_p,omitempty"`
		Seed         *uint64  `json:"sampling_seed,omitempty"`
	}
	s := t.Sampling
	return json.Marshal(struct {
		Stream bool   `json:"stream"`
		Params params `json:"sampling_params"`
	}{true, params{gen.maxTokens, gen.skipSpecialTokens(), gen.exact, s.Temperature, s.TopP, s.Seed}})
}

func (sglangDialect) encode(ctx context.Context, t *Target, ask Ask, options []byte) ([]byte, error) {
	value, isIDs, err := t.textOrIDs(ctx, ask)
	if isIDs {
		return withField("input_ids", value, options), err
	}
	return withField("text", value, options), err
}

func (sglangDialect) decode(r *Reply, event jsonValue) {
	var index, text, ids, meta jsonValue
	for name, value := range event.fields {
		switch name {
		case "index":
			index = value
		case "text":
			text = value
		case "output_ids":
			ids = value
		case "meta_info":
			meta = value
		case "error":
			r.failWith(value)
		}
	}
	seq := r.sequence(index.integer())
	tokensBefore := seq.Usage.Output
	decodeMetaInfo(r, seq, meta)
	if ids != "" && strings.Count(string(ids), ",")+1 == seq.Usage.Output { // the list has every id so far
		seq.idLists = seq.idLists[:0]
		if tokensBefore > 0 {
			seq.textSoFar.extensions = surelyCumulative // cumulative ids never come with incremental text
		}
	}
	r.addAnswer(seq.textSoFar.newPart(text.escaped(), seq.Usage.Output > tokensBefore))
	r.addIDs(seq, ids)
	r.endChunk(seq)
}

func decodeMetaInfo(r *Reply, seq *Sequence, meta jsonValue) {
	for name, value := range meta.fields {
		switch name {
		case "prompt_tokens":
			seq.Usage.Prompt = value.integer()
		case "completion_tokens":
			seq.Usage.Output = value.integer()
		case "cached_tokens":
			seq.Usage.setCached(value)
		case "finish_reason":
			reason := value.field("type").escaped()
			if value.startsWith('"') {
				reason = value.escaped()
			} else if isAmong(failureReasons, reason) {
				r.failWith(value) // the object holds a message
			}
			r.finish(seq, reason)
		default:
			decodeSpecField(&seq.Usage, name, value)
		}
	}
}

// decodeSpecDetails reads what SGLang's OpenAI endpoints say of speculation: one object, or one for each sequence.
func decodeSpecDetails(r *Reply, details jsonValue) {
	for name, value := range details.fields {
		decodeSpecField(&r.Sequences[0].Usage, name, value)
	}
	index := 0
	for object := range details.items {
		for name, value := range object.fields {
			decodeSpecField(&r.sequence(index).Usage, name, value)
		}
		index++
	}
}

func decodeSpecField(u *Usage, name string, value jsonValue) {
	switch name {
	case "spec_accept_length":
		u.AcceptLength = value.number()
	case "spec_num_proposed_drafts":
		u.Drafted = value.integer()
	case "spec_num_correct_drafts":
		u.Accepted = value.integer()
	}
}

// A cumulativeText finds the new part of each event's text. By a setting of the server, an event holds either all
// the text so far (cumulative) or only the new part (incremental), and nothing in the stream says which.
type cumulativeText struct {
	// length and end are the size and the last bytes of the text so far.
	length int
	end    [16]byte
	// extensions counts the events that extended the text before them.
	extensions  int
	incremental bool
}

// surelyCumulative is more extensions in a row than separate tokens make by chance.
const surelyCumulative = 3

func (c *cumulativeText) newPart(text string, hasNewTokens bool) (part string) {
	if c.incremental || text == "" {
		return text
	}
	kept := min(c.length, len(c.end))
	extends := len(text) >= c.length && text[c.length-kept:c.length] == string(c.end[:kept])
	repeatsToken := len(text) == c.length && hasNewTokens && c.extensions == 1
	if extends && !repeatsToken {
		part = text[c.length:]
		c.extensions++
	} else if c.extensions < surelyCumulative {
		c.incremental = true
		return text
	}
	// Cumulative text that does not extend the last has had a stop string cut off, and holds nothing new.
	c.length = len(text)
	copy(c.end[:], text[max(0, len(text)-len(c.end)):])
	return part
}
