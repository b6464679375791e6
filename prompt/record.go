package prompt

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"screen/internal/jsontext"
)

// A record is a row of a file, or an object within one, whatever the format.
type record []field

type field struct {
	// name is as the file spells it; key is its plainKey.
	name, key string
	gjson.Result
	// inBody says that the field was in a request's body, all of which is meant for the server.
	inBody bool
}

// plainKey makes "Output Tokens", "outputTokens" and "output_tokens" one key.
func plainKey(key string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return r
	}, strings.ToLower(strings.TrimSpace(key)))
}

func newField(name string, value gjson.Result) field {
	return field{name: name, key: plainKey(name), Result: value}
}

// textField returns a cell or a line, where white space around the text is only layout.
func textField(name, text string) field {
	return newField(name, gjson.Result{Type: gjson.String, Str: strings.TrimSpace(text)})
}

// newRecord returns the fields of an object. Any other value is taken for a prompt.
func newRecord(value gjson.Result) record {
	if !value.IsObject() {
		return record{newField("prompt", value)}
	}
	r := make(record, 0, 4)
	for key, value := range value.ForEach {
		r = append(r, newField(key.Str, value))
	}
	return r
}

func (f field) blank() bool {
	return f.Type == gjson.Null || f.Type == gjson.String && strings.TrimSpace(f.Str) == ""
}

func (r record) blank() bool {
	return !slices.ContainsFunc(r, func(f field) bool { return !f.blank() })
}

func (r record) has(keys ...string) bool {
	return slices.ContainsFunc(r, func(f field) bool { return slices.Contains(keys, f.key) })
}

func (r record) without(keys ...string) record {
	if !r.has(keys...) {
		return r
	}
	return slices.DeleteFunc(slices.Clone(r), func(f field) bool { return slices.Contains(keys, f.key) })
}

// names returns the names of the fields that have a value.
func (r record) names() (names []string) {
	for _, f := range r {
		if !f.blank() {
			names = append(names, f.name)
		}
	}
	return names
}

// get returns the field of the first of keys that has a value, or a blank one.
func (r record) get(keys ...string) field {
	for _, key := range keys {
		for _, f := range r {
			if f.key == key && !f.blank() {
				return f
			}
		}
	}
	return field{}
}

// unambiguous fails if the record has two different values for one of keys.
func (r record) unambiguous(keys ...string) error {
	for _, key := range keys {
		first := r.get(key)
		for _, f := range r {
			if f.key == key && !f.blank() && f.String() != first.String() {
				return twoValues(f)
			}
		}
	}
	return nil
}

func twoValues(f field) error {
	return fmt.Errorf("the row has two different values for %q; rename or remove one", f.name)
}

// An unsendable is a field that cannot be sent as it is.
type unsendable struct{ name, problem, remedy string }

func (u unsendable) Error() string {
	return fmt.Sprintf("%q %s; leave it out with --ignore-fields %[1]q, or %[3]s", u.name, u.problem, u.remedy)
}

func (f field) unsendable(problem, remedy string) error { return unsendable{f.name, problem, remedy} }

// structured returns the list or object that a cell of a table spells out, or else f.
func (f field) structured() field {
	opens := strings.HasPrefix(f.Str, "[") || strings.HasPrefix(f.Str, "{")
	closes := strings.HasSuffix(f.Str, "]") || strings.HasSuffix(f.Str, "}")
	if opens && closes && jsontext.NestsWithin([]byte(f.Str), maxNesting) && gjson.Valid(f.Str) {
		f.Result = gjson.Parse(f.Str)
	}
	return f
}

// number returns a value between 0 and limit, which may be in quotes. A blank field is 0.
func (f field) number(limit float64) (float64, error) {
	if f.blank() {
		return 0, nil
	}
	n, err := strconv.ParseFloat(strings.TrimSpace(f.String()), 64)
	if err != nil || !(n >= 0 && n <= limit) {
		return 0, fmt.Errorf("%q is %.40q; write a plain number from 0 to %.0f", f.name, f.String(), limit)
	}
	return n, nil
}

// tokens returns a number of tokens.
func (f field) tokens() (int, error) {
	n, err := f.number(maxPromptTokens)
	// 1.000 is a thousand in much of the world.
	_, decimals, _ := strings.Cut(f.Str, ".")
	if err == nil && (n != math.Trunc(n) || len(decimals) == 3) {
		err = fmt.Errorf("%q is %.40q; write a whole number of tokens, without separators", f.name, f.String())
	}
	return int(n), err
}
