package attack

import (
	"math/rand/v2"
	"slices"
	"testing"

	"screen/result"
)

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
			schedule := Arrivals(c.rate, c.shape, seed, len(arrivals))
			for i := range arrivals {
				arrivals[i] = schedule.Due(i).Seconds()
			}
			var sample arrivalSample
			firsts, ends := c.server(arrivals, rand.New(rand.NewPCG(seed, 0)))
			for i, at := range arrivals {
				wait, elapsed := 1000*(firsts[i]-at), 1000*(ends[i]-at)
				sample.add(&result.Request{Start: 1000 * at, TTFT: &wait, Elapsed: elapsed})
			}
			if sample.grewSlowly() {
				grew++
			}
		}
		if grew < c.fewest || grew > c.most {
			t.Errorf("%s at %v/s: got a backlog in %d of %d rounds, want %d to %d",
				c.name, c.rate, grew, seeds, c.fewest, c.most)
		}
	}
}

func TestBacklogOfAHugeRoundTakesLittleMemory(t *testing.T) {
	for name, index := range map[string]func(int) int{
		"one client":           func(i int) int { return i },
		"second of two shards": func(i int) int { return 2*i + 1 },
		"no index":             func(int) int { return 0 },
	} {
		var sample arrivalSample
		for i := range 200_000 {
			sample.add(&result.Request{Index: index(i), Start: float64(i), TTFT: new(float64(i) / 50), Elapsed: 10})
		}
		if kept, grew := len(sample.due), sample.grewSlowly(); kept > 10_000 || !grew {
			t.Errorf("%s: got %d requests kept and growth %t, want at most 10,000 and true", name, kept, grew)
		}
	}
}

func TestWhatCountsAsOverload(t *testing.T) {
	growing := func(slope float64) func(float64) float64 { return func(due float64) float64 { return slope * due } }
	erratic := func(due float64) float64 { return 0.2*due + 50*float64(int(due)%2) }
	for name, c := range map[string]struct {
		requests, unsent, backlogFrom int
		ttft                          func(due float64) float64
		want                          bool
	}{
		"level":                    {100, 0, 1, growing(0), false},
		"steep":                    {8, 0, 0, growing(0.2), true},
		"steep, but too few":       {7, 0, 0, growing(0.2), false},
		"steep, but erratic":       {100, 0, 0, erratic, false},
		"slow":                     {100, 0, 100, growing(0.05), true},
		"slow, in a short round":   {100, 0, 101, growing(0.05), false},
		"slow, and not looked for": {100, 0, 0, growing(0.05), false},
		"a few unsent":             {100, 5, 0, growing(0), false},
		"many unsent":              {100, 6, 0, growing(0), true},
		"no request":               {0, 0, 1, growing(0), false},
	} {
		var sample arrivalSample
		for i := range c.requests {
			sample.add(&result.Request{Start: float64(i), TTFT: new(c.ttft(float64(i)))})
		}
		stats := result.Stats{NRequests: max(1, c.requests), Tally: result.Tally{Unsent: int64(c.unsent)}}
		if got := sample.overloaded(&stats, c.backlogFrom); got != c.want {
			t.Errorf("%s: got overloaded %t, want %t", name, got, c.want)
		}
	}
}
