package bench

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"screen/result"
	"screen/targets"
	"screen/threshold"
)

// SweepOptions are what a sweep has beyond its plan.
type SweepOptions struct {
	// Profile, if set, adds an unmeasured round of each cell under the server's profiler.
	Profile    *targets.Profile
	Thresholds []threshold.Threshold
}

// Sweep measures every cell of the plan. It returns the run, if there is one, also with an error.
func (l *Lab) Sweep(ctx context.Context, plan *Plan, subject Subject, options SweepOptions) (*result.Run, error) {
	var profileErr error // it does not spoil the rounds before it
	run, err := l.conductOne(ctx, plan, subject, func(s *side) error {
		if err := s.prepare(ctx); err != nil {
			return err
		}
		if options.Profile != nil {
			if err := s.target.CanProfile(*options.Profile); err != nil {
				return err
			}
		}
		if err := s.begin(); err != nil {
			return err
		}
		if err := s.warm(ctx, s.run.Cells); err != nil {
			return s.explain(err)
		}
		if err := s.cycle(ctx); err != nil {
			return err
		}
		s.run.Checks = threshold.Require(s.run.Run, options.Thresholds)
		if options.Profile != nil {
			profileErr = s.profile(ctx, *options.Profile)
		}
		return nil
	})
	return run, cmp.Or(err, profileErr)
}

func (l *Lab) conductOne(ctx context.Context, plan *Plan, subject Subject, body func(*side) error) (*result.Run, error) {
	runs, err := l.conduct(ctx, plan, []Subject{subject}, func(e *experiment) error { return body(e.sides[0]) })
	if len(runs) == 0 {
		return nil, err
	}
	return runs[0], err
}

// cycle goes through the cells Repeat times, so that each cell's rounds span the whole
// run. A cell that has never done anything but time out is not repeated.
func (s *side) cycle(ctx context.Context) error {
	cells := slices.Clone(s.run.Cells)
	for repeat := range s.plan.Repeat {
		for _, cell := range slices.Clone(cells) {
			t := newTurn(cell, repeat)
			s.keepTimetable(&t)
			s.Progress.Doing(fmt.Sprintf("round %d/%d of %s", repeat+1, s.plan.Repeat, cell.Among(s.run.Cells)))
			began := time.Now()
			if t.startAt.After(began) {
				began = t.startAt
			}
			expect := func() {
				left := s.costs.of(cells[slices.Index(cells, cell):]...) + s.costs.of(cells...)*time.Duration(s.plan.Repeat-repeat-1)
				s.Progress.Expect(left - time.Since(began))
			}
			if s.costs.of(cell) > 0 {
				expect()
			} else {
				t.observe = s.costs.guessFromFirstRequest(cell, expect)
			}
			round, err := s.measure(ctx, t)
			if err != nil {
				return err
			}
			if round.Tally.TimedOut == int64(round.NRequests) && !served(s.run.RoundsOf(cell)) {
				cells = slices.DeleteFunc(cells, func(c result.Cell) bool { return c == cell })
			}
		}
	}
	return nil
}

// keepTimetable gives a round the start that every shard gives it.
func (s *side) keepTimetable(t *turn) {
	if s.plan.period() == 0 {
		return
	}
	place := t.repeat*len(s.plan.Cells) + slices.Index(s.plan.Cells, t.cell)
	t.startAt = s.plan.Shard.StartAt.Add(time.Duration(place) * s.plan.period())
	if s.data.trace != nil {
		t.tags = uint64(t.startAt.UnixMilli()) // blocks are shared across shards too
	}
}

func (s *side) profile(ctx context.Context, profile targets.Profile) error {
	for _, cell := range s.run.Cells {
		s.Progress.Doing("profiling " + cell.Among(s.run.Cells))
		sc := s.speakers[cell].script(newTurn(cell, 0).tags)
		if err := s.setCache(ctx, sc); err != nil {
			return err
		}
		plan := s.attackPlan(ctx, sc)
		plan.OnRequest = func(*result.Request) {}
		err := s.target.Profiled(ctx, profile, func() error {
			_, err := s.client.Round(ctx, plan)
			return err
		})
		if err != nil {
			return s.explain(err)
		}
	}
	s.Progress.Note("the server has written its profiles")
	return nil
}
