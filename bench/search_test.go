package bench

import (
	"testing"
	"time"

	"screen/result"
)

// search returns the edge on a server whose rounds meet the SLO as meets says.
func search(
	t *testing.T, plan Plan, limit float64, meets func(roundSpec) bool,
) (highest, missed float64, m *fakeMeasurer) {
	t.Helper()
	plan.Repeat = 3
	lab := newFakeLab(t, plan)
	m = lab.measurer("A")
	m.alter = func(spec roundSpec, round *result.Round) error {
		if !meets(spec) {
			round.Tally.SLO.Sum = 0
		}
		return nil
	}
	if err := (searcher{m, lab.plan, lab, 0.99}).upTo(t.Context(), limit); err != nil {
		t.Fatalf("got %v, want no error", err)
	}
	if cell := m.run().Search.Highest; cell != nil {
		highest = cell.Load.Level
	}
	if cell := m.run().Search.Missed; cell != nil {
		missed = cell.Load.Level
	}
	return highest, missed, m
}

func upTo(limit float64) func(roundSpec) bool {
	return func(spec roundSpec) bool { return spec.cell.Load.Level <= limit }
}

var fromOne = Plan{Concurrency: []int{1}}

func TestSearchFindsEveryEdge(t *testing.T) {
	for limit := 0.0; limit <= 20; limit++ {
		highest, missed, m := search(t, fromOne, 4096, upTo(limit))
		if levels := len(m.run().Cells); highest != limit || missed != limit+1 || levels > 12 {
			t.Errorf("got %v and %v in %d levels, want %v and the next in at most 12", highest, missed, levels, limit)
		}
	}
	for _, limit := range []float64{0.3, 7, 333} {
		highest, missed, _ := search(t, Plan{Rate: []float64{1}}, 4096, upTo(limit))
		if highest > limit || missed > 1.05*limit || highest < 0.95*limit {
			t.Errorf("got the rates %v and %v, want them within 5%% on either side of %v", highest, missed, limit)
		}
	}
}

func TestSearchGoesBackWhenARepeatDisagrees(t *testing.T) {
	luckyOnce := func(spec roundSpec) bool { return upTo(6)(spec) || spec.cell.Load.Level == 8 && spec.repeat == 0 }
	if highest, _, _ := search(t, fromOne, 100, luckyOnce); highest != 6 {
		t.Errorf("got %v, want 6", highest)
	}
}

func TestSearchStopsAtTheHighestLoadThatItCanMake(t *testing.T) {
	for want, plan := range map[float64]Plan{
		100: fromOne, 10: {Concurrency: []int{1}, NumRequests: 10}, 4: {Concurrency: []int{8}, NumRequests: 4},
	} {
		if highest, missed, _ := search(t, plan, 100, upTo(1e9)); highest != want || missed != 0 {
			t.Errorf("got %v and %v, want %v and none missed", highest, missed, want)
		}
	}
}

func TestSearchAnswersOnlyWhatALongRoundConfirmed(t *testing.T) {
	for _, c := range []struct {
		plan            Plan
		inShort, inLong float64
		low, high       float64
		mostLong        int
	}{
		{Plan{Rate: []float64{16}}, 24.5, 22.5, 21.4, 22.5, 5},
		{Plan{Rate: []float64{1}}, 60, 22.5, 21.4, 22.5, 9},
		{Plan{Rate: []float64{16}}, 20, 9, 8.5, 9, 9},
		{fromOne, 12, 12, 12, 12, 1},
		{fromOne, 4096, 5, 5, 5, 13},
		{fromOne, 8, 0, 0, 0, 4},
	} {
		long, confirmed := 0, map[float64]bool{0: true}
		highest, _, _ := search(t, c.plan, 4096, func(spec roundSpec) bool {
			if !spec.mustKeepUp {
				return upTo(c.inShort)(spec)
			}
			long++
			confirmed[spec.cell.Load.Level] = true
			return upTo(c.inLong)(spec)
		})
		if highest < c.low || highest > c.high || !confirmed[highest] || long > c.mostLong {
			t.Errorf("got %v (confirmed: %t) after %d long rounds, want %v to %v, confirmed, after at most %d",
				highest, confirmed[highest], long, c.low, c.high, c.mostLong)
		}
	}
}

func TestSearchRefusesTimesThatAreNotTheServers(t *testing.T) {
	for _, c := range []struct {
		spoil  func(*result.Round)
		want   string
		rounds int
	}{
		{func(r *result.Round) { r.Starved = "late" }, "the client is the limit at c=1 (late)", 3},
		{func(r *result.Round) { r.Buffered = true }, "the stream is buffered", 1},
		{func(r *result.Round) { r.NOK, r.Errors = 0, []string{"HTTP 500"} }, "nothing succeeded at c=1: HTTP 500", 1},
	} {
		lab := newFakeLab(t, fromOne)
		m := lab.measurer("A")
		m.alter = func(_ roundSpec, round *result.Round) error {
			c.spoil(round)
			return nil
		}
		wantError(t, "search", searcher{m, lab.plan, lab, 0.99}.upTo(t.Context(), 10), c.want)
		if len(m.specs) != c.rounds {
			t.Errorf("%s: got %d rounds, want %d", c.want, len(m.specs), c.rounds)
		}
	}
}

func TestConfirmationHasEnoughRequests(t *testing.T) {
	for _, c := range []struct {
		plan                Plan
		attainment, seconds float64
		want                int
	}{
		{fromOne, 0.99, 1, 200},
		{Plan{Concurrency: []int{2}, NumRequests: 4}, 0.999, 1, 2000},
		{fromOne, 1, 1, 1000},
		{Plan{Concurrency: []int{64}}, 0.9, 1, 384},
		{Plan{Concurrency: []int{8}, Duration: 30 * time.Second}, 0.99, 2, 360},
		{Plan{Concurrency: []int{8}, Duration: 30 * time.Second}, 0.99, 0, 200},
		{Plan{Rate: []float64{24}}, 0.99, 0.4, 720},
		{Plan{Rate: []float64{24}, Duration: time.Second}, 0.9, 0.4, 600},
		{Plan{Rate: []float64{4}}, 0.9, 20, 800},
	} {
		plan := newFakeLab(t, c.plan).plan
		got := searcher{plan: plan, attainment: c.attainment}.confirmingRequests(plan.cells[0], c.seconds)
		if got != c.want {
			t.Errorf("%s at attainment %v: got %d, want %d", plan.cells[0], c.attainment, got, c.want)
		}
	}
}
