package jsontext

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

var (
	strict = Options{MaxBytes: 64}
	loose  = Options{MaxBytes: 64, MaxDepth: 3, Loose: true}
)

// scanAll lists each value as line:text, and then the line of an error.
func scanAll(r io.Reader, options Options) (string, error) {
	var found []string
	s := NewScanner(r, options)
	for s.Scan() {
		found = append(found, fmt.Sprintf("%d:%s", s.Line(), s.Bytes()))
	}
	if s.Err() != nil {
		found = append(found, fmt.Sprintf("%d:error", s.Line()))
	}
	return strings.Join(found, " "), s.Err()
}

func TestScanner(t *testing.T) {
	longest := `{"a":"` + strings.Repeat("x", strict.MaxBytes-8) + `"}`
	for _, c := range []struct {
		options    Options
		text, want string
		err        error
	}{
		{strict, " \r\n", "", nil},
		{strict, "{}{}\r\n\n{\n\"a\":{}\n} {}\n", "1:{} 1:{} 3:{\n\"a\":{}\n} 5:{}", nil},
		{strict, `{"}\"":"\\"}{"a":NaN}`, `1:{"}\"":"\\"} 1:{"a":NaN}`, nil},
		{strict, "{\"a\":[1}\n{}", `1:{"a":[1} 2:{}`, nil},
		{strict, `{"a":[[[[1]]]]}`, `1:{"a":[[[[1]]]]}`, nil},
		{strict, "\n" + longest + "\n", "2:" + longest, nil},
		{strict, "\n{ " + longest[1:], "2:error", ErrTooLong},
		{strict, "{}\nBuilding\n{}", "1:{} 2:error", ErrNotJSON},
		{strict, "[{}]", "1:error", ErrNotJSON},
		{strict, `"a"`, "1:error", ErrNotJSON},
		{strict, "# note\n{}", "1:error", ErrNotJSON},
		{strict, "{},{}", "1:{} 1:error", ErrNotJSON},
		{strict, "{}\n{\"a\n{\"b\":1}", "1:{} 2:error", ErrBrokenLine},
		{strict, "{}\n{\"a\":\n", "1:{} 2:error", io.ErrUnexpectedEOF},
		{loose, "```json\n[\n{}, // one {\n\"a\",\n]\n# end", `3:{} 4:"a"`, nil},
		{loose, `{"a":[[1]]}`, `1:{"a":[[1]]}`, nil},
		{loose, `{"a":[[[1]]]}`, "1:error", ErrTooDeep},
		{loose, "[\"a\",\n\"b\"\n", `1:"a" 2:"b" 3:error`, ErrBrackets},
		{loose, `"a"]`, `1:"a" 1:error`, ErrBrackets},
		{loose, `"a\"`, "1:error", io.ErrUnexpectedEOF},
		{loose, "[\n1]", "2:error", ErrNotJSON},
	} {
		for name, r := range map[string]io.Reader{
			"at once":      strings.NewReader(c.text),
			"byte by byte": iotest.OneByteReader(strings.NewReader(c.text)),
		} {
			if got, err := scanAll(r, c.options); got != c.want || !errors.Is(err, c.err) {
				t.Errorf("%q, read %s: got %q, %v; want %q, %v", c.text, name, got, err, c.want, c.err)
			}
		}
	}
}

func TestScannerKeepsTheTextAtFault(t *testing.T) {
	for text, want := range map[string]string{"{} oh no\n{}": "oh no", `{} {"a":1`: `{"a":1`} {
		s := NewScanner(strings.NewReader(text), strict)
		s.Scan()
		if s.Scan() || string(s.Bytes()) != want {
			t.Errorf("%q: got %q, %v; want an error at %q", text, s.Bytes(), s.Err(), want)
		}
	}
}

func TestScannerReportsItsReadersErrorFirst(t *testing.T) {
	want := errors.New("the disk failed")
	_, err := scanAll(io.MultiReader(strings.NewReader(`{"a":`), iotest.ErrReader(want)), strict)
	if !errors.Is(err, want) {
		t.Errorf("got %v, want %v", err, want)
	}
}

func TestNonFinite(t *testing.T) {
	for _, c := range []struct{ text, null, numbers string }{
		{`{"a":-1}`, `{"a":-1}`, `{"a":-1}`},
		{`NaN`, `null`, `0.0`},
		{`[NaN,Infinity,-Infinity]`, `[null,null,null]`, `[0.0,1e999999,-1e999999]`},
		{`{"NaN\"NaN\\":NaN}`, `{"NaN\"NaN\\":null}`, `{"NaN\"NaN\\":0.0}`},
		{`[NaN,"Infinity`, `[null,"Infinity`, `[0.0,"Infinity`},
	} {
		text := []byte(c.text)
		if got := NonFiniteToNull(text); string(got) != c.null || string(text) != c.text {
			t.Errorf("%s: got %s and left %s; want %s and no change", c.text, got, text, c.null)
		}
		allocations := testing.AllocsPerRun(1, func() {
			copy(text, c.text)
			NonFiniteToNumbers(text)
		})
		if string(text) != c.numbers || allocations > 0 {
			t.Errorf("%s: got %s with %v allocations; want %s with none", c.text, text, allocations, c.numbers)
		}
	}
}

func TestNestsWithin(t *testing.T) {
	for text, want := range map[string]bool{`[{},[1],"[[["]`: true, `[{},{"a":[]}]`: false, `[[[`: false} {
		if got := NestsWithin([]byte(text), 2); got != want {
			t.Errorf("%s within 2 levels: got %t, want %t", text, got, want)
		}
	}
}
