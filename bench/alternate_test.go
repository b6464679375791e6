package bench

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"screen/result"
)

// A fakeRule keeps each cell open until it has so many rounds on both sides.
type fakeRule struct {
	rounds   map[result.Load]int
	fewest   int
	worrying bool
}

func (r fakeRule) FewestSamples(bool, int, []result.Gate) int { return r.fewest }

func (r fakeRule) Open(a, b *result.Run) (open []result.Cell, worrying bool) {
	for _, cell := range a.Cells {
		if min(len(a.RoundsOf(cell)), len(b.RoundsOf(cell))) < r.rounds[cell.Load] {
			open = append(open, cell)
		}
	}
	return open, r.worrying
}

// needing returns a rule for the concurrencies 1, 2 and so on.
func needing(fewest int, rounds ...int) fakeRule {
	rule := fakeRule{rounds: map[result.Load]int{}, fewest: fewest}
	for i, n := range rounds {
		rule.rounds[result.Concurrency(i+1)] = n
	}
	return rule
}

type fakeAB struct {
	*fakeLab
	a, b   *fakeMeasurer
	pair   result.Pair
	budget time.Duration
	slicer slicer
}

func newFakeAB(t *testing.T, concurrency ...int) *fakeAB {
	lab := newFakeLab(t, Plan{Concurrency: concurrency, Repeat: 2})
	return &fakeAB{fakeLab: lab, a: lab.measurer("A"), b: lab.measurer("B")}
}

func (f *fakeAB) run(t *testing.T, rule StopRule) error {
	x := newAlternation(f.a, f.b, f.pair, rule, newBudget(f.budget, f.plan, f, &f.clock))
	x.slicer = f.slicer
	return x.run(t.Context())
}

func (f *fakeAB) wantRounds(t *testing.T, a, b int) {
	t.Helper()
	wantEqual(t, "rounds of A and B", []int{len(f.a.run().Rounds), len(f.b.run().Rounds)}, []int{a, b})
}

func TestABMeasuresOnlyTheCellsInDoubt(t *testing.T) {
	f := newFakeAB(t, 1, 2)
	wantError(t, "ab", f.run(t, needing(1, 1, 3)), "")
	wantEqual(t, "A's rounds", f.callsWith("A measure"),
		[]string{"A measure c=1", "A measure c=2", "A measure c=2", "A measure c=2"})
	wantEqual(t, "sides", []string{f.a.run().Pair.Side, f.b.run().Pair.Side}, []string{"A", "B"})
	wantEqual(t, "stops", f.callsWith("stop"), nil)
}

func TestABPairsItsRoundsInARandomOrder(t *testing.T) {
	const pairs = 200
	f := newFakeAB(t, 1)
	wantError(t, "ab", f.run(t, needing(1, pairs)), "")
	aFirst := 0
	for pair := range slices.Chunk(f.callsWith("measure"), 2) {
		if pair[0] == pair[1] {
			t.Fatalf("got the pair %q, want one round of each side", pair)
		}
		if pair[0][0] == 'A' {
			aFirst++
		}
	}
	if aFirst < 50 || aFirst > 150 { // seven standard deviations
		t.Errorf("got A first in %d of %d pairs, want about half", aFirst, pairs)
	}
}

func TestABSharesTagsOnlyBetweenServersOfItsOwn(t *testing.T) {
	for _, same := range []bool{true, false} {
		f := newFakeAB(t, 1)
		f.pair.SameTags = same
		wantError(t, "ab", f.run(t, needing(1, 1)), "")
		if got := f.a.specs[0].firstTag == f.b.specs[0].firstTag; got != same {
			t.Errorf("got equal tags %t, want %t", got, same)
		}
	}
}

func TestRelaunchedServersAreNeverUpTogether(t *testing.T) {
	f := newFakeAB(t, 1, 2)
	f.pair.Relaunched = true
	wantError(t, "ab", f.run(t, needing(1, 2, 4)), "")
	wantEqual(t, "A's calls", f.callsWith("A "), []string{
		"A start", "A prepare", "A warm 2", "A begin",
		"A measure c=1", "A measure c=2", "A measure c=1", "A measure c=2", "A stop",
		"A start", "A warm 1", "A measure c=2", "A measure c=2", "A stop",
	})
	up := ""
	for _, call := range f.calls {
		side, what, _ := strings.Cut(call, " ")
		if what == "start" && up == "" {
			up = side
		}
		if side != up {
			t.Fatalf("got %q while %q is up, want one server at a time", call, up)
		}
		if what == "stop" {
			up = ""
		}
	}
}

