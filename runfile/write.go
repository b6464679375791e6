package runfile

import (
	"encoding/json"
	"fmt"
	"io"

	"screen/result"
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
	*result.End
	Rounds int `json:"rounds"`
}

// WriteHeader writes the first line of a log.
func WriteHeader(w io.Writer, header *result.Header) error { return writeLine(w, runLine, header) }

// WriteRequest writes the line of a request. It belongs to the next round in the log.
func WriteRequest(w io.Writer, request *result.Request) error {
	return writeLine(w, requestLine, request)
}

// WriteRound writes the line of a round, without its requests.
func WriteRound(w io.Writer, round *result.Round) error { return writeLine(w, roundLine, round) }

// WriteEnd writes the last line of a log.
func WriteEnd(w io.Writer, run *result.Run) error {
	return writeLine(w, endLine, ending{&run.End, len(run.Rounds)})
}

// writeLine writes a record's fields after its type, so that a reader can skip a line by its first bytes.
func writeLine(w io.Writer, lineType string, record any) error {
	object, err := json.Marshal(record)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "{\"type\":%q,%s\n", lineType, object[1:])
	return err
}

// WriteLog writes a whole run as a log.
func WriteLog(w io.Writer, run *result.Run) error {
	if err := WriteHeader(w, &run.Header); err != nil {
		return err
	}
	for _, round := range run.Rounds {
		for i := range round.Requests {
			if err := WriteRequest(w, &round.Requests[i]); err != nil {
				return err
			}
		}
		if err := WriteRound(w, &round); err != nil {
			return err
		}
	}
	if run.Status == result.Unfinished {
		return nil
	}
	return WriteEnd(w, run)
}

// WriteSummary writes a run as a summary document.
func WriteSummary(w io.Writer, run *result.Run) error { return new(SummaryWriter).Write(w, run) }

// A SummaryWriter writes the summary of one growing run again and again, and compresses each round's histograms once.
type SummaryWriter struct{ rounds []json.RawMessage }

// Write writes the run as it stands. The rounds that an earlier Write saw must not have changed.
func (s *SummaryWriter) Write(w io.Writer, run *result.Run) error {
	for _, round := range run.Rounds[len(s.rounds):] {
		encoded, err := round.MarshalJSON()
		if err != nil {
			return err
		}
		s.rounds = append(s.rounds, encoded)
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(struct {
		*result.Run
		Rounds []json.RawMessage `json:"levels"`
	}{run, append([]json.RawMessage{}, s.rounds...)}) // a run with no rounds has [], not null
}
