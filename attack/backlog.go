package attack

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"screen/result"
)

// ArrivalsForBacklog is how many it takes to tell a slowly growing queue from the luck of the schedule.
const ArrivalsForBacklog = 600

// A backlog tells from a long round whether the server served less than it was sent.
// If so, each request takes longer than those before it, by the share that went unserved.
type backlog struct {
	waits, times []timed
	// thinned is how often the requests that are kept were halved, which bounds the memory.
	thinned int
	seen    int
}

// timed is how long something took for the request that was due at start.
type timed struct {
	index       int
	start, took float64
}

func (b *backlog) add(r *result.Request) {
	const mostKept = 1 << 13
	dropped := func(t timed) bool { return t.index%(1<<b.thinned) != 0 }
	if r.Turn > 0 || r.TTFT == nil {
		return
	}
	index := b.seen
	b.seen++
	if dropped(timed{index: index}) {
		return
	}
	b.waits = append(b.waits, timed{index, r.Start, *r.TTFT})
	b.times = append(b.times, timed{index, r.Start, r.Elapsed})
	if len(b.waits) > mostKept {
		b.thinned++
		b.waits, b.times = slices.DeleteFunc(b.waits, dropped), slices.DeleteFunc(b.times, dropped)
	}
}

// grew looks at whole requests too, since a server without a queue slows them all instead.
// Those swing more, and are quick at first, while the server fills.
func (b *backlog) grew() bool {
	const waitsTolerance, timesTolerance, filling = 0.01, 0.03, 0.1
	return rose(b.waits, 0, waitsTolerance) || rose(b.times, filling, timesTolerance)
}

// rose reports that the last tenth of a round clearly took longer than the tenth
// that begins at the share from, by more than tolerance of the time between them.
func rose(series []timed, from, tolerance float64) bool {
	const window, standardErrors = 0.1, 2
	end := 0.0
	for _, t := range series {
		end = max(end, t.start)
	}
	between := func(low, high float64) (mean, variance float64) {
		var took []float64
		for _, t := range series {
			if t.start >= low*end && t.start <= high*end {
				took = append(took, t.took)
			}
		}
		mean, variance = stat.MeanVariance(took, nil)
		return mean, variance / float64(len(took))
	}
	early, earlyVariance := between(from, from+window)
	late, lateVariance := between(1-window, 1)
	return late-early > tolerance*(1-window-from)*end+standardErrors*math.Sqrt(earlyVariance+lateVariance)
}
