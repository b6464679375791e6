package targets

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/tidwall/gjson"
)

// settings are a request but for its prompt.
type settings struct {
	json []byte
	// shape is what is asked for once the user's own fields have had their say.
	shape shape
}

// settings returns those of a request whose row has options, which may be nil.
func (t *Target) settings(asked shape, options json.RawMessage) (settings, error) {
	if options != nil {
		return t.layer(asked, options, t.Refused)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if known, ok := t.encoded[asked]; ok {
		return known, nil
	}
	layered, err := t.layer(asked, nil, t.Refused)
	if err == nil {
		t.encoded[asked] = layered
	}
	return layered, err
}

// layer puts, each over the one before: our own fields but the refused ones,
// a row's options, the flags that were given, and the extra body.
func (t *Target) layer(asked shape, options json.RawMessage, refused []string) (settings, error) {
	given, err := t.givenFields(options)
	if err != nil {
		return settings{}, err
	}
	theirs, err := MergeBodies(given, t.ExtraBody)
	if err != nil {
		return settings{}, fmt.Errorf("--extra-body: %w", err)
	}
	s, yielded := userFields{gjson.ParseBytes(theirs)}.overrule(asked)
	body, err := t.Dialect.settings(t, s)
	if err != nil {
		return settings{}, err
	}
	for _, name := range slices.Concat(refused, yielded) {
		if path := t.Dialect.pathOf(name); path != "" {
			if body, err = jsonpatch.MergePatch(body, nest(path, "null")); err != nil {
				return settings{}, err
			}
		}
	}
	// A null removes a field only in the extra body. In a row's schema it is a value.
	if body, err = MergeBodies(body, given); err == nil && t.ExtraBody != nil {
		body, err = jsonpatch.MergePatch(body, t.ExtraBody)
	}
	return settings{body, s}, err
}

// givenFields returns a row's options and, over them, the user's flags, in the dialect's terms.
func (t *Target) givenFields(options json.RawMessage) (json.RawMessage, error) {
	flags, err := t.Sampling.given()
	if err != nil {
		return nil, err
	}
	given, err := MergeBodies(options, flags)
	if err != nil {
		return nil, err
	}
	return t.Dialect.translate(given)
}

// Sampling has the names that most dialects share.
type Sampling struct {
	Temperature float64  `json:"temperature"`
	TopP        *float64 `json:"top_p,omitempty"`
	Seed        *uint64  `json:"seed,omitempty"`
	// TemperatureGiven and SeedGiven tell the user's values from defaults that look the same.
	TemperatureGiven bool `json:"-"`
	SeedGiven        bool `json:"-"`
}

// given returns the JSON of the values that the user chose.
func (s Sampling) given() ([]byte, error) {
	chosen := struct {
		Temperature *float64 `json:"temperature,omitempty"`
		TopP        *float64 `json:"top_p,omitempty"`
		Seed        *uint64  `json:"seed,omitempty"`
	}{TopP: s.TopP}
	if s.TemperatureGiven || s.Temperature > 0 {
		chosen.Temperature = &s.Temperature
	}
	if s.SeedGiven || s.Temperature == 0 { // only a temperature brings a seed by default
		chosen.Seed = s.Seed
	}
	return json.Marshal(chosen)
}

// nest returns the object that has a JSON value at a dotted path.
func nest(path, value string) []byte {
	for _, name := range slices.Backward(strings.Split(path, ".")) {
		value = fmt.Sprintf("{%q:%s}", name, value)
	}
	return []byte(value)
}

// MergeBodies merges one extra body into another, keeping their nulls. Either may be nil.
func MergeBodies(base, over json.RawMessage) (json.RawMessage, error) {
	switch {
	case base == nil:
		return over, nil
	case over == nil:
		return base, nil
	}
	return jsonpatch.MergeMergePatches(base, over)
}
