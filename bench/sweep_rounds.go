package bench

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"screen/internal/lists"
	"screen/result"
	"screen/setting"
)

// fewestRounds of each cell are measured however long they take, since one round has no interval.
const fewestRounds = 2

// mostTimesThePlanned limits the passes of a noisy sweep, since more would not narrow an interval that drift has set.
// The rounds of a reduced sweep are too short for that to hold, so only the time limits them.
const mostTimesThePlanned = 4

// A sweeper goes through the cells again and again, so that each cell's rounds span the whole run.
type sweeper struct {
	m        measurer
	plan     *checkedPlan
	progress Progress
	clock    clock
	// budget is the user's own limit, if any.
	budget time.Duration
	// imprecise may be nil.
	imprecise func(*result.Run) []result.Cell
	// earlier are the runs whose sizes this one may take.
	earlier []result.Header

	estimate *estimator
	began    time.Time
	// first is shown once it is clear that the user would otherwise wait for figures.
	first firstReply
	// cells are those still worth measuring.
	cells     []result.Cell
	announced bool
	// reduced says that the usual sizes did not fit.
	reduced bool
}

// prepare brings the run to where its cells are known.
func (s *sweeper) prepare(ctx context.Context) error {
	if err := s.m.start(ctx); err != nil {
		return err
	}
	s.estimate, s.began = newEstimator(s.plan), s.clock.now()
	first, err := s.m.open(ctx)
	if err != nil {
		return err
	}
	s.first, s.began = first, s.began.Add(first.loading())
	if err := s.size(ctx); err != nil {
		return err
	}
	return s.m.prepare(ctx)
}

func (s *sweeper) measure(ctx context.Context) error {
	s.cells = slices.Clone(s.m.run().Cells)
	s.m.run().Config.BudgetS = s.budget.Seconds()
	if err := s.m.begin(); err != nil {
		return err
	}
	s.expect(s.estimate.warming(s.cells)+s.estimate.of(s.cells...), 1)
	waves, err := s.m.warm(ctx, s.cells)
	if err != nil {
		return err
	}
	s.estimate.learnWaves(waves...)
	for done := 0; ; done++ {
		pass := s.nextPass(done)
		if len(pass) == 0 {
			return nil
		}
		for i := range pass {
			if err := s.measureFirst(ctx, pass[i:]); err != nil {
				return err
			}
		}
	}
}

// nextPass returns the cell of each round that comes next, after so many passes.
func (s *sweeper) nextPass(done int) []result.Cell {
	run := s.m.run()
	if done < s.plan.Repeat {
		if s.mayCut() && done >= fewestRounds && !s.affords(s.estimate.of(s.cells...)) {
			s.progress.Note(fmt.Sprintf("%v allows %d rounds of each cell; %s sets another time",
				s.limit(), done, setting.Budget))
			return nil
		}
		return slices.Clone(s.cells)
	}
	if !s.mayExtend() || !s.reduced && done >= mostTimesThePlanned*s.plan.Repeat {
		return nil
	}
	open := lists.Filter(s.imprecise(run), func(c result.Cell) bool { return slices.Contains(s.cells, c) })
	if len(open) == 0 {
		return nil
	}
	if pass := s.inEqualTimes(open); s.affords(s.estimate.of(pass...)) {
		return pass
	}
	if !s.affords(s.estimate.of(open...)) {
		s.progress.Note(fmt.Sprintf("after %v the rounds of %s still vary so much that a diff may be inconclusive",
			s.limit(), open[0].Among(run.Cells)))
		return nil
	}
	return open
}

// inEqualTimes repeats the quicker cells until each takes about as long as the slowest. Their short rounds vary most.
func (s *sweeper) inEqualTimes(cells []result.Cell) (pass []result.Cell) {
	const mostRounds = 8
	var slowest time.Duration
	for _, cell := range cells {
		slowest = max(slowest, s.estimate.of(cell))
	}
	for n := range time.Duration(mostRounds) {
		pass = append(pass, lists.Filter(cells, func(c result.Cell) bool {
			return n == 0 || (n+1)*s.estimate.of(c) <= slowest
		})...)
	}
	return pass
}

func (s *sweeper) mayCut() bool { return s.plan.given.Repeat == 0 && s.plan.timed }

