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
	mainColumn string
	separator  rune
	// headerLine is 0 if no header was found.
	headerLine, headerOffset, width int
}

// findTable looks for the first line and separator that give one of columns. The first of these is the main one.
func findTable(start []byte, columns []string) table {
	isColumn := func(cell string) bool { return slices.Contains(columns, plainKey(cell)) }
	offset := 0
	for i, line := range bytes.SplitAfterN(start, []byte{'\n'}, maxHeaderLine+1) {
		if i == maxHeaderLine {
			break
		}
		for _, separator := range []rune{noSeparator, ',', ';', '\t', '|'} {
			cells, _ := newCSVReader(bytes.NewReader(line), separator).Read() // What is not CSV is not the header.
			if slices.ContainsFunc(cells, isColumn) {
				return table{columns[0], separator, i + 1, offset, len(cells)}
			}
		}
		offset += len(line)
	}
	return table{mainColumn: columns[0]}
}

func newCSVReader(text io.Reader, separator rune) *csv.Reader {
	r := csv.NewReader(text)
	r.Comma, r.FieldsPerRecord, r.TrimLeadingSpace = separator, -1, separator != '\t'
	return r
}

// read is a format. It skips what stands above the header.
func (t table) read(text io.Reader, visit func(record) error) (line int, err error) {
	if t.headerLine == 0 {
		return 1, fmt.Errorf("no header names a %q column; add one, or name a file of plain text *.txt", t.mainColumn)
	}
	if _, err := io.CopyN(io.Discard, text, int64(t.headerOffset)); err != nil {
		return 1, err
	}
	limited := &io.LimitedReader{R: text}
	rows, linesAbove := newCSVReader(limited, t.separator), t.headerLine-1
	var header []string
	for line = linesAbove; ; {
		limited.N = maxRowBytes
		cells, err := rows.Read()
		syntax, isSyntax := errors.AsType[*csv.ParseError](err)
		switch {
		case limited.N == 0:
			return line + 1, errLongRow
		case errors.Is(err, io.EOF):
			return line, nil
		case isSyntax:
			return linesAbove + syntax.StartLine,
				fmt.Errorf("%w; put the cell in quotes and double each quote within it", syntax.Err)
		case err != nil:
			return line + 1, err
		}
		line, _ = rows.FieldPos(0)
		line += linesAbove
		if header == nil || slices.Equal(cells, header) { // Joined files repeat the header.
			header = cells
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
	r := append(make(record, 0, 1+len(cells)), textField(t.mainColumn, ""))
	for i, cell := range cells {
		if i < len(header) {
			r = append(r, textField(header[i], cell))
		} else if strings.TrimSpace(cell) != "" {
			return nil, fmt.Errorf("the row has %d cells and the header %d; "+
				"put cells that hold the separator in quotes", len(cells), len(header))
		}
	}
	return r, nil
}
