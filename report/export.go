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
	"screen/setting"
	"screen/verdict"
)

// require returns an error, with its remedy, for the first run in which no round has what a format needs.
func require(runs []*result.Run, o Options, what, remedy string, has func(result.Round) bool) error {
	for _, run := range runs {
		switch {
		case slices.ContainsFunc(run.Rounds, has):
			continue
		case len(run.Rounds) == 0:
			remedy = "it ended before its first round, so run it again"
		case run.Tool != ownTool:
			remedy = fmt.Sprintf("it was imported from %s, so measure with %s, or export its rounds with %s csv",
				Plain(run.Tool), o.Program, setting.Format)
		}
		return fmt.Errorf("run %q holds no %s: %s", Plain(run.Label), what, remedy)
	}
	return nil
}

func requireRequests(runs []*result.Run, o Options) error {
	const remedy = "only a log keeps them, so name the run by its label or its .jsonl file"
	return require(runs, o, "single requests", remedy, func(r result.Round) bool { return len(r.Requests) > 0 })
}

// writeHGRM writes each distribution of each cell as HdrHistogram's table of percentiles, with its name above.
func writeHGRM(w io.Writer, runs []*result.Run, o Options) error {
	const ticksPerHalving, microsPerMilli = 5, 1000
	timed := func(r result.Round) bool { return !r.Histograms.E2E.IsZero() || !r.Histograms.ChunkGap.IsZero() }
	remedy := fmt.Sprintf("no request in it succeeded, so see its errors with %s table", setting.Format)
	if err := require(runs, o, "histograms", remedy, timed); err != nil {
		return err
	}
	names := []string{"chunk gap", "TTFT", "ITL", "end-to-end"}
	for _, run := range runs {
		for _, round := range run.Summary() {
			h := round.Histograms
			for i, histogram := range []result.Histogram{h.ChunkGap, h.TTFT, h.ITL, h.E2E} {
				if histogram.IsZero() {
					continue
				}
				fmt.Fprintf(w, "# %s: %s: %s in ms\n", Plain(run.Label), Plain(round.Cell.String()), names[i])
				if _, err := histogram.Dense().PercentilesPrint(w, ticksPerHalving, microsPerMilli); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// writeVegeta makes each cell of each run an attack, in vegeta's JSON encoding. Tokens take the place of bytes.
func writeVegeta(w io.Writer, runs []*result.Run, o Options) error {
	if err := requireRequests(runs, o); err != nil {
		return err
	}
	encode := vegeta.NewJSONEncoder(w)
	// vegeta plot needs each attack numbered without a gap, in order of time.
	sent := map[string]uint64{}
	byTime := func(a, b *result.Run) int { return a.Time.Compare(b.Time) }
	for _, run := range slices.SortedStableFunc(slices.Values(runs), byTime) {
		cells := run.Measured()
		for _, round := range run.Rounds {
			attack := Plain(run.Label + " " + round.Cell.Among(cells))
			for _, request := range inOrderOfStart(round.Requests) {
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

func inOrderOfStart(requests []result.Request) []result.Request {
	byStart := func(a, b result.Request) int { return cmp.Compare(a.Start, b.Start) }
	return slices.SortedStableFunc(slices.Values(requests), byStart)
}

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
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(struct {
		Verdict   verdict.Verdict      `json:"verdict"`
		Reason    string               `json:"reason"`
		OnlyNoise bool                 `json:"only_noise"`
		Method    verdict.Method       `json:"method"`
		Rows      []verdict.Row        `json:"rows"`
		Setup     []verdict.Difference `json:"setup"`
		Notes     []string             `json:"notes"`
		A         []runIdentity        `json:"a"`
		B         []runIdentity        `json:"b"`
	}{
		d.Verdict, d.reason, d.OnlyNoise, d.Method,
		// Readers get empty lists, never null.
		append([]verdict.Row{}, d.Rows...), append([]verdict.Difference{}, d.Setup...), d.noteLines,
		each(d.a, identify), each(d.b, identify),
	})
}
