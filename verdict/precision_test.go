package verdict

import (
	"math/rand/v2"
	"slices"
	"testing"

	"screen/result"
)

// sweepOf has the given noise in the second of three cells, and little in the others.
func sweepOf(id string, rounds int, deviation float64) *result.Run {
	run, random := emptyRun(id, threeCells...), rand.New(rand.NewPCG(1, 2))
	steady, noisy := gaussian(0.002)(random), gaussian(deviation)(random)
	for repeat := range rounds {
		for i, next := range []func(result.Cell) played{steady, noisy, steady} {
			round := next(threeCells[i])
			run.Rounds = append(run.Rounds, round.recorded(repeat, 0, result.SLO{}))
		}
	}
	return run
}

func TestNoisyCellIsImpreciseUntilItsRoundsAverageOut(t *testing.T) {
	for rounds, want := range map[int][]result.Cell{5: {threeCells[1]}, 120: nil} {
		if got := Imprecise(sweepOf("a", rounds, 0.03)); !slices.Equal(got, want) {
			t.Errorf("after %d rounds: got %v, want %v", rounds, got, want)
		}
	}
}

// withHiccups gives some rounds of the first cell one request whose TTFT is so many times as long.
func withHiccups(run *result.Run, factor float64, repeats ...int) *result.Run {
	next := gaussian(0.002)(rand.New(rand.NewPCG(3, 4)))
	for _, repeat := range repeats {
		round := next(threeCells[0])
		round.requests[0].ttft *= factor
		run.Rounds[len(threeCells)*repeat] = round.recorded(repeat, 0, result.SLO{})
	}
	return run
}

func TestCellThatHasStalledIsImpreciseUntilThatIsRare(t *testing.T) {
	for rounds, want := range map[int][]result.Cell{10: {threeCells[0]}, 40: nil} {
		if got := Imprecise(withHiccups(sweepOf("a", rounds, 0.002), 3, 1)); !slices.Equal(got, want) {
			t.Errorf("after %d rounds: got %v, want %v", rounds, got, want)
		}
	}
}

func TestTailOfLongSweepTakesTwoRoundsToBeSuspect(t *testing.T) {
	a := sweepOf("a", 25, 0.002)
	for want, repeats := range map[Verdict][]int{Pass: {3}, Inconclusive: {3, 9, 12, 20}} {
		b := withHiccups(sweepOf("b", 25, 0.002), 1.45, repeats...)
		for _, repeat := range repeats { // a second request, so that one round is enough to move the p99
			round := &b.Rounds[len(threeCells)*repeat]
			round.Histograms.TTFT.Add(round.Histograms.TTFT)
		}
		expect(t, compareSides(side{a}, side{b}, Options{}), want)
	}
}

func TestRoundsThatStartUnlikeDoNotPass(t *testing.T) {
	a, b := sweepOf("a", 5, 0.002), sweepOf("b", 5, 0.002)
	expect(t, compareSides(side{a}, side{b}, Options{}), Pass, Covers{Cells: threeCells})
	b.Config.OrderedSlots = true
	c := compareSides(side{a}, side{b}, Options{})
	expect(t, c, Inconclusive, UnlikeStarts{Unordered: Sides{A: true}})
	if c.OnlyNoise {
		t.Error("got it put down to noise, want it not forgiven")
	}
	expect(t, compareSides(side{a}, side{b}, Options{Force: true}), Pass)
}
