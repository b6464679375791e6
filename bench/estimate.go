package bench

import (
	"cmp"
	"time"

	"screen/result"
)

// An estimator says how long rounds will take, from those seen so far.
type estimator struct {
	plan  *checkedPlan
	known map[result.Cell]time.Duration
	// perStep is the nanoseconds of one decode step, by the latest round.
	perStep float64
}

func newEstimator(plan *checkedPlan) *estimator {
	return &estimator{plan: plan, known: map[result.Cell]time.Duration{}}
}

// waves returns how many requests each stream sends, one after another.
func (e *estimator) waves(cell result.Cell) int {
	streams := shapeOf(cell).streams()
	return max(1, (e.plan.size(cell).requests+streams-1)/streams)
}

// steps returns the work of a round in decode steps. It is a guess that serves until the cell has run.
func (e *estimator) steps(cell result.Cell) float64 {
	const prefillPerStep = 50
	prefill := float64(cell.Input*promptsAtOnce(cell)) / prefillPerStep
	return float64(e.waves(cell)) * (float64(cmp.Or(cell.Output, DefaultOutputTokens)) + prefill)
}

func (e *estimator) learn(cell result.Cell, took time.Duration) {
	e.known[cell], e.perStep = took, float64(took)/e.steps(cell)
}

// of returns the time for one round of each of cells, or 0 while nothing is known.
func (e *estimator) of(cells ...result.Cell) (total time.Duration) {
	for _, cell := range cells {
		guess := time.Duration(e.perStep * e.steps(cell))
		if rate := shapeOf(cell).perSecond(); rate > 0 {
			guess = seconds(float64(e.plan.size(cell).requests) / rate)
		}
		total += cmp.Or(e.plan.period(), e.known[cell], e.plan.Duration, guess)
	}
	return total
}
