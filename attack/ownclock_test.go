package attack

import (
	"testing"
	"time"

	"screen/internal/sim"
	"screen/result"
)

func TestOwnClockCountsOnlyTheTimeThatItRan(t *testing.T) {
	c := &OwnClock{marks: []clockMark{{10, 10, false}, {30, 10, true}, {35, 15, false}, {50, 15, true}}}
	for moment, want := range map[time.Duration]time.Duration{5: 5, 10: 10, 20: 10, 32: 12, 40: 15, 60: 25} {
		if got := c.at(moment); got != want {
			t.Errorf("at %d: got %d, want %d", moment, got, want)
		}
	}
}

// The simulator goes on while the clock stands still, so all of its time must vanish, and no timeout may strike.
func TestRoundKeepsToItsClock(t *testing.T) {
	f := newFixture(t, "chat", 8, func(c *sim.Config) { c.Step = 10 * time.Millisecond })
	clock := &OwnClock{}
	round, err := f.client.Round(t.Context(), Plan{
		Count: 2, Concurrency: 1, Clock: clock, Ready: clock.Stop,
		Timeouts: Timeouts{time.Millisecond, time.Millisecond},
		Request:  func(int) (*Request, error) { return f.client.Prepare(f.request), nil },
	})
	longest := round.Histograms.E2E.Percentile(100)
	if err != nil || round.NOK != 2 || round.Tally.WallS != 0 || longest > time.Microsecond {
		t.Errorf("got %v, %q, %v s in all and %v a request; want no error and no time",
			err, round.Errors, round.Tally.WallS, longest)
	}
}

func TestFirstRequestLeads(t *testing.T) {
	f := newFixture(t, "chat", 2, func(*sim.Config) {})
	starts := map[int]float64{}
	_, err := f.client.Round(t.Context(), Plan{
		Count: 3, Concurrency: 3, Lead: 50 * time.Millisecond, Request: func(i int) (*Request, error) {
			request := f.client.Prepare(f.request)
			request.Index = i
			return request, nil
		},
		OnRequest: func(r *result.Request) { starts[r.Index] = r.Start },
	})
	if err != nil || starts[1] < 50 || starts[2] < 50 {
		t.Errorf("got %v and the starts %v, want the second and third at 50 ms or later", err, starts)
	}
}
