package prompt

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxRowBytes = 32 << 20
	// bufferBytes is also how much of a file decides its format.
	bufferBytes = 256 << 10
)

var errLongRow = fmt.Errorf("the row is longer than the limit of %d MiB; shorten it, or close the quote or brace that it leaves open", maxRowBytes>>20)

// A rowReader passes each row of a text to visit. If either fails, it returns
// the line of the cause.
type rowReader func(text io.Reader, visit func(record) error) (line int, err error)

// readFile passes each row of a JSON, CSV or text file to visit. The header of
// a table is the first line that has one of columns.
func readFile(path string, columns []string, visit func(record) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return readRows(path, file, columns, visit)
}

func readRows(name string, data io.Reader, columns []string, visit func(record) error) error {
	buffered := bufio.NewReaderSize(data, bufferBytes)
	data = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(data)
		if err != nil {
			return fmt.Errorf("%s: %w", name, explain(err))
		}
		data = unzipped
	}
	decoded := &textReader{from: transform.NewReader(data, unicode.BOMOverride(encoding.UTF8Validator)), line: 1}
	text := bufio.NewReaderSize(decoded, bufferBytes)
	start, _ := text.Peek(bufferBytes) // An error comes again when the rows are read.
	line, err := chooseReader(name, start, columns)(text, func(r record) error {
		if r.blank() {
			return nil
		}
		return visit(r)
	})
	if decoded.err != nil && !errors.Is(decoded.err, io.EOF) {
		line, err = decoded.line, explain(decoded.err)
	}
	if err != nil {
		return fmt.Errorf("%s, line %d: %w", name, line, err)
	}
	return nil
}

func chooseReader(name string, start []byte, columns []string) rowReader {
	extension := filepath.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz"))
	looksLikeJSON, _ := regexp.Match(`^\s*(\[\s*)?\{\s*"|^\s*\[\s*"`, start)
	if looksLikeJSON || extension == ".json" || extension == ".jsonl" || extension == ".ndjson" {
		return readJSON
	}
	t := findTable(start, columns)
	if extension == ".csv" || extension == ".tsv" || t.headerLine == 1 && t.width > 1 && extension != ".txt" {
		return t.read
	}
	return readLines
}

func explain(err error) error {
	switch {
	case errors.Is(err, encoding.ErrInvalidUTF8):
		return errors.New("this is not UTF-8 text; save the file as JSON, CSV or text in UTF-8")
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, gzip.ErrChecksum), errors.Is(err, gzip.ErrHeader):
		return fmt.Errorf("the gzip data is cut off or damaged (%w); copy the file again", err)
	}
	return err
}

// A textReader ends every line with LF, counts lines, refuses binary data and
// keeps its first error. It fills every buffer, or a scanner would search a
// long row anew after each small read.
type textReader struct {
	from    io.Reader
	line    int
	afterCR bool
	err     error
}

func (t *textReader) Read(p []byte) (n int, err error) {
	for n < len(p) && t.err == nil {
		var got int
		got, t.err = t.from.Read(p[n:])
		n += t.unifyLineEnds(p[n : n+got])
	}
	if at := bytes.IndexByte(p[:n], 0); at >= 0 {
		n, t.err = at, encoding.ErrInvalidUTF8
	}
	t.line += countLines(p[:n])
	return n, t.err
}

// unifyLineEnds turns CR and CRLF into LF in place, and returns the new length.
func (t *textReader) unifyLineEnds(text []byte) (n int) {
	if !t.afterCR && bytes.IndexByte(text, '\r') < 0 {
		return len(text)
	}
	for _, c := range text {
		endsCRLF := t.afterCR && c == '\n'
		if t.afterCR = c == '\r'; t.afterCR {
			c = '\n'
		}
		if !endsCRLF {
			text[n] = c
			n++
		}
	}
	return n
}

func countLines(text []byte) int { return bytes.Count(text, []byte{'\n'}) }

// scanRows passes each token of split to visit.
func scanRows(text io.Reader, split bufio.SplitFunc, visit func(row string) error) error {
	scanner := bufio.NewScanner(text)
	scanner.Buffer(make([]byte, bufferBytes), maxRowBytes)
	scanner.Split(split)
	for scanner.Scan() {
		if err := visit(scanner.Text()); err != nil {
			return err
		}
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return errLongRow
	}
	return scanner.Err()
}

// readLines reads plain text, in which each line is a prompt.
func readLines(text io.Reader, visit func(record) error) (int, error) {
	line := 1
	err := scanRows(text, bufio.ScanLines, func(row string) error {
		err := visit(record{textField("prompt", row)})
		if err == nil {
			line++
		}
		return err
	})
	return line, err
}
