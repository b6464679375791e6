// Package report turns runs and verdicts into tables, pages and exports.
//
// [Runs] and [Diff] write in any [Format]. For readers, what to say is decided once, as a document of tables and
// lines (run.go, diff.go). The terminal, markdown and HTML renderers only lay it out, and each keeps text from
// servers and files from becoming markup. The formats for programs are written straight from the data (csv.go,
// export.go). [Reason] and [Notes] put a verdict's statements into words (wording.go).
//
// Nothing here starts a goroutine or changes a run.
package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"screen/result"
	"screen/runfile"
	"screen/verdict"
)

// A Format is a way to write runs or a comparison.
type Format string

// The formats, by the names that users give them.
const (
	Table    Format = "table"
	Markdown Format = "markdown"
	JSON     Format = "json"
	JSONL    Format = "jsonl"
	CSV      Format = "csv"
	HGRM     Format = "hgrm"
	Vegeta   Format = "vegeta"
	HTML     Format = "html"
)

// Options adjust what is written.
type Options struct {
	// Width is the terminal's, in columns; 0 means 100.
	Width int
	Color bool
	// Now is the moment from which ages count; zero means the present.
	Now time.Time
	// Requests makes CSV one row per request instead of one per round.
	Requests bool
	// Detail adds provenance and secondary figures to runs, and every metric to a diff.
	Detail bool
	// Program is the name by which hints call this program.
	Program string
	// Baseline is the name by which hints call the baseline of a diff. The default is A.
	Baseline string
}

func (o Options) withDefaults() Options {
	if o.Width <= 0 {
		o.Width = 100
	}
	if o.Now.IsZero() {
		o.Now = time.Now()
	}
	o.Program = cmp.Or(o.Program, "screen")
	return o
}

type (
	runsWriter func(io.Writer, []*result.Run, Options) error
	diffWriter func(io.Writer, diff, Options) error
)

// formatWriters says what a format can write, and how.
type formatWriters struct {
	name     Format
	runs     runsWriter
	diff     diffWriter // nil if the format cannot hold a comparison
	requests bool       // whether it needs the records of single requests
}

var formats = []formatWriters{
	{Table, runsAs(writeTerminal), diffAs(writeTerminal), false},
	{Markdown, runsAs(writeMarkdown), diffAs(writeMarkdown), false},
	{JSON, eachRun(runfile.WriteSummary), writeDiffJSON, false},
	{JSONL, eachRun(runfile.WriteLog), nil, true},
	{CSV, writeRunsCSV, writeDiffCSV, false},
	{HGRM, writeHGRM, nil, false},
	{Vegeta, writeVegeta, nil, true},
	{HTML, writeRunsPage, writeDiffPage, true},
}

func (f Format) writers() formatWriters {
	if i := slices.IndexFunc(formats, func(d formatWriters) bool { return d.name == f }); i >= 0 {
		return formats[i]
	}
	return formatWriters{}
}

// RunFormats returns the formats that Runs writes.
func RunFormats() []Format {
	return each(formats, func(d formatWriters) Format { return d.name })
}

// DiffFormats returns the formats that Diff writes.
func DiffFormats() []Format {
	return slices.DeleteFunc(RunFormats(), func(f Format) bool { return f.writers().diff == nil })
}

// NeedsRequests reports whether runs must be loaded with their requests.
func (f Format) NeedsRequests(o Options) bool {
	return f.writers().requests || f == CSV && o.Requests
}

// Runs writes runs in the given format.
func Runs(w io.Writer, f Format, runs []*result.Run, o Options) error {
	write := f.writers().runs
	if write == nil {
		return fmt.Errorf("runs cannot be written as %q; choose one of %v", f, RunFormats())
	}
	return buffered(w, func(w io.Writer) error { return write(w, runs, o.withDefaults()) })
}

// Diff writes the comparison c of the runs a and b in the given format.
func Diff(w io.Writer, f Format, a, b []*result.Run, c verdict.Comparison, o Options) error {
	write := f.writers().diff
	if write == nil {
		return fmt.Errorf("a diff cannot be written as %q; choose one of %v", f, DiffFormats())
	}
	d := diff{c, a, b, Reason(c, o), Notes(c, o)}
	return buffered(w, func(w io.Writer) error { return write(w, d, o.withDefaults()) })
}

// buffered also lets write ignore errors of the writer, since bufio keeps the first.
func buffered(w io.Writer, write func(io.Writer) error) error {
	buffer := bufio.NewWriter(w)
	if err := write(buffer); err != nil {
		return err
	}
	return buffer.Flush()
}

type renderer func(io.Writer, document, Options) error

func runsAs(render renderer) runsWriter {
	return func(w io.Writer, runs []*result.Run, o Options) error { return render(w, runsDocument(runs, o), o) }
}

func diffAs(render renderer) diffWriter {
	return func(w io.Writer, d diff, o Options) error { return render(w, d.document(o), o) }
}

func eachRun(write func(io.Writer, *result.Run) error) runsWriter {
	return func(w io.Writer, runs []*result.Run, _ Options) error {
		for _, run := range runs {
			if err := write(w, run); err != nil {
				return err
			}
		}
		return nil
	}
}

func each[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
