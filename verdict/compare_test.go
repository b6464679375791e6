package verdict

import (
	"fmt"
	"slices"
	"testing"

	"screen/result"
)

// An example starts from two equal runs of five rounds.
type example struct {
	name    string
	arrange func(a, b *result.Run, opts *Options)
	verdict Verdict
	says    Statement
}

func runExamples(t *testing.T, examples []example) {
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			a, b, opts := steadyRun("a", 5), steadyRun("b", 5), Options{}
			e.arrange(a, b, &opts)
			expect(t, compare(a, b, opts), e.verdict, e.says)
		})
	}
}

func TestSpeed(t *testing.T) {
	runExamples(t, []example{
		{"equal", func(_, _ *result.Run, _ *Options) {}, Pass, WithinMargins{}},
		{"a tolerable loss", func(_, b *result.Run, _ *Options) {
			edit(b, slow(1.02))
		}, Pass, WithinMargins{Closest: &Row{Cell: c4, Metric: result.ITLP50, Change: new(0.02)}}},
		{"one slow cell", func(_, b *result.Run, _ *Options) {
			edit(b, slow(1.25))
		}, Regression, worseBy(result.ITLP50, 0.25)},
		{"a loss near the margin", func(_, b *result.Run, _ *Options) {
			edit(b, slow(1.049))
		}, Inconclusive, Noisy{Drift: true}},
		{"some noise", func(_, b *result.Run, _ *Options) {
			edit(b, slow(1.05), 0, 1)
			edit(b, slow(0.94), 2, 3)
		}, Inconclusive, Noisy{Drift: false}},
		{"one stall", func(_, b *result.Run, _ *Options) {
			edit(b, slow(2), 3)
		}, Inconclusive, Noisy{Drift: true}},
		{"an ungated loss", func(a, b *result.Run, _ *Options) {
			edit(a, set(result.GapP50, 10))
			edit(b, set(result.GapP50, 20))
		}, Pass, nil},
		{"a gate added", func(a, b *result.Run, o *Options) {
			edit(a, set(result.GapP99, 10))
			edit(b, set(result.GapP99, 20))
			o.Gates = gates(result.Gate{Metric: result.GapP99, Margin: 0.2})
		}, Regression, worseBy(result.GapP99, 1)},
		{"TTFT within its floor", func(a, b *result.Run, _ *Options) {
			edit(a, set(result.TTFTP50, 2))
			edit(b, set(result.TTFTP50, 2.8))
		}, Pass, nil},
		{"TTFT beyond its floor", func(a, b *result.Run, _ *Options) {
			edit(a, set(result.TTFTP50, 2))
			edit(b, set(result.TTFTP50, 3.3))
		}, Regression, WorseRows{Row: Row{Limit: 0.5}}},
		{"zero on both sides", func(a, b *result.Run, _ *Options) {
			edit(a, set(result.ITLP50, 0))
			edit(b, set(result.ITLP50, 0))
		}, Pass, nil},
		{"up from zero", func(a, _ *result.Run, _ *Options) {
			edit(a, set(result.ITLP50, 0))
		}, Regression, WorseRows{Row: Row{Metric: result.ITLP50, A: new(0.0), B: new(10.0)}}},
		{"down to zero", func(_, b *result.Run, _ *Options) {
			edit(b, set(result.Throughput, 0))
		}, Regression, worseBy(result.Throughput, -1)},
		{"a slow round of a starved client", func(_, b *result.Run, _ *Options) {
			edit(b, slow(3), 2)
			edit(b, starve, 2)
		}, Pass, LeftOut{Starved: true, Rounds: Counts{0, 1}}},
	})
}

