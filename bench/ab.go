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

// DefaultBudget is the measuring time of a comparison, unless a verdict needs more.
const DefaultBudget = 10 * time.Minute

// ABOptions are what a comparison has beyond its plan.
type ABOptions struct {
	Gates []result.Gate
	// Together keeps launched servers up side by side.
	Together bool
	// Budget limits the measuring time; 0 is the default.
	Budget time.Duration
	// Open is the stop rule: it returns the cells still in doubt.
	Open func(a, b *result.Run) []result.Cell
	// Fewest returns the samples per cell without which there can be no verdict.
	Fewest func(relaunched bool, cells int) int
}

// A duel is a comparison under way.
type duel struct {
	*experiment
	ABOptions
	pair    result.Pair
	fewest  int
	spent   time.Duration
	repeats map[result.Cell]int
}

// errSpent ends a comparison whose budget is, or would be, used up. It is no failure.
var errSpent = errors.New("the budget is spent")

// AB measures two servers in pairs of rounds until the stop rule or the budget
// ends it. It returns the runs, if there are any, also with an error.
func (l *Lab) AB(ctx context.Context, plan *Plan, a, b Subject, options ABOptions) ([]*result.Run, error) {
	launched := a.Command != "" && b.Command != ""
	return l.conduct(ctx, plan, []Subject{a, b}, func(e *experiment) error {
		d := &duel{experiment: e, ABOptions: options, repeats: map[result.Cell]int{}}
		// Two URLs may be one server, whose cache would give the second side a hit.
		d.pair = result.Pair{ID: newID(), Relaunched: launched && !options.Together, SameTags: launched, Gates: options.Gates}
		for i, s := range e.sides {
			s.run.Pair = new(d.pair)
			s.run.Pair.Side = string(rune('A' + i))
		}
		alternate := d.alternateRounds
		if d.pair.Relaunched {
			alternate = d.alternateLaunches
		}
		if err := alternate(ctx); !errors.Is(err, errSpent) {
			return err
		}
		return nil
	})
}

// ready brings a side's server up and warms it.
func (d *duel) ready(ctx context.Context, s *side, cells []result.Cell) error {
	var err error
	if s.target == nil {
		if err = s.prepare(ctx); err == nil {
			cells, err = s.run.Cells, s.begin()
		}
		d.fewest = d.Fewest(d.pair.Relaunched, len(cells))
	} else if err = s.open(ctx); err == nil {
		err = s.explain(s.greet(ctx))
	}
	if err == nil {
		err = s.explain(s.warm(ctx, cells))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", s.subject.Label, err)
	}
	return d.sameCells()
}

func (d *duel) sameCells() error {
	a, b := d.sides[0], d.sides[1]
	if a.target == nil || b.target == nil || slices.Equal(a.run.Cells, b.run.Cells) {
		return nil
	}
	for _, s := range d.sides {
		for _, skip := range s.run.Skipped {
			if slices.Contains(a.run.Cells, skip.Cell) || slices.Contains(b.run.Cells, skip.Cell) {
				return fmt.Errorf("%s cannot run %s, and the other side can: %s", s.subject.Label, skip.Cell, skip.Reason)
			}
		}
	}
	return nil
}

func (d *duel) open() []result.Cell { return d.Open(&d.sides[0].run.Run, &d.sides[1].run.Run) }

func (d *duel) shuffled() []*side {
	first := rand.N(2)
	return []*side{d.sides[first], d.sides[1-first]}
}

func (d *duel) alternateRounds(ctx context.Context) error {
	for _, s := range d.sides {
		if err := d.ready(ctx, s, nil); err != nil {
			return err
		}
	}
	all := d.sides[0].run.Cells
	for open, next := all, 0; len(open) > 0; open = d.open() {
		for !slices.Contains(open, all[next%len(all)]) {
			next++
		}
		cell := all[next%len(all)]
		next++
		if err := d.afford(open, d.repeats[cell], 2, cell); err != nil {
			return err
		}
		t := d.nextTurn(cell)
		for _, s := range d.shuffled() {
			if err := d.play(ctx, s, t); err != nil {
				return err
			}
		}
	}
	return nil
}

// alternateLaunches keeps one server alive at a time.
func (d *duel) alternateLaunches(ctx context.Context) error {
	var open []result.Cell // the first launch finds which cells can run
	for pairs := 0; pairs == 0 || len(open) > 0; pairs, open = pairs+1, d.open() {
		if err := d.afford(open, pairs, 2*d.plan.Repeat, open...); err != nil {
			return err
		}
		var turns []turn
		for _, s := range d.shuffled() {
			if err := d.ready(ctx, s, open); err != nil {
				return err
			}
			if open == nil {
				open = s.run.Cells
			}
			for len(turns) < d.plan.Repeat*len(open) {
				turns = append(turns, d.nextTurn(open[len(turns)%len(open)]))
			}
			for _, t := range turns {
				if err := d.play(ctx, s, t); err != nil {
					return err
				}
			}
			if err := s.stop(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *duel) nextTurn(cell result.Cell) turn {
	d.repeats[cell]++
	return newTurn(cell, d.repeats[cell]-1)
}

func (d *duel) play(ctx context.Context, s *side, t turn) error {
	if !d.pair.SameTags {
		t = newTurn(t.cell, t.repeat)
	}
	d.Progress.Doing(fmt.Sprintf("pair %d of %s", t.repeat+1, t.cell.Among(s.run.Cells)))
	began := time.Now()
	_, err := s.measure(ctx, t)
	d.spent += time.Since(began)
	if err != nil {
		return fmt.Errorf("%s: %w", s.subject.Label, err)
	}
	return nil
}

// afford returns errSpent if there is no time for one more sample of next, of
// which there are have. A sample takes rounds rounds of each cell.
func (d *duel) afford(open []result.Cell, have, rounds int, next ...result.Cell) error {
	if d.spent == 0 {
		return nil
	}
	needed := d.costs.of(open...) * time.Duration(rounds*d.fewest)
	budget := cmp.Or(d.Budget, max(DefaultBudget, needed))
	if measured := len(d.sides[0].run.Rounds); measured == rounds/2*len(next) {
		d.Progress.Note(fmt.Sprintf("a verdict takes about %v of measuring at the least; the budget is %v", roughly(needed), roughly(budget)))
	}
	if have < d.fewest && d.Budget > 0 && d.surelyNeeded(open, rounds) > budget {
		d.Progress.Note(fmt.Sprintf("--budget %v cannot yield a verdict; give at least %v, or a smaller workload", d.Budget, roughly(needed)))
		return errSpent
	}
	if d.spent+d.costs.of(next...)*time.Duration(rounds) > budget && (d.Budget > 0 || have >= d.fewest) {
		return errSpent
	}
	if have < d.fewest {
		budget = min(budget, needed) // on a quiet machine, that is all it takes
	}
	d.Progress.Expect(budget - d.spent)
	return nil
}

// surelyNeeded halves the guess for a cell that has not run, so as not to give up on a guess.
func (d *duel) surelyNeeded(open []result.Cell, rounds int) (needed time.Duration) {
	for _, cell := range open {
		cost := d.costs.of(cell)
		if d.repeats[cell] == 0 {
			cost /= 2
		}
		needed += cost * time.Duration(rounds*d.fewest)
	}
	return needed
}

func roughly(d time.Duration) time.Duration { return max(time.Second, d.Round(time.Second)) }
