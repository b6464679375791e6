package bench

import (
	"cmp"
	"math"
	"time"

	"screen/result"
)

// An estimator says how long rounds will take, from the waves and the rounds seen so far.
type estimator struct {
	plan  *checkedPlan
	speed speedModel
	known map[result.Cell]time.Duration
	// scale turns the model's figures into seconds, as the latest round has shown. It is 0 while nothing is known.
	scale float64
}

func newEstimator(plan *checkedPlan) *estimator {
	return &estimator{plan: plan, known: map[result.Cell]time.Duration{}}
}

// with returns an estimator for another step of the plan.
func (e *estimator) with(plan *checkedPlan) *estimator {
	return &estimator{plan: plan, speed: e.speed, scale: e.scale}
}

// waves returns how many requests each stream sends, one after another.
func (e *estimator) waves(cell result.Cell) int {
	streams := shapeOf(cell).streams()
	return max(1, (e.plan.size(cell).requests+streams-1)/streams)
}

// modelled returns a round's time by the model. Arrivals take at least as long as their schedule.
func (e *estimator) modelled(cell result.Cell) float64 {
	input := (cell.Input + longestInput(cell)) / 2
	output := cmp.Or((cell.Output+longestOutput(cell))/2, DefaultOutputTokens)
	requests, rate := e.plan.size(cell).requests, shapeOf(cell).perSecond()
	if rate == 0 {
		return float64(e.waves(cell)) * e.speed.seconds(promptsAtOnce(cell), input, output)
	}
	schedule := float64(requests) / rate
	if len(e.speed.waves) == 0 {
		return schedule
	}
	return math.Max(schedule+e.speed.seconds(1, input, output), e.speed.seconds(max(1, requests), input, output))
}

func (e *estimator) learnWaves(waves ...wave) {
	for _, w := range waves {
		e.speed.add(w)
		e.scale = 1
	}
}

func (e *estimator) learn(cell result.Cell, took time.Duration) {
	e.known[cell] = took
	if shapeOf(cell).perSecond() == 0 {
		e.scale = took.Seconds() / e.modelled(cell)
	}
}

// of returns the time for one round of each of cells, or 0 while nothing is known.
func (e *estimator) of(cells ...result.Cell) (total time.Duration) {
	for _, cell := range cells {
		guess := e.modelled(cell)
		if shapeOf(cell).perSecond() == 0 {
			guess *= e.scale
		}
		total += cmp.Or(e.plan.period(), e.known[cell], e.plan.Duration, seconds(guess))
	}
	return total
}

// warming returns the time for the warm-up waves of some cells.
func (e *estimator) warming(cells []result.Cell) (total time.Duration) {
	for _, cell := range firstOfEachLoad(cells) {
		input, output := min(cell.Input, cheapInput), e.plan.warmOutput(cell)
		total += seconds(e.scale * e.speed.seconds(promptsAtOnce(cell), input, output))
	}
	return total
}
