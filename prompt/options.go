package prompt

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// An optionKind says how to read a value, which in a table is always text.
type optionKind int

const (
	numberOption optionKind = iota
	flagOption
	textOption
	// jsonOption is a list, an object or a text.
	jsonOption
)

type option struct {
	name string
	kind optionKind
}

// knownOptions are the request options that a row may hold beside its prompt, by their plainKey.
var knownOptions = func() map[string]option {
	known := map[string]option{"stopsequences": {"stop", jsonOption}}
	for kind, names := range map[optionKind]string{
		numberOption: `temperature top_p top_k min_p top_a typical_p seed n best_of min_tokens min_new_tokens
			top_logprobs prompt_logprobs n_probs frequency_penalty presence_penalty repetition_penalty repeat_penalty
			repeat_last_n length_penalty priority mirostat mirostat_tau mirostat_eta dynatemp_range dynatemp_exponent
			dry_multiplier dry_base dry_allowed_length xtc_probability xtc_threshold top_n_sigma n_keep id_slot
			truncate_prompt_tokens reasoning_budget thinking_budget thinking_token_budget`,
		flagOption: `ignore_eos parallel_tool_calls skip_special_tokens spaces_between_special_tokens echo
			add_special_tokens add_generation_prompt continue_final_message enable_thinking include_reasoning
			separate_reasoning cache_prompt include_stop_str_in_output no_stop_trim use_beam_search`,
		textOption: `model suffix reasoning_effort reasoning_format verbosity grammar regex ebnf guided_grammar
			guided_regex guided_decoding_backend lora_path cache_salt service_tier prompt_cache_key
			prompt_cache_retention`,
		jsonOption: `stop stop_token_ids stop_words stop_regex bad_words allowed_token_ids response_format tool_choice
			functions function_call logit_bias logprobs json_schema guided_json guided_choice structured_outputs
			structural_tag chat_template_kwargs mm_processor_kwargs vllm_xargs prediction reasoning thinking think
			lora samplers`,
	} {
		for name := range strings.FieldsSeq(names) {
			known[plainKey(name)] = option{name, kind}
		}
	}
	return known
}()

var (
	// bodyKeys name an object that is all for the server.
	bodyKeys = []string{"body", "extrabody", "samplingparams", "generationconfig", "generationkwargs"}
	// groupKeys do too, if it holds an option; otherwise it is metadata, or the choices of a question.
	groupKeys = []string{"options", "parameters", "params", "settings", "config", "extra"}
	// ownKeys in such an object are read as they are in a row. Replies are always streamed, in order to be timed.
	ownKeys = slices.Concat(promptKeys, lengthKeys, systemKeys, imageKeys, []string{"tools", "stream", "streamoptions"})
)

// knownOption returns the option that f is. Datasets use some of their names for
// answers and notes, which the form of the value tells apart.
func (f field) knownOption() (o option, known bool) {
	switch o, known = knownOptions[f.key]; o.name {
	case "seed", "priority":
		_, err := strconv.ParseFloat(strings.TrimSpace(f.String()), 64)
		known = err == nil
	case "reasoning", "thinking", "think", "prediction":
		known = f.structured().IsObject() || f.IsBool()
	case "verbosity":
		known = slices.Contains([]string{"low", "medium", "high"}, f.Str)
	}
	return o, known
}

func (f field) isOption() bool {
	_, known := f.knownOption()
	return known || f.inBody && !slices.Contains(ownKeys, f.key)
}

// isSetting reports a field that says how to generate rather than what to say.
func (f field) isSetting() bool { return f.isOption() || slices.Contains(lengthKeys, f.key) }

// An ignoreList holds the names of the fields that the user wants left out.
type ignoreList []string

// open returns r without the ignored fields, and with those of a request's body in place of the body.
func (ignored ignoreList) open(r record) record {
	opened := make(record, 0, len(r))
	for _, f := range r {
		if slices.ContainsFunc(ignored, func(name string) bool { return plainKey(name) == f.key }) {
			continue
		}
		if body, ok := f.body(); ok {
			opened = append(opened, ignored.open(body)...)
		} else {
			opened = append(opened, f)
		}
	}
	return opened
}

