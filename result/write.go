package result

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"

	"github.com/natefinch/atomic"
)

// The types of a log's lines.
const (
	runLine     = "run"
	requestLine = "request"
	roundLine   = "round"
	endLine     = "end"
)

// writeLine writes one line of a log: the record's fields, after its type.
func writeLine[R *Header | *Request | *Round | *End](w io.Writer, lineType string, record R) error {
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
func WriteSummary(w io.Writer, run *Run) error {
	document := *run
	if document.Rounds == nil {
		document.Rounds = []Round{}
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(&document)
}

// SaveSummary replaces the file at path, atomically, by the run's summary document.
func SaveSummary(path string, run *Run) error {
	var document bytes.Buffer
	if err := WriteSummary(&document, run); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return atomic.WriteFile(path, &document)
}
