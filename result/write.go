package result

import (
	"encoding/json"
	"io"
)

// The types of a log's lines.
const (
	runLine     = "run"
	requestLine = "request"
	roundLine   = "round"
	endLine     = "end"
)

// writeLine writes one line of a log: the record's fields, after its type.
func writeLine[R *Header | *Request | json.RawMessage | *Round | *End](w io.Writer, lineType string, record R) error {
	fields, err := json.Marshal(record)
	if err != nil {
		return err
	}
	line := make([]byte, 0, len(fields)+len(`"type":"request",`)+1)
	line = append(append(append(line, `{"type":"`...), lineType...), `",`...)
	_, err = w.Write(append(append(line, fields[1:]...), '\n'))
	return err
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
	return writeLine(w, endLine, &run.End)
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
