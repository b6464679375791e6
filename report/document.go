package report

import "slices"

// A document is what a report says, before a renderer lays it out. Its strings are not escaped yet.
// Fields are exported for the HTML template.
type document []section

// A section's parts are all optional and are shown in this order.
type section struct {
	// Heading opens a run; Title names what follows within one.
	Heading, Title string
	Table          table
	Lines          []line
	Command        string
}

// A tone is the emphasis of some text; its value is its class in HTML.
type tone string

const (
	normal tone = ""
	faint  tone = "faint"
	strong tone = "strong"
	good   tone = "good"
	bad    tone = "bad"
	warn   tone = "warn"
)

// A line is a sentence after an optional lead, such as "error", that carries the tone.
type line struct {
	Lead, Text string
	Tone       tone
	// Unbroken keeps it on one line of the terminal, for scripts that read it.
	Unbroken bool
}

type table struct {
	Columns []column
	Rows    [][]entry
}

type column struct {
	Title, Unit string
	Numeric     bool
	Optional    bool // A narrow terminal drops optional columns, from the right.
	Prose       bool // Prose may be wrapped.
	// Reach, in a column of bars, is the change in percent at either end of their scale in HTML.
	Reach float64
}

// An entry is one field of a table: text, or an interval to be drawn.
type entry struct {
	Text string
	Tone tone
	Bar  *bar
}

func (e entry) filled() bool { return e.Text != "" || e.Bar != nil }

func entries(texts ...string) []entry {
	return each(texts, func(text string) entry { return entry{Text: text} })
}

// add appends a row; the fields that it lacks are empty.
func (t *table) add(row ...entry) {
	t.Rows = append(t.Rows, append(row, make([]entry, len(t.Columns)-len(row))...))
}

// only returns the table with just the columns whose index is kept.
func (t table) only(kept func(index int) bool) table {
	narrow := table{Rows: make([][]entry, len(t.Rows))}
	for i, c := range t.Columns {
		if kept(i) {
			narrow.Columns = append(narrow.Columns, c)
			for j, row := range t.Rows {
				narrow.Rows[j] = append(narrow.Rows[j], row[i])
			}
		}
	}
	return narrow
}

// Headed reports whether any column has a title.
func (t table) Headed() bool {
	return slices.ContainsFunc(t.Columns, func(c column) bool { return c.Title != "" })
}

// trimmed leaves out empty columns, and sections that have nothing to say.
func (d document) trimmed() document {
	var kept document
	for _, s := range d {
		rows := s.Table.Rows
		s.Table = s.Table.only(func(i int) bool {
			return slices.ContainsFunc(rows, func(row []entry) bool { return row[i].filled() })
		})
		if s.Heading != "" || len(rows) > 0 || len(s.Lines) > 0 || s.Command != "" {
			kept = append(kept, s)
		}
	}
	return kept
}
