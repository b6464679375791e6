package targets

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

var (
	// limitFields limit the output. Servers that know several heed the earliest.
	limitFields = strings.Fields(`n_predict max_completion_tokens max_tokens max_new_tokens num_predict`)
	// endingFields let the answer end by a rule, which a ban on end tokens would break: llama-server aborts.
	endingFields = strings.Fields(`
		response_format format json_schema grammar regex ebnf structural_tag structured_outputs
		guided_json guided_regex guided_choice guided_grammar tool_choice function_call stop stop_token_ids stop_regex`)
	// thinkingFields turn reasoning on, or say how much there should be.
	thinkingFields = strings.Fields(`
		reasoning reasoning_effort reasoning_budget think thinking enable_thinking
		thinking_budget thinking_token_budget`)
)

// userFields are what the user has put in a request, by a row, a flag or the extra body.
type userFields struct{ gjson.Result }

// get finds the first of names that is set, in any place where a dialect keeps its options.
func (u userFields) get(names ...string) gjson.Result {
	for _, name := range names {
		for _, group := range []string{"", "sampling_params.", "options.", "chat_template_kwargs."} {
			if value := u.Get(group + name); value.Type != gjson.Null {
				return value
			}
		}
	}
	return gjson.Result{}
}

// turnsOn reports that one of names has a value that asks for something.
func (u userFields) turnsOn(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		value := u.get(name)
		off := []string{"", "false", "0", "none", "[]", "disabled", "text"}
		if name == "tool_choice" || name == "function_call" {
			off = append(off, "auto")
		}
		if kind := value.Get("type"); kind.Exists() && value.IsObject() {
			value = kind
		}
		return !slices.Contains(off, value.String())
	})
}

// overrule fits a shape to the user's fields, and lists those of ours that would contradict them.
func (u userFields) overrule(s shape) (fitted shape, yielded []string) {
	limit, fewest := u.get(limitFields...), u.get("min_tokens", "min_new_tokens")
	if limit.Int() > 0 {
		s.maxTokens = int(limit.Int())
	} else {
		s.maxTokens = max(s.maxTokens, int(fewest.Int()))
	}
	s.newerLimitName = u.Get("max_completion_tokens").Int() > 0

	ignoreEOS := u.get("ignore_eos")
	if u.turnsOn(endingFields) || ignoreEOS.Type == gjson.False || u.liftsLimit() {
		s.exact = ignoreEOS.Bool() && !u.liftsLimit()
		yielded = append(yielded, "ignore_eos", "min_tokens")
	}
	if u.turnsOn(thinkingFields) {
		yielded = append(yielded, "chat_template_kwargs", "reasoning_effort")
	}
	return s, yielded
}

// liftsLimit reports that the output has no limit, so that only an end token can end it.
func (u userFields) liftsLimit() bool {
	if limit := u.get(limitFields...); limit.Exists() {
		return limit.Int() < 0
	}
	return slices.ContainsFunc(Dialects, func(d *Dialect) bool { return u.Get(d.pathOf("max_tokens")).Raw == "null" })
}
