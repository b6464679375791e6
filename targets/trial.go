package targets

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/tidwall/gjson"

	"screen/setting"
)

// Unproven reports that only a request can show whether the address, the key and the model are right.
func (t *Target) Unproven() bool {
	prefixed := t.address.URL.Path != "" && len(t.listed) == 0
	routeInDoubt := t.hasOtherRoute() && (prefixed || t.listingPath != t.address.v1+"/models")
	return t.listingErr != nil || t.Unlisted() || t.lacksModel() || routeInDoubt || t.keyDenied
}

func (t *Target) lacksModel() bool {
	return t.Model == "" && t.Dialect.Traits().needsModel && !t.Known()
}

// hasOtherRoute reports that the endpoint might be directly under the root, without /v1.
func (t *Target) hasOtherRoute() bool { return t.Dialect.Traits().underV1 && t.address.v1Guessed }

// Try finds a request that the server takes, by calling send, which must encode and send a small one. If none works
// under /v1, it tries the base URL as an SDK would use it, and keeps to that if the route is there.
func (t *Target) Try(send func() error) error {
	err := t.negotiate(send)
	_, notAStream := errors.AsType[notAStreamError](err)
	if t.hasOtherRoute() && (isRefusal(err) || notAStream) {
		guessed := t.address
		t.address.v1, t.address.v1Guessed = "", false
		bareErr := t.negotiate(send)
		onlyBareExists := isMissing(err) && isRefusal(bareErr) && !isMissing(bareErr) ||
			notAStream && statusOf(bareErr) == http.StatusUnauthorized
		if bareErr == nil || onlyBareExists {
			return bareErr
		}
		t.address = guessed
	}
	if err == nil {
		t.address.v1Guessed = false
	}
	return err
}

// WhyUnusable returns why no run could work, given that every trial failed and the last with err.
// It returns nil if the fault may be temporary, and so is for the rounds to count.
func (t *Target) WhyUnusable(err error) error {
	switch {
	case statusOf(err) == http.StatusUnauthorized:
		return err
	case t.Unlisted():
		return fmt.Errorf("%s does not list model %q, and a request for it failed (%w); give %s one of: %s",
			t.address, t.Model, err, setting.Model, t.modelList())
	case t.ListingHung() && !isRefusal(err):
		return t.listingErr
	case t.lacksModel() && (t.listingErr == nil || isBadRequest(err) || isMissing(err)):
		return fmt.Errorf("%s lists no model; check that %s is an inference server, or name one with %s (%w)",
			t.address, setting.BaseURL, setting.Model, err)
	case t.listingErr != nil, isFinal(err):
		return err
	}
	return nil
}

// optionalFields are those that a request can do without.
var optionalFields = []string{
	"skip_special_tokens", "ignore_eos", "chat_template_kwargs", "reasoning_effort", "return_spec_tokens_details",
	"cache_prompt", "stream_options", "seed", "temperature",
}

// negotiate adds to t.Refused the optional fields that the server will not take. It returns the last error of send.
func (t *Target) negotiate(send func() error) error {
	before := t.Refused
	err := t.dropRefused(func() error {
		err := send()
		// SGLang refuses a field inside a 200, and some gateways with a 500. A temporary fault looks the same, so
		// these are believed only if they recur.
		if errors.Is(err, ErrReported) || !isBadRequest(err) && t.fieldNamedBy(err) != "" {
			return send()
		}
		return err
	})
	if isBadRequest(err) || statusOf(err) == http.StatusForbidden {
		// Dropping our fields did not help, so the fault lies elsewhere, whatever the messages named.
		t.setRefused(before)
		t.noteUserField(err)
	}
	return err
}

