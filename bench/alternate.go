package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"screen/result"
)

// An alternation is a comparison under way. It decides which side measures which round next.
type alternation struct {
	a, b   measurer
	pair   result.Pair
	rule   StopRule
	budget *budget
	// slicer is nil where slices are out of the question.
	slicer slicer

	methodSettled bool
	// warmed holds the sides whose servers are up and warm.
	warmed map[measurer]bool
	// launching is how long it takes to start and warm both servers.
	launching time.Duration
	// spentAtLaunch is how much of the budget was spent when both were last started.
	spentAtLaunch time.Duration
	// pairs counts the pairs of rounds that each cell has been given.
	pairs map[result.Cell]int
}

func newAlternation(a, b measurer, pair result.Pair, rule StopRule, budget *budget) *alternation {
	a.run().Pair, b.run().Pair = new(pair), new(pair)
	a.run().Pair.Side, b.run().Pair.Side = "A", "B"
	return &alternation{
		a: a, b: b, pair: pair, rule: rule, budget: budget,
		warmed: map[measurer]bool{}, pairs: map[result.Cell]int{},
	}
}

func (x *alternation) sides() [2]measurer { return [2]measurer{x.a, x.b} }

// bothLaunched goes by the tags, which only two launched servers may share.
func (x *alternation) bothLaunched() bool { return x.pair.SameTags }

func (x *alternation) run(ctx context.Context) error {
	if err := x.settleMethod(ctx); err != nil {
		return err
	}
	alternate := x.byRounds
	if x.pair.Relaunched {
		alternate = x.byLaunches
	}
	if err := alternate(ctx); !errors.Is(err, errSpent) {
		return err
	}
	return nil
}

// settleMethod readies A, to which the rounds are sized, and decides how the sides are paired.
// If both stay up it readies B too, so that they can agree on how a round starts.
func (x *alternation) settleMethod(ctx context.Context) (err error) {
	if err := x.ready(ctx, x.a, nil); err != nil {
		return err
	}
	if x.slicer != nil {
		x.pair.Sliced, err = x.trySlices(ctx)
	}
	x.pair.Relaunched = x.pair.Relaunched && !x.pair.Sliced
	if err == nil && !x.pair.Relaunched {
		err = x.readyBoth(ctx)
	}
	if err != nil {
		return err
	}
	x.methodSettled = true
	for _, side := range x.sides() {
		if !isPrepared(side) {
			continue
		}
		if err := x.begin(side); err != nil {
			return err
		}
	}
	return nil
}

func (x *alternation) readyBoth(ctx context.Context) error {
	for _, side := range x.sides() {
		if err := x.ready(ctx, side, side.run().Cells); err != nil {
			return err
		}
	}
	return nil
}

// byRounds keeps both servers up, and gives the open cells one pair of rounds after the other.
func (x *alternation) byRounds(ctx context.Context) error {
	measurePair := x.measureInTurn
	if x.pair.Sliced {
		measurePair = x.measureInSlices
	}
	for open := x.a.run().Cells; len(open) > 0; open = x.openCells() {
		cell := x.nextCell(open)
		if !x.budget.affords(sample{cells: []result.Cell{cell}, rounds: 2, before: x.pairs[cell]}, open) {
			return nil
		}
		if err := measurePair(ctx, x.nextPair(cell), open); err != nil {
			return err
		}
	}
	return nil
}

// nextCell gives the cells in doubt equal time, so that a quick one can show a loss long before a slow one has an
// interval. Where that could leave a cell without one, each first gets the fewest pairs.
func (x *alternation) nextCell(open []result.Cell) result.Cell {
	spent := func(c result.Cell) time.Duration { return time.Duration(x.pairs[c]) * x.budget.estimate.of(c) }
	cell := slices.MinFunc(open, func(c, d result.Cell) int { return x.pairs[c] - x.pairs[d] })
	if x.pairs[cell] == 0 || x.pairs[cell] < x.budget.fewest && x.budget.isTight(open) {
		return cell
	}
	return slices.MinFunc(open, func(c, d result.Cell) int { return cmp.Compare(spent(c), spent(d)) })
}

func (x *alternation) measureInTurn(ctx context.Context, spec roundSpec, _ []result.Cell) error {
	for _, side := range x.shuffled() {
		if err := x.measure(ctx, side, spec); err != nil {
			return err
		}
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

func (x *alternation) announce(spec roundSpec) {
	x.budget.progress.Doing(fmt.Sprintf("pair %d of %s", spec.repeat+1, spec.cell.Among(x.a.run().Cells)))
}

// measure runs one side's round of a pair.
func (x *alternation) measure(ctx context.Context, side measurer, spec roundSpec) error {
	if !x.pair.SameTags {
		spec = x.budget.plan.newRound(spec.cell, spec.repeat)
	}
	x.announce(spec)
	err := x.budget.measure(ctx, side, spec, x.budget.limitFor(spec.cell, 1))
	if errors.Is(err, errSpent) && side == x.b && len(x.a.run().RoundsOf(spec.cell)) == 0 {
		return x.timeBaseline(ctx, spec)
	}
	return named(side, err)
}

// timeBaseline gives A half the time for the round that B has overrun, and ends the comparison.
// Only that tells a hung B from a budget that is too small.
func (x *alternation) timeBaseline(ctx context.Context, spec roundSpec) error {
	if x.pair.Relaunched {
		if err := x.stop(x.b); err != nil {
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