// mayExtend reports that noisy cells get further rounds. Rounds that differ in their work do not show their noise.
func (s *sweeper) mayExtend() bool {
	p := s.plan
	countOpen := p.given.Repeat == 0 && (s.budget > 0 || p.NumRequests == 0 && p.Duration == 0 && p.Trace == "")
	return s.imprecise != nil && countOpen && !p.sharded() && p.workload().Rounds != result.Walking
}

func (s *sweeper) limit() time.Duration { return cmp.Or(s.budget, DefaultSweepBudget) }

// affords reports that some work would end in time, even if it ran a little late.
func (s *sweeper) affords(work time.Duration) bool {
	const allowance = 1.1
	return s.clock.now().Sub(s.began)+seconds(allowance*work.Seconds()) <= s.limit()-s.limit()/50
}

// measureFirst measures a round of the first of the cells that are left in a pass.
// A cell that has never done anything but time out is not repeated.
func (s *sweeper) measureFirst(ctx context.Context, left []result.Cell) error {
	run, cell := s.m.run(), left[0]
	repeat := len(run.RoundsOf(cell))
	spec := s.plan.onTimetable(s.plan.newRound(cell, repeat))
	if repeat < s.plan.Repeat {
		s.progress.Doing(fmt.Sprintf("round %d/%d of %s", repeat+1, s.plan.Repeat, cell.Among(run.Cells)))
	} else {
		s.progress.Doing(fmt.Sprintf("round %d of %s, which is noisy", repeat+1, cell.Among(run.Cells)))
	}
	began := s.clock.now()
	if spec.startAt.After(began) {
		began = spec.startAt
	}
	expect := func() { s.expect(s.estimate.of(left...)-s.clock.now().Sub(began), repeat+1) }
	if s.estimate.of(cell) > 0 {
		expect()
	} else {
		spec.observe = func(r *result.Request) {
			if s.estimate.known[cell] == 0 { // the first request to end gives the first estimate
				s.estimate.learn(cell, seconds(r.Elapsed/1000)*time.Duration(s.estimate.waves(cell)))
				expect()
			}
		}
	}
	round, err := s.m.measure(ctx, spec)
	if err != nil {
		return err
	}
	s.estimate.learn(cell, s.clock.now().Sub(began))
	if round.Tally.TimedOut == int64(round.NRequests) && !served(run.RoundsOf(cell)) {
		s.cells = slices.DeleteFunc(s.cells, func(c result.Cell) bool { return c == cell })
	}
	return nil
}

// expect tells the user the time left, if it is known, given that of the pass under way and how many have begun.
func (s *sweeper) expect(thisPass time.Duration, passes int) {
	pass, left := s.estimate.of(s.cells...), thisPass
	if pass == 0 {
		if s.plan.longestInput() == 0 { // the warm-up will not tell how long the user's own prompts take
			s.showFirst()
		}
		return
	}
	if passes > s.plan.Repeat {
		s.progress.ExpectAtMost(s.limit() - s.clock.now().Sub(s.began))
		return
	}
	later := s.plan.Repeat - passes
	for s.mayCut() && later > 0 && passes+later > fewestRounds && !s.affords(left+time.Duration(later)*pass) {
		later--
	}
	left += time.Duration(later) * pass
	s.progress.Expect(left)

	const worthSaying = 10 * time.Second
	whole := s.clock.now().Sub(s.began) + left
	if !s.announced && whole >= worthSaying {
		s.showFirst()
		text := fmt.Sprintf("the sweep takes about %v", roughly(whole))
		if s.mayExtend() && s.affords(left+pass) {
			text += fmt.Sprintf(", or up to %v if its rounds are noisy", roughly(s.longest(whole)))
		}
		s.progress.Note(text)
	}
	s.announced = true
}

// longest returns how long the sweep takes if every cell stays noisy, given how long its planned rounds take.
func (s *sweeper) longest(planned time.Duration) time.Duration {
	if s.reduced {
		return s.limit()
	}
	further := time.Duration((mostTimesThePlanned - 1) * s.plan.Repeat)
	return min(s.limit(), planned+further*s.estimate.of(s.inEqualTimes(s.cells)...))
}

func (s *sweeper) showFirst() {
	s.first.show(s.progress, s.m.run().Label)
	s.first = firstReply{}
}
