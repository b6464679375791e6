package bench

import (
	"math/rand/v2"
	"slices"
	"testing"

	"screen/attack"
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
		{result.Workload{}, result.Cell{Concurrency: 1}, 0.99, 1, 200},
		{result.Workload{NumRequests: 4}, result.Cell{Concurrency: 2}, 0.999, 1, 2000},
		{result.Workload{}, result.Cell{Concurrency: 1}, 1, 1, 1000},
		{result.Workload{}, result.Cell{Concurrency: 64}, 0.9, 1, 384},
		{result.Workload{DurationS: 30}, result.Cell{Concurrency: 8}, 0.99, 2, 360},
		{result.Workload{DurationS: 30}, result.Cell{Concurrency: 8}, 0.99, 0, 200},
		{result.Workload{}, result.Cell{Rate: 24}, 0.99, 0.4, 720},
		{result.Workload{DurationS: 1}, result.Cell{Rate: 24}, 0.9, 0.4, 600},
		{result.Workload{}, result.Cell{Rate: 4}, 0.9, 20, 800},
	} {
		if got := (&Plan{Workload: c.workload}).confirmingRequests(c.cell, c.attainment, c.seconds); got != c.want {
			t.Errorf("got %d, want %+v", got, c)
		}
	}
}

// A modelServer returns when each request gets its first token and ends, in seconds.
type modelServer func(arrivals []float64, random *rand.Rand) (firsts, ends []float64)

// queueing has 8 slots and serves 22.5 requests a second. Their lengths vary by spread.
func queueing(spread float64) modelServer {
	return func(arrivals []float64, random *rand.Rand) (firsts, ends []float64) {
		free := make([]float64, 8)
		for _, at := range arrivals {
			slices.Sort(free)
			begin := max(at, free[0])
			free[0] = begin + 8/22.5*(1+spread*(2*random.Float64()-1))
			firsts, ends = append(firsts, begin+0.05), append(ends, free[0])
		}
		return firsts, ends
	}
}

// sharing has no queue. Its steps slow down with each request, towards 22.5 requests a second.
func sharing(arrivals []float64, _ *rand.Rand) (firsts, ends []float64) {
	const tokens = 16
	var left []int
	for now := 0.0; len(ends) < len(arrivals); now += 0.01 + float64(len(left))/(22.5*tokens) {
		for len(left) > 0 && left[0] == 0 {
			left, ends = left[1:], append(ends, now)
		}
		for len(firsts) < len(arrivals) && arrivals[len(firsts)] <= now {
			left, firsts = append(left, tokens), append(firsts, arrivals[len(firsts)]+0.05)
		}
		for i := range left {
			left[i]--
		}
	}
	return firsts, ends
}

func TestBacklogTellsServedFromSent(t *testing.T) {
	const seeds = 100
	for _, c := range []struct {
		name         string
		server       modelServer
		rate, shape  float64
		fewest, most int
	}{
		{"queue", queueing(0), 24, 1, 98, seeds},
		{"queue", queueing(0), 23, 1, 75, seeds},
		{"queue", queueing(0), 23, 0, seeds, seeds},
		{"queue", queueing(0), 22, 0, 0, 0},
		{"queue", queueing(0), 20, 1, 0, 8},
		{"mixed lengths", queueing(0.8), 24, 1, 95, seeds},
		{"mixed lengths", queueing(0.8), 18, 1, 0, 2},
		{"no queue", sharing, 24, 1, 90, seeds},
		{"no queue", sharing, 16, 1, 0, 3},
	} {
		grew := 0
		for seed := range uint64(seeds) {
			arrivals := make([]float64, int(30*c.rate))
			schedule := attack.Arrivals(c.rate, c.shape, seed, len(arrivals))
			for i := range arrivals {
				arrivals[i] = schedule.Due(i).Seconds()
			}
			var b backlog
			firsts, ends := c.server(arrivals, rand.New(rand.NewPCG(seed, 0)))
			for i, at := range arrivals {
				wait, elapsed := 1000*(firsts[i]-at), 1000*(ends[i]-at)
				b.add(&result.Request{Index: i, Start: 1000 * at, TTFT: &wait, Elapsed: elapsed})
			}
			if b.grew() {
				grew++
			}
		}
		if grew < c.fewest || grew > c.most {
			t.Errorf("%s at %v/s: a backlog in %d of %d rounds, want %d to %d", c.name, c.rate, grew, seeds, c.fewest, c.most)
		}
	}
}

func TestBacklogOfAHugeRoundTakesLittleMemory(t *testing.T) {
	var b backlog
	for i := range 200_000 {
		b.add(&result.Request{Index: i, Start: float64(i), TTFT: new(float64(i) / 50), Elapsed: 10})
	}
	if len(b.waits) > 10_000 || !b.grew() {
		t.Errorf("got %d requests kept and growth %t, want at most 10,000 and true", len(b.waits), b.grew())
	}
}