func TestFailures(t *testing.T) {
	check := func(outcome result.Outcome) []result.Check {
		return []result.Check{{Name: "abort", Outcome: outcome, Detail: "hung"}}
	}
	runExamples(t, []example{
		{"one new failure", func(_, b *result.Run, _ *Options) {
			edit(b, fail(1), 2)
		}, Inconclusive, failedInB(1, 40, Unsure)},
		{"many new failures", func(_, b *result.Run, _ *Options) {
			edit(b, fail(2))
		}, Regression, failedInB(10, 40, Worse)},
		{"B stops working", func(a, b *result.Run, _ *Options) {
			edit(a, fail(1), 0)
			edit(b, fail(8), 2, 3, 4)
		}, Regression, Failures{Failed: Counts{1, 24}, Sent: Counts{40, 40}, Finding: Worse}},
		{"bursts on both sides", func(a, b *result.Run, _ *Options) {
			edit(a, fail(8), 0)
			edit(b, fail(8), 2, 3, 4)
		}, Inconclusive, Failures{Failed: Counts{8, 24}, Sent: Counts{40, 40}, Finding: Unsure}},
		{"failures in starved rounds", func(_, b *result.Run, _ *Options) {
			edit(b, fail(1), 2)
			edit(b, starve, 2)
		}, Inconclusive, failedInB(1, 40, Unsure)},
		{"the same failures on both sides", func(a, b *result.Run, _ *Options) {
			edit(a, fail(1))
			edit(b, fail(1))
		}, Pass, Failures{}},
		{"failures mended", func(a, _ *result.Run, _ *Options) { edit(a, fail(1), 2) }, Pass, nil},
		{"one failure in many thousands", func(a, b *result.Run, _ *Options) {
			for _, run := range []*result.Run{a, b} {
				edit(run, func(r *result.Round) { r.NRequests, r.NOK = 1000, 1000 })
			}
			edit(b, fail(1), 2)
		}, Pass, failedInB(1, 5000, "")},
		{"no success in B", func(_, b *result.Run, _ *Options) {
			edit(b, fail(8))
		}, Regression, inC4(NoSuccess{In: onlyB, Error: "HTTP 500:\nout of memory"})},
		{"no success in B, whatever the gates", func(_, b *result.Run, o *Options) {
			edit(b, fail(8))
			b.Status, o.Gates = result.Failed, []result.Gate{{Metric: result.TTFTP50, Margin: 0.1}}
		}, Regression, NoSuccess{In: onlyB}},
		{"B dies in a cell", func(_, b *result.Run, _ *Options) {
			b.Rounds, b.Status, b.Error = b.Rounds[:4], result.Failed, "the server went away"
			edit(b, fail(3), 1)
		}, Regression, inC4(FailedInB{Error: "the server went away"})},
		{"no success in A", func(a, _ *result.Run, _ *Options) { edit(a, fail(8)) }, Unusable, NoSuccess{In: onlyA}},
		{"no success on either side", func(a, b *result.Run, _ *Options) {
			edit(a, fail(8))
			edit(b, fail(8))
		}, Unusable, NoSuccess{In: bothSides}},
		{"a check breaks", func(a, b *result.Run, _ *Options) {
			a.Checks, b.Checks = check(result.CheckPassed), check(result.CheckFailed)
		}, Regression, FailedCheck{Check: check(result.CheckFailed)[0]}},
		{"a check stays broken", func(a, b *result.Run, _ *Options) {
			a.Checks, b.Checks = check(result.CheckFailed), check(result.CheckFailed)
		}, Pass, nil},
	})
}

func TestNoWinIsClaimedOnSpoiledTimes(t *testing.T) {
	for name, spoil := range map[string]func(*result.Round){
		"failures":     fail(4),
		"buffering":    buffer,
		"short output": set(result.OutputTokens, 8),
	} {
		a, b := steadyRun("a", 5), steadyRun("b", 5)
		edit(b, slow(0.5))
		if got := itlRow(t, compare(a, b, Options{}).Rows).Finding; got != Better {
			t.Fatalf("half the ITL is %s, want better", got)
		}
		edit(b, spoil)
		if got := itlRow(t, compare(a, b, Options{}).Rows).Finding; got == Better {
			t.Errorf("half the ITL with %s is %s, want no gain claimed", name, got)
		}
	}
}

