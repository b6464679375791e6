package prompt

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// An optionKind says how to read a value, which in a table is always text.
type optionKind int

const (
	numberOption optionKind = iota
	boolOption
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
		boolOption: `ignore_eos parallel_tool_calls skip_special_tokens spaces_between_special_tokens echo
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
	lengthKeys = []string{
		"outputtokens", "outputlength", "outputlen", "outputtokenscount", "expectedoutputlen", "completiontokens",
		"maxcompletiontokens", "maxtokens", "maxoutputtokens", "maxnewtokens", "maxgenlen", "numpredict", "npredict",
	}
	// bodyKeys name an object that is all for the server.
	bodyKeys = []string{"body", "extrabody", "samplingparams", "generationconfig", "generationkwargs"}
	// maybeBodyKeys do too if the object holds a setting. Otherwise it is metadata, or the choices of a question.
	maybeBodyKeys = []string{"options", "parameters", "params", "settings", "config", "extra"}
	// notOptionKeys are not passed on from a body, but read as in a row. Replies are always streamed, to be timed.
	notOptionKeys = slices.Concat(promptKeys, lengthKeys, systemKeys, imageKeys,
		[]string{"tools", "stream", "streamoptions"})
)

// knownOption returns the option that f is. Datasets use some of their names for answers and notes, which the form of
// the value tells apart.
func (f field) knownOption() (o option, known bool) {
	o, known = knownOptions[f.key]
	switch o.name {
	case "seed", "priority":
		_, err := strconv.ParseFloat(strings.TrimSpace(f.String()), 64)
		return o, err == nil
	case "reasoning", "thinking", "think", "prediction":
		return o, f.structured().IsObject() || f.IsBool()
	case "verbosity":
		return o, f.Str == "low" || f.Str == "medium" || f.Str == "high"
	}
	return o, known
}

func (f field) isOption() bool {
	_, known := f.knownOption()
	return known || f.inBody && !f.in(notOptionKeys)
}

// isSetting reports a field that says how to generate rather than what to say.
func (f field) isSetting() bool { return f.isOption() || f.in(lengthKeys) }

// An ignoreList holds the names of the fields that the user wants left out.
type ignoreList []string

// flatten returns r without the ignored fields, and with those of a request's body in place of the body.
func (ignored ignoreList) flatten(r record) record {
	flat := make(record, 0, len(r))
	for _, f := range r {
		if slices.ContainsFunc(ignored, func(name string) bool { return plainKey(name) == f.key }) {
			continue
		}
		if body, ok := f.asBody(); ok {
			flat = append(flat, ignored.flatten(body)...)
		} else {
			flat = append(flat, f)
		}
	}
	return flat
}

func (f field) asBody() (body record, ok bool) {
	if !f.in(bodyKeys) && !f.in(maybeBodyKeys) || !f.structured().IsObject() {
		return nil, false
	}
	body = newRecord(f.structured().Result)
	ok = f.in(bodyKeys) || slices.ContainsFunc(body, field.isSetting)
	for i := range body {
		body[i].inBody = true
	}
	return body, ok
}

// settings are the output length and the options that a row or a message asks for.
type settings struct {
	outputTokens int
	options      optionMap
}

type optionMap map[string]json.RawMessage

func parseSettings(r record) (settings, error) {
	length := r.get(lengthKeys...)
	tokens, tokensErr := length.tokens()
	options, optionsErr := parseOptions(r)
	return settings{tokens, options}, cmp.Or(tokensErr, optionsErr, r.checkUnambiguous(length.key))
}

func parseOptions(r record) (optionMap, error) {
	options := optionMap{}
	for _, f := range r {
		if !f.isOption() || f.String() == "" { // White space is a value here, such as a stop at the end of a line.
			continue
		}
		name, value, err := parseOption(f)
		if err != nil {
			return nil, err
		}
		if earlier, given := options[name]; given && !bytes.Equal(earlier, value) {
			return nil, twoValuesError(f)
		}
		options[name] = value
	}
	return options, nil
}

// parseOption returns an option as it is to be sent.
func parseOption(f field) (name string, value json.RawMessage, err error) {
	o, known := f.knownOption()
	if !known {
		return f.name, compact(f.Raw), nil
	}
	text := strings.ToLower(strings.TrimSpace(f.String()))
	number, isNumber := parseNumber(text)
	boolean, boolErr := strconv.ParseBool(text)
	either := o.name == "logprobs" // It is a number in the completions API, and true or false in chat.
	switch {
	case (o.name == "n" || o.name == "best_of") && string(number) != "1":
		err = unsendableError{f.name, "asks for several replies, and a request is timed by its one", "write 1"}
	case isNumber && (o.kind == numberOption || either):
		value = number
	case boolErr == nil && (o.kind == boolOption || either):
		value = marshal(boolean)
	case o.kind == numberOption:
		err = unsendableError{f.name, fmt.Sprintf("is %.40q", f.String()), "write a plain number, like 0.7"}
	case o.kind == boolOption:
		err = unsendableError{f.name, fmt.Sprintf("is %.40q", f.String()), "write true or false"}
	case f.Type != gjson.String, o.kind == jsonOption && f.structured().Type == gjson.JSON:
		value = compact(f.structured().Raw)
	case o.kind == jsonOption && (strings.HasPrefix(text, "['") || strings.HasPrefix(text, "{'")):
		err = unsendableError{f.name, "is written as Python", "write it as JSON, with double quotes"}
	default:
		value = marshal(f.Str)
	}
	return o.name, value, err
}

// parseNumber returns a finite number as JSON.
func parseNumber(text string) (number json.RawMessage, ok bool) {
	if _, err := strconv.ParseInt(text, 10, 64); err == nil && json.Valid([]byte(text)) {
		return json.RawMessage(text), true // A float would round a seed of 64 bits.
	}
	float, err := strconv.ParseFloat(text, 64)
	if err == nil {
		number, err = json.Marshal(float)
	}
	return number, err == nil
}

// encodeOptions returns one object, in which later options replace earlier ones, or nil if there are none.
func encodeOptions(layers ...optionMap) json.RawMessage {
	merged := optionMap{}
	for _, options := range layers {
		maps.Copy(merged, options)
	}
	if len(merged) == 0 {
		return nil
	}
	return marshal(merged)
}

// withoutModel returns options but for their model, or nil if they have no other.
func withoutModel(options json.RawMessage) json.RawMessage {
	if !gjson.GetBytes(options, "model").Exists() {
		return options
	}
	var rest optionMap
	_ = json.Unmarshal(options, &rest) // They were encoded from such a map.
	delete(rest, "model")
	return encodeOptions(rest)
}