func (f field) body() (body record, ok bool) {
	whole := slices.Contains(bodyKeys, f.key)
	if !whole && !slices.Contains(groupKeys, f.key) || !f.structured().IsObject() {
		return nil, false
	}
	body = newRecord(f.structured().Result)
	if !whole && !slices.ContainsFunc(body, field.isSetting) {
		return nil, false
	}
	for i := range body {
		body[i].inBody = true
	}
	return body, true
}

// settings are the output length and the options that a row or a turn asks for.
type settings struct {
	outputTokens int
	options      map[string]json.RawMessage
}

func parseSettings(r record) (s settings, err error) {
	length := r.get(lengthKeys...)
	if s.outputTokens, err = length.tokens(); err != nil {
		return s, err
	}
	s.options, err = parseOptions(r)
	if err != nil {
		return s, err
	}
	return s, r.unambiguous(length.key)
}

func parseOptions(r record) (options map[string]json.RawMessage, err error) {
	for _, f := range r {
		// White space is a value here: a stop at the end of a line.
		if !f.isOption() || f.String() == "" {
			continue
		}
		o, known := f.knownOption()
		value := compact(f.Raw)
		if !known {
			o.name = strings.Clone(f.name)
		} else if value, err = o.encode(f); err != nil {
			return nil, err
		}
		if earlier, given := options[o.name]; given && !bytes.Equal(earlier, value) {
			return nil, twoValues(f)
		}
		if options == nil {
			options = map[string]json.RawMessage{}
		}
		options[o.name] = value
	}
	return options, nil
}

func (o option) encode(f field) (json.RawMessage, error) {
	text := strings.ToLower(strings.TrimSpace(f.String()))
	number, err := strconv.ParseFloat(text, 64)
	isNumber := err == nil && !math.IsNaN(number) && !math.IsInf(number, 0)
	flag, notFlag := strconv.ParseBool(text)
	// A server takes either a flag or a number for logprobs, as its API has it.
	either := o.name == "logprobs"
	switch {
	case (o.name == "n" || o.name == "best_of") && number != 1:
		return nil, f.unsendable("asks for several replies, and a request is timed by its one", "write 1")
	case isNumber && (o.kind == numberOption || either):
		if _, err := strconv.ParseInt(text, 10, 64); err == nil && json.Valid([]byte(text)) {
			return json.RawMessage(text), nil // A float would round a seed of 64 bits.
		}
		return json.Marshal(number)
	case notFlag == nil && (o.kind == flagOption || either):
		return json.Marshal(flag)
	case o.kind == numberOption:
		return nil, f.unsendable(fmt.Sprintf("is %.40q", f.String()), "write a plain number, like 0.7")
	case o.kind == flagOption:
		return nil, f.unsendable(fmt.Sprintf("is %.40q", f.String()), "write true or false")
	case o.kind == jsonOption:
		f = f.structured()
	}
	if f.Type != gjson.String {
		return compact(f.Raw), nil
	}
	if o.kind == jsonOption && (strings.HasPrefix(text, "['") || strings.HasPrefix(text, "{'")) {
		return nil, f.unsendable("is written as Python", "write it as JSON, with double quotes")
	}
	return quote(f.Str), nil
}

// over returns s, with what it does not say taken from base.
func (s settings) over(base settings) settings {
	if s.outputTokens == 0 {
		s.outputTokens = base.outputTokens
	}
	own := s.options
	if s.options = base.options; own != nil {
		s.options = map[string]json.RawMessage{}
		maps.Copy(s.options, base.options)
		maps.Copy(s.options, own)
	}
	return s
}

func encodeOptions(options map[string]json.RawMessage) json.RawMessage {
	if len(options) == 0 {
		return nil
	}
	encoded, _ := json.Marshal(options) // The values are valid JSON.
	return encoded
}

// withoutModel returns options but for their model, or nil if they have no other.
func withoutModel(options json.RawMessage) json.RawMessage {
	if !gjson.GetBytes(options, "model").Exists() {
		return options
	}
	var rest map[string]json.RawMessage
	_ = json.Unmarshal(options, &rest) // They were encoded from such a map.
	delete(rest, "model")
	return encodeOptions(rest)
}
