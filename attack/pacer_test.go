package attack

import (
	"math"
	"slices"
	"testing"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"screen/internal/sim"
	"screen/result"
)

func perSecond(n int) vegeta.Rate { return vegeta.Rate{Freq: n, Per: time.Second} }

func TestArrivalsHaveTheirRateAndShape(t *testing.T) {
	const n = 4001
	for shape, want := range map[float64]float64{0: 0, 1: 1, 0.25: 2, 4: 0.5} {
		schedule := Arrivals(100, shape, 7, n)
		var last time.Duration
		var squares float64
		for i := 1; i < n; i++ {
			due := schedule.Due(i)
			squares += math.Pow((due-last).Seconds()*100-1, 2)
			last = due
		}
		variation := math.Sqrt(squares / n)
		if math.Abs(last.Seconds()-40) > 1e-6 || math.Abs(variation-want) > 0.1*want+1e-6 {
			t.Errorf("shape %v: got an end at %v and a variation of %v, want 40s and %v", shape, last, variation, want)
		}
	}
}

func TestArrivalsAreDueAtTheirTimesHoweverLateTheLoopIs(t *testing.T) {
	const n = 200
	sine := vegeta.SinePacer{Period: 2 * time.Second, Mean: perSecond(100), Amp: perSecond(50)}
	for name, c := range map[string]struct {
		pacer           vegeta.Pacer
		last, tolerance time.Duration
	}{
		"schedule": {Arrivals(100, 1, 1, n), 1990 * time.Millisecond, 0},
		"constant": {perSecond(100), 2 * time.Second, 0},
		"sine":     {sine, 2 * time.Second, 5 * time.Millisecond},
		"linear":   {vegeta.LinearPacer{StartAt: perSecond(50), Slope: 50}, 2 * time.Second, 5 * time.Millisecond},
	} {
		for _, late := range []time.Duration{0, time.Millisecond, time.Minute} {
			due, _ := nextArrival(c.pacer, 0, 0, 0)
			for i := 1; i < n; i++ {
				due, _ = nextArrival(c.pacer, i, due, due+late)
			}
			if (due - c.last).Abs() > c.tolerance {
				t.Errorf("%s, %v late: got the last arrival at %v, want %v", name, late, due, c.last)
			}
		}
	}
}

func TestRoundFollowsAPacerOfVegeta(t *testing.T) {
	f := newFixture(t, "chat", 2, func(*sim.Config) {})
	// The rate is low in the first half of the period, which has 50 - 50/π of the 100 arrivals.
	f.plan.Pacer = vegeta.SinePacer{
		Period: 500 * time.Millisecond, Mean: perSecond(200), Amp: perSecond(100), StartAt: vegeta.MeanDown,
	}
	f.plan.Count, f.plan.Concurrency = 100, 100
	var starts []float64
	f.plan.OnRequest = func(r *result.Request) { starts = append(starts, r.Start) }
	round, err := f.client.Round(t.Context(), f.plan)
	if err != nil || round.NOK != 100 {
		t.Fatalf("got %d successes (%v, %q), want 100", round.NOK, err, round.Errors)
	}
	// A stall can only delay a start, by the time spent connecting.
	slices.Sort(starts)
	if starts[34] < 245 || math.Abs(round.Tally.OfferedS-0.5) > 0.01 {
		t.Errorf("got arrival 35 at %.0f ms of %v s, want it after 245 ms of 0.5 s", starts[34], round.Tally.OfferedS)
	}
}

func TestUnlimitedPacerEndsWithTheDuration(t *testing.T) {
	f := newFixture(t, "chat", 2, func(*sim.Config) {})
	f.plan.Pacer, f.plan.Count, f.plan.Duration = vegeta.ConstantPacer{}, 0, 300*time.Millisecond
	round, err := f.client.Round(t.Context(), f.plan)
	if err != nil || round.NErrors > 0 || round.Tally.OfferedS != 0.3 {
		t.Errorf("got %v s offered (%v, %q), want 0.3 s and no error", round.Tally.OfferedS, err, round.Errors)
	}
}
