package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"screen/result"
	"screen/verdict"
)

// A need is data that a format cannot do without.
type need struct {
	what   string
	in     func(result.Round) bool
	remedy string
}

var (
	singleRequests = need{"single requests", func(r result.Round) bool { return len(r.Requests) > 0 },
		"only a log keeps them, so name the run by its label or its .jsonl file"}
	distributions = need{"histograms", func(r result.Round) bool { return !r.Histograms.E2E.IsZero() || !r.Histograms.ChunkGap.IsZero() },
		"no request in it succeeded, so see its errors with --format table"}
)

func require(runs []*result.Run, n need, o Options) error {
	for _, run := range runs {
		remedy := n.remedy
		switch {
		case slices.ContainsFunc(run.Rounds, n.in):
			continue
		case len(run.Rounds) == 0:
			remedy = "it ended before its first round, so run it again"
		case run.Tool != ownTool:
			remedy = fmt.Sprintf("it was imported from %s, so measure with %s, or export its rounds with --format csv", Plain(run.Tool), o.Program)
		}
		return fmt.Errorf("run %q holds no %s: %s", Plain(run.Label), n.what, remedy)
	}
	return nil
}

// writeHGRM writes each distribution of each cell as HdrHistogram's table of
// percentiles, under a comment that names it.
func writeHGRM(w io.Writer, runs []*result.Run, o Options) error {
	const ticksPerHalving, microsPerMilli = 5, 1000
	if err := require(runs, distributions, o); err != nil {
		return err
	}
	for _, run := range runs {
		for _, round := range run.Summary() {
			for _, d := range []struct {
				name      string
				histogram result.Histogram
			}{{"chunk gap", round.Histograms.ChunkGap}, {"TTFT", round.Histograms.TTFT}, {"ITL", round.Histograms.ITL}, {"end-to-end", round.Histograms.E2E}} {
				if d.histogram.IsZero() {
					continue
				}
				fmt.Fprintf(w, "# %s: %s: %s in ms\n", Plain(run.Label), Plain(round.Cell.String()), d.name)
				if _, err := d.histogram.Dense().PercentilesPrint(w, ticksPerHalving, microsPerMilli); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// writeVegeta makes each cell of each run an attack, in vegeta's JSON encoding.
func writeVegeta(w io.Writer, runs []*result.Run, o Options) error {
	if err := require(runs, singleRequests, o); err != nil {
		return err
	}
	encode := vegeta.NewJSONEncoder(w)
	// vegeta plot needs each attack numbered without a gap, in order of time.
	sent := map[string]uint64{}
	for _, run := range slices.SortedStableFunc(slices.Values(runs), func(a, b *result.Run) int { return a.Time.Compare(b.Time) }) {
		cells := run.Measured()
		for _, round := range run.Rounds {
			attack := Plain(run.Label + " " + round.Cell.Among(cells))
			for _, request := range slices.SortedStableFunc(slices.Values(round.Requests), byStart) {
				hit := vegeta.Result{
					Attack: attack, Seq: sent[attack], Code: vegetaCode(&request), Error: Plain(request.Error),
					Timestamp: round.Start.Add(duration(request.Start)), Latency: duration(request.Elapsed),
					BytesOut: uint64(orZero(request.PromptTokens)), BytesIn: uint64(orZero(request.OutputTokens)),
					Method: http.MethodPost, URL: Plain(run.Config.BaseURL),
				}
				sent[attack]++
				if err := encode(&hit); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func byStart(a, b result.Request) int { return cmp.Compare(a.Start, b.Start) }

func duration(ms float64) time.Duration { return time.Duration(ms * float64(time.Millisecond)) }

// vegetaCode is 0 for a stream that failed inside a 200, which vegeta would count as a success.
func vegetaCode(r *result.Request) uint16 {
	switch {
	case r.Error == "":
		return uint16(cmp.Or(r.Status, http.StatusOK))
	case r.Status < http.StatusBadRequest:
		return 0
	}
	return uint16(r.Status)
}

// runIdentity says in a diff's JSON which run stood on a side.
type runIdentity struct {
	Label  string        `json:"label"`
	ID     string        `json:"id"`
	Time   time.Time     `json:"time"`
	Status result.Status `json:"status"`
	Server result.Server `json:"server"`
}

func writeDiffJSON(w io.Writer, d diff, _ Options) error {
	identify := func(run *result.Run) runIdentity {
		return runIdentity{run.Label, run.ID, run.Time, run.Status, run.Server}
	}
	// Readers get empty lists, never null.
	d.Rows = append([]verdict.Row{}, d.Rows...)
	d.Setup = append([]verdict.Difference{}, d.Setup...)
	d.Notes = append([]string{}, d.Notes...)
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(struct {
		verdict.Comparison
		A []runIdentity `json:"a"`
		B []runIdentity `json:"b"`
	}{d.Comparison, each(d.a, identify), each(d.b, identify)})
}
