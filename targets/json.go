package targets

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"

	"github.com/tidwall/gjson"
)

// A jsonValue is the text of a valid JSON value, or "" for an absent one. Unlike a gjson.Result, it leaves a string
// escaped, and so is read without allocating. A value of the wrong type reads as absent.
type jsonValue string

// view returns a string in the memory of a buffer that will be overwritten. What outlives the event must be copied.
func view(buffer []byte) string { return unsafe.String(unsafe.SliceData(buffer), len(buffer)) }

func (v jsonValue) startsWith(c byte) bool { return v != "" && v[0] == c }

// fields yields the fields of an object that are not null.
func (v jsonValue) fields(yield func(string, jsonValue) bool) {
	if v.startsWith('{') {
		gjson.Result{Type: gjson.JSON, Raw: string(v)}.ForEachRaw(func(name, raw string) bool {
			return raw == "null" || yield(name, jsonValue(raw))
		})
	}
}

// items yields the items of an array.
func (v jsonValue) items(yield func(jsonValue) bool) {
	if v.startsWith('[') {
		gjson.Result{Type: gjson.JSON, Raw: string(v)}.ForEachRaw(func(_, raw string) bool {
			return yield(jsonValue(raw))
		})
	}
}

func (v jsonValue) field(name string) jsonValue {
	for key, value := range v.fields {
		if key == name {
			return value
		}
	}
	return ""
}

// escaped returns a string without its quotes, and any other value as it is.
func (v jsonValue) escaped() string {
	if v.startsWith('"') {
		return string(v[1 : len(v)-1])
	}
	return string(v)
}

// text returns an unescaped copy of a string.
func (v jsonValue) text() string { return string(appendUnescaped(nil, v.escaped())) }

// number returns 0 for a value that no real count or time has, which keeps sums of nonsense finite.
func (v jsonValue) number() float64 {
	if v == "" {
		return 0 // an error from ParseFloat would allocate
	}
	if n, _ := strconv.ParseFloat(v.escaped(), 64); n > 0 && n < 1<<50 {
		return n
	}
	return 0
}

func (v jsonValue) integer() int { return int(v.number()) }

// appendUnescaped appends the text of a JSON string. gjson and encoding/json can only unescape into new memory.
func appendUnescaped(text []byte, escaped string) []byte {
	text = slices.Grow(text, len(escaped)) // text is never longer than its escaped form
	for {
		at := strings.IndexByte(escaped, '\\')
		if at < 0 || at == len(escaped)-1 {
			return append(text, escaped...)
		}
		char, size := firstEscape(escaped[at:])
		text, escaped = utf8.AppendRune(append(text, escaped[:at]...), char), escaped[at+size:]
	}
}

// firstEscape decodes the escape sequence that s starts with. Half a surrogate pair will be encoded as U+FFFD.
func firstEscape(s string) (char rune, size int) {
	const unitSize = len(`\u0000`)
	if i := strings.IndexByte("bfnrt", s[1]); i >= 0 {
		return rune("\b\f\n\r\t"[i]), 2
	}
	if s[1] != 'u' || len(s) < unitSize {
		return rune(s[1]), 2
	}
	char, next := hexRune(s[2:unitSize]), s[unitSize:]
	if utf16.IsSurrogate(char) && len(next) >= unitSize && strings.HasPrefix(next, `\u`) {
		if pair := utf16.DecodeRune(char, hexRune(next[2:unitSize])); pair != utf8.RuneError {
			return pair, 2 * unitSize
		}
	}
	return char, unitSize
}

func hexRune(digits string) rune {
	n, _ := strconv.ParseUint(digits, 16, 16) // the event has been validated
	return rune(n)
}

var emptyObject = []byte("{}")

// withField returns an object with one more field, as its first. A nil value adds nothing.
func withField(name string, value, object []byte) []byte {
	if value == nil {
		return object
	}
	comma := []byte(",")
	if bytes.Equal(object, emptyObject) {
		comma = nil
	}
	return slices.Concat([]byte(`{"`+name+`":`), value, comma, object[1:])
}

// jsonArray encodes each item and lists them. Unlike json.Marshal, it leaves the encoded items as they are.
func jsonArray[T any](items []T, encode func(T) (json.RawMessage, error)) (array []byte, err error) {
	values := make([][]byte, len(items))
	for i, item := range items {
		values[i], err = encode(item)
		if err != nil {
			return nil, err
		}
	}
	return slices.Concat([]byte("["), bytes.Join(values, []byte(",")), []byte("]")), nil
}
