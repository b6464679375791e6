package verdict

import (
	"testing"

	"screen/result"
)

func TestSlicesDoNotPassHalfOfAWait(t *testing.T) {
	waits := func(factor float64) func(*result.Round) {
		return func(r *result.Round) { r.Values[result.TTFTP50] *= factor }
	}
	spins := func(change func(*result.Round)) func(*result.Round) {
		return func(r *result.Round) {
			r.Tally.Polling = result.Ratio{Sum: 1, Over: 40}
			change(r)
		}
	}
	endsLater := func(r *result.Round) { r.Values[result.E2EP50] *= 1.09 }
	for _, e := range []struct {
		name    string
		sliced  bool
		change  func(*result.Round)
		verdict Verdict
		said    []Statement
	}{
		{"too long if counted whole", true, waits(1.09), Inconclusive, []Statement{HiddenWait{}}},
		{"short even if counted whole", true, waits(1.02), Pass, nil},
		{"a loss that throughput accounts for", true, slow(1.015), Pass, nil},
		{"a spin", true, spins(slow(1.04)), Inconclusive, []Statement{HiddenWait{Spins: true}}},
		{"polling that costs nothing", true, spins(slow(0.99)), Pass, nil},
		{"a guard that breaks if counted whole", true, endsLater, Inconclusive, []Statement{HiddenWait{}}},
		{"the same guard, in turn", false, endsLater, Pass, nil},
		{"counted whole, in turn", false, waits(1.09), Pass, nil},
	} {
		t.Run(e.name, func(t *testing.T) {
			a, b := pairedRuns(2 * fewestPairs)
			for _, run := range []*result.Run{a, b} {
				run.Pair.Sliced = e.sliced
				edit(run, func(r *result.Round) { r.NRequests, r.NOK = 16, 16 }) // enough to have looked for stalls
			}
			edit(a, set(result.E2EP50, 400))
			edit(b, set(result.E2EP50, 400))
			edit(b, e.change)
			c := compare(a, b, Options{})
			expect(t, c, e.verdict, e.said...)
			expectMoreThanNoise(t, c)
			a.Status, b.Status = result.Unfinished, result.Unfinished
			if open := openCells(new(Monitor), a, b); len(open) > 0 {
				t.Errorf("%v is still measured, though more slices would change nothing", open)
			}
		})
	}
}
