package result

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// importers are tried in order; the first whose key a document has reads it.
var importers = []struct {
	key  string
	read func(document []byte) (*Run, error)
	// appends says that the tool adds a document to its file for each round.
	appends bool
}{
	{"levels", importScript, false},
	{"last_ttft", importOneBatch, true},
	{"total_output_tokens", importServing, true},
}

// appendImported adds what another tool wrote as one JSON document.
func appendImported(runs []*Run, document []byte) ([]*Run, error) {
	for _, importer := range importers {
		if !gjson.GetBytes(document, importer.key).Exists() {
			continue
		}
		document = WithoutNonFinite(document)
		run, err := importer.read(document)
		if err != nil {
			return runs, inFileTerms(err)
		}
		run.FormatVersion, run.Status = FormatVersion, Complete
		for i := range run.Rounds {
			if err := run.Rounds[i].settleImported(); err != nil {
				return runs, err
			}
		}
		run.setup = readSetup(document, run)
		if i := slices.IndexFunc(runs, run.continues); importer.appends && i >= 0 {
			maps.Copy(runs[i].setup.byLoad, run.setup.byLoad)
			runs[i].setup.stated = append(runs[i].setup.stated, run.Rounds[0].Cell)
			runs[i].extend(run.Rounds[0])
			run = runs[i]
		} else {
			runs = append(runs, run)
		}
		run.Cells = run.Measured()
		run.Fingerprint = Fingerprint(run.Config.Workload, run.Cells)
		rounds, _ := json.Marshal(run.Rounds) // finite values always encode
		run.ID = fmt.Sprintf("%s%.4x", importedID, sha256.Sum256(rounds))
		return runs, nil
	}
	return runs, errors.New("this JSON is neither a run nor a result of screen.py, vllm bench serve or SGLang's benchmarks")
}

// importedID starts the ID of an imported run; the rest is a digest of its rounds.
const importedID = "imported-"

func inFileTerms(err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s cannot be a JSON %s", strings.TrimPrefix(wrong.Field, "Cell."), wrong.Value)
	}
	return err
}

// WithoutNonFinite turns Python's bare NaN and Infinity into null.
func WithoutNonFinite(document []byte) []byte {
	if json.Valid(document) {
		return document
	}
	return regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`).ReplaceAllFunc(document, func(token []byte) []byte {
		if token[0] == '"' {
			return token
		}
		return []byte("null")
	})
}

func (r *Run) continues(earlier *Run) bool {
	return earlier.setup != nil && earlier.setup.same(r.setup)
}

// extend adds a round as the next repeat of its cell.
func (r *Run) extend(round Round) {
	r.Rounds = append(r.Rounds, round)
	r.tellLengthsApart()
	repeats := map[Cell]int{}
	for i := range r.Rounds {
		r.Rounds[i].Repeat = repeats[r.Rounds[i].Cell]
		repeats[r.Rounds[i].Cell]++
		r.Config.Repeat = max(r.Config.Repeat, r.Rounds[i].Repeat+1)
	}
}

// settleImported checks the counts, and drops the zeros that other tools write for "not measured".
func (r *Round) settleImported() error {
	r.NRequests = max(r.NRequests, r.NOK+r.NErrors)
	if r.NOK < 0 || r.NErrors < 0 || r.Cell.Load.Level < 0 {
		return errors.New("a count of requests or a load is negative")
	}
	r.NErrors = r.NRequests - r.NOK
	r.Errors = r.Errors[:min(len(r.Errors), KeptErrors)]
	for i, message := range r.Errors {
		r.Errors[i] = withoutURLSecrets(message)
	}
	for _, m := range Metrics {
		ofSuccesses := m.compute != nil && m.Name != Wall
		if v := r.Values[m.Name]; v < 0 || v == 0 && m.Unit != "share" || r.NOK == 0 && ofSuccesses {
			delete(r.Values, m.Name)
		}
	}
	r.Values.Set(ErrorRate, float64(r.NErrors)/float64(r.NRequests))
	return nil
}

// withoutURLSecrets removes the user, password and query from every URL in text.
func withoutURLSecrets(text string) string {
	return regexp.MustCompile(`(://)(?:[^/\s]*@)?([^\s?]*)(?:\?\S*)?`).ReplaceAllString(text, "$1$2")
}

// A looseTime is epoch seconds or a date in a usual layout, local unless it says
// otherwise. Anything else is the zero time: a date is no reason to refuse a run.
type looseTime struct{ time.Time }

func (t *looseTime) UnmarshalJSON(data []byte) error {
	text := strings.TrimSpace(gjson.ParseBytes(data).String())
	for _, layout := range []string{
		time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05", "2006-01-02T15:04",
		time.DateTime, "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05Z0700", "2006-01-02 15:04:05 Z0700", "2006-01-02 15:04:05 MST",
		"2006-01-02 15:04", time.DateOnly, "2006/01/02 15:04:05", "2006-01-02_15-04-05",
		"20060102-150405", "20060102_150405", "20060102T150405", "20060102T150405Z0700", "20060102150405", "20060102",
		time.ANSIC, time.UnixDate, time.RFC1123, time.RFC1123Z,
	} {
		if parsed, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			t.Time = parsed.UTC()
			return nil
		}
	}
	const farFuture = 1e11
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds > 0 && seconds < farFuture {
		t.Time = time.UnixMilli(int64(1000 * seconds)).UTC()
	}
	return nil
}

// A looseNumber may be quoted, as argparse leaves some. Null and infinity are 0.
type looseNumber float64

func (n *looseNumber) UnmarshalJSON(data []byte) error {
	text := string(bytes.Trim(data, `" `))
	if text == "null" || text == "" {
		return nil
	}
	v, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return fmt.Errorf("%.40s is not a number", data)
	}
	if !math.IsInf(v, 0) && !math.IsNaN(v) {
		*n = looseNumber(v)
	}
	return nil
}
