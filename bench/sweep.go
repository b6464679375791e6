package bench

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"screen/result"
	"screen/setting"
	"screen/targets"
	"screen/threshold"
)

// DefaultSweepRepeat is the number of rounds of each cell. A verdict on two sweeps needs several.
const DefaultSweepRepeat = 5

// A Sweep measures every cell of a plan on one server.
type Sweep struct {
	Subject Subject
	Plan    Plan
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
	plan, err := s.Plan.check(DefaultSweepRepeat)
	if err != nil {
		return nil, err
	}
	if s.Shard != nil {
		if len(s.Require) > 0 && s.Shard.Count > 1 {
			return nil, fmt.Errorf("a shard sees only its own share; give %s to the report that merges the shards",
				setting.Require)
		}
		if err := plan.carry(s.Shard); err != nil {
			return nil, err
		}
	}
	return plan, s.Subject.validate(setting.BaseURL)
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
		if err := m.prepare(ctx); err != nil {
			return err
		}
		if s.Profile != nil {
			if err := m.server.target.CanProfile(*s.Profile); err != nil {
				return err
			}
		}
		if err := sweep(ctx, m, plan, m.lab.Progress, systemClock{}); err != nil {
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

// sweep goes through the cells of a prepared run Repeat times, so that each cell's rounds span the whole run.
// A cell that has never done anything but time out is not repeated.
func sweep(ctx context.Context, m measurer, plan *checkedPlan, progress Progress, clock clock) error {
	run, estimate := m.run(), newEstimator(plan)
	if err := m.begin(); err != nil {
		return err
	}
	if err := m.warm(ctx, run.Cells); err != nil {
		return err
	}
	cells := slices.Clone(run.Cells)
	for repeat := range plan.Repeat {
		for _, cell := range slices.Clone(cells) {
			spec := plan.onTimetable(plan.newRound(cell, repeat))
			progress.Doing(fmt.Sprintf("round %d/%d of %s", repeat+1, plan.Repeat, cell.Among(run.Cells)))
			began := clock.now()
			if spec.startAt.After(began) {
				began = spec.startAt
			}
			announce := func() {
				thisPass := estimate.of(cells[slices.Index(cells, cell):]...)
				laterPasses := estimate.of(cells...) * time.Duration(plan.Repeat-repeat-1)
				progress.Expect(thisPass + laterPasses - clock.now().Sub(began))
			}
			if estimate.of(cell) > 0 {
				announce()
			} else {
				spec.observe = func(r *result.Request) {
					if estimate.known[cell] == 0 { // the first request to end gives the first estimate
						estimate.learn(cell, seconds(r.Elapsed/1000)*time.Duration(estimate.waves(cell)))
						announce()
					}
				}
			}
			round, err := m.measure(ctx, spec)
			if err != nil {
				return err
			}
			estimate.learn(cell, seconds(round.Tally.WallS))
			if round.Tally.TimedOut == int64(round.NRequests) && !served(run.RoundsOf(cell)) {
				cells = slices.DeleteFunc(cells, func(c result.Cell) bool { return c == cell })
			}
		}
	}
	return nil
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
