package verdict

import (
	"encoding/json"
	"flag"
	"math"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"screen/result"
)

func TestMain(m *testing.M) {
	// Defaults, which the command line can still override.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "500", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// drawSides draws two sides measured by any method, and applies vary to their rounds.
func drawSides(t *rapid.T, vary func(*result.Round)) (a, b side) {
	method := rapid.SampledFrom([]Method{SeparateRounds, SeparateRuns, PairedRounds, Launches}).Draw(t, "method")
	repeats := rapid.IntRange(1, 14).Draw(t, "repeats")
	draw := func(id string) *result.Run {
		run := steadyRun(id, repeats)
		for i := range run.Rounds {
			run.Rounds[i].Launch = i / 4
		}
		edit(run, slow(rapid.SampledFrom([]float64{1, 1, 1.05, 1.5}).Draw(t, "level")))
		edit(run, vary)
		return run
	}
	a, b = side{draw("a")}, side{draw("b")}
	switch method {
	case SeparateRuns:
		b = append(b, draw("b2"), draw("b3"))
	case PairedRounds, Launches:
		markPaired(a[0], b[0], method == Launches)
	}
	return a, b
}

func noisy(t *rapid.T) func(*result.Round) {
	spread := rapid.SampledFrom([]float64{0, 0.01, 0.1, 1}).Draw(t, "spread")
	return func(r *result.Round) {
		for _, name := range []result.MetricName{result.Throughput, result.ITLP50, result.TTFTP50} {
			r.Values[name] *= math.Exp(spread * rapid.Float64Range(-1, 1).Draw(t, "noise"))
		}
		if rapid.IntRange(0, 30).Draw(t, "starved") == 15 {
			starve(r)
		}
	}
}

func TestSwappingSidesMirrorsTheChanges(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := drawSides(t, noisy(t))
		forth, back := compareSides(a, b, Options{}).Rows, compareSides(b, a, Options{}).Rows
		if len(forth) != len(back) {
			t.Fatalf("%d rows, but %d when swapped", len(forth), len(back))
		}
		mirrored := func(x, y *float64) bool {
			if x != nil && *x < -0.999 || y != nil && *y < -0.999 {
				return true // beyond the precision of a ratio less one
			}
			if x == nil || y == nil {
				return x == y
			}
			return math.Abs((1+*x)-1/(1+*y)) < 1e-6*(1+math.Abs(*x))
		}
		for i, f := range forth {
			r := back[i]
			figuresMirrored := mirrored(f.Change, r.Change) && mirrored(f.Low, r.High) && mirrored(f.High, r.Low)
			if f.Metric != r.Metric || f.SamplesA != r.SamplesB || !figuresMirrored {
				t.Fatalf("%s is not the mirror of %s", encode(t, f), encode(t, r))
			}
			if f.Finding == Worse && r.Finding != Better && r.Finding != Same {
				t.Fatalf("%s is %s when swapped, want better or same", encode(t, f), r.Finding)
			}
		}
	})
}

// hostile puts into a round whatever a file can hold, and more.
func hostile(t *rapid.T) func(*result.Round) {
	noise := noisy(t)
	odd := rapid.SampledFrom([]float64{0, -1, math.NaN(), math.Inf(1), math.MaxFloat64, math.SmallestNonzeroFloat64})
	metric := rapid.SampledFrom([]result.MetricName{
		result.Throughput, result.ITLP50, result.TTFTP50, result.OutputTokens,
	})
	rarity := rapid.IntRange(2, 40).Draw(t, "rarity")
	return func(r *result.Round) {
		noise(r)
		switch rapid.IntRange(0, rarity).Draw(t, "mishap") {
		case rarity:
			r.Values[metric.Draw(t, "metric")] = odd.Draw(t, "value")
		case rarity - 1:
			fail(rapid.IntRange(1, 8).Draw(t, "failures"))(r)
		}
	}
}

func TestFindingsAndVerdictFollowFromWhatIsShown(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := drawSides(t, hostile(t))
		c := compareSides(a, b, Options{})
		shown := encode(t, c)
		for _, r := range c.Rows {
			if r.Gated && c.Verdict == Pass && r.Finding != Same && r.Finding != Better {
				t.Fatalf("a pass with a row in doubt: %s", shown)
			}
			if r.Low == nil || r.Finding == "" {
				continue
			}
			best, worst := r.ends()
			beyond := func(change float64) bool { return change/r.Limit > 1 }
			cleared := r.Finding == Same || r.Finding == Better
			holdsChange := *r.Low <= *r.Change && *r.Change <= *r.High
			if (r.Finding == Worse) != beyond(best) || cleared == beyond(worst) || !holdsChange {
				t.Fatalf("the interval does not give the finding: %s", encode(t, r))
			}
		}
		if len(b) > 1 || a[0].Pair == nil {
			return
		}
		open := openCells(new(Monitor), a[0], b[0])
		// A comparison may go on looking for stalls though it could pass,
		// or end by a plain loss that it would not have stopped for.
		plain := slices.ContainsFunc(c.Rows, func(r Row) bool { return r.Finding == Worse && r.Low == nil })
		overdue := c.Verdict == Regression && !plain || c.Verdict == Pass && len(open) > 1
		if stopped := len(open) == 0; stopped && c.Verdict == Inconclusive || !stopped && overdue {
			t.Fatalf("%v are open, but: %s", open, shown)
		}
	})
}

func encode[T Row | Comparison](t *rapid.T, value T) string {
	encoded, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(encoded)
}
