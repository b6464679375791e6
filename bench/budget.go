package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"screen/result"
	"screen/setting"
)

// errSpent ends a comparison whose budget is used up. It is no failure.
var errSpent = errors.New("the budget is spent")

// A budget keeps the time of a comparison.
type budget struct {
	// given is the user's own limit. Without one, the default gives way to what a verdict needs.
	given    time.Duration
	plan     *checkedPlan
	progress Progress
	clock    clock
	estimate *estimator

	// fewest is the number of samples of a cell without which there can be no verdict.
	fewest int
	// worrying says that B looks much worse so far.
	worrying bool
	spent    time.Duration
	// longestWarming is the longest that a side has taken to get ready.
	longestWarming time.Duration
	// announced says that the user has been given an estimate of the whole.
	announced bool
}

func newBudget(given time.Duration, plan *checkedPlan, progress Progress, clock clock) *budget {
	return &budget{given: given, plan: plan, progress: progress, clock: clock, estimate: newEstimator(plan)}
}

// A sample is the next step of a comparison: a pair of rounds, or a pair of launches.
type sample struct {
	cells []result.Cell
	// rounds is how many it takes of each of its cells, on both sides together.
	rounds int
	// before is how many samples those cells have already.
	before int
}

// affords reports whether there is time for the next sample, and tells the user how long the open cells will take.
func (b *budget) affords(next sample, open []result.Cell) bool {
	roundsNeeded := time.Duration(next.rounds * b.fewest)
	needed := b.estimate.of(open...) * roundsNeeded
	if needed == 0 {
		return true
	}
	limit := cmp.Or(b.given, max(DefaultBudget, needed))
	if !b.announced {
		b.announced = true
		b.progress.Note(fmt.Sprintf("a verdict takes about %v of measuring at the least; the budget is %v",
			roughly(needed), roughly(limit)))
	}
	if b.spent == 0 { // even one pair can show a B that is several times slower
		b.progress.Expect(min(limit, needed))
		return true
	}
	tooFew := next.before < b.fewest
	// A B that looks much worse may yet be shown to be so, with fewer samples than a pass takes.
	if tooFew && b.given > 0 && !b.worrying && b.atLeast(open)*roundsNeeded > limit {
		b.progress.Note(fmt.Sprintf("%s %v cannot yield a verdict; give at least %v, or a smaller workload",
			setting.Budget, b.given, roughly(needed)))
		return false
	}
	binding := b.given > 0 || !tooFew
	if binding && b.spent+b.estimate.of(next.cells...)*time.Duration(next.rounds) > limit {
		return false
	}
	if soonest := min(limit, needed); tooFew && b.spent < soonest { // on a quiet machine, that is all it takes
		b.progress.Expect(soonest - b.spent)
	} else if binding {
		b.progress.ExpectAtMost(limit - b.spent)
	}
	return true
}

// isTight reports that not every open cell can have as much time as the slowest needs for its fewest pairs.
func (b *budget) isTight(open []result.Cell) bool {
	const roundsInPair, allowance = 2, 2
	return slices.ContainsFunc(open, func(c result.Cell) bool {
		return b.estimate.of(c)*time.Duration(allowance*roundsInPair*b.fewest*len(open)) > b.limit()
	})
}

// limit is the budget as it was asked for.
func (b *budget) limit() time.Duration { return cmp.Or(b.given, DefaultBudget) }

// atLeast returns the time for one round of each cell. It halves the guess for a cell
// that has not run, so that a comparison is not given up on a guess.
func (b *budget) atLeast(cells []result.Cell) (total time.Duration) {
	for _, cell := range cells {
		total += cmp.Or(b.estimate.known[cell], b.estimate.of(cell)/2)
	}
	return total
}

func roughly(d time.Duration) time.Duration { return max(time.Second, d.Round(time.Second)) }

// aim is the time in which a verdict should come. The rest of the budget is for a machine that turns out noisy.
func (b *budget) aim() time.Duration {
	const usual = 2 * time.Minute
	return max(min(b.limit(), usual), b.limit()/(DefaultBudget/usual))
}

// limitFor returns how long so many rounds of a cell may take, or 0 for no limit. The default budget
// is not the user's own limit, so it cuts off only what takes far longer than it did before.
func (b *budget) limitFor(cell result.Cell, rounds int) time.Duration {
	const leastGrace, timesAsLong = 5 * time.Second, 10 // a round that is merely late should count
	if b.given > 0 {
		return max(0, b.given-b.spent) + max(leastGrace, b.given/10)
	}
	if took, known := b.estimate.known[cell]; known {
		return max(DefaultBudget-b.spent, time.Minute, timesAsLong*took*time.Duration(rounds))
	}
	return 0
}

// An attempt is what came of one side's round.
type attempt struct {
	round result.Round
	err   error
	// took counts only the time in which the server was allowed to run.
	took time.Duration
}

// measure pays for a round. One that outlasts limit is abandoned and recorded as an overrun, and gives errSpent.
func (b *budget) measure(ctx context.Context, side measurer, spec roundSpec, limit time.Duration) error {
	tried := attempt{took: limit}
	expired := b.pay(ctx, limit, func(ctx context.Context) error {
		tried.round, tried.err = side.measure(ctx, spec)
		return tried.err
	})
	return b.settle(side, spec.cell, tried, expired)
}

// pay charges the budget for some work, and reports whether that had to be cancelled after limit.
func (b *budget) pay(ctx context.Context, limit time.Duration, work func(context.Context) error) (expired bool) {
	began := b.clock.now()
	expired, _ = b.clock.within(ctx, limit, work) // the work keeps its own error
	b.spent += b.clock.now().Sub(began)
	return expired
}

// settle learns from an attempt, or records it as an overrun.
func (b *budget) settle(side measurer, cell result.Cell, tried attempt, expired bool) error {
	if tried.err == nil {
		b.estimate.learn(cell, seconds(tried.round.Tally.WallS))
	} else if expired {
		side.run().Overrun = &result.Overrun{Cell: cell, Seconds: tried.took.Seconds()}
		return errSpent
	}
	return tried.err
}

// limitWarming keeps a server that hangs before its first round from outlasting a given budget by far.
// Warming is not paid from the budget, and may include loading a model.
func (b *budget) limitWarming(ctx context.Context, warm func(context.Context) error) error {
	const leastWarming, unknownWarming, timesTheOther = 10 * time.Second, time.Minute, 10
	var limit time.Duration
	if b.given > 0 {
		limit = max(b.given, leastWarming) + cmp.Or(timesTheOther*b.longestWarming, unknownWarming)
	}
	began := b.clock.now()
	expired, err := b.clock.within(ctx, limit, warm)
	b.longestWarming = max(b.longestWarming, b.clock.now().Sub(began))
	if expired {
		return fmt.Errorf("the server had not answered its warm-up after %v; check that it is not stuck, or raise %s",
			roughly(limit), setting.Budget)
	}
	return err
}
