package verdict

import (
	"math"
	"slices"
	"testing"

	"screen/result"
)

func TestOpen(t *testing.T) {
	both := []result.Cell{c1, c4}
	for _, e := range []struct {
		name    string
		pairs   int
		arrange func(a, b *result.Run)
		open    []result.Cell
		verdict Verdict
	}{
		{"nothing measured", 0, func(_, _ *result.Run) {}, both, Inconclusive},
		{"too few pairs", fewestPairs - 1, func(_, _ *result.Run) {}, both, Inconclusive},
		{"half a pair", 1, func(_, b *result.Run) { b.Rounds = b.Rounds[:1] }, both, Inconclusive},
		{"settled", fewestPairs, func(_, _ *result.Run) {}, nil, Pass},
		{"a regression", fewestPairs, func(_, b *result.Run) { edit(b, slow(1.2)) }, nil, Regression},
		{"a regression before every cell has run", fewestPairs, func(a, b *result.Run) {
			edit(b, slow(1.2))
			c8 := result.Cell{Load: result.Concurrency(8)}
			a.Cells, b.Cells = append(a.Cells, c8), append(b.Cells, c8)
		}, nil, Regression},
		{"drift that both sides share", fewestPairs, func(a, b *result.Run) {
			edit(a, slow(2), 1, 2)
			edit(b, slow(2), 1, 2)
			slices.Reverse(b.Rounds)
		}, nil, Pass},
		{"a stall in B", 10, func(_, b *result.Run) { edit(b, slow(2), 3) }, both[1:], Inconclusive},
		{"a stall in A", 10, func(a, _ *result.Run) { edit(a, slow(2), 3) }, nil, Pass},
		{"a new failure", 10, func(_, b *result.Run) { edit(b, fail(1), 3) }, both[1:], Inconclusive},
		{"a failure that both sides share", 10, func(a, b *result.Run) {
			edit(a, fail(1), 3)
			edit(b, fail(1), 3)
		}, nil, Pass},
		{"a starved pair", fewestPairs, func(a, _ *result.Run) { edit(a, starve, 2) }, both[1:], Unusable},
		{"a starved pair, repeated", fewestPairs + 1, func(a, b *result.Run) {
			edit(a, starve, 2)
			edit(b, slow(3), 2)
		}, nil, Pass},
		{"always starved", starvedLimit, func(_, b *result.Run) { edit(b, starve) }, nil, Unusable},
		{"broken in B", 1, func(_, b *result.Run) { edit(b, fail(16)) }, nil, Regression},
		{"broken in A", 1, func(a, _ *result.Run) { edit(a, fail(16)) }, nil, Unusable},
		{"buffered", 1, func(_, b *result.Run) { edit(b, buffer) }, nil, Unusable},
		{"short replies once", fewestPairs, func(_, b *result.Run) {
			edit(b, set(result.OutputTokens, 16), 0)
		}, both[1:], Unusable},
		{"short replies always", 3, func(_, b *result.Run) { edit(b, set(result.OutputTokens, 16)) }, nil, Unusable},
		{"the recorded gates", fewestPairs, func(a, b *result.Run) {
			edit(b, slow(1.2))
			a.Pair.Gates = []result.Gate{{Metric: result.ITLP50, Margin: 0.3}}
		}, nil, Pass},
	} {
		t.Run(e.name, func(t *testing.T) {
			a, b := pairedRuns(e.pairs)
			for _, run := range []*result.Run{a, b} {
				edit(run, func(r *result.Round) { r.NRequests, r.NOK = 16, 16 }) // enough to have looked for stalls
			}
			e.arrange(a, b)
			expect(t, compare(a, b, Options{}), e.verdict)
			a.Status, b.Status = result.Unfinished, result.Unfinished
			if got := openCells(new(Monitor), a, b); !slices.Equal(got, e.open) {
				t.Errorf("open: %v, want %v", got, e.open)
			}
		})
	}
}

func TestMethodFollowsThePairing(t *testing.T) {
	a, b := pairedRuns(6)
	if got := compare(b, a, Options{}).Method; got != PairedRounds {
		t.Errorf("swapped: got %s, want %s", got, PairedRounds)
	}
	b.Pair.ID = "another"
	if got := compare(a, b, Options{}).Method; got != SeparateRounds {
		t.Errorf("sides of two comparisons: got %s, want %s", got, SeparateRounds)
	}
}

