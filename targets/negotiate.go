package targets

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// optional lists the fields that a request can do without.
var optional = []string{
	"min_tokens", "ignore_eos", "chat_template_kwargs", "reasoning_effort", "return_spec_tokens_details",
	"cache_prompt", "stream_options", "seed", "temperature",
}

// Negotiate finds the optional fields that the server refuses, and leaves them
// out from then on. once sends one small request; its last error is returned.
func (t *Target) Negotiate(once func() error) error {
	// SGLang refuses fields inside a 200, where a passing fault looks the same until it recurs.
	try := func() error {
		if err := once(); !errors.Is(err, ErrReported) {
			return err
		}
		return once()
	}
	for {
		err := try()
		if !mayBeAField(err) {
			return err
		}
		sent := t.optionalSent()
		if strings.Contains(err.Error(), "max_completion_tokens") && !t.refuses("max_tokens") {
			t.setRefused(append(t.Refused, "max_tokens"))
			continue
		}
		i := slices.IndexFunc(sent, func(name string) bool { return strings.Contains(err.Error(), name) })
		if i < 0 {
			return t.tryEach(sent, try, err)
		}
		t.setRefused(append(t.Refused, sent[i]))
	}
}

// tryEach handles a refusal that names no field: it leaves them all out, then
// adds them back one at a time.
func (t *Target) tryEach(suspects []string, try func() error, refusal error) error {
	known := t.Refused
	if t.setRefused(slices.Concat(known, suspects)); try() != nil {
		t.setRefused(known)
		return refusal
	}
	for _, name := range suspects {
		without := t.Refused
		t.setRefused(slices.DeleteFunc(slices.Clone(without), func(other string) bool { return other == name }))
		if err := try(); mayBeAField(err) {
			t.setRefused(without)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func mayBeAField(err error) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return errors.Is(err, ErrReported) || ok && (refusal.Status == http.StatusBadRequest || refusal.Status == http.StatusUnprocessableEntity)
}

// optionalSent lists the optional fields in requests now, but for the user's own.
func (t *Target) optionalSent() []string {
	settings, _ := t.settings(shape{maxTokens: 1, exact: true}) // try has encoded one already
	return slices.DeleteFunc(slices.Clone(optional), func(name string) bool {
		nested := name == "min_tokens" && gjson.GetBytes(settings, "sampling_params.min_new_tokens").Exists()
		return !nested && !gjson.GetBytes(settings, name).Exists() || gjson.GetBytes(t.ExtraBody, name).Exists()
	})
}

func (t *Target) refuses(name string) bool { return slices.Contains(t.Refused, name) }

func (t *Target) setRefused(names []string) {
	t.Refused = names
	clear(t.encoded)
}
