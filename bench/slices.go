package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"screen/attack"
	"screen/bench/timeslice"
	"screen/result"
)

// A slicer lets the two launched servers of a comparison share the CPUs. Side 0 is A.
type slicer interface {
	// examine returns a timeslice.Unsound unless a side's warm server can be measured in slices.
	examine(ctx context.Context, side int) error
	// fitTogether returns one unless there is memory for both servers, once both have been examined.
	fitTogether() error
	// measure gives both sides a round at once. For so long, it may wait for other processes to leave the CPUs.
	measure(ctx context.Context, spec roundSpec, mayWait time.Duration) [2]attempt
	// dismiss says that there will be no slices.
	dismiss()
}

// trySlices reports whether slices are sound. It starts with A warm. If they are, it ends with both warm.
// Unless the user has vouched for it, the two are not up together before each has been examined alone.
func (x *alternation) trySlices(ctx context.Context) (bool, error) {
	err := x.examineBoth(ctx)
	if unsound, refused := errors.AsType[timeslice.Unsound](err); refused {
		x.slicer.dismiss()
		x.budget.announced = false // the early estimate counted on slices
		x.budget.progress.Note("the servers take turns, since time slices would not be sound: " + string(unsound))
		return false, nil
	}
	return err == nil, err
}

func (x *alternation) examineBoth(ctx context.Context) error {
	if err := x.examine(ctx, 0); err != nil {
		return err
	}
	oneAtATime := x.pair.Relaunched
	if oneAtATime {
		if err := x.stop(x.a); err != nil {
			return err
		}
	}
	if err := x.ready(ctx, x.b, nil); err != nil {
		return err
	}
	if err := x.examine(ctx, 1); err != nil || !oneAtATime {
		return err
	}
	if err := x.slicer.fitTogether(); err != nil {
		return err
	}
	return x.bringBackA(ctx)
}

// examine leaves a server that dies or hangs here to the rounds, since only they can call that a regression.
func (x *alternation) examine(ctx context.Context, i int) error {
	const leastTime, timesAsLong = 30 * time.Second, 20
	side := x.sides()[i]
	x.budget.progress.Doing("examining the server of " + side.run().Label)
	limit := leastTime + timesAsLong*max(x.launching/2, x.budget.estimate.of(side.run().Cells...))
	_, err := x.budget.clock.within(ctx, limit, func(ctx context.Context) error { return x.slicer.examine(ctx, i) })
	if err == nil || ctx.Err() != nil {
		return named(side, err)
	}
	if unsound, refused := errors.AsType[timeslice.Unsound](err); refused {
		return timeslice.Unsound(side.run().Label + " " + string(unsound))
	}
	return cmp.Or[error](x.stop(side), timeslice.Unsound(side.run().Label+" did not get through its examination"))
}

// bringBackA starts A beside B. Two servers that each work alone may still need the same port, lock or folder.
func (x *alternation) bringBackA(ctx context.Context) error {
	const timesAsLong, leastWait = 5, 10 * time.Second
	_, err := x.budget.clock.within(ctx, leastWait+timesAsLong*x.launching, func(ctx context.Context) error {
		if err := x.ready(ctx, x.a, x.a.run().Cells); err != nil {
			return err
		}
		_, err := x.b.warm(ctx, x.b.run().Cells[:1])
		return err
	})
	if err == nil || ctx.Err() != nil {
		return err
	}
	stopErr := errors.Join(x.stop(x.a), x.stop(x.b))
	return cmp.Or[error](stopErr, timeslice.Unsound("they do not run side by side"))
}

