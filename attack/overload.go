package attack

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"screen/result"
)

// ArrivalsForBacklog is how many arrivals it takes to tell a slowly growing queue from the luck of the schedule.
const ArrivalsForBacklog = 600

// An arrivalSample holds when an open loop's requests were due and how long they took. If the server serves less than
// it is sent, each request takes longer than those before it, by the share that went unserved.
type arrivalSample struct {
	due, ttft, elapsed []float64
	// One in 2^halvings of the requests seen is kept, which bounds the memory.
	seen, halvings int
}

func (a *arrivalSample) add(r *result.Request) {
	const mostKept = 1 << 13
	if r.Turn > 0 || r.TTFT == nil {
		return
	}
	if a.seen%(1<<a.halvings) == 0 {
		a.due, a.ttft, a.elapsed = append(a.due, r.Start), append(a.ttft, *r.TTFT), append(a.elapsed, r.Elapsed)
	}
	a.seen++
	if len(a.due) > mostKept {
		a.due, a.ttft, a.elapsed = everyOther(a.due), everyOther(a.ttft), everyOther(a.elapsed)
		a.halvings++
	}
}

func everyOther(values []float64) (kept []float64) {
	for pair := range slices.Chunk(values, 2) {
		kept = append(kept, pair[0])
	}
	return kept
}

// overloaded reports that the server fell ever further behind the arrivals. backlogFrom is the Plan's.
func (a *arrivalSample) overloaded(stats *result.Stats, backlogFrom int) bool {
	manyUnsent := stats.Tally.Unsent > int64(max(1, stats.NRequests/20))
	longEnough := backlogFrom > 0 && stats.NRequests >= backlogFrom
	return manyUnsent || a.grewFast() || longEnough && a.grewSlowly()
}

// grewFast reports a queue that even a short round shows: TTFT follows a steep line.
func (a *arrivalSample) grewFast() bool {
	const fewest, steep, closely = 8, 0.1, 0.8
	if len(a.due) < fewest {
		return false
	}
	_, slope := stat.LinearRegression(a.due, a.ttft, nil, false)
	return slope > steep && stat.Correlation(a.due, a.ttft, nil) > closely
}

// grewSlowly reports a queue that only a long round shows. It looks at whole requests too, since a server without a
// queue slows them all instead. Their times vary more, and are short at first, while the server fills.
func (a *arrivalSample) grewSlowly() bool {
	const ttftTolerance, elapsedTolerance, filling = 0.01, 0.03, 0.1
	return len(a.due) > 0 && (a.rose(a.ttft, 0, ttftTolerance) || a.rose(a.elapsed, filling, elapsedTolerance))
}

// rose compares the last tenth of the round with the tenth that begins at the share from. It reports that the times
// clearly grew by more than the share tolerance of the time between the two.
func (a *arrivalSample) rose(times []float64, from, tolerance float64) bool {
	const window, standardErrors = 0.1, 2
	end := slices.Max(a.due)
	meanBetween := func(low, high float64) (mean, varianceOfMean float64) {
		var inside []float64
		for i, due := range a.due {
			if due >= low*end && due <= high*end {
				inside = append(inside, times[i])
			}
		}
		mean, variance := stat.MeanVariance(inside, nil)
		return mean, variance / float64(len(inside))
	}
	early, earlyVariance := meanBetween(from, from+window)
	late, lateVariance := meanBetween(1-window, 1)
	return late-early > tolerance*(1-window-from)*end+standardErrors*math.Sqrt(earlyVariance+lateVariance)
}
