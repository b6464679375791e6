package result

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

// maxDocument limits one line of a log, or one whole JSON document.
const maxDocument = 128 << 20

var errNotJSON = errors.New("not part of a run; something else wrote to this file or pipe")

// A splitter cuts a stream into its top-level JSON objects without parsing
// them. json.Decoder is several times slower on lines that are skipped, and
// refuses the bare NaN and Infinity that Python writes.
type splitter struct {
	*bufio.Scanner
	line int // on which the current object starts

	lines, depth, scanned int
	quoted, escaped       bool
}

func newSplitter(r io.Reader) *splitter {
	s := &splitter{Scanner: bufio.NewScanner(r)}
	s.Buffer(make([]byte, 64<<10), maxDocument+1)
	s.Split(s.split)
	return s
}

func (s *splitter) split(data []byte, atEOF bool) (int, []byte, error) {
	start := len(data) - len(bytes.TrimLeft(data, " \t\r\n"))
	if start == len(data) {
		s.lines += bytes.Count(data, []byte("\n"))
		return start, nil, nil
	}
	s.line = 1 + s.lines + bytes.Count(data[:start], []byte("\n"))
	if data[start] != '{' {
		return 0, nil, errNotJSON
	}
	for i := max(start, s.scanned); i < len(data); i++ {
		switch c := data[i]; {
		case s.quoted && c == '\n':
			return 0, nil, errors.New("the line is cut off or damaged")
		case s.escaped:
			s.escaped = false
		case s.quoted:
			s.escaped, s.quoted = c == '\\', c != '"'
		case c == '"':
			s.quoted = true
		case c == '{':
			s.depth++
		case c == '}':
			if s.depth--; s.depth == 0 {
				s.scanned = 0
				s.lines += bytes.Count(data[:i], []byte("\n"))
				return i + 1, data[start : i+1], nil
			}
		}
	}
	s.scanned = len(data)
	switch {
	case atEOF:
		return 0, nil, io.ErrUnexpectedEOF
	case len(data) > maxDocument:
		return 0, nil, fmt.Errorf("one record is over the limit of %d MiB", maxDocument>>20)
	}
	return 0, nil, nil
}
