package attack

import (
	"math/rand/v2"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"
	"gonum.org/v1/gonum/stat/distuv"
)

// A Schedule is a vegeta.Pacer that knows when each arrival is due.
type Schedule struct {
	// Due gives the time of an arrival. It is asked for them in order.
	Due func(index int) time.Duration
	// PerSecond is the mean rate, which is infinite if all arrive at once.
	PerSecond float64
}

// Pace implements vegeta.Pacer. The wait is negative for an arrival that is overdue.
func (s Schedule) Pace(elapsed time.Duration, hits uint64) (time.Duration, bool) {
	return s.Due(int(hits)) - elapsed, false
}

// Rate implements vegeta.Pacer.
func (s Schedule) Rate(time.Duration) float64 { return s.PerSecond }

// Arrivals returns a schedule whose intervals have a gamma distribution of the given shape. Shape 1 is Poisson, less
// is burstier, and 0 stands for constant.
//
// Random intervals are scaled so that each run of block arrivals takes exactly its time at the mean rate. Otherwise a
// short round would offer, by the luck of its seed, a load far from the one that it is named for.
func Arrivals(perSecond, shape float64, seed uint64, block int) Schedule {
	at := func(arrivals float64) time.Duration {
		return time.Duration(arrivals / perSecond * float64(time.Second))
	}
	if shape == 0 {
		return Schedule{func(index int) time.Duration { return at(float64(index)) }, perSecond}
	}
	const longestBlock = 1 << 14
	block = min(max(block-1, 1), longestBlock)
	sums, drawn := make([]float64, block+1), -1
	return Schedule{func(index int) time.Duration {
		if index/block != drawn {
			drawn = index / block
			intervals := distuv.Gamma{Alpha: shape, Beta: 1, Src: rand.NewPCG(seed, uint64(drawn))}
			for i := range block {
				sums[i+1] = sums[i] + intervals.Rand()
			}
		}
		return at(float64(block) * (float64(drawn) + sums[index%block]/sums[block]))
	}, perSecond}
}

// nextArrival returns when an arrival is due, given when the previous one was. All times count from the round's start.
func nextArrival(pacer vegeta.Pacer, index int, previous, elapsed time.Duration) (due time.Duration, stop bool) {
	wait, stop := pacer.Pace(elapsed, uint64(index))
	if wait == 0 && !stop {
		// Once behind, vegeta's pacers only say "now", which would leave the wait for a slot out of the latencies.
		// Asked as of the previous arrival, they say when this one was due, unless their rate is unlimited.
		if interval, _ := pacer.Pace(previous, uint64(index)); interval > 0 {
			return min(previous+interval, elapsed), false
		}
	}
	return elapsed + wait, stop
}

// offeredSeconds returns the time over which n arrivals were offered, with an interval for each. A Schedule's first
// arrival is due at once, so an interval follows its last; vegeta's pacers wait for one before their first.
func offeredSeconds(pacer vegeta.Pacer, n int, last time.Duration) float64 {
	if schedule, ok := pacer.(Schedule); ok {
		return float64(n) / schedule.PerSecond
	}
	return last.Seconds()
}
