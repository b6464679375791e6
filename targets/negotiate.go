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
	if mayBeAField(err) || hasStatus(err, http.StatusForbidden) {
		// The fault lies elsewhere, whatever the messages named.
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
	// SGLang refuses fields inside a 200, and some gateways with a 500. A passing fault looks the same until it recurs.
	try := func() error {
		err := once()
		mayPass := errors.Is(err, ErrReported) || !mayBeAField(err) && t.fieldNamedBy(err) != ""
		if !mayPass {
			return err
		}
		return once()
	}
	// A 403 or a 500 may only be quoting the request, so a field that it names gets a second chance.
	var doubtful []string
	for {
		err := try()
		name := t.fieldNamedBy(err)
		switch {
		case name != "":
			t.setRefused(append(t.Refused, name))
			if !mayBeAField(err) {
				doubtful = append(doubtful, name)
			}
		case mayBeAField(err):
			return t.tryEach(t.optionalSent(), try, err)
		case err != nil:
			t.allow(doubtful...)
			return err
		default:
			return t.addBack(doubtful, try)
		}
	}
}

// fieldNamedBy returns one of our fields that is still sent and that a server's complaint names, or "".
func (t *Target) fieldNamedBy(err error) string {
	if !isRefusal(err) && !errors.Is(err, ErrReported) {
		return ""
	}
	if strings.Contains(err.Error(), "max_completion_tokens") && t.Dialect.underV1 && !t.refuses("max_tokens") {
		return "max_tokens"
	}
	for _, name := range t.optionalSent() {
		if strings.Contains(err.Error(), name) {
			return name
		}
	}
	return ""
}

// tryEach handles a refusal that names no field: it leaves them all out, then adds them back.
func (t *Target) tryEach(suspects []string, try func() error, refusal error) error {
	t.setRefused(slices.Concat(t.Refused, suspects))
	if len(suspects) == 0 || try() != nil {
		t.allow(suspects...)
		return refusal
	}
	return t.addBack(suspects, try)
}

// addBack sends dropped fields again, one at a time, and keeps those that the server takes.
func (t *Target) addBack(names []string, try func() error) error {
	for i, name := range names {
		without := t.Refused
		t.allow(name)
		if err := try(); mayBeAField(err) || t.fieldNamedBy(err) == name {
			t.setRefused(without)
		} else if err != nil {
			t.allow(names[i:]...)
			return err
		}
	}
	return nil
}

func (t *Target) allow(names ...string) {
	isAllowed := func(name string) bool { return slices.Contains(names, name) }
	t.setRefused(slices.DeleteFunc(slices.Clone(t.Refused), isAllowed))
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
