package prompt

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"screen/internal/jsontext"
	"screen/setting"
)

// A record is a row of a file, or an object within one, whatever the format.
type record []field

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

func (r record) blank() bool {
	return !slices.ContainsFunc(r, func(f field) bool { return !f.blank() })
}

func (r record) has(keys ...string) bool {
	return slices.ContainsFunc(r, func(f field) bool { return f.in(keys) })
}

func (r record) without(keys ...string) record {
	if !r.has(keys...) {
		return r
	}
	return slices.DeleteFunc(slices.Clone(r), func(f field) bool { return f.in(keys) })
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

// checkUnambiguous fails if the record has two different values for one of keys. It skips the empty key: callers
// pass that for a missing field, and it would match every column without a name.
func (r record) checkUnambiguous(keys ...string) error {
	for _, key := range keys {
		first := r.get(key)
		for _, f := range r {
			if key != "" && f.key == key && !f.blank() && f.String() != first.String() {
				return twoValuesError(f)
			}
		}
	}
	return nil
}

func twoValuesError(f field) error {
	return fmt.Errorf("the row has two different values for %q; rename or remove one", f.name)
}

// plainKey makes "Output Tokens", "outputTokens" and "output_tokens" one key.
func plainKey(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return r
	}, strings.ToLower(strings.TrimSpace(name)))
}

// A field is a named value of a record. The cells of a table are all strings.
type field struct {
	// name is as the file spells it; key is its plainKey.
	name, key string
	gjson.Result
	// inBody says that the field was in a request's body, all of which is meant for the server.
	inBody bool
}

func newField(name string, value gjson.Result) field {
	return field{name: name, key: plainKey(name), Result: value}
}

// textField returns a cell or a line, where white space around the text is only layout.
func textField(name, text string) field {
	return newField(name, gjson.Result{Type: gjson.String, Str: strings.TrimSpace(text)})
}

func (f field) in(keys []string) bool { return slices.Contains(keys, f.key) }

// blank reports a field that is missing, null or white space.
func (f field) blank() bool {
	return f.Type == gjson.Null || f.Type == gjson.String && strings.TrimSpace(f.Str) == ""
}

// empty reports a field that holds no text at any depth, such as [].
func (f field) empty() bool { return f.structured().text() == "" }

// structured returns the list or object that a string spells out, or else f.
func (f field) structured() field {
	opens := strings.HasPrefix(f.Str, "[") || strings.HasPrefix(f.Str, "{")
	closes := strings.HasSuffix(f.Str, "]") || strings.HasSuffix(f.Str, "}")
	if opens && closes && jsontext.NestsWithin([]byte(f.Str), maxNesting) && gjson.Valid(f.Str) {
		f.Result = gjson.Parse(f.Str)
	}
	return f
}

// text returns all that a field holds, an entry a line.
func (f field) text() string { return strings.Join(appendLines(nil, "", f.Result), "\n") }

func appendLines(lines []string, label string, value gjson.Result) []string {
	if value.Type == gjson.JSON {
		for key, entry := range value.ForEach {
			lines = appendLines(lines, key.Str, entry)
		}
		return lines
	}
	if value.String() == "" {
		return lines
	}
	if label != "" {
		label += ": "
	}
	return append(lines, label+value.String())
}

// number returns a value between 0 and limit, which may be in quotes. A blank field is 0.
func (f field) number(limit float64) (float64, error) {
	if f.blank() {
		return 0, nil
	}
	n, err := strconv.ParseFloat(strings.TrimSpace(f.String()), 64)
	if err != nil || !(n >= 0 && n <= limit) {
		return 0, f.invalid(fmt.Sprintf("write a plain number from 0 to %.0f", limit))
	}
	return n, nil
}

// tokens returns a number of tokens.
func (f field) tokens() (int, error) {
	n, err := f.number(maxPromptTokens)
	_, decimals, _ := strings.Cut(f.Str, ".")
	if err == nil && (n != math.Trunc(n) || len(decimals) == 3) { // 1.000 is a thousand in much of the world.
		return 0, f.invalid("write a whole number of tokens, without separators")
	}
	return int(n), err
}

// invalid returns the error for a value that cannot be read.
func (f field) invalid(remedy string) error {
	return fmt.Errorf("%q is %.40q; %s", f.name, f.String(), remedy)
}

// An unsendableError names a field that cannot be sent as it is, and that the user may choose to leave out.
type unsendableError struct{ name, problem, remedy string }

func (e unsendableError) Error() string {
	return fmt.Sprintf("%q %s; leave it out with %s %q, or %s",
		e.name, e.problem, setting.IgnoreFields, e.name, e.remedy)
}
