package result

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Detail says how much of a log to load.
type Detail int

// A list needs only the Outline, in which rounds have nothing but their cell.
// Verdicts and tables need rounds only.
const (
	Outline Detail = iota
	RoundsOnly
	WithRequests
)

// maxShards is far above any real job; it bounds the work that a damaged file can ask for.
const maxShards = 1 << 16

// ErrNoRun reports input that holds no run at all.
var ErrNoRun = errors.New("holds no run")

// ErrEmpty is ErrNoRun for input with nothing in it.
var ErrEmpty = fmt.Errorf("is empty, so it %w", ErrNoRun)

// ReadFile reads every run in a file.
func ReadFile(path string, detail Detail) ([]*Run, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return Read(file, path, detail)
}

// Read reads every run in r: logs, summary documents and other tools' results,
// in any mix, plain or gzipped. A log that was cut off gives an unfinished run.
// Errors name the input as name.
func Read(r io.Reader, name string, detail Detail) ([]*Run, error) {
	text, err := asText(r)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	reader := runReader{detail: detail}
	documents := newSplitter(text)
	for documents.Scan() {
		if err := reader.add(documents.Bytes()); err != nil {
			return nil, explain(err, name, documents)
		}
	}
	switch err := documents.Err(); {
	case err == nil && len(reader.runs) == 0:
		return nil, fmt.Errorf("%s %w", name, ErrEmpty)
	case errors.Is(err, errNotJSON) && len(reader.runs) == 0:
		return nil, fmt.Errorf("%s %w", name, ErrNoRun)
	case errors.Is(err, io.ErrUnexpectedEOF) && reader.open != nil: // killed in mid-line
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fmt.Errorf("%s, line %d: the file is cut off; copy it again", name, documents.line)
	case err != nil:
		return nil, fmt.Errorf("%s, line %d: %w", name, documents.line, err)
	}
	for _, run := range reader.runs {
		if err := run.validate(); err != nil && detail > Outline {
			return nil, fmt.Errorf("%s is damaged: %w", name, err)
		}
		run.File = name
		if run.Kind == "" {
			run.Kind = inferKind(run)
		}
		if run.Cells == nil {
			run.Cells = run.Measured()
		}
	}
	LabelSetups(reader.runs)
	return reader.runs, nil
}

// ShowsRun reports that text has the start of a log or a summary somewhere in it.
func ShowsRun(text []byte) bool { return bytes.Contains(text, []byte(`"format_version":`)) }

// explain says where in the current document an error is, in the file's own terms.
func explain(err error, name string, documents *splitter) error {
	line, document := documents.line, documents.Bytes()
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line += bytes.Count(document[:min(syntax.Offset, int64(len(document)))], []byte("\n"))
	} else if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("the field %q of the record that starts here cannot be a %s", wrong.Field[strings.LastIndex(wrong.Field, ".")+1:], wrong.Value)
	}
	return fmt.Errorf("%s, line %d: %w", name, line, err)
}

// validate refuses what this program never writes, and what would pass for more evidence than there is.
func (r *Run) validate() error {
	type place struct {
		cell   Cell
		repeat int
	}
	seen := map[place]bool{}
	for _, round := range r.Rounds {
		switch at := (place{round.Cell, round.Repeat}); {
		case r.Tool != "screen":
		case seen[at]:
			return fmt.Errorf("round %d of %s is there twice", round.Repeat+1, round.Cell)
		case round.NOK < 0 || round.NErrors < 0 || round.NOK+round.NErrors != round.NRequests:
			return fmt.Errorf("the counts of round %d of %s do not add up", round.Repeat+1, round.Cell)
		default:
			seen[at] = true
		}
	}
	return nil
}

func asText(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	r = buffered
	if magic, _ := buffered.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		var err error
		if r, err = gzip.NewReader(r); err != nil {
			return nil, err
		}
	}
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop)), nil
}

// A runReader builds runs from a sequence of JSON documents.
type runReader struct {
	detail   Detail
	runs     []*Run
	open     *Run      // the log whose end line is still to come
	requests []Request // those of the round whose line is still to come
}

var requestPrefix = []byte(`{"type":"request",`)

func (r *runReader) add(document []byte) error {
	if r.detail < WithRequests && r.open != nil && bytes.HasPrefix(document, requestPrefix) {
		return nil
	}
	lineType := gjson.GetBytes(document, "type").Str
	switch {
	case lineType == runLine:
		r.open, r.requests = &Run{End: End{Status: Unfinished}}, nil
		r.runs = append(r.runs, r.open)
		return decodeVersioned(document, r.open)
	case lineType == "" && gjson.GetBytes(document, "format_version").Exists():
		run := &Run{End: End{Status: Unfinished}}
		r.runs = append(r.runs, run)
		return decodeVersioned(document, run)
	case lineType == "":
		var err error
		r.runs, err = appendImported(r.runs, document)
		return err
	case r.open == nil:
		return fmt.Errorf("a %q line with no run line before it; the start of the log is missing", lineType)
	}
	return r.addToLog(lineType, document)
}

func (r *runReader) addToLog(lineType string, line []byte) error {
	switch lineType {
	case requestLine:
		r.requests = append(r.requests, Request{})
		return json.Unmarshal(line, &r.requests[len(r.requests)-1])
	case roundLine:
		r.open.Rounds = append(r.open.Rounds, Round{Requests: r.requests})
		round := &r.open.Rounds[len(r.open.Rounds)-1]
		if r.requests = nil; r.detail == Outline {
			if cell, _, found := bytes.Cut(line, []byte(`,"repeat":`)); found { // the cell's fields come first
				line = append(cell[:len(cell):len(cell)], '}')
			}
			return json.Unmarshal(line, &round.Cell)
		}
		return json.Unmarshal(line, round)
	case endLine:
		run := r.open
		r.open = nil
		end := ending{End: &run.End}
		err := json.Unmarshal(line, &end)
		if err == nil && end.Rounds != len(run.Rounds) {
			err = fmt.Errorf("the run had %d rounds, and the log holds %d; copy it again", end.Rounds, len(run.Rounds))
		}
		return err
	}
	return fmt.Errorf("unknown line type %q", lineType)
}

func decodeVersioned(document []byte, run *Run) error {
	if version := gjson.GetBytes(document, "format_version").Int(); version > FormatVersion {
		return fmt.Errorf("format version %d is newer than this program's %d; upgrade to read it", version, FormatVersion)
	}
	if err := json.Unmarshal(document, run); err != nil {
		return err
	}
	if s := run.Shard; s != nil && (s.Index < 0 || s.Index >= s.Count || s.Count > maxShards) {
		return fmt.Errorf("there can be no shard %d/%d", s.Index, s.Count)
	}
	return nil
}

// inferKind tells the kind of a run whose file does not state it. A run that failed early
// has none of the marks of its kind, but its command line still names it.
func inferKind(run *Run) RunKind {
	var command RunKind
	if words := strings.Fields(run.Command); len(words) > 1 {
		command = RunKind(words[1])
	}
	switch {
	case command == ABRun, run.Pair != nil:
		return ABRun
	case command == SearchRun, run.Search != nil:
		return SearchRun
	case command == CheckRun, strings.HasPrefix(run.Config.Data, "checks:"):
		return CheckRun
	}
	return SweepRun
}
