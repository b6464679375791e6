package bench

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"screen/result"
	"screen/threshold"
)

// ABOptions are what a comparison has beyond its plan.
type ABOptions struct {
	// Gates and Force are recorded, so that a later diff judges alike.
	Gates []result.Gate
	Force bool
	// Thresholds are limits on B.
	Thresholds []threshold.Threshold
	// Together keeps launched servers up side by side.
	Together bool
	// Budget limits the measuring time; 0 is the default.
	Budget time.Duration
	// Open is the stop rule: it returns the cells still in doubt, and whether B looks much worse so far.
	Open func(a, b *result.Run) (cells []result.Cell, worrying bool)
	// Fewest returns the samples per cell without which there can be no verdict.
	Fewest func(relaunched bool, cells int, gates []result.Gate) int
}

// A duel is a comparison under way.
type duel struct {
	*experiment
	ABOptions
	pair     result.Pair
	fewest   int
	worrying bool
	spent    time.Duration
	// warming is the longest that a side has taken to get ready.
	warming time.Duration
	repeats map[result.Cell]int
}

// AB measures two servers in pairs of rounds until the stop rule or the budget
// ends it. It returns the runs, if there are any, also with an error.
func (l *Lab) AB(ctx context.Context, plan *Plan, a, b Subject, options ABOptions) ([]*result.Run, error) {
	launched := a.Command != "" && b.Command != ""
	return l.conduct(ctx, plan, []Subject{a, b}, func(e *experiment) error {
		d := &duel{experiment: e, ABOptions: options, repeats: map[result.Cell]int{}}
		// Two URLs may be one server, whose cache would give the second side a hit.
		d.pair = result.Pair{ID: newID(), Relaunched: launched && !options.Together, SameTags: launched}
		d.pair.Gates, d.pair.Force, d.pair.Shared = options.Gates, options.Force, shared(e.sides[0], e.sides[1])
		for i, s := range e.sides {
			s.run.Pair = new(d.pair)
			s.run.Pair.Side = string(rune('A' + i))
		}
		alternate := d.alternateRounds
		if d.pair.Relaunched {
			alternate = d.alternateLaunches
		}
		if err := alternate(ctx); err != nil && !errors.Is(err, errSpent) {
			return err
		}
		b := e.sides[1].run
		b.Checks = threshold.Require(b.Run, options.Thresholds)
		return nil
	})
}

// shared says what the two sides have in common if nothing tells them apart.
func shared(a, b *side) string {
	switch x, y := a.subject, b.subject; {
	case x.Model != y.Model || !bytes.Equal(x.ExtraBody, y.ExtraBody):
	case x.Command != "" && slices.Equal(strings.Fields(x.Command), strings.Fields(y.Command)):
		return "command"
	case x.Command+y.Command == "" && loading(a.address) == loading(b.address) &&
		a.address.URL.RequestURI() == b.address.URL.RequestURI():
		return "server"
	}
	return ""
}

// ready brings a side's server up and warms it.
func (d *duel) ready(ctx context.Context, s *side, cells []result.Cell) error {
	err := s.start(ctx)
	if err == nil {
		err = d.warmInTime(ctx, func(ctx context.Context) error { return d.warm(ctx, s, cells) })
	}
	if err != nil {
		return fmt.Errorf("%s: %w", s.subject.Label, err)
	}
	return d.sameCells()
}

func (d *duel) warm(ctx context.Context, s *side, cells []result.Cell) (err error) {
	if s.target == nil {
		if err = s.prepare(ctx); err == nil {
			cells, err = s.run.Cells, s.begin()
		}
		d.fewest = d.Fewest(d.pair.Relaunched, len(cells), d.Gates)
	} else {
		err = s.explain(s.greet(ctx))
	}
	if err != nil {
		return err
	}
	return s.explain(s.warm(ctx, cells))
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

func (d *duel) open() (cells []result.Cell) {
	cells, d.worrying = d.Open(d.sides[0].run.Run, d.sides[1].run.Run)
	return cells
}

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
	err := d.measureWithin(ctx, d.timeFor(t.cell), s, t)
	if errors.Is(err, errSpent) && s == d.sides[1] && len(d.sides[0].run.RoundsOf(t.cell)) == 0 {
		return cmp.Or(d.timeBaseline(ctx, t), err)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", s.subject.Label, err)
	}
	return nil
}

// timeBaseline gives A the round that B has overrun. Only that tells a hung B from a budget that is too small.
func (d *duel) timeBaseline(ctx context.Context, t turn) error {
	a, b := d.sides[0], d.sides[1]
	if d.pair.Relaunched {
		if err := b.stop(); err != nil {
			return err
		}
		if err := d.ready(ctx, a, []result.Cell{t.cell}); err != nil {
			return err
		}
	}
	return d.measureWithin(ctx, seconds(b.run.Overrun.Seconds)/2, a, t)
}
