package bench

import (
	"testing"

	"screen/result"
)

func search(e edge, meets func(load float64, round int) bool) (highest, missed float64, levels int) {
	e.levels = map[float64]level{}
	for next, more := e.next(); more; next, more = e.next() {
		round := e.levels[next.load].rounds + 1
		e.levels[next.load] = level{rounds: round, meets: meets(next.load, round), long: next.long}
	}
	highest, missed = e.bracket()
	return highest, missed, len(e.levels)
}

func TestSearchFindsEveryEdge(t *testing.T) {
	for limit := 0.0; limit <= 20; limit++ {
		highest, missed, levels := search(edge{whole: true, start: 1, max: 4096, repeats: 3}, func(load float64, _ int) bool { return load <= limit })
		if highest != limit || missed != limit+1 || levels > 12 {
			t.Errorf("limit %v: between %v and %v, in %d levels", limit, highest, missed, levels)
		}
	}
	for _, limit := range []float64{0.3, 7, 333} {
		if highest, missed, _ := search(edge{start: 1, max: 4096, repeats: 3}, func(load float64, _ int) bool { return load <= limit }); highest > limit || missed > 1.05*limit || highest < 0.95*limit {
			t.Errorf("limit %v: between %v and %v", limit, highest, missed)
		}
	}
}

func TestSearchGoesBackWhenARepeatDisagrees(t *testing.T) {
	luckyOnce := func(load float64, round int) bool { return load <= 6 || load == 8 && round == 1 }
	if highest, _, _ := search(edge{whole: true, start: 1, max: 100, repeats: 3}, luckyOnce); highest != 6 {
		t.Error(highest)
	}
}

func TestSearchStopsAtItsMaximum(t *testing.T) {
	if highest, missed, _ := search(edge{whole: true, start: 1, max: 100, repeats: 1}, func(float64, int) bool { return true }); highest != 100 || missed != 0 {
		t.Error(highest, missed)
	}
}

func TestSearchAnswersOnlyWhatALongRoundConfirmed(t *testing.T) {
	for _, c := range []struct {
		whole                      bool
		start, inShort, inLong     float64
		lowest, highest, mostTries float64
	}{
		{false, 16, 24.5, 22.5, 21.4, 22.5, 5},
		{false, 1, 60, 22.5, 21.4, 22.5, 9},
		{false, 16, 20, 9, 8.5, 9, 9},
		{true, 1, 12, 12, 12, 12, 1},
		{true, 1, 4096, 5, 5, 5, 13},
		{true, 1, 8, 0, 0, 0, 4},
	} {
		e, tries := edge{whole: c.whole, start: c.start, max: 4096, repeats: 3, levels: map[float64]level{}}, 0.0
		for next, more := e.next(); more; next, more = e.next() {
			limit := c.inShort
			if next.long {
				limit, tries = c.inLong, tries+1
			}
			e.levels[next.load] = level{rounds: e.levels[next.load].rounds + 1, meets: next.load <= limit, long: next.long}
		}
		highest, _ := e.bracket()
		if highest < c.lowest || highest > c.highest || highest > 0 && !e.levels[highest].long || tries > c.mostTries {
			t.Errorf("got %v (%+v) after %v long rounds, want %+v", highest, e.levels[highest], tries, c)
		}
	}
}

func TestConfirmationHasEnoughRequests(t *testing.T) {
	for _, c := range []struct {
		workload            result.Workload
		cell                result.Cell
		attainment, seconds float64
		want                int
	}{
		{result.Workload{}, result.Cell{Load: result.Concurrency(1)}, 0.99, 1, 200},
		{result.Workload{NumRequests: 4}, result.Cell{Load: result.Concurrency(2)}, 0.999, 1, 2000},
		{result.Workload{}, result.Cell{Load: result.Concurrency(1)}, 1, 1, 1000},
		{result.Workload{}, result.Cell{Load: result.Concurrency(64)}, 0.9, 1, 384},
		{result.Workload{DurationS: 30}, result.Cell{Load: result.Concurrency(8)}, 0.99, 2, 360},
		{result.Workload{DurationS: 30}, result.Cell{Load: result.Concurrency(8)}, 0.99, 0, 200},
		{result.Workload{}, result.Cell{Load: result.Rate(24)}, 0.99, 0.4, 720},
		{result.Workload{DurationS: 1}, result.Cell{Load: result.Rate(24)}, 0.9, 0.4, 600},
		{result.Workload{}, result.Cell{Load: result.Rate(4)}, 0.9, 20, 800},
	} {
		if got := (&Plan{Workload: c.workload}).confirmingRequests(c.cell, c.attainment, c.seconds); got != c.want {
			t.Errorf("got %d, want %+v", got, c)
		}
	}
}
