package bench

import (
	"errors"
	"testing"
	"time"

	"screen/result"
)

func (l *fakeLab) sweep(t *testing.T, m *fakeMeasurer) error {
	return l.sweepWith(t, &sweeper{m: m})
}

func (l *fakeLab) sweepWith(t *testing.T, s *sweeper) error {
	s.plan, s.progress, s.clock = l.plan, l, &l.clock
	if err := s.prepare(t.Context()); err != nil {
		return err
	}
	return s.measure(t.Context())
}

func TestSweepSpreadsEachCellsRoundsOverTheRun(t *testing.T) {
	lab := newFakeLab(t, Plan{Concurrency: []int{1, 4, 8}, Repeat: 2})
	m := lab.measurer("A")
	m.skips = []result.Load{result.Concurrency(8)}
	wantError(t, "sweep", lab.sweep(t, m), "")
	wantEqual(t, "calls", lab.calls, []string{
		"A start", "A prepare", "A begin", "A warm 2",
		"A measure c=1", "A measure c=4", "A measure c=1", "A measure c=4",
	})
	tags := map[uint64]bool{}
	for i, spec := range m.specs {
		tags[spec.firstTag] = true
		if spec.repeat != i/2 {
			t.Errorf("round %d: got repeat %d, want %d", i, spec.repeat, i/2)
		}
	}
	if len(tags) != 4 {
		t.Errorf("got %d different tags, want one for each of 4 rounds", len(tags))
	}
}

func TestSweepEstimatesFromItsFirstRequest(t *testing.T) {
	lab := newFakeLab(t, Plan{Concurrency: []int{2}, Repeat: 3})
	m := lab.measurer("A")
	m.roundTime = 10 * time.Second
	wantError(t, "sweep", lab.sweep(t, m), "")
	// The fake's first request is seen as its round ends, so the first two estimates are the same.
	wantEqual(t, "time left", lab.expected, []time.Duration{20 * time.Second, 20 * time.Second, 10 * time.Second})
}

func TestSweepDropsOnlyACellThatAlwaysTimesOut(t *testing.T) {
	lab := newFakeLab(t, Plan{Concurrency: []int{1, 4}, Repeat: 3})
	m := lab.measurer("A")
	m.alter = func(spec roundSpec, round *result.Round) error {
		if spec.cell.Load.Level == 4 || spec.repeat == 1 {
			round.NOK, round.NErrors, round.Tally.TimedOut = 0, round.NRequests, int64(round.NRequests)
			round.Errors = []string{"timed out"}
		}
		return nil
	}
	wantError(t, "sweep", lab.sweep(t, m), "")
	wantEqual(t, "rounds", lab.callsWith("measure"),
		[]string{"A measure c=1", "A measure c=4", "A measure c=1", "A measure c=1"})
	wantError(t, "Unserved", Unserved(m.run()), "nothing succeeded at c=4: timed out")
}

func TestSweepEndsAtAnError(t *testing.T) {
	lab := newFakeLab(t, Plan{Repeat: 5})
	m := lab.measurer("A")
	m.alter = func(spec roundSpec, _ *result.Round) error {
		if spec.repeat == 1 {
			return errors.New("the server went away")
		}
		return nil
	}
	wantError(t, "sweep", lab.sweep(t, m), "went away")
	if len(m.specs) != 4 {
		t.Errorf("got %d rounds begun, want 4", len(m.specs))
	}
}

func TestShardsKeepOneTimetableThoughACellIsSkipped(t *testing.T) {
	lab := newFakeLab(t, Plan{Concurrency: []int{2, 4, 8}, Duration: 10 * time.Second, Repeat: 2})
	start := lab.clock.now().Add(time.Minute)
	wantError(t, "shard", lab.plan.carry(&result.Shard{Index: 1, Count: 2, StartAt: start}), "")
	m := lab.measurer("A")
	m.skips = []result.Load{result.Concurrency(4)}
	wantError(t, "sweep", lab.sweep(t, m), "")
	var starts []float64
	for _, spec := range m.specs {
		starts = append(starts, spec.startAt.Sub(start).Seconds())
	}
	wantEqual(t, "seconds after the start", starts, []float64{0, 30, 45, 75})
}