// measureInSlices gives both sides a round at once. Now and then it first launches both
// anew, because two launches of one program differ, and no number of rounds averages that out.
func (x *alternation) measureInSlices(ctx context.Context, spec roundSpec, open []result.Cell) error {
	const measuringPerLaunching = 8
	if x.budget.spent-x.spentAtLaunch > measuringPerLaunching*x.launching {
		if err := x.relaunch(ctx, open); err != nil {
			return err
		}
	}
	x.announce(spec)
	var attempts [2]attempt
	expired := x.budget.pay(ctx, x.budget.limitFor(spec.cell, len(attempts)), func(ctx context.Context) error {
		attempts = x.slicer.measure(ctx, spec, x.budget.limit()-x.budget.spent)
		return errors.Join(attempts[0].err, attempts[1].err)
	})
	var err error
	for i, side := range x.sides() {
		if other := attempts[1-i]; expired && other.err != nil && attempts[i].took < other.took/2 {
			continue // it was only waiting for the other side
		}
		sideErr := named(side, x.budget.settle(side, spec.cell, attempts[i], expired))
		err = cmp.Or(err, sideErr)
	}
	return err
}

func (x *alternation) relaunch(ctx context.Context, open []result.Cell) error {
	if err := errors.Join(x.stop(x.a), x.stop(x.b)); err != nil {
		return err
	}
	for _, side := range x.shuffled() {
		if err := x.ready(ctx, side, open); err != nil {
			return err
		}
	}
	x.spentAtLaunch = x.budget.spent
	return nil
}

// A liveSlicer works on real servers.
type liveSlicer struct {
	sides [2]*liveMeasurer
	pair  timeslice.Pair
	// freeMB is the memory that there was before either server, and neededMB what the examined ones took.
	freeMB, neededMB float64
}

// newLiveSlicer takes sides that have not been launched.
func newLiveSlicer(a, b *liveMeasurer) *liveSlicer {
	s := &liveSlicer{sides: [2]*liveMeasurer{a, b}, freeMB: timeslice.FreeMemoryMB()}
	for i, m := range s.sides {
		m.server.threads = timeslice.New(func() []int { return m.server.process.PIDs() })
		s.pair.Servers[i] = m.server.threads
	}
	return s
}

func (s *liveSlicer) dismiss() {
	for _, m := range s.sides {
		m.server.threads = nil
	}
}

// examine tries the lowest and the highest load: a wait shows best when nothing else runs, but may come only with load.
func (s *liveSlicer) examine(ctx context.Context, side int) error {
	m := s.sides[side]
	var rounds []timeslice.Rehearsal
	for _, cell := range extremeLoads(m.recorded.Cells) {
		rounds = append(rounds, func(clock *attack.OwnClock) ([]time.Duration, error) {
			return m.rehearse(ctx, cell, clock)
		})
	}
	err := m.server.threads.Examine(ctx, rounds)
	s.neededMB += valueOr(m.server.process.PeakMemoryMB(), 0)
	return err
}

// extremeLoads returns the cells with the fewest and the most requests at once.
func extremeLoads(cells []result.Cell) []result.Cell {
	fewest, most := cells[0], cells[0]
	for _, cell := range cells {
		if promptsAtOnce(cell) < promptsAtOnce(fewest) {
			fewest = cell
		} else if promptsAtOnce(cell) > promptsAtOnce(most) {
			most = cell
		}
	}
	return firstOfEachLoad([]result.Cell{fewest, most})
}

func (s *liveSlicer) fitTogether() error {
	const growth = 1.5 // caches fill as the rounds go on
	if needed := growth * s.neededMB; needed > s.freeMB {
		return timeslice.Unsound(fmt.Sprintf("together they may need %.0f MB, and %.0f are free", needed, s.freeMB))
	}
	return nil
}

func (s *liveSlicer) measure(ctx context.Context, spec roundSpec, mayWait time.Duration) (attempts [2]attempt) {
	patient, cancel := context.WithTimeout(ctx, mayWait)
	defer cancel()
	s.pair.Alternate(patient, func(side int, share *timeslice.Share) {
		own, began := spec, share.Clock.Now()
		own.share = share
		attempts[side].round, attempts[side].err = s.sides[side].measure(ctx, own)
		attempts[side].took = share.Clock.Now() - began
	})
	return attempts
}
