package bench

import (
	"math"

	"screen/prompt"
	"screen/result"
)

// roundStart returns where a round begins in a walk through so many rows or
// lengths. It depends on no measurement, so that all sides and shards agree on it.
// count is the most that a round sends, or 0 for no limit; cut says that time may end it sooner.
func roundStart(size, repeat, count int, cut bool) int {
	if count == 0 {
		count = size
	}
	start := repeat * count
	if cut {
		// Each lap begins in a part of the walk that is far from where the others began.
		_, share := math.Modf(float64(start/size) * math.Phi)
		start += int(share * float64(size))
	}
	return start
}

// start returns the place of the round's first request in a walk, of which each request takes so many steps.
func (sc *script) start(size, steps int) int {
	count, cut := sc.plan.requests(sc.cell), sc.plan.DurationS > 0 && sc.cell.Load.LevelOf(result.OpenLoop) == 0
	arrivals := int(math.Ceil(sc.cell.Load.LevelOf(result.OpenLoop) * sc.plan.DurationS))
	if arrivals > 0 && (count == 0 || arrivals < count) {
		count = arrivals
	}
	return roundStart(size, sc.repeat, count*steps, cut)
}

// firstPrompt returns the index of the round's first prompt in its source.
func (sc *script) firstPrompt() int {
	switch batch := max(1, int(sc.cell.Load.LevelOf(result.Batched))); {
	case sc.data.dataset != nil:
		return sc.start(sc.data.dataset.Sampled(), batch)
	case sc.cell.InputMax > 0:
		return sc.start(prompt.RangeSteps, batch)
	}
	return 0
}
