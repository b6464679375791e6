// Package jsontext works on JSON as text, before a parser sees it. A [Scanner] cuts a stream into its top-level
// values, and [NonFiniteToNull] and [NonFiniteToNumbers] mend the bare NaN and Infinity that Python writes.
//
// A json.Decoder cannot take the Scanner's place: it is several times slower on values that the caller skips,
// refuses NaN, and does not count lines.
package jsontext

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// The errors of a Scanner, besides those of its reader. Input that ends inside a value gives [io.ErrUnexpectedEOF].
var (
	ErrNotJSON    = errors.New("not JSON")
	ErrBrokenLine = errors.New("the line is cut off or damaged") // It ends inside a string.
	ErrTooLong    = bufio.ErrTooLong
	ErrTooDeep    = errors.New("nested too deeply")
	ErrBrackets   = errors.New("the brackets around the rows do not match; if the file is cut off, copy it again")
)

// Options say what a Scanner accepts.
type Options struct {
	// MaxBytes limits one value. It must be set.
	MaxBytes int
	// MaxDepth limits how deeply the objects and arrays of a value nest. Zero is no limit.
	MaxDepth int
	// Loose is for files that people write. Strings then count as values too, the values may stand in arrays, and
	// commas, comments and Markdown fences between them are skipped. Otherwise there are only objects and space.
	Loose bool
}

// A Scanner finds the top-level values of a stream, however they are spread over lines. It does not validate them.
type Scanner struct {
	options Options
	scanner *bufio.Scanner
	text    []byte
	line    int

	linesPassed int
	openArrays  int // around the values
	value       progress
}

// progress is how far the search for the end of a value has come, so that a long value is searched only once.
type progress struct {
	length           int
	braces, brackets int
	inString         bool
}

// NewScanner returns a Scanner of the UTF-8 text in r.
func NewScanner(r io.Reader, options Options) *Scanner {
	s := &Scanner{options: options, scanner: bufio.NewScanner(r)}
	s.scanner.Buffer(make([]byte, min(64<<10, options.MaxBytes)), options.MaxBytes)
	s.scanner.Split(s.split)
	return s
}

// Scan moves to the next value. It returns false at the end of the input or at an error.
func (s *Scanner) Scan() bool { return s.scanner.Scan() }

// Bytes returns the current value, until the next Scan. After an error of the text it returns the text at fault:
// the start of the value, or the rest of the line that is not JSON.
func (s *Scanner) Bytes() []byte { return s.text }

// Line returns the line, from 1, on which Bytes starts.
func (s *Scanner) Line() int { return s.line }

// Err returns what stopped Scan, or nil if that was the end of the input.
func (s *Scanner) Err() error { return s.scanner.Err() }

func (s *Scanner) split(data []byte, atEOF bool) (advance int, value []byte, err error) {
	start := s.skipGap(data, atEOF)
	s.linesPassed += countLines(data[:start])
	data = data[start:]
	if len(data) == 0 && (!atEOF || s.openArrays == 0) {
		return start, nil, nil
	}

	s.line, s.text = s.linesPassed+1, data
	switch {
	case len(data) == 0:
		return 0, nil, ErrBrackets
	case s.startsComment(data[0]): // The end of its line is still to come.
		return start, nil, nil
	case !s.startsValue(data[0]):
		s.text, _, _ = bytes.Cut(data, []byte{'\n'})
		return 0, nil, ErrNotJSON
	}

	ended, err := s.value.findEnd(data, s.options.MaxDepth)
	if err == nil && !ended && atEOF {
		err = io.ErrUnexpectedEOF
	}
	if err != nil || !ended {
		return start, nil, err
	}
	s.text = data[:s.value.length]
	s.linesPassed += countLines(s.text)
	s.value = progress{}
	return start + len(s.text), s.text, nil
}

func (s *Scanner) startsValue(c byte) bool { return c == '{' || s.options.Loose && c == '"' }

func (s *Scanner) startsComment(c byte) bool {
	return s.options.Loose && (c == '#' || c == '/' || c == '`')
}

// skipGap returns the length of what may stand between values at the start of data.
func (s *Scanner) skipGap(data []byte, atEOF bool) int {
	loose := s.options.Loose
	for at := 0; at < len(data); at++ {
		switch c := data[at]; {
		case c == ' ', c == '\t', c == '\r', c == '\n', loose && c == ',':
			continue
		case loose && c == '[':
			s.openArrays++
		case loose && c == ']':
			s.openArrays--
		case s.startsComment(c):
			comment, _, ended := bytes.Cut(data[at:], []byte{'\n'})
			if !ended && !atEOF {
				return at
			}
			at += len(comment)
		default:
			return at
		}
	}
	return len(data)
}

// findEnd goes on through the object or string that data starts with, and reports whether it ends within data.
// Only braces end an object, so that a missing bracket spoils one value and not all that follow.
func (p *progress) findEnd(data []byte, maxDepth int) (ended bool, err error) {
	for p.length < len(data) {
		if p.inString {
			if err := p.passString(data); err != nil {
				return false, err
			}
		} else {
			p.passStructure(data)
		}
		if maxDepth > 0 && p.braces+p.brackets > maxDepth {
			return false, ErrTooDeep
		}
		if p.braces == 0 && !p.inString {
			return true, nil
		}
	}
	return false, nil
}

// passStructure moves past the next quote, brace or bracket.
func (p *progress) passStructure(data []byte) {
	for i, c := range data[p.length:] {
		switch c {
		case '"':
			p.inString = true
		case '{':
			p.braces++
		case '}':
			p.braces--
		case '[':
			p.brackets++
		case ']':
			p.brackets--
		default:
			continue
		}
		p.length += i + 1
		return
	}
	p.length = len(data)
}

// passString moves to the end of the open string, or of data if that comes first.
func (p *progress) passString(data []byte) error {
	end, closed := stringEnd(data, p.length)
	if bytes.IndexByte(data[p.length:end], '\n') >= 0 {
		return ErrBrokenLine
	}
	p.length, p.inString = end, !closed
	return nil
}

// stringEnd returns the offset after the quote that closes the string which is open at from, or else len(data).
func stringEnd(data []byte, from int) (end int, closed bool) {
	for {
		next := bytes.IndexByte(data[from:], '"')
		if next < 0 {
			return len(data), false
		}
		quote := from + next
		backslashes := 0
		for data[quote-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return quote + 1, true
		}
		from = quote + 1
	}
}

func countLines(text []byte) int { return bytes.Count(text, []byte{'\n'}) }

// NestsWithin reports whether a JSON text stays within maxDepth, which makes it safe for a parser that recurses.
// It also rejects a text that has a line end within a string.
func NestsWithin(text []byte, maxDepth int) bool {
	var p progress
	for p.length < len(text) {
		if _, err := p.findEnd(text, maxDepth); err != nil {
			return false
		}
	}
	return true
}