func TestALaunchIsOneSample(t *testing.T) {
	a, b := steadyRun("a", 30), steadyRun("b", 30)
	markPaired(a, b, true)
	edit(b, slow(1.5))
	expect(t, compare(a, b, Options{}), Inconclusive, TooFewSamples{Have: 1, Need: 2})
	for i := range a.Rounds {
		a.Rounds[i].Launch, b.Rounds[i].Launch = i/30, i/30
	}
	c := compare(a, b, Options{})
	expect(t, c, Regression)
	if row := itlRow(t, c.Rows); c.Method != Launches || row.SamplesB != 2 {
		t.Errorf("got %s with %d samples, want launches with 2", c.Method, row.SamplesB)
	}
}

func TestFewestSamplesReachEitherVerdict(t *testing.T) {
	for _, relaunched := range []bool{false, true} {
		n := new(Monitor).FewestSamples(relaunched, 2, nil)
		for factor, want := range map[float64]Verdict{1: Pass, 1.2: Regression} {
			a, b := steadyRun("a", n), steadyRun("b", n)
			markPaired(a, b, relaunched)
			for i := range a.Rounds {
				a.Rounds[i].Launch, b.Rounds[i].Launch = i/2, i/2
			}
			edit(b, func(r *result.Round) { slow(factor + 0.005*math.Cos(math.Pi*float64(r.Repeat)))(r) })
			expect(t, compare(a, b, Options{}), want)
		}
		if many := new(Monitor).FewestSamples(relaunched, 100000, nil); n > fewestPairs || many <= n {
			t.Errorf("relaunched %t: got %d samples for 2 cells and %d for a huge grid, want at most %d and then more",
				relaunched, n, many, fewestPairs)
		}
	}
}

func TestALookHasEveryGatedRowFromTheStart(t *testing.T) {
	for _, pairs := range []int{0, 1, 8} {
		a, b := pairedRuns(pairs)
		var rows []Row
		monitor := Monitor{OnLook: func(seen []Row) { rows = seen }}
		monitor.Open(a, b)
		if len(rows) != 2*len(result.DefaultGates()) || (itlRow(t, rows).Finding == Same) != (pairs == 8) {
			t.Errorf("after %d pairs: got %+v, want every gate of 2 cells, settled only after 8", pairs, rows)
		}
	}
}

func TestOutputsAreComparedWhenPromptsWereTheSame(t *testing.T) {
	a, b := pairedRuns(6)
	edit(a, func(r *result.Round) { r.Tally.Outputs = 1 })
	edit(b, func(r *result.Round) { r.Tally.Outputs = uint32(max(1, r.Repeat-2)) })
	if notes := compare(a, b, Options{}).Notes; len(notes) > 0 {
		t.Errorf("with different tags: got %s, want no notes", show(notes...))
	}
	a.Pair.SameTags = true
	expect(t, compare(a, b, Options{}), Pass, OutputsDiffer{Differing: 2, Compared: 6, OfRounds: true})
	a.Rounds[0].Requests = []result.Request{{Hash: "x"}, {Turn: 1, Hash: "y"}, {Index: 1, Hash: "z"}}
	b.Rounds[0].Requests = []result.Request{{Index: 1, Error: "cut", Hash: "w"}, {Turn: 1, Hash: "v"}, {Hash: "x"}}
	expect(t, compare(a, b, Options{}), Pass, OutputsDiffer{Differing: 1, Compared: 2})
}

func TestAMonitorForgetsAnEarlierComparison(t *testing.T) {
	var rows []Row
	monitor := Monitor{OnLook: func(seen []Row) { rows = seen }}
	monitor.Open(pairedRuns(8))
	a, b := pairedRuns(8)
	edit(b, slow(1.25))
	monitor.Open(a, b)
	if got, want := itlRow(t, rows), itlRow(t, compare(a, b, Options{}).Rows); *got.Change != *want.Change {
		t.Errorf("got a change of %g in the second comparison, want %g", *got.Change, *want.Change)
	}
}