func TestRows(t *testing.T) {
	a, b := steadyRun("a", 5), steadyRun("b", 5)
	edit(b, slow(1.25))
	edit(a, set(result.GapP99, 10))
	edit(b, set(result.GapP99, 5))
	edit(a, set(result.GapP50, 10))
	edit(a, set(result.Wall, 1))
	edit(b, set(result.Wall, 1))
	var got []string
	for _, r := range compare(a, b, Options{}).Rows {
		if r.Cell == c4 {
			got = append(got, fmt.Sprintf("%s %.4g %.4g %.2f %.2f %t %s %d",
				r.Metric, *r.A, *r.B, *r.Change, r.Limit, r.Gated, r.Finding, r.SamplesB))
		}
	}
	want := []string{
		"aggregate_output_tok_s 300 240 -0.20 -0.05 true worse 5",
		"ttft_ms_p50 60 75 0.25 0.10 true worse 5",
		"itl_ms_p50 10 12.5 0.25 0.05 true worse 5",
		"chunk_gap_ms_p99 10 5 -0.50 0.50 false better 5",
		"error_rate 0 0 0.00 0.01 true same 5",
		"prompt_tokens_mean 256 256 0.00 0.00 false  5",
		"out_tokens_mean 32 32 0.00 0.00 false  5",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestOneRoundASide(t *testing.T) {
	a, b := steadyRun("a", 1), steadyRun("b", 1)
	edit(b, slow(2))
	c := compare(a, b, Options{})
	expect(t, c, Inconclusive, TooFewSamples{Have: 1, Need: 2})
	if row := itlRow(t, c.Rows); *row.Change < 0.99 || row.Low != nil || row.Finding != Unsure {
		t.Errorf("got %+v, want a doubling that is unsure and has no interval", row)
	}
}

func TestWholeRunsAreTheSamplesOfASideWithSeveral(t *testing.T) {
	runs := func(name string, factors ...float64) (runs side) {
		for i, factor := range factors {
			runs = append(runs, steadyRun(fmt.Sprint(name, i), 20))
			edit(runs[i], slow(factor))
		}
		return runs
	}
	c := compareSides(runs("a", 0.9, 1, 1.1), runs("b", 0.9, 1, 1.1), Options{})
	expect(t, c, Inconclusive)
	if row := itlRow(t, c.Rows); c.Method != SeparateRuns || row.SamplesA != 3 {
		t.Errorf("got %s with %d samples, want separate runs with 3", c.Method, row.SamplesA)
	}
	expect(t, compareSides(runs("a", 0.9, 1, 1.1), runs("b", 1), Options{}), Inconclusive)
	expect(t, compareSides(runs("a", 0.995, 1, 1.005), runs("b", 1), Options{}), Pass)
	expect(t, compareSides(runs("a", 1), runs("b", 1.2, 1.21, 1.22), Options{}), Regression)

	odd := runs("a", 1, 1)
	odd[1].Config.Seed = 7
	expect(t, compareSides(odd, runs("b", 1), Options{}), Unusable,
		DifferentWorkloads{Differences: []Difference{{"seed", "7", "0"}}})
	expect(t, compareSides(slices.Repeat(runs("a", 1), 2), runs("b", 1), Options{}), Unusable, GivenTwice{Label: "a0"})
	expect(t, compareSides(nil, runs("b", 1), Options{}), Unusable)
}

func TestSetupListsWhatDiffers(t *testing.T) {
	a, b := steadyRun("a", 5), steadyRun("b", 5)
	a.Server, b.Server = result.Server{Kind: "vllm", Version: "1"}, result.Server{Kind: "vllm", Version: "2"}
	a.Git, b.Git = result.Git{Commit: "0123456789abcdef"}, result.Git{Commit: "0123456789abcdef", Dirty: true}
	a.Config.ExtraBody, b.Config.ExtraBody = []byte(`{"n":1}`), []byte("{\n  \"n\": 1\n}")
	b.Config.TopP = new(0.9)
	c := compare(a, b, Options{})
	expect(t, c, Pass)
	want := []Difference{
		{"server version", "1", "2"},
		{"sampling", "temperature 0", "temperature 0, top-p 0.9"},
		{"commit", "0123456789ab", "0123456789ab (dirty)"},
	}
	if !slices.Equal(c.Setup, want) {
		t.Errorf("got %q, want %q", c.Setup, want)
	}
}
