package targets

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/tidwall/gjson"

	"screen/setting"
)

// A generation is what varies among the requests of a run, beside the prompt.
type generation struct {
	maxTokens int
	exact     bool // generate maxTokens even past an end token
	batch     bool
}

// skipSpecialTokens is false where end tokens are ignored, and otherwise left out. vLLM and SGLang then go on to
// generate such tokens, and would send nothing by which to time them. Banning them, as min_tokens does, would add a
// pass over the vocabulary to every step.
func (g generation) skipSpecialTokens() *bool {
	if g.exact {
		return new(false)
	}
	return nil
}

// mergedOptions are a request without its prompt, and what they ask for once the user's fields are in.
type mergedOptions struct {
	json []byte
	generation
}

// optionsFor is mergeOptions with a cache, for the usual request whose dataset row has no options of its own.
func (t *Target) optionsFor(asked generation, row json.RawMessage) (mergedOptions, error) {
	if row != nil {
		return t.mergeOptions(asked, row, t.Refused)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if cached, ok := t.optionCache[asked]; ok {
		return cached, nil
	}
	merged, err := t.mergeOptions(asked, nil, t.Refused)
	if err == nil {
		t.optionCache[asked] = merged
	}
	return merged, err
}

// mergeOptions puts, each over the one before: the dialect's defaults without the omitted ones, a row's options,
// the sampling that the user chose, and the extra body.
func (t *Target) mergeOptions(asked generation, row json.RawMessage, omitted []string) (mergedOptions, error) {
	given, err := t.givenOptions(row)
	if err != nil {
		return mergedOptions{}, err
	}
	withExtra, err := MergeBodies(given, t.ExtraBody)
	if err != nil {
		return mergedOptions{}, fmt.Errorf("%s: %w", setting.ExtraBody, err)
	}
	user := userFields{gjson.ParseBytes(withExtra)}
	gen, conflicting := user.adjust(asked)
	body, err := t.Dialect.defaults(t, gen, user)
	if err != nil {
		return mergedOptions{}, err
	}
	for _, name := range slices.Concat(omitted, conflicting) {
		if path := t.Dialect.Traits().options.pathOf(name); path != "" {
			body, err = jsonpatch.MergePatch(body, objectWith(path, "null"))
			if err != nil {
				return mergedOptions{}, err
			}
		}
	}
	// A null removes a field only in the extra body. In a row's schema it is a value.
	body, err = MergeBodies(body, given)
	if err == nil && len(t.ExtraBody) > 0 {
		body, err = jsonpatch.MergePatch(body, t.ExtraBody)
	}
	return mergedOptions{body, gen}, err
}

// givenOptions returns a row's options and, over them, the sampling that the user chose, in the dialect's terms.
func (t *Target) givenOptions(row json.RawMessage) (json.RawMessage, error) {
	sampling, err := t.Sampling.chosen()
	if err != nil {
		return nil, err
	}
	given, err := MergeBodies(row, sampling)
	if err != nil {
		return nil, err
	}
	return translate(given, t.Dialect.Traits())
}

// MergeBodies merges one extra body into another, keeping their nulls. Either may be empty.
func MergeBodies(base, over json.RawMessage) (json.RawMessage, error) {
	switch {
	case len(base) == 0:
		return over, nil
	case len(over) == 0:
		return base, nil
	}
	return jsonpatch.MergeMergePatches(base, over)
}

// objectWith returns the object that has a JSON value at a dotted path.
func objectWith(path, value string) []byte {
	for _, name := range slices.Backward(strings.Split(path, ".")) {
		value = fmt.Sprintf("{%q:%s}", name, value)
	}
	return []byte(value)
}

// Sampling holds the sampling options, under the names that most dialects share.
type Sampling struct {
	Temperature float64  `json:"temperature"`
	TopP        *float64 `json:"top_p,omitempty"`
	Seed        *uint64  `json:"seed,omitempty"`
	// TemperatureGiven and SeedGiven tell the user's values from defaults that look the same.
	TemperatureGiven bool `json:"-"`
	SeedGiven        bool `json:"-"`
}

// chosen returns the JSON of the values that the user chose.
func (s Sampling) chosen() ([]byte, error) {
	chosen := struct {
		Temperature *float64 `json:"temperature,omitempty"`
		TopP        *float64 `json:"top_p,omitempty"`
		Seed        *uint64  `json:"seed,omitempty"`
	}{TopP: s.TopP}
	if s.TemperatureGiven || s.Temperature > 0 {
		chosen.Temperature = &s.Temperature
	}
	if s.SeedGiven || s.Temperature == 0 { // a seed is a default only when there is a temperature
		chosen.Seed = s.Seed
	}
	return json.Marshal(chosen)
}

var (
	// limitFields limit the output. Servers that know several heed the earliest.
	limitFields = strings.Fields(`n_predict max_completion_tokens max_tokens`)
	// endingFields let the answer end by a rule, which a ban on end tokens would break: llama-server aborts.
	endingFields = strings.Fields(`
		response_format format json_schema grammar regex ebnf structural_tag structured_outputs
		guided_json guided_regex guided_choice guided_grammar tool_choice function_call stop stop_token_ids stop_regex`)
	// thinkingFields turn reasoning on, or say how much there should be.
	thinkingFields = strings.Fields(`
		reasoning reasoning_effort reasoning_budget think thinking enable_thinking
		thinking_budget thinking_token_budget`)
)

// userFields are what the user has put in a request, by a dataset's row, the sampling or the extra body.
type userFields struct{ gjson.Result }

// adjust fits a generation to the user's fields, and lists those of our defaults that would contradict them.
func (u userFields) adjust(gen generation) (adjusted generation, conflicting []string) {
	if limit := u.first(limitFields...).Int(); limit > 0 {
		gen.maxTokens = int(limit)
	} else {
		gen.maxTokens = max(gen.maxTokens, int(u.first("min_tokens").Int()))
	}
	ignoreEOS := u.first("ignore_eos")
	if u.turnsOn(endingFields) || ignoreEOS.Type == gjson.False || u.liftsLimit() {
		gen.exact = ignoreEOS.Bool() && !u.liftsLimit()
		conflicting = append(conflicting, "ignore_eos", "skip_special_tokens")
	}
	if u.turnsOn(thinkingFields) {
		conflicting = append(conflicting, "chat_template_kwargs", "reasoning_effort")
	}
	return gen, conflicting
}

// first returns the first of options that is set, under any name and in any place that a dialect has for it.
func (u userFields) first(options ...string) gjson.Result {
	for _, option := range options {
		for _, path := range possiblePaths(option) {
			if value := u.Get(path); value.Type != gjson.Null {
				return value
			}
		}
	}
	return gjson.Result{}
}

// turnsOn reports that one of options has a value that asks for something.
func (u userFields) turnsOn(options []string) bool {
	return slices.ContainsFunc(options, func(option string) bool {
		value := u.first(option)
		off := []string{"", "false", "0", "none", "[]", "disabled", "text"}
		if option == "tool_choice" || option == "function_call" {
			off = append(off, "auto")
		}
		if kind := value.Get("type"); kind.Exists() && value.IsObject() {
			value = kind
		}
		return !slices.Contains(off, value.String())
	})
}

// liftsLimit reports that the output has no limit, so that only an end token can end it.
func (u userFields) liftsLimit() bool {
	if limit := u.first(limitFields...); limit.Exists() {
		return limit.Int() < 0
	}
	return slices.ContainsFunc(Dialects, func(d Dialect) bool {
		return u.Get(d.Traits().options.pathOf("max_tokens")).Raw == "null"
	})
}
