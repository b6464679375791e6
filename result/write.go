package result

import (
	"encoding/json"
	"io"
	"slices"
)

// The types of a log's lines.
const (
	runLine     = "run"
	requestLine = "request"
	roundLine   = "round"
	endLine     = "end"
)

// An ending is the last line of a log. Its count shows whether a line was lost.
type ending struct {
	*End
	Rounds int `json:"rounds"`
}

func writeLine[R *Header | *Request | *Round | ending](w io.Writer, lineType string, record R) error {
	fields, err := json.Marshal(record)
	if err == nil {
		_, err = w.Write(typed(lineType, fields))
	}
	return err
}

// typed makes a line of a log: a record's fields, after its type.
func typed(lineType string, record []byte) []byte {
	return slices.Concat([]byte(`{"type":"`), []byte(lineType), []byte(`",`), record[1:], []byte("\n"))
}

// WriteLog writes a whole run as a log.
func WriteLog(w io.Writer, run *Run) error {
	if err := writeLine(w, runLine, &run.Header); err != nil {
		return err
	}
	for i := range run.Rounds {
		for j := range run.Rounds[i].Requests {
			if err := writeLine(w, requestLine, &run.Rounds[i].Requests[j]); err != nil {
				return err
			}
		}
		if err := writeLine(w, roundLine, &run.Rounds[i]); err != nil {
			return err
		}
	}
	if run.Status == Unfinished {
		return nil
	}
	return writeLine(w, endLine, ending{&run.End, len(run.Rounds)})
}

// WriteSummary writes a run as a summary document.
func WriteSummary(w io.Writer, run *Run) error { return writeSummary(w, run, run.Rounds) }

// writeSummary takes the rounds as they are, or encoded already.
func writeSummary[R Round | json.RawMessage](w io.Writer, run *Run, rounds []R) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(struct {
		*Run
		Rounds []R `json:"levels"`
	}{run, append([]R{}, rounds...)})
}
