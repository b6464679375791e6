package prompt

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/tidwall/gjson"
)

// maxNesting keeps the validator, which recurses, within its stack.
const maxNesting = 200

// readJSON reads objects or strings that follow each other or form an array,
// however they are spread over lines.
func readJSON(text io.Reader, visit func(record) error) (int, error) {
	s := jsonSplitter{line: 1}
	err := scanRows(text, s.split, func(row string) error {
		if !gjson.Valid(row) {
			return syntaxError(row)
		}
		err := visit(newRecord(gjson.Parse(row)))
		if err == nil {
			s.line += s.rowLines
		}
		return err
	})
	if err == nil && s.openArrays != 0 {
		err = errors.New("the brackets around the rows do not match; if the file is cut off, copy it again")
	}
	return s.line, err
}

// A jsonSplitter finds where rows end, several times faster than a json.Decoder.
type jsonSplitter struct {
	line, rowLines, openArrays int
}

func (s *jsonSplitter) split(data []byte, atEOF bool) (advance int, row []byte, err error) {
	for at := 0; at < len(data); at++ {
		switch data[at] {
		case '\n':
			s.line++
		case ' ', '\t', ',':
		case '#', '/', '`': // A comment, or the fence of pasted Markdown.
			length := bytes.IndexByte(data[at:], '\n')
			if length < 0 && !atEOF {
				return at, nil, nil
			}
			if length < 0 {
				return len(data), nil, nil
			}
			at += length - 1
		case '[':
			s.openArrays++
		case ']':
			s.openArrays--
		case '{', '"':
			row, err := leadingValue(data[at:])
			if row == nil && atEOF {
				row = data[at:]
			}
			s.rowLines = countLines(row)
			return at + len(row), row, err
		default:
			found, _, _ := bytes.Cut(data[at:], []byte{'\n'})
			return 0, nil, fmt.Errorf("expected a JSON object but found %.40q; remove it, or name a file of plain text *.txt", found)
		}
	}
	return len(data), nil, nil
}

// leadingValue returns the object or string that data starts with, or nil if it does not end.
func leadingValue(data []byte) ([]byte, error) {
	depth := 0
	for at := 0; at < len(data); at++ {
		switch data[at] {
		case '{', '[':
			if depth++; depth > maxNesting {
				return nil, fmt.Errorf("the row nests deeper than the limit of %d; close the braces that it leaves open", maxNesting)
			}
		case '}', ']':
			depth--
		case '"':
			if at = closingQuote(data, at); at < 0 {
				return nil, nil
			}
		}
		if depth == 0 {
			return data[:at+1], nil
		}
	}
	return nil, nil
}

func closingQuote(data []byte, at int) int {
	for {
		next := bytes.IndexByte(data[at+1:], '"')
		if next < 0 {
			return -1
		}
		at += 1 + next
		backslashes := 0
		for data[at-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return at
		}
	}
}

func syntaxError(row string) error {
	err := json.Unmarshal([]byte(row), new(json.RawMessage))
	return fmt.Errorf("the row that starts here is not valid JSON (%w); correct or remove it", err)
}
