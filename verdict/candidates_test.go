package verdict

import (
	"reflect"
	"slices"
	"testing"

	"screen/result"
)

func TestEachCandidateGetsItsOwnVerdict(t *testing.T) {
	baseline, same, slower := steadyRun("a", 5), steadyRun("same", 5), steadyRun("slower", 5)
	edit(slower, slow(1.25))
	got := Compare(side{baseline}, [][]*result.Run{{slower}, nil, {same}}, Options{})
	if len(got) != 3 {
		t.Fatalf("got %d comparisons, want 3", len(got))
	}
	expect(t, got[0], Regression, worseBy(result.ITLP50, 0.25))
	expect(t, got[1], Unusable, NoRuns{})
	expect(t, got[2], Pass)
}

// Eight candidates of two cells have as many rows as one of sixteen, so each row must have the same interval.
func TestCandidatesShareAFalseAlarmAsCellsDo(t *testing.T) {
	noisyPair := func(cells int) (a, b *result.Run) {
		a, b = pairedRuns(8)
		edit(b, slow(1.2), 0, 2, 4, 6)
		for level := range cells - len(a.Cells) {
			extra := result.Cell{Load: result.Concurrency(10 + level)}
			a.Cells, b.Cells = append(a.Cells, extra), append(b.Cells, extra)
		}
		return a, b
	}
	a, b := noisyPair(2)
	alone := itlRow(t, compare(a, b, Options{}).Rows)
	among := itlRow(t, Compare(side{a}, slices.Repeat([][]*result.Run{{b}}, 8), Options{})[0].Rows)
	a, b = noisyPair(16)
	want := itlRow(t, compare(a, b, Options{}).Rows)
	if !reflect.DeepEqual(among, want) || *among.Low >= *alone.Low {
		t.Errorf("among 8 the interval is %g to %g, want %g to %g, which is wider than the %g to %g alone",
			*among.Low, *among.High, *want.Low, *want.High, *alone.Low, *alone.High)
	}
}

func TestSharingNeverPassesWhatWouldFailAlone(t *testing.T) {
	// Nine stalls against none are a regression alone. In so many requests they are too rare to be merely suspect.
	a, b := pairedRuns(40)
	for _, run := range []*result.Run{a, b} {
		edit(run, func(r *result.Round) { r.NRequests, r.NOK, r.Values[result.TTFTMax] = 1000, 1000, 100 })
	}
	edit(b, set(result.TTFTMax, 170), 0, 1, 2, 3, 4, 5, 6, 7, 8)
	stalls := WorseRows{Row: Row{Metric: result.TTFTMax, Stalls: &Counts{B: 9}}}
	expect(t, compare(a, b, Options{}), Regression, stalls)
	c := Compare(side{a}, [][]*result.Run{{b}, {b}}, Options{})[0]
	expect(t, c, Inconclusive, Unconfirmed{Alone: stalls})
	expectMoreThanNoise(t, c)
}
