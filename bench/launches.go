package bench

import (
	"context"
	"math"
	"time"

	"gonum.org/v1/gonum/stat"

	"screen/result"
)

// byLaunches keeps one server alive at a time, and measures every open cell in each launch.
func (x *alternation) byLaunches(ctx context.Context) error {
	if err := x.stop(x.b); err != nil { // it may be up from its examination
		return err
	}
	open := x.a.run().Cells
	for launches := 0; len(open) > 0; launches++ {
		repeat := x.roundsInLaunch(launches, open)
		if !x.budget.affords(sample{cells: open, rounds: 2 * repeat, before: launches}, open) {
			return nil
		}
		var specs []roundSpec
		order := x.shuffled()
		if launches == 0 { // a B that breaks can be judged only once A has rounds
			order = []measurer{x.a, x.b}
		}
		for _, side := range order {
			if err := x.ready(ctx, side, open); err != nil {
				return err
			}
			for i := range repeat * len(open) {
				if i == len(specs) { // this side goes first
					specs = append(specs, x.nextPair(open[i%len(open)]))
				}
				if err := x.measure(ctx, side, specs[i]); err != nil {
					return err
				}
			}
			if err := x.stop(side); err != nil {
				return err
			}
		}
		open = x.openCells()
	}
	return nil
}

// roundsInLaunch returns the rounds of each cell that give the narrowest interval for the time. More rounds average
// out their own noise, but not the difference between launches. So it weighs the two noises against the two costs.
func (x *alternation) roundsInLaunch(before int, open []result.Cell) int {
	const most = 6
	plan := x.budget.plan
	if before == 0 || plan.given.Repeat > 0 {
		return plan.Repeat
	}
	fewest := 1
	if before < x.budget.fewest { // a verdict may come after these, so a stall needs its chance to show in them
		fewest = 2
	}
	within, between, known := launchNoise(x.a.run(), x.b.run())
	if !known {
		return plan.Repeat
	}
	costs := float64(x.launching) / float64(max(time.Millisecond, 2*x.budget.estimate.of(open...)))
	return max(fewest, int(math.Round(min(most, math.Sqrt(costs*within/between)))))
}

// launchNoise returns the variance of the change in end-to-end time among the rounds of a launch, and among launches.
func launchNoise(a, b *result.Run) (within, between float64, known bool) {
	const leastBetween = 0.01 * 0.01 // a few launches can agree by chance
	var inLaunch, amongLaunches, perLaunch result.Ratio
	for _, cell := range a.Cells {
		var means []float64
		for _, changes := range changesByLaunch(a.RoundsOf(cell), b.RoundsOf(cell)) {
			addVariance(&inLaunch, changes)
			perLaunch.Add(1/float64(len(changes)), 1)
			means = append(means, stat.Mean(changes, nil))
		}
		addVariance(&amongLaunches, means)
	}
	within, between = inLaunch.Value(), leastBetween
	if amongLaunches.Over > 0 {
		between = max(between, amongLaunches.Value()-within*perLaunch.Value())
	}
	return within, between, inLaunch.Over > 0
}

// addVariance pools the variance of some values with others.
func addVariance(pooled *result.Ratio, values []float64) {
	if freedom := float64(len(values) - 1); freedom > 0 {
		pooled.Add(freedom*stat.Variance(values, nil), freedom)
	}
}

// changesByLaunch returns the logarithms of B over A, for the rounds of one cell that both sides have timed.
func changesByLaunch(a, b []result.Round) map[int][]float64 {
	changes := map[int][]float64{}
	for i := range min(len(a), len(b)) {
		if inA, inB := a[i].Values[result.E2EMean], b[i].Values[result.E2EMean]; inA > 0 && inB > 0 {
			changes[b[i].Launch] = append(changes[b[i].Launch], math.Log(inB/inA))
		}
	}
	return changes
}
