package verdict

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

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

// withLaterTTFT makes the TTFTs in some rounds of the first cell so many times as long.
func withLaterTTFT(run *result.Run, factor float64, repeats ...int) *result.Run {
	next := gaussian(0.002)(rand.New(rand.NewPCG(3, 4)))
	for _, repeat := range repeats {
		round := next(threeCells[0])
		for i := range round.requests {
			round.requests[i].ttft *= factor
		}
		run.Rounds[len(threeCells)*repeat] = round.recorded(repeat, 0, result.SLO{})
	}
	return run
}

func TestCellThatHasStalledIsImpreciseUntilThatIsRare(t *testing.T) {
	for rounds, want := range map[int][]result.Cell{10: {threeCells[0]}, 40: nil} {
		run := sweepOf("a", rounds, 0.002)
		run.Rounds[0].Histograms.ChunkGap.Record(time.Second)
		run.Rounds[0].Compute()
		if got := Imprecise(run); !slices.Equal(got, want) {
			t.Errorf("after %d rounds: got %v, want %v", rounds, got, want)
		}
	}
}

func TestTailOfLongSweepTakesTwoRoundsToBeSuspect(t *testing.T) {
	const rounds = 48 // so that two of them move the p99, but not the p95
	every := make([]int, rounds)
	for i := range every {
		every[i] = i
	}
	for want, repeats := range map[Verdict][]int{Pass: {3}, Inconclusive: {3, 30}} {
		b := withLaterTTFT(sweepOf("b", rounds, 0.002), 1.02, every...) // drift makes the samples lean against B
		expect(t, compare(sweepOf("a", rounds, 0.002), withLaterTTFT(b, 1.4, repeats...), Options{}), want)
	}
}

func TestABaselineThatSentMinTokensDoesNotPass(t *testing.T) {
	a, b := sweepOf("a", 5, 0.002), sweepOf("b", 5, 0.002)
	b.Config.NoMinTokens = true
	expect(t, compareSides(side{a}, side{b}, Options{}), Pass)
	a.Server.Kind, b.Server.Kind = "vllm", "vllm"
	c := compareSides(side{a}, side{b}, Options{})
	expect(t, c, Inconclusive, SlowedBaseline{})
	if c.OnlyNoise {
		t.Error("got it put down to noise, want it not forgiven")
	}
	a.Config.NoMinTokens = true
	expect(t, compareSides(side{a}, side{b}, Options{}), Pass)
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
