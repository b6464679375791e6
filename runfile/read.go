// Package runfile reads and writes runs, in the two forms that docs/files.md describes.
//
// A log has one JSON object a line: the run's header, then each round after its requests, then the end. It is only
// appended to, so a run that is killed keeps its finished rounds. A summary is one JSON document, with no requests.
//
// A [Reader] cuts its input into top-level objects, and tells each by its fields: a line of a log, a summary, or
// another tool's result, which goes to package importer. It works on the caller's goroutine.
package runfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"screen/importer"
	"screen/internal/jsontext"
	"screen/internal/textfile"
	"screen/result"
)

// Detail says how much of a log to load.
type Detail int

// The levels of detail.
const (
	Outline      Detail = iota // rounds have nothing but their cell, which is enough for a list
	RoundsOnly                 // enough for verdicts and tables
	WithRequests               // everything
)

const (
	// maxDocument limits one line of a log, or one whole JSON document.
	maxDocument = 128 << 20
	// maxShards is far above any real job; it bounds the work that a damaged file can ask for.
	maxShards = 1 << 16
)

var (
	// ErrNoRun reports input that holds no run at all.
	ErrNoRun = errors.New("holds no run")
	// ErrEmpty is ErrNoRun for input with nothing in it.
	ErrEmpty = fmt.Errorf("is empty, so it %w", ErrNoRun)
)

// ShowsRun reports that text has the start of a log or a summary somewhere in it.
func ShowsRun(text []byte) bool { return bytes.Contains(text, []byte(`"format_version":`)) }

// ReadFile reads every run in a file.
func ReadFile(path string, detail Detail) ([]*result.Run, error) {
	return NewReader(detail).ReadFile(path)
}

// A Reader reads several inputs, one at a time, whose runs are to be used together.
type Reader struct {
	detail   Detail
	importer importer.Importer
}

// NewReader returns a Reader that loads so much of each log.
func NewReader(detail Detail) *Reader { return &Reader{detail: detail} }

// LabelSetups labels apart the imported runs of all of r's inputs, as Read does within one.
func (r *Reader) LabelSetups(runs []*result.Run) { r.importer.LabelSetups(runs) }

// ReadFile reads every run in a file.
func (r *Reader) ReadFile(path string) ([]*result.Run, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return r.Read(file, path)
}

// Read reads every run in the input: logs, summaries and other tools' results, in any mix, plain or gzipped.
// A log that was cut off gives an unfinished run. Errors call the input by name.
func (r *Reader) Read(input io.Reader, name string) ([]*result.Run, error) {
	text, err := textfile.Decode(input)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	d := decoder{Reader: r}
	if err := d.decode(text, name); err != nil {
		return nil, err
	}
	for _, run := range d.runs {
		if err := validate(run); err != nil && r.detail > Outline {
			return nil, fmt.Errorf("%s is damaged: %w", name, err)
		}
		run.File = name
		if run.Kind == "" {
			run.Kind = inferKind(run)
		}
		if run.Cells == nil { // a search does not know its cells ahead
			run.Cells = run.Measured()
		}
	}
	r.LabelSetups(d.runs)
	return d.runs, nil
}

// validate refuses rounds that this program never writes, and that would pass for more evidence than there is.
func validate(run *result.Run) error {
	if run.Tool != "screen" {
		return nil
	}
	type place struct {
		cell   result.Cell
		repeat int
	}
	seen := map[place]bool{}
	for _, round := range run.Rounds {
		at := place{round.Cell, round.Repeat}
		if seen[at] {
			return fmt.Errorf("round %d of %s is there twice", round.Repeat+1, round.Cell)
		}
		if round.NOK < 0 || round.NErrors < 0 || round.NOK+round.NErrors != round.NRequests {
			return fmt.Errorf("the counts of round %d of %s do not add up", round.Repeat+1, round.Cell)
		}
		seen[at] = true
	}
	return nil
}

// inferKind tells the kind of a run whose file does not state it. A run that failed early
// has none of the marks of its kind, but its command line still names it.
func inferKind(run *result.Run) result.RunKind {
	var command result.RunKind
	if words := strings.Fields(run.Command); len(words) > 1 {
		command = result.RunKind(words[1])
	}
	switch {
	case command == result.ABRun, run.Pair != nil:
		return result.ABRun
	case command == result.SearchRun, run.Search != nil:
		return result.SearchRun
	case command == result.CheckRun, strings.HasPrefix(run.Config.Data, "checks:"):
		return result.CheckRun
	}
	return result.SweepRun
}

