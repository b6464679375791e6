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

// Pace implements vegeta.Pacer.
func (s Schedule) Pace(elapsed time.Duration, hits uint64) (time.Duration, bool) {
	return s.Due(int(hits)) - elapsed, false
}

// Rate implements vegeta.Pacer.
func (s Schedule) Rate(time.Duration) float64 { return s.PerSecond }

var _ vegeta.Pacer = Schedule{}

// Arrivals returns a schedule whose intervals have a gamma distribution of the
// given shape. Shape 1 is Poisson, less is burstier, and 0 stands for constant.
//
// Random intervals are scaled so that each run of block arrivals takes exactly
// its time at the mean rate. Otherwise a short round would offer, by the luck
// of its seed, a load far from the one it is named for.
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
