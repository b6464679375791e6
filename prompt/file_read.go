package prompt

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"

	"screen/internal/textfile"
)

const (
	maxRowBytes = 32 << 20
	// bufferBytes is also how much of a file decides its format.
	bufferBytes = 256 << 10
)

var errLongRow = fmt.Errorf("the row is longer than the limit of %d MiB; "+
	"shorten it, or close the quote or brace that it leaves open", maxRowBytes>>20)

// A format passes each row of a text to visit. If either fails, it returns the line of the cause.
type format func(text io.Reader, visit func(record) error) (line int, err error)

// readFile passes each row of a file to visit, but for blank ones. The header of a table is its first line that has
// one of columns.
func readFile(path string, columns []string, visit func(record) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return readText(path, file, columns, visit)
}

func readText(name string, data io.Reader, columns []string, visit func(record) error) error {
	decoded, err := textfile.Decode(data)
	if err != nil {
		return fmt.Errorf("%s: %w", name, explainDecoding(err))
	}
	lines := &lineReader{from: transform.NewReader(decoded, encoding.UTF8Validator), line: 1}
	text := bufio.NewReaderSize(lines, bufferBytes)
	start, _ := text.Peek(bufferBytes) // An error comes again when the rows are read.
	read := chooseFormat(name, start, columns)
	line, err := read(text, func(r record) error {
		if r.blank() {
			return nil
		}
		return visit(r)
	})
	// Text that cannot be decoded ends early, which a format takes for a broken row.
	if lines.err != nil && !errors.Is(lines.err, io.EOF) {
		line, err = lines.line, explainDecoding(lines.err)
	}
	if err != nil {
		return fmt.Errorf("%s, line %d: %w", name, line, err)
	}
	return nil
}

var startOfJSON = regexp.MustCompile(`^\s*(\[\s*)?\{\s*"|^\s*\[\s*"`)

// chooseFormat goes by the start of a file as well as its name, since a pipe has no extension.
func chooseFormat(name string, start []byte, columns []string) format {
	extension := filepath.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz"))
	if startOfJSON.Match(start) || slices.Contains([]string{".json", ".jsonl", ".ndjson"}, extension) {
		return readJSON
	}
	t := findTable(start, columns)
	startsWithHeader := t.headerLine == 1 && t.width > 1
	if extension == ".csv" || extension == ".tsv" || startsWithHeader && extension != ".txt" {
		return t.read
	}
	return readLines
}

// readLines reads plain text, in which each line is a prompt.
func readLines(text io.Reader, visit func(record) error) (line int, err error) {
	scanner := bufio.NewScanner(text)
	scanner.Buffer(make([]byte, bufferBytes), maxRowBytes)
	for line = 1; scanner.Scan(); line++ {
		if err := visit(record{textField("prompt", scanner.Text())}); err != nil {
			return line, err
		}
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return line, errLongRow
	}
	return line, scanner.Err()
}

func explainDecoding(err error) error {
	switch {
	case errors.Is(err, encoding.ErrInvalidUTF8):
		return errors.New("this is not UTF-8 text; save the file as JSON, CSV or text in UTF-8")
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, gzip.ErrChecksum), errors.Is(err, gzip.ErrHeader):
		return fmt.Errorf("the gzip data is cut off or damaged (%w); copy the file again", err)
	}
	return err
}

// A lineReader ends every line with LF, counts lines, refuses binary data and keeps its first error.
type lineReader struct {
	from    io.Reader
	line    int
	afterCR bool
	err     error
}

// Read fills all of p, or a bufio.Scanner would search a long line anew after each small read.
func (r *lineReader) Read(p []byte) (n int, err error) {
	for n < len(p) && r.err == nil {
		var got int
		got, r.err = r.from.Read(p[n:])
		n += r.unifyLineEnds(p[n : n+got])
	}
	if at := bytes.IndexByte(p[:n], 0); at >= 0 {
		n, r.err = at, encoding.ErrInvalidUTF8
	}
	r.line += bytes.Count(p[:n], []byte{'\n'})
	return n, r.err
}

// unifyLineEnds turns CR and CRLF into LF in place, and returns the new length.
func (r *lineReader) unifyLineEnds(text []byte) int {
	if !r.afterCR && bytes.IndexByte(text, '\r') < 0 {
		return len(text)
	}
	kept := text[:0]
	for _, c := range text {
		if c == '\r' {
			kept = append(kept, '\n')
		} else if c != '\n' || !r.afterCR {
			kept = append(kept, c)
		}
		r.afterCR = c == '\r'
	}
	return len(kept)
}