// A decoder builds runs from a sequence of JSON documents.
type decoder struct {
	*Reader
	runs     []*result.Run
	open     *result.Run      // the log whose end line is still to come
	requests []result.Request // those of the round whose line is still to come
}

func (d *decoder) decode(text io.Reader, name string) error {
	documents := jsontext.NewScanner(text, jsontext.Options{MaxBytes: maxDocument})
	for documents.Scan() {
		if err := d.add(documents.Bytes()); err != nil {
			return locate(err, name, documents)
		}
	}
	err := documents.Err()
	cutOff, notJSON := errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, jsontext.ErrNotJSON)
	switch {
	case err == nil && len(d.runs) == 0:
		return fmt.Errorf("%s %w", name, ErrEmpty)
	case notJSON && len(d.runs) == 0:
		return fmt.Errorf("%s %w", name, ErrNoRun)
	case err == nil, cutOff && d.open != nil: // a run may be killed in mid-line
		return nil
	case cutOff:
		err = errors.New("the file is cut off; copy it again")
	case notJSON:
		err = errors.New("not part of a run; something else wrote to this file or pipe")
	case errors.Is(err, jsontext.ErrTooLong):
		err = fmt.Errorf("one record is over the limit of %d MiB", maxDocument>>20)
	}
	return locate(err, name, documents)
}

// locate says on which line an error in the current document is, and names a field as the file does.
func locate(err error, name string, documents *jsontext.Scanner) error {
	line, document := documents.Line(), documents.Bytes()
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line += bytes.Count(document[:min(syntax.Offset, int64(len(document)))], []byte("\n"))
	} else if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := wrong.Field[strings.LastIndex(wrong.Field, ".")+1:]
		err = fmt.Errorf("the field %q of the record that starts here cannot be a %s", field, wrong.Value)
	}
	return fmt.Errorf("%s, line %d: %w", name, line, err)
}

func (d *decoder) add(document []byte) (err error) {
	// Requests are most of a log, so unwanted ones are skipped without being parsed.
	if d.detail < WithRequests && d.open != nil && bytes.HasPrefix(document, []byte(`{"type":"request",`)) {
		return nil
	}
	switch lineType := gjson.GetBytes(document, "type").Str; {
	case lineType == runLine:
		d.requests = nil
		d.open, err = d.addRun(document)
	case lineType == "" && gjson.GetBytes(document, "format_version").Exists():
		_, err = d.addRun(document)
	case lineType == "":
		d.runs, err = d.importer.Append(d.runs, document)
	case d.open == nil:
		err = fmt.Errorf("a %q line with no run line before it; the start of the log is missing", lineType)
	case lineType == requestLine:
		d.requests = append(d.requests, result.Request{})
		err = json.Unmarshal(document, &d.requests[len(d.requests)-1])
	case lineType == roundLine:
		err = d.addRound(document)
	case lineType == endLine:
		err = d.endRun(document)
	default:
		err = fmt.Errorf("unknown line type %q", lineType)
	}
	return err
}

// addRun adds the run of a summary, or of a log's first line.
func (d *decoder) addRun(document []byte) (*result.Run, error) {
	if version := gjson.GetBytes(document, "format_version").Int(); version > result.FormatVersion {
		return nil, fmt.Errorf("format version %d is newer than this program's %d; upgrade to read it",
			version, result.FormatVersion)
	}
	run := &result.Run{Status: result.Unfinished}
	if err := json.Unmarshal(document, run); err != nil {
		return nil, err
	}
	if s := run.Shard; s != nil && (s.Index < 0 || s.Index >= s.Count || s.Count > maxShards) {
		return nil, fmt.Errorf("there can be no shard %d/%d", s.Index, s.Count)
	}
	d.runs = append(d.runs, run)
	return run, nil
}

func (d *decoder) addRound(line []byte) (err error) {
	var round result.Round
	if d.detail == Outline {
		if cell, _, found := bytes.Cut(line, []byte(`,"repeat":`)); found { // the cell's fields come first
			line = append(slices.Clip(cell), '}')
		}
		err = json.Unmarshal(line, &round.Cell)
	} else {
		err = json.Unmarshal(line, &round)
	}
	round.Requests, d.requests = d.requests, nil
	d.open.Rounds = append(d.open.Rounds, round)
	return err
}

func (d *decoder) endRun(line []byte) error {
	end := ending{End: &d.open.End}
	if err := json.Unmarshal(line, &end); err != nil {
		return err
	}
	if held := len(d.open.Rounds); held != end.Rounds {
		return fmt.Errorf("the run had %d rounds, and the log holds %d; copy it again", end.Rounds, held)
	}
	d.open = nil
	return nil
}
