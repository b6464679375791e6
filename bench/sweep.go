package bench

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"screen/result"
	"screen/setting"
	"screen/targets"
	"screen/threshold"
)

const (
	// DefaultSweepRepeat is the number of rounds of each cell. A verdict on two sweeps needs several.
	DefaultSweepRepeat = 5
	// DefaultSweepBudget is the time to which a sweep is sized, if its plan leaves that open.
	DefaultSweepBudget = 3 * time.Minute
)

// A Sweep measures every cell of a plan on one server.
type Sweep struct {
	Subject Subject
	Plan    Plan
	// Budget, if set, is the time to which the sizes and rounds that the plan leaves open are fitted.
	Budget time.Duration
	// Imprecise, if set, returns the cells that are worth more rounds, as verdict.Imprecise does.
	// They get them while there is time, unless the plan gives a count.
	Imprecise func(*result.Run) []result.Cell
	// Require are limits that every cell is checked against.
	Require []threshold.Threshold
	// Shard, if set, has this client carry one share of the plan's load.
	Shard *result.Shard
	// Profile, if set, adds an unmeasured round of each cell under the server's profiler.
	Profile *targets.Profile
	// ShowOutput, if set, receives generated text as it comes.
	ShowOutput io.Writer
}

// Validate says why the sweep would be refused, if it would.
func (s Sweep) Validate() error {
	_, err := s.check()
	return err
}

func (s Sweep) check() (*checkedPlan, error) {
	usualRepeat := DefaultSweepRepeat
	if like := s.Plan.Like; like != nil && like.Kind == result.SweepRun {
		usualRepeat = cmp.Or(like.Config.Repeat, usualRepeat)
	}
	plan, err := s.Plan.check(usualRepeat)
	if err != nil {
		return nil, err
	}
	// Shards could not agree on sizes or rounds, and a limit must not be met by asking less.
	fitted := s.Shard == nil && len(s.Require) == 0
	leftOpen := !s.Plan.givesLengthOrCount() && s.Plan.Repeat == 0 && (s.Plan.Like == nil || s.Plan.Like.Config.Sized)
	plan.timed = s.Shard == nil && s.Budget > 0 || fitted && leftOpen
	plan.sizable = plan.timed && fitted && s.Plan.scales() && s.Plan.Like == nil
	if s.Shard != nil {
		if len(s.Require) > 0 && s.Shard.Count > 1 {
			return nil, fmt.Errorf("a shard sees only its own share; give %s to the report that merges the shards",
				setting.Require)
		}
		if err := plan.carry(s.Shard); err != nil {
			return nil, err
		}
	}
	return plan, cmp.Or(inRange(setting.Budget, 0, maxDuration, s.Budget), s.Subject.validate(setting.BaseURL))
}

// Sweep runs a sweep. It returns the run, if one was begun, also with an error.
func (l Lab) Sweep(ctx context.Context, s Sweep) (*result.Run, error) {
	plan, err := s.check()
	if err != nil {
		return nil, err
	}
	var profileErr error // it does not spoil the rounds before it
	run, err := l.conductOne(ctx, result.SweepRun, plan, s.Subject, func(m *liveMeasurer) error {
		m.show = s.ShowOutput
		sweep := sweeper{
			m: m, plan: plan, progress: m.lab.Progress, clock: systemClock{}, budget: s.Budget, imprecise: s.Imprecise,
		}
		if s.Budget > 0 && !plan.timed {
			m.note("%s does not apply to shards, which must all measure the same rounds", setting.Budget)
		}
		if plan.sizable {
			sweep.earlier = earlierRuns(l.Store)
		}
		if err := sweep.prepare(ctx); err != nil {
			return err
		}
		if s.Profile != nil {
			if err := m.server.target.CanProfile(ctx, *s.Profile); err != nil {
				return err
			}
		}
		if err := sweep.measure(ctx); err != nil {
			return err
		}
		m.recorded.Checks = threshold.Require(m.recorded, s.Require)
		if s.Profile != nil {
			profileErr = m.lab.hideKeys(m.profile(ctx, *s.Profile))
		}
		return nil
	})
	return run, cmp.Or(err, profileErr)
}

func (m *liveMeasurer) profile(ctx context.Context, profile targets.Profile) error {
	for _, cell := range m.recorded.Cells {
		m.lab.Progress.Doing("profiling " + cell.Among(m.recorded.Cells))
		prompts := m.workload.round(m.plan.newRound(cell, 0))
		if err := m.setCache(ctx, prompts); err != nil {
			return err
		}
		err := m.server.target.Profiled(ctx, profile, func() error {
			_, err := m.server.client.Round(ctx, m.attackPlan(ctx, prompts))
			return err
		})
		if err != nil {
			return m.server.explain(err)
		}
	}
	m.lab.Progress.Note("the server has written its profiles")
	return nil
}
