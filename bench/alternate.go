package bench

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"screen/result"
)

// An alternation is a comparison under way. It decides which side measures which round next.
type alternation struct {
	a, b   measurer
	pair   result.Pair
	rule   StopRule
	budget *budget
	// pairs counts the pairs of rounds that each cell has been given.
	pairs map[result.Cell]int
}

func newAlternation(a, b measurer, pair result.Pair, rule StopRule, budget *budget) *alternation {
	a.run().Pair, b.run().Pair = new(pair), new(pair)
	a.run().Pair.Side, b.run().Pair.Side = "A", "B"
	return &alternation{a: a, b: b, pair: pair, rule: rule, budget: budget, pairs: map[result.Cell]int{}}
}

func (x *alternation) run(ctx context.Context) error {
	alternate := x.byRounds
	if x.pair.Relaunched {
		alternate = x.byLaunches
	}
	if err := alternate(ctx); !errors.Is(err, errSpent) {
		return err
	}
	return nil
}

// byRounds keeps both servers up, and gives each open cell one pair of rounds after the other.
func (x *alternation) byRounds(ctx context.Context) error {
	for _, side := range []measurer{x.a, x.b} {
		if err := x.ready(ctx, side, nil); err != nil {
			return err
		}
	}
	all, next := x.a.run().Cells, 0
	for open := all; len(open) > 0; open = x.openCells() {
		for !slices.Contains(open, all[next%len(all)]) {
			next++
		}
		cell := all[next%len(all)]
		next++
		if !x.budget.affords(sample{cells: []result.Cell{cell}, rounds: 2, before: x.pairs[cell]}, open) {
			return nil
		}
		spec := x.nextPair(cell)
		for _, side := range x.shuffled() {
			if err := x.measure(ctx, side, spec); err != nil {
				return err
			}
		}
	}
	return nil
}

// byLaunches keeps one server alive at a time, and measures every open cell in each launch.
func (x *alternation) byLaunches(ctx context.Context) error {
	repeat := x.budget.plan.Repeat
	var open []result.Cell // the first launch finds which cells can run
	for launches := 0; launches == 0 || len(open) > 0; launches++ {
		if !x.budget.affords(sample{cells: open, rounds: 2 * repeat, before: launches}, open) {
			return nil
		}
		var specs []roundSpec
		for _, side := range x.shuffled() {
			if err := x.ready(ctx, side, open); err != nil {
				return err
			}
			if open == nil {
				open = side.run().Cells
			}
			for i := range repeat * len(open) {
				if i == len(specs) { // this side goes first
					specs = append(specs, x.nextPair(open[i%len(open)]))
				}
				if err := x.measure(ctx, side, specs[i]); err != nil {
					return err
				}
			}
			if err := side.stop(); err != nil {
				return err
			}
		}
		open = x.openCells()
	}
	return nil
}

// shuffled returns the sides in a random order, so that going first favours neither.
func (x *alternation) shuffled() []measurer {
	if rand.N(2) == 0 {
		return []measurer{x.a, x.b}
	}
	return []measurer{x.b, x.a}
}

func (x *alternation) openCells() []result.Cell {
	open, worrying := x.rule.Open(x.a.run(), x.b.run())
	x.budget.worrying = worrying
	notInRun := func(c result.Cell) bool { return !slices.Contains(x.a.run().Cells, c) }
	return slices.DeleteFunc(slices.Clone(open), notInRun)
}

func (x *alternation) nextPair(cell result.Cell) roundSpec {
	x.pairs[cell]++
	return x.budget.plan.newRound(cell, x.pairs[cell]-1)
}

func isPrepared(side measurer) bool { return len(side.run().Cells) > 0 }

// ready brings a side's server up and warms it for some cells. The first time, it does so for all.
func (x *alternation) ready(ctx context.Context, side measurer, cells []result.Cell) error {
	err := side.start(ctx)
	if err == nil {
		err = x.budget.limitWarming(ctx, func(ctx context.Context) error { return x.warm(ctx, side, cells) })
	}
	if err != nil {
		return fmt.Errorf("%s: %w", side.run().Label, err)
	}
	return x.checkSameCells()
}

func (x *alternation) warm(ctx context.Context, side measurer, cells []result.Cell) error {
	if isPrepared(side) {
		return side.warm(ctx, cells)
	}
	if err := side.prepare(ctx); err != nil {
		return err
	}
	if err := side.begin(); err != nil {
		return err
	}
	x.budget.fewest = x.rule.FewestSamples(x.pair.Relaunched, len(side.run().Cells), x.pair.Gates)
	return side.warm(ctx, side.run().Cells)
}

func (x *alternation) checkSameCells() error {
	a, b := x.a.run(), x.b.run()
	for _, run := range []*result.Run{a, b} {
		for _, skip := range run.Skipped {
			if slices.Contains(a.Cells, skip.Cell) || slices.Contains(b.Cells, skip.Cell) {
				return fmt.Errorf("%s cannot run %s, and the other side can: %s", run.Label, skip.Cell, skip.Reason)
			}
		}
	}
	return nil
}

// measure runs one side's round of a pair.
func (x *alternation) measure(ctx context.Context, side measurer, spec roundSpec) error {
	if !x.pair.SameTags {
		spec = x.budget.plan.newRound(spec.cell, spec.repeat)
	}
	x.budget.progress.Doing(fmt.Sprintf("pair %d of %s", spec.repeat+1, spec.cell.Among(side.run().Cells)))
	err := x.budget.measure(ctx, side, spec, x.budget.limitFor(spec.cell))
	if errors.Is(err, errSpent) && side == x.b && len(x.a.run().RoundsOf(spec.cell)) == 0 {
		return x.timeBaseline(ctx, spec)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", side.run().Label, err)
	}
	return nil
}

// timeBaseline gives A half the time for the round that B has overrun, and ends the comparison.
// Only that tells a hung B from a budget that is too small.
func (x *alternation) timeBaseline(ctx context.Context, spec roundSpec) error {
	if x.pair.Relaunched {
		if err := x.b.stop(); err != nil {
			return err
		}
		if err := x.ready(ctx, x.a, []result.Cell{spec.cell}); err != nil {
			return err
		}
	}
	if err := x.budget.measure(ctx, x.a, spec, seconds(x.b.run().Overrun.Seconds)/2); err != nil {
		return err
	}
	return errSpent
}
