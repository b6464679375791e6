// Package importer makes runs of other tools' results: those of vLLM's and SGLang's benchmarks, and of screen.py,
// a Python script that sweeps concurrency.
//
// [Importer.Append] takes one JSON document, tells the tool by a key that only it writes, and maps the tool's fields
// to our metrics. An imported round has those values and its counts, but no sums or histograms.
//
// vLLM and SGLang append a document to their file for each measurement, whatever was changed in between. So the
// documents that have the same set-up become rounds of one run, and [Importer.LabelSetups] names the others
// apart.
package importer

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"screen/internal/jsontext"
	"screen/redact"
	"screen/result"
)

// A format is one tool's kind of result.
type format struct {
	// key is a field that tells it from the formats after it.
	key  string
	read func(document []byte) (*result.Run, error)
	// appends says that the tool adds a document to its file for each round.
	appends bool
}

var formats = []format{
	{key: "levels", read: readScreenPy},
	{key: "last_ttft", read: readOneBatch, appends: true},
	{key: "total_output_tokens", read: readServing, appends: true},
}

// An Importer remembers the set-ups of the runs that it made. The zero value is ready to use.
type Importer struct{ setups map[*result.Run]*setup }

// Append adds what another tool wrote as one JSON document: as a new run, or as a round of one of runs.
func (im *Importer) Append(runs []*result.Run, document []byte) ([]*result.Run, error) {
	i := slices.IndexFunc(formats, func(f format) bool { return gjson.GetBytes(document, f.key).Exists() })
	if i < 0 {
		return nil, errors.New("this JSON is neither a run " +
			"nor a result of screen.py, vllm bench serve or SGLang's benchmarks")
	}
	document = jsontext.NonFiniteToNull(document)
	run, err := formats[i].read(document)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, fmt.Errorf("%s cannot be a JSON %s", wrong.Field, wrong.Value)
	} else if err != nil {
		return nil, err
	}
	for j := range run.Rounds {
		if err := normalise(&run.Rounds[j]); err != nil {
			return nil, err
		}
	}
	added := readSetup(document, run)
	earlier := slices.IndexFunc(runs, func(other *result.Run) bool { return added.same(im.setups[other]) })
	if formats[i].appends && earlier >= 0 {
		im.setups[runs[earlier]].extend(added)
		run = runs[earlier]
	} else {
		if im.setups == nil {
			im.setups = map[*result.Run]*setup{}
		}
		im.setups[run] = added
		runs = append(runs, run)
	}
	run.FormatVersion, run.Status, run.Cells = result.FormatVersion, result.Complete, run.Measured()
	run.Fingerprint = result.Fingerprint(run.Config.Workload, run.Cells)
	rounds, _ := json.Marshal(run.Rounds) // finite values always encode
	run.ID = fmt.Sprintf("imported-%.4x", sha256.Sum256(rounds))
	return runs, nil
}

// normalise makes a round's counts add up, and drops the zeros that other tools write for "not measured".
func normalise(r *result.Round) error {
	if r.NOK < 0 || r.NErrors < 0 || r.Cell.Load.Level < 0 {
		return errors.New("a count of requests or a load is negative")
	}
	r.NRequests = max(r.NRequests, r.NOK+r.NErrors)
	r.NErrors = r.NRequests - r.NOK
	r.Errors = r.Errors[:min(len(r.Errors), result.KeptErrors)]
	for i, message := range r.Errors {
		r.Errors[i] = withoutLogins(redact.URLs(message))
	}
	for _, m := range result.Metrics {
		needsSuccess := m.Derived() && m.Name != result.Wall
		if v := r.Values[m.Name]; v < 0 || v == 0 && m.Unit != "share" || r.NOK == 0 && needsSuccess {
			delete(r.Values, m.Name)
		}
	}
	r.Values.Set(result.ErrorRate, float64(r.NErrors)/float64(r.NRequests))
	return nil
}

// withoutLogins drops the mark that redaction leaves for a URL's login, which is no part of a server's address.
func withoutLogins(redacted string) string { return strings.ReplaceAll(redacted, redact.Mark+"@", "") }