// dropRefused drops each field that the server's errors name, until a request works.
func (t *Target) dropRefused(send func() error) error {
	// A 403 or a 500 may only be quoting the request, so a field that it names gets a second chance.
	var doubtful []string
	for {
		err := send()
		name := t.fieldNamedBy(err)
		switch {
		case name != "":
			t.setRefused(append(t.Refused, name))
			if !isBadRequest(err) {
				doubtful = append(doubtful, name)
			}
		case isBadRequest(err):
			return t.dropUnnamed(send, err)
		case err != nil:
			t.allow(doubtful...)
			return err
		default:
			return t.addBack(doubtful, send)
		}
	}
}

// dropUnnamed handles a refusal that names no field: it leaves them all out, and then adds them back.
func (t *Target) dropUnnamed(send func() error, refusal error) error {
	suspects := t.droppableFields()
	if len(suspects) == 0 {
		return refusal
	}
	t.setRefused(slices.Concat(t.Refused, suspects))
	if err := send(); err != nil {
		t.allow(suspects...)
		return refusal
	}
	return t.addBack(suspects, send)
}

// addBack sends dropped fields again, one at a time, and keeps those that the server takes.
func (t *Target) addBack(names []string, send func() error) error {
	for i, name := range names {
		before := t.Refused
		t.allow(name)
		if err := send(); isBadRequest(err) || t.fieldNamedBy(err) == name {
			t.setRefused(before)
		} else if err != nil {
			t.allow(names[i:]...)
			return err
		}
	}
	return nil
}

// isBadRequest reports an error of the kind by which servers refuse a field.
func isBadRequest(err error) bool {
	status := statusOf(err)
	return status == http.StatusBadRequest || status == http.StatusUnprocessableEntity || errors.Is(err, ErrReported)
}

// fieldNamedBy returns one of our fields that is still sent and that a server's error names, or "".
func (t *Target) fieldNamedBy(err error) string {
	if !isRefusal(err) && !errors.Is(err, ErrReported) {
		return ""
	}
	// A server that wants the newer name of the limit says so, and a dialect that has it will then use it.
	newerLimit := t.Dialect.Traits().options.pathOf("max_completion_tokens")
	if newerLimit != "" && strings.Contains(err.Error(), newerLimit) && !t.refuses("max_tokens") {
		return "max_tokens"
	}
	for _, name := range t.droppableFields() {
		if strings.Contains(err.Error(), name) {
			return name
		}
	}
	return ""
}

// droppableFields lists the optional fields whose loss would change a request. The user's own are never among them.
func (t *Target) droppableFields() []string {
	without := func(names ...string) []byte {
		// It cannot fail, since a request has been encoded.
		merged, _ := t.mergeOptions(generation{maxTokens: 1, exact: true}, nil, slices.Concat(t.Refused, names))
		return merged.json
	}
	whole := without()
	return slices.DeleteFunc(slices.Clone(optionalFields), func(name string) bool {
		return jsonpatch.Equal(without(name), whole)
	})
}

// noteUserField records in a refusal which of the user's own fields its message names, if any.
func (t *Target) noteUserField(err error) {
	refusal, ok := errors.AsType[*Refusal](err)
	if !ok || refusal.Overlong() {
		return
	}
	words := strings.FieldsFunc(refusal.Message, func(r rune) bool {
		return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
	sampling, _ := t.Sampling.chosen() // a request has been encoded with it
	for _, fields := range [][]byte{sampling, t.ExtraBody} {
		for name, value := range gjson.ParseBytes(fields).ForEach {
			if value.Type != gjson.Null && slices.Contains(words, name.Str) {
				refusal.userField = name.Str
			}
		}
	}
}

func (t *Target) refuses(name string) bool { return slices.Contains(t.Refused, name) }

func (t *Target) allow(names ...string) {
	isAllowed := func(name string) bool { return slices.Contains(names, name) }
	t.setRefused(slices.DeleteFunc(slices.Clone(t.Refused), isAllowed))
}

func (t *Target) setRefused(names []string) {
	t.Refused = names
	clear(t.optionCache)
}
