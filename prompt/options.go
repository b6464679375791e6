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
		numberOption: "temperature top_p top_k min_p typical_p seed n best_of min_tokens top_logprobs " +
			"frequency_penalty presence_penalty repetition_penalty repeat_penalty length_penalty",
		flagOption: "ignore_eos parallel_tool_calls skip_special_tokens add_generation_prompt continue_final_message",
		textOption: "model suffix reasoning_effort grammar guided_grammar guided_regex lora_path cache_salt",
		jsonOption: "stop stop_token_ids response_format tool_choice functions function_call logit_bias logprobs " +
			"json_schema guided_json guided_choice structured_outputs chat_template_kwargs prediction",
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
	// ownKeys in such an object are read as they are in a row.
	ownKeys = slices.Concat(promptKeys, lengthKeys, systemKeys, imageKeys, bodyKeys, groupKeys, []string{"tools"})
)

// isSetting reports a field that says how to generate rather than what to say.
func (f field) isSetting() bool {
	_, known := knownOptions[f.key]
	return known || f.inBody || slices.Contains(lengthKeys, f.key)
}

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
		body[i].inBody = !slices.Contains(ownKeys, body[i].key)
	}
	// Replies are always streamed, or there would be nothing to time.
	return body.without("stream", "streamoptions"), true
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
		o, known := knownOptions[f.key]
		// White space is a value here: a stop at the end of a line.
		if !known && !f.inBody || f.String() == "" {
			continue
		}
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
		return nil, f.unsendable("asks for several replies, and a request is timed by its one; write 1")
	case isNumber && (o.kind == numberOption || either):
		if _, err := strconv.ParseInt(text, 10, 64); err == nil && json.Valid([]byte(text)) {
			return json.RawMessage(text), nil // A float would round a seed of 64 bits.
		}
		return json.Marshal(number)
	case notFlag == nil && (o.kind == flagOption || either):
		return json.Marshal(flag)
	case o.kind == numberOption:
		return nil, f.unsendable(fmt.Sprintf("is %.40q; write a plain number, like 0.7", f.String()))
	case o.kind == flagOption:
		return nil, f.unsendable(fmt.Sprintf("is %.40q; write true or false", f.String()))
	case o.kind == jsonOption:
		f = f.structured()
	}
	if f.Type != gjson.String {
		return compact(f.Raw), nil
	}
	if o.kind == jsonOption && (strings.HasPrefix(text, "['") || strings.HasPrefix(text, "{'")) {
		return nil, f.unsendable("is written as Python; write it as JSON, with double quotes")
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
	if options == nil {
		return nil
	}
	encoded, _ := json.Marshal(options) // The values are valid JSON.
	return encoded
}

// Needs is what the rows of a file ask of a run.
type Needs struct {
	// Options and Models are the names that rows give, up to maxNames of each.
	Options, Models []string
	// Chat says that a row holds tools, their calls or images.
	Chat bool
	// UnlikeOptions and UnlikeLengths say that rows differ in what they state.
	UnlikeOptions, UnlikeLengths bool
}

const maxNames = 32

func (n *Needs) addOptions(options json.RawMessage) {
	add := func(names []string, name string) []string {
		if len(names) == maxNames || slices.Contains(names, name) {
			return names
		}
		return append(names, strings.Clone(name))
	}
	for name, value := range gjson.ParseBytes(options).ForEach {
		if n.Options = add(n.Options, name.Str); name.Str == "model" {
			n.Models = add(n.Models, value.String())
		}
	}
}
