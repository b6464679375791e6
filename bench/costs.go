package bench

import (
	"cmp"
	"sync"
	"time"

	"screen/result"
)

// costs estimates how long rounds take, from those seen so far.
type costs struct {
	plan *Plan

	mu      sync.Mutex
	known   map[result.Cell]time.Duration
	perWork float64 // nanoseconds, from the latest
}

// waves is how many requests each slot sends in turn.
func (c *costs) waves(cell result.Cell) int {
	slots := max(1, int(cell.Load.LevelOf(result.ClosedLoop)))
	return max(1, (c.plan.requests(cell)+slots-1)/slots)
}

// work is in decode steps. The weights are a guess that serves until a cell has run.
func (c *costs) work(cell result.Cell) float64 {
	const prefillPerStep = 50
	prefill := float64(cell.Input*max(1, int(cell.Load.LevelOf(result.ClosedLoop)), int(cell.Load.LevelOf(result.Batched)))) / prefillPerStep
	return float64(c.waves(cell)) * (float64(cmp.Or(cell.Output, DefaultOutputTokens)) + prefill)
}

func (c *costs) learn(cell result.Cell, took time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.known == nil {
		c.known = map[result.Cell]time.Duration{}
	}
	c.known[cell], c.perWork = took, float64(took)/c.work(cell)
}

// of returns the time for one round of each of cells, or 0 while nothing is known.
func (c *costs) of(cells ...result.Cell) (total time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, cell := range cells {
		guess := cmp.Or(c.plan.duration(), time.Duration(c.perWork*c.work(cell)))
		if cell.Load.LevelOf(result.OpenLoop) > 0 && c.plan.DurationS == 0 {
			guess = seconds(float64(c.plan.requests(cell)) / cell.Load.LevelOf(result.OpenLoop))
		}
		total += cmp.Or(c.plan.period(), c.known[cell], guess)
	}
	return total
}

// guessFromFirstRequest gives an estimate before the first round is over.
func (c *costs) guessFromFirstRequest(cell result.Cell, then func()) func(*result.Request) {
	var once sync.Once
	return func(r *result.Request) {
		once.Do(func() {
			c.learn(cell, seconds(r.Elapsed/1000)*time.Duration(c.waves(cell)))
			then()
		})
	}
}
