package prompt

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	// maxHeaderLine leaves room for titles and comments above the header.
	maxHeaderLine = 20
	// noSeparator stands in where there is one column, whose cells may hold commas.
	noSeparator = '\x1f'
)

// A table is the shape of a CSV file.
type table struct {
	columns   []string
	separator rune
	// headerLine is 0 if no header was found; headerAt is its offset.
	headerLine, headerAt, width int
}

// findTable looks for the first line and separator that give one of columns.
func findTable(start []byte, columns []string) table {
	t := table{columns: columns}
	number := 0
	for line := range bytes.Lines(start) {
		if number++; number > maxHeaderLine {
			break
		}
		for _, t.separator = range []rune{noSeparator, ',', ';', '\t', '|'} {
			cells, _ := t.reader(bytes.NewReader(line)).Read() // A line that is not CSV is not the header.
			if slices.ContainsFunc(cells, func(cell string) bool { return slices.Contains(columns, plainKey(cell)) }) {
				t.headerLine, t.width = number, len(cells)
				return t
			}
		}
		t.headerAt += len(line)
	}
	return t
}

func (t table) reader(text io.Reader) *csv.Reader {
	r := csv.NewReader(text)
	r.Comma, r.FieldsPerRecord, r.TrimLeadingSpace = t.separator, -1, t.separator != '\t'
	return r
}

func (t table) read(text io.Reader, visit func(record) error) (int, error) {
	if t.headerLine == 0 {
		return 1, fmt.Errorf("no header names a %q column; add one, or name a file of plain text *.txt", t.columns[0])
	}
	if _, err := io.CopyN(io.Discard, text, int64(t.headerAt)); err != nil {
		return 1, err
	}
	limited := &io.LimitedReader{R: text}
	rows := t.reader(limited)
	var header []string
	for line := t.headerLine - 1; ; {
		limited.N = maxRowBytes
		cells, err := rows.Read()
		var syntax *csv.ParseError
		switch {
		case limited.N == 0:
			return line + 1, errLongRow
		case errors.Is(err, io.EOF):
			return line, nil
		case errors.As(err, &syntax):
			return t.headerLine - 1 + syntax.StartLine, fmt.Errorf("%w; put the cell in quotes and double each quote within it", syntax.Err)
		case err != nil:
			return line + 1, err
		}
		line, _ = rows.FieldPos(0)
		line += t.headerLine - 1
		if header == nil {
			header = cells
		}
		if slices.Equal(cells, header) { // Joined files repeat it.
			continue
		}
		r, err := t.record(header, cells)
		if err == nil {
			err = visit(r)
		}
		if err != nil {
			return line, err
		}
	}
}

func (t table) record(header, cells []string) (record, error) {
	// A row that ends before the main column has it empty.
	r := append(make(record, 0, 1+len(cells)), textField(t.columns[0], ""))
	for i, cell := range cells {
		if i < len(header) {
			r = append(r, textField(header[i], cell))
		} else if strings.TrimSpace(cell) != "" {
			return nil, fmt.Errorf("the row has %d cells and the header %d; put cells that hold the separator in quotes", len(cells), len(header))
		}
	}
	return r, nil
}
