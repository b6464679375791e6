package report

import (
	"bytes"
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"screen/result"
	"screen/verdict"
)

var (
	update = flag.Bool("update", false, "rewrite the golden files")
	noon   = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	later  = Options{Now: noon.Add(10 * time.Minute)}
)

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if got != strings.ReplaceAll(string(want), "\r\n", "\n") {
		t.Errorf("%s differs (go test ./report -update rewrites it); got:\n%s\nwant:\n%s", path, got, want)
	}
}

func runsText(t *testing.T, f Format, o Options, runs ...*result.Run) string {
	t.Helper()
	var out bytes.Buffer
	if err := Runs(&out, f, runs, o); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func diffText(t *testing.T, f Format, o Options, d diff) string {
	t.Helper()
	var out bytes.Buffer
	if err := Diff(&out, f, d.a, d.b, d.Comparison, o); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func levels(concurrencies ...int) []result.Cell {
	return each(concurrencies, func(c int) result.Cell {
		return result.Cell{Load: result.Concurrency(c), Prompts: "synthetic", Input: 1024, Output: 64}
	})
}

func seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 1)) }

// madeUpRun has three rounds of each cell, on a server whose step takes about stepMicros.
func madeUpRun(label string, stepMicros int, cells []result.Cell) *result.Run {
	run := &result.Run{End: result.End{Status: result.Complete}, Header: result.Header{
		FormatVersion: result.FormatVersion, ID: "20260301-120000-ab12", Label: label, Time: noon, Cells: cells,
		Tool: ownTool, Version: "1.0", Clock: "kernel", Command: "screen --label " + label,
		Config: result.Config{Workload: result.Workload{API: "chat"}, BaseURL: "http://127.0.0.1:9000"},
		Server: result.Server{Kind: "llama.cpp", Version: "b7000", Model: "/models/tiny.gguf", Slots: 8},
		Host:   result.Host{Name: "box", OS: "linux", CPUs: 2},
	}}
	random, start := seeded(stepMicros), noon
	for repeat := range 3 {
		for _, cell := range cells {
			round := madeUpRound(random, cell, stepMicros, 2)
			round.Repeat, round.Start = repeat, start
			start = start.Add(duration(1000 * round.Tally.WallS))
			run.Rounds = append(run.Rounds, round)
		}
	}
	return run
}

// madeUpRound sends perSlot requests from each slot. Whole microseconds keep it the same on every platform.
func madeUpRound(random *rand.Rand, cell result.Cell, stepMicros, perSlot int) result.Round {
	round := result.Round{Cell: cell}
	slots := max(int(cell.Load.Level), 1)
	step := stepMicros + stepMicros*slots/10 + cell.Input/16
	for range slots {
		var now time.Duration
		for range perSlot {
			ttft := time.Duration(cell.Input*(40+5*slots)+random.IntN(9000)) * time.Microsecond
			elapsed := ttft
			for range cell.Output - 1 {
				gap := time.Duration(step+random.IntN(step/10)) * time.Microsecond
				if random.IntN(70) == 0 {
					gap *= 4
				}
				round.Histograms.ChunkGap.Record(gap)
				elapsed += gap
			}
			itl := (elapsed - ttft) / time.Duration(cell.Output-1)
			round.Histograms.TTFT.Record(ttft)
			round.Histograms.Prefill.Record(ttft * 1000 / time.Duration(cell.Input))
			round.Histograms.ITL.Record(itl)
			round.Histograms.E2E.Record(elapsed)
			round.Requests = append(round.Requests, result.Request{
				Index: round.NOK, Start: result.Millis(now), Elapsed: result.Millis(elapsed), Status: 200,
				TTFT: new(result.Millis(ttft)), ITL: new(result.Millis(itl)), E2E: new(result.Millis(elapsed)),
				PromptTokens: &cell.Input, OutputTokens: &cell.Output, Chunks: cell.Output, Finish: "length",
			})
			now += elapsed
			round.NOK++
			round.NRequests++
			round.Tally.OutputTokens += int64(cell.Output)
			round.Tally.Chunks += int64(cell.Output)
			round.Tally.Prompt.Add(float64(cell.Input), 1)
			round.Tally.InFlightS += elapsed.Seconds()
			round.Tally.WallS = max(round.Tally.WallS, now.Seconds())
		}
	}
	round.Compute()
	return round
}

// edited applies edit to every round of the run.
func edited(run *result.Run, edit func(*result.Round)) *result.Run {
	for i := range run.Rounds {
		edit(&run.Rounds[i])
		run.Rounds[i].Compute()
	}
	return run
}

// madeUpDiff gives every change an interval of ±4%, so that it does not depend on the statistics.
func madeUpDiff(a, b *result.Run) diff {
	d := diff{a: []*result.Run{a}, b: []*result.Run{b}, Comparison: verdict.Comparison{
		Verdict: verdict.Regression, Method: verdict.SeparateRounds,
		Reason: verdict.FailedCheck{Check: result.Check{Name: "abort"}},
		Setup:  []verdict.Difference{{What: "server build", A: "b7000", B: "b7001"}},
		Notes:  []verdict.Statement{verdict.BaselineLast{A: a.Label, B: b.Label}},
	}}
	theirs := b.Summary()
	for i, round := range a.Summary() {
		for _, m := range result.Metrics {
			from, to := round.Values[m.Name], theirs[i].Values[m.Name]
			if from == 0 || to == 0 || m.Better == result.Neutral {
				continue
			}
			change := to/from - 1
			row := verdict.Row{
				Cell: round.Cell, Metric: m.Name, A: &from, B: &to,
				Change: &change, Low: new(change - 0.04), High: new(change + 0.04),
				Limit: max(m.Margin, 0.05), Gated: m.Margin > 0,
				Finding: verdict.Unsure, SamplesA: 3, SamplesB: 3,
			}
			if m.Better == result.Higher {
				row.Limit = -row.Limit
			}
			if drawn := newBar(row); drawn.low > drawn.margin {
				row.Finding = verdict.Worse
			} else if drawn.high < drawn.margin {
				row.Finding = verdict.Same
			}
			d.Rows = append(d.Rows, row)
		}
	}
	return d
}

func slowerDiff() diff {
	return madeUpDiff(madeUpRun("main", 8000, levels(1, 4, 8)), madeUpRun("patch", 8900, levels(1, 4, 8)))
}

// hostile tries to be markup in every format.
const hostile = "=1+1 </script><img src=x onerror=alert(1)> [a](http://b.test) *c* | `d` @team " +
	"\x1b[31m\x1b]0;title\a\u202e\u009b2J\r\n# e"

func hostileDiff() diff {
	cells := levels(1, 4)
	cells[0].Prompts = hostile
	run := edited(madeUpRun(hostile, 8000, cells), func(r *result.Round) {
		r.Errors, r.Notes, r.Requests[0].Error = []string{hostile}, []string{hostile}, hostile
	})
	run.Server, run.Command, run.Host.Name = result.Server{Kind: hostile, Model: hostile}, hostile, hostile
	run.Checks = []result.Check{{Name: "answer", Outcome: result.CheckFailed, Detail: hostile}}
	d := madeUpDiff(run, run)
	// This statement repeats its text as it is.
	d.Reason = verdict.SameOnBothSides{What: hostile}
	d.Notes, d.Setup = []verdict.Statement{d.Reason}, []verdict.Difference{{What: "model", A: hostile, B: hostile}}
	return d
}
