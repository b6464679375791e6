package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"screen/attack"
	"screen/result"
)

// DefaultBudget is the measuring time of a comparison, unless a verdict needs more.
const DefaultBudget = 10 * time.Minute

// errSpent ends a comparison whose budget is, or would be, used up. It is no failure.
var errSpent = errors.New("the budget is spent")

// afford returns errSpent if there is no time for one more sample of the next cells, which
// have so many samples already. A sample takes so many rounds of each cell.
func (d *duel) afford(open []result.Cell, have, rounds int, next ...result.Cell) error {
	if d.spent == 0 {
		return nil
	}
	needed := d.costs.of(open...) * time.Duration(rounds*d.fewest)
	budget := cmp.Or(d.Budget, max(DefaultBudget, needed))
	if measured := len(d.sides[0].run.Rounds); measured == rounds/2*len(next) {
		d.Progress.Note(fmt.Sprintf("a verdict takes about %v of measuring at the least; the budget is %v",
			roughly(needed), roughly(budget)))
	}
	// A B that looks much worse may yet be shown to be so, with fewer samples than a pass takes.
	if have < d.fewest && d.Budget > 0 && !d.worrying && d.surelyNeeded(open, rounds) > budget {
		d.Progress.Note(fmt.Sprintf("--budget %v cannot yield a verdict; give at least %v, or a smaller workload",
			d.Budget, roughly(needed)))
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

// timeFor is how long the next round of a cell may take, or 0 for no limit. The default budget
// is not the user's own limit, so it cuts off only what takes far longer than it did before.
func (d *duel) timeFor(cell result.Cell) time.Duration {
	const leastGrace, timesAsLong = 5 * time.Second, 10 // a round that is merely late should count
	switch {
	case d.Budget > 0:
		return max(0, d.Budget-d.spent) + max(leastGrace, d.Budget/10)
	case slices.ContainsFunc(d.sides, func(s *side) bool { return slices.Contains(s.run.Measured(), cell) }):
		return max(DefaultBudget-d.spent, time.Minute, timesAsLong*d.costs.of(cell))
	}
	return 0
}

// measureWithin abandons a round that outlasts limit, records that, and returns errSpent.
func (d *duel) measureWithin(ctx context.Context, limit time.Duration, s *side, t turn) error {
	began := time.Now()
	expired, err := within(ctx, limit, func(ctx context.Context) error {
		_, err := s.measure(ctx, t)
		return err
	})
	d.spent += time.Since(began)
	if expired {
		s.run.Overrun = &result.Overrun{Cell: t.cell, Seconds: limit.Seconds()}
		return errSpent
	}
	return err
}

// warmInTime keeps a server that hangs before its first round from outlasting a given budget by far.
// Warming is not paid from the budget, and may include loading a model.
func (d *duel) warmInTime(ctx context.Context, warm func(context.Context) error) error {
	const leastWarming, unknownWarming, timesTheOther = 10 * time.Second, time.Minute, 10
	var limit time.Duration
	if d.Budget > 0 {
		limit = max(d.Budget, leastWarming) + cmp.Or(timesTheOther*d.warming, unknownWarming)
	}
	began := time.Now()
	expired, err := within(ctx, limit, warm)
	d.warming = max(d.warming, time.Since(began))
	if expired {
		return fmt.Errorf("the server had not answered its warm-up after %v; check that it is not stuck, or raise --budget",
			roughly(limit))
	}
	return err
}

// within runs work, and reports whether it had to be cancelled after limit; 0 is no limit.
// Time for which this process was stopped does not count.
func within(ctx context.Context, limit time.Duration, work func(context.Context) error) (expired bool, err error) {
	if limit == 0 {
		return false, work(ctx)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for deadline := attack.Awake() + limit; attack.Awake() < deadline; {
			select {
			case <-time.After(deadline - attack.Awake()):
			case <-ctx.Done():
				return
			}
		}
		cancel(errSpent)
	}()
	err = work(ctx)
	return err != nil && errors.Is(context.Cause(ctx), errSpent), err
}
