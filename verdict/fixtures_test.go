package verdict

import (
	"slices"
	"testing"

	"screen/result"
)

var (
	c1 = result.Cell{Load: result.Concurrency(1), Prompts: "synthetic", Input: 256, Output: 32}
	c4 = result.Cell{Load: result.Concurrency(4), Prompts: "synthetic", Input: 256, Output: 32}
)

// steadyRun has rounds of c1 and c4 that all take the nominal times.
func steadyRun(id string, repeats int) *result.Run {
	run := emptyRun(id, c1, c4)
	for repeat := range repeats {
		run.Rounds = append(run.Rounds, roundOf(c1, repeat, nominal), roundOf(c4, repeat, nominal))
	}
	return run
}

func pairedRuns(pairs int) (a, b *result.Run) {
	a, b = steadyRun("a", pairs), steadyRun("b", pairs)
	markPaired(a, b, false)
	return a, b
}

// edit changes the rounds of c4: those of the repeats given, or else all.
func edit(run *result.Run, change func(*result.Round), repeats ...int) {
	for i := range run.Rounds {
		if round := &run.Rounds[i]; round.Cell == c4 && (repeats == nil || slices.Contains(repeats, round.Repeat)) {
			change(round)
		}
	}
}

func set(name result.MetricName, value float64) func(*result.Round) {
	return func(r *result.Round) { r.Values[name] = value }
}

func slow(factor float64) func(*result.Round) {
	return func(r *result.Round) { r.Values = roundOf(r.Cell, r.Repeat, nominal.by(all(factor))).Values }
}

func fail(requests int) func(*result.Round) {
	return func(r *result.Round) {
		r.NErrors, r.NOK, r.Errors = requests, r.NRequests-requests, []string{"HTTP 500:\nout of memory"}
		if r.NOK == 0 {
			r.Values = result.Values{}
		}
	}
}

func starve(r *result.Round) { r.Starved = "read 40 ms late" }

func buffer(r *result.Round) { r.Buffered = true }

func without(run *result.Run, names ...result.MetricName) {
	for _, round := range run.Rounds {
		for _, name := range names {
			delete(round.Values, name)
		}
	}
}

func dropCell(run *result.Run, cell result.Cell) {
	run.Cells = slices.DeleteFunc(run.Cells, func(c result.Cell) bool { return c == cell })
	run.Rounds = slices.DeleteFunc(run.Rounds, func(r result.Round) bool { return r.Cell == cell })
}

func changeCells(run *result.Run, change func(*result.Cell)) {
	for i := range run.Cells {
		change(&run.Cells[i])
	}
	for i := range run.Rounds {
		change(&run.Rounds[i].Cell)
	}
}

func gates(extra ...result.Gate) []result.Gate { return append(extra, result.DefaultGates()...) }

func compareSides(a, b side, opts Options) Comparison {
	return Compare(a, [][]*result.Run{b}, opts)[0]
}

func compare(a, b *result.Run, opts Options) Comparison { return compareSides(side{a}, side{b}, opts) }

func openCells(m *Monitor, a, b *result.Run) []result.Cell {
	cells, _ := m.Open(a, b)
	return cells
}

func expectMoreThanNoise(t *testing.T, c Comparison) {
	t.Helper()
	if c.OnlyNoise {
		t.Errorf("got only noise, want a doubt that is not forgiven: %s", show(c.Reason))
	}
}

func itlRow(t *testing.T, rows []Row) Row {
	t.Helper()
	i := slices.IndexFunc(rows, func(r Row) bool { return r.Cell == c4 && r.Metric == result.ITLP50 })
	if i < 0 {
		t.Fatalf("got %d rows, want one of ITL at c=4 among them", len(rows))
	}
	return rows[i]
}

// roundOf has figures and no histograms, as an imported round does.
func roundOf(cell result.Cell, repeat int, t times) result.Round {
	return result.Round{Cell: cell, Repeat: repeat, NRequests: 8, NOK: 8, Values: result.Values{
		result.Throughput: 1 / t[0], result.ITLP50: t[1], result.TTFTP50: t[2],
		result.OutputTokens: 32, result.PromptTokens: 256,
	}}
}
