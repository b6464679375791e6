package targets

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"unicode"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/tidwall/gjson"
)

// optional lists the fields that a request can do without.
var optional = []string{
	"min_tokens", "ignore_eos", "chat_template_kwargs", "reasoning_effort", "return_spec_tokens_details",
	"cache_prompt", "stream_options", "seed", "temperature",
}

// negotiate finds the optional fields that the server refuses, and leaves ours
// out from then on. once sends one small request; its last error is returned.
func (t *Target) negotiate(once func() error) error {
	known := t.Refused
	err := t.dropRefused(once)
	if mayBeAField(err) { // the fault lies elsewhere, whatever the messages named
		t.setRefused(known)
		t.blameUser(err)
	}
	return err
}

// blameUser tells a refusal which of the user's own fields it names, if any.
func (t *Target) blameUser(err error) {
	refusal, ok := errors.AsType[*Refusal](err)
	if !ok || refusal.Overlong() {
		return
	}
	flags, _ := t.Sampling.given() // a request has been encoded with them
	for _, fields := range [][]byte{flags, t.ExtraBody} {
		for name, value := range gjson.ParseBytes(fields).ForEach {
			if value.Type != gjson.Null && slices.Contains(strings.FieldsFunc(refusal.Message, endsName), name.Str) {
				refusal.given = name.Str
			}
		}
	}
}

func endsName(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }

func (t *Target) dropRefused(once func() error) error {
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
		if strings.Contains(err.Error(), "max_completion_tokens") && t.Dialect.underV1 && !t.refuses("max_tokens") {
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
	t.setRefused(slices.Concat(known, suspects))
	if len(suspects) == 0 || try() != nil {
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

// optionalSent lists the optional fields whose loss would change a request, which the user's own never are.
func (t *Target) optionalSent() []string {
	without := func(names ...string) []byte {
		// It cannot fail, since a request has been encoded.
		layered, _ := t.layer(shape{maxTokens: 1, exact: true}, nil, slices.Concat(t.Refused, names))
		return layered.json
	}
	whole := without()
	return slices.DeleteFunc(slices.Clone(optional), func(name string) bool {
		return jsonpatch.Equal(without(name), whole)
	})
}

func (t *Target) refuses(name string) bool { return slices.Contains(t.Refused, name) }

func (t *Target) setRefused(names []string) {
	t.Refused = names
	clear(t.encoded)
}