func TestABKeepsItsBudget(t *testing.T) {
	worried := needing(20, 1000)
	worried.worrying = true
	for _, c := range []struct {
		name              string
		budget, roundTime time.Duration
		rule              fakeRule
		pairs             int
		lastNote          string
	}{
		{"given", 11 * time.Second, time.Second, needing(3, 1000), 5, "about 6s of measuring at the least"},
		{"default", 0, time.Minute, needing(3, 1000), 5, "the budget is 10m0s"},
		{"default, below a verdict's need", 0, time.Minute, needing(8, 1000), 8, "the budget is 16m0s"},
		{"given, below that need", 11 * time.Second, time.Second, needing(20, 1000), 1, "Budget 11s cannot yield"},
		{"below that need, but B looks worse", 11 * time.Second, time.Second, worried, 5, "the budget is 11s"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFakeAB(t, 1)
			f.budget, f.a.roundTime, f.b.roundTime = c.budget, c.roundTime, c.roundTime
			wantError(t, "ab", f.run(t, c.rule), "")
			f.wantRounds(t, c.pairs, c.pairs)
			if last := f.notes[len(f.notes)-1]; !strings.Contains(last, c.lastNote) {
				t.Errorf("got the note %q, want %q in it", last, c.lastNote)
			}
		})
	}
}

func TestHungCandidateIsCutOffAndTheBaselineStillTimed(t *testing.T) {
	for i := range 40 { // either side may go first
		f := newFakeAB(t, 1)
		f.budget, f.b.roundTime, f.pair.Relaunched = time.Minute, time.Hour, i%2 == 0
		wantError(t, "ab", f.run(t, needing(3, 3)), "")
		if a, b := f.a.run(), f.b.run(); b.Overrun == nil || a.Overrun != nil || len(a.Rounds) == 0 {
			t.Fatalf("got the overruns %v and %v, and %d rounds of A; want B's alone, and a round",
				a.Overrun, b.Overrun, len(a.Rounds))
		}
		if f.clock.elapsed > 70*time.Second {
			t.Fatalf("got an end after %v, want it within the budget and its grace", f.clock.elapsed)
		}
	}
}

func TestDefaultBudgetCutsOffARoundThatHangsLater(t *testing.T) {
	f := newFakeAB(t, 1)
	f.b.alter = func(roundSpec, *result.Round) error {
		f.b.roundTime = 24 * time.Hour
		return nil
	}
	wantError(t, "ab", f.run(t, needing(3, 3)), "")
	if f.b.run().Overrun == nil || f.clock.elapsed != DefaultBudget {
		t.Errorf("got the overrun %v after %v, want one after %v", f.b.run().Overrun, f.clock.elapsed, DefaultBudget)
	}
}

func TestABNamesTheSideThatFails(t *testing.T) {
	for want, spoil := range map[string]func(*fakeAB){
		"B: the server had not answered": func(f *fakeAB) { f.budget, f.b.warmTime = time.Minute, time.Hour },
		"B cannot run c=2":               func(f *fakeAB) { f.b.skips = []result.Load{result.Concurrency(2)} },
		"A: crashed": func(f *fakeAB) {
			f.a.alter = func(roundSpec, *result.Round) error { return errors.New("crashed") }
		},
	} {
		f := newFakeAB(t, 1, 2)
		spoil(f)
		wantError(t, "ab", f.run(t, needing(1, 1, 1)), want)
	}
}

func TestLaunchPlansEachRoundOnlyAsItComes(t *testing.T) {
	f := newFakeAB(t, 1)
	f.plan.Repeat = 1000
	f.a.alter = func(roundSpec, *result.Round) error { return errors.New("crashed") }
	f.b.alter = f.a.alter
	x := newAlternation(f.a, f.b, result.Pair{Relaunched: true}, needing(1, 1), newBudget(0, f.plan, f, &f.clock))
	wantError(t, "ab", x.run(t.Context()), "crashed")
	if got := x.pairs[f.plan.cells[0]]; got != 1 {
		t.Errorf("got %d rounds planned, want 1, since a huge Repeat would fill the memory", got)
	}
}

// A strayRule names a cell that no run has.
type strayRule struct{ fakeRule }

func (strayRule) Open(_, _ *result.Run) ([]result.Cell, bool) { return []result.Cell{{}}, false }

func TestABEndsIfNoOpenCellIsItsOwn(t *testing.T) {
	f := newFakeAB(t, 1)
	wantError(t, "ab", f.run(t, strayRule{}), "")
	f.wantRounds(t, 1, 1)
}
