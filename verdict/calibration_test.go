package verdict

import (
	"flag"
	"fmt"
	"runtime/debug"
	"slices"
	"testing"
)

var (
	seed     = flag.Uint64("seed", 1, "seed of the simulated comparisons")
	allRates = flag.Bool("all-rates", false, "also simulate the cases that have no target")
)

// A target bounds the percentage of trials that reach a verdict within so many samples.
type target struct {
	verdict     Verdict
	within      int
	least, most float64
}

func atLeast(percent float64, v Verdict) target { return target{v, maxPairs, percent, 100} }
func atMost(percent float64, v Verdict) target  { return target{v, maxPairs, 0, percent} }

func (t target) by(samples int) target {
	t.within = samples
	return t
}

type scenario struct {
	name    string
	machine machine
	change  change
	targets []target
}

func when(name string, m machine, c change, targets ...target) scenario {
	return scenario{name, m, c, targets}
}

var (
	quiet     = gaussian(0.01)
	drifting  = quiet.wandering(0.01)
	outliers  = quiet.stalling(0.1, 1.3)
	stalled   = quiet.stalling(0.03, 3)
	unchanged = loss(0)
	atMargin  = change(itlAtMargin).inOneCell()
)

func TestRatesOfPairedRounds(t *testing.T) {
	trace := recorded(t)
	calibrate(t, inPairs,
		when("trace, unchanged", trace, unchanged, atMost(2, Regression), atLeast(60, Pass)),
		when("trace, 3% loss", trace, loss(0.03), atMost(5, Regression)),
		when("trace, 10% loss", trace, loss(0.1), atMost(1, Pass), atLeast(95, Regression), atLeast(50.1, Regression).by(9)),
		when("trace, 10% loss in one cell", trace, loss(0.1).inOneCell(), atMost(1, Pass), atLeast(95, Regression)),
		when("trace, one row at the margin", trace, atMargin),
		when("trace, B stalls", trace, stalls(0.2, 2)),
		when("quiet, unchanged", quiet, unchanged, atLeast(90, Pass)),
		when("quiet, 10% loss", quiet, loss(0.1), atLeast(95, Regression)),
		when("quiet, 10% loss in one cell", quiet, loss(0.1).inOneCell()),
		when("quiet, one row at the margin", quiet, atMargin, atMost(5, Pass)),
		when("quiet, B stalls", quiet, stalls(0.2, 2)),
		when("quiet, B stalls rarely", quiet, stalls(0.05, 3)),
		when("quiet, B stalls in one cell", quiet, stalls(0.2, 2).inOneCell()),
		when("wild, unchanged", gaussian(0.5), unchanged),
		when("drift, unchanged", drifting, unchanged, atMost(2, Regression), atLeast(90, Pass)),
		when("drift, 10% loss", drifting, loss(0.1), atLeast(95, Regression)),
		when("outliers, unchanged", outliers, unchanged),
		when("outliers, 10% loss", outliers, loss(0.1), atMost(1, Pass), atLeast(95, Regression)),
		when("stalls, unchanged", stalled, unchanged),
		when("stalls, 10% loss", stalled, loss(0.1), atMost(1, Pass), atLeast(95, Regression)),
	)
}

func TestRatesOfLaunches(t *testing.T) {
	trace := recorded(t)
	calibrate(t, inLaunches(0.01),
		when("trace, unchanged", trace, unchanged),
		when("trace, 10% loss", trace, loss(0.1)),
		when("quiet, unchanged", quiet, unchanged, atLeast(90, Pass)),
		when("quiet, 10% loss", quiet, loss(0.1), atLeast(95, Regression).by(3)),
		when("quiet, one row at the margin", quiet, atMargin),
		when("quiet, B stalls", quiet, stalls(0.2, 2)),
		when("drift, unchanged", drifting, unchanged),
		when("drift, 10% loss", drifting, loss(0.1)),
	)
}

func TestRatesOfSeparateRounds(t *testing.T) {
	trace := recorded(t)
	calibrate(t, separately,
		when("trace, unchanged", trace, unchanged, atMost(5, Regression)),
		when("trace, 10% loss", trace, loss(0.1), atMost(5, Pass)),
		when("trace, 25% loss", trace, loss(0.25), atLeast(75, Regression)),
		when("trace, 10% loss in one cell", trace, loss(0.1).inOneCell()),
		when("quiet, unchanged", quiet, unchanged, atLeast(90, Pass)),
		when("quiet, 10% loss", quiet, loss(0.1), atLeast(95, Regression)),
		when("quiet, 10% loss in one cell", quiet, loss(0.1).inOneCell()),
		when("quiet, one row at the margin", quiet, atMargin),
		when("quiet, B stalls", quiet, stalls(0.2, 2)),
		when("drift, unchanged", drifting, unchanged),
		when("drift, 10% loss", drifting, loss(0.1)),
		when("outliers, unchanged", outliers, unchanged),
		when("outliers, 10% loss", outliers, loss(0.1)),
		when("stalls, unchanged", stalled, unchanged),
		when("stalls, 10% loss", stalled, loss(0.1)),
	)
}

func skipUnlessThorough(t *testing.T) {
	if info, _ := debug.ReadBuildInfo(); testing.Short() || slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("thousands of trials on one goroutine")
	}
}

func calibrate(t *testing.T, measure protocol, scenarios ...scenario) {
	skipUnlessThorough(t)
	for _, s := range scenarios {
		if len(s.targets) == 0 && !*allRates {
			continue
		}
		t.Run(s.name, func(t *testing.T) {
			ended := simulate(1000, measure, s.machine, s.change)
			rates := fmt.Sprintf("pass %.1f%%, regression %.1f%%, median %d samples",
				ended.percent(Pass, maxPairs), ended.percent(Regression, maxPairs), ended.medianSamples())
			for _, target := range append(s.targets, atMost(0, Unusable)) {
				got := ended.percent(target.verdict, target.within)
				if target.within < maxPairs {
					rates += fmt.Sprintf(", %s within %d in %.1f%%", target.verdict, target.within, got)
				}
				if got < target.least || got > target.most {
					t.Errorf("%s within %d samples in %.1f%% of trials, want %g%% to %g%%", target.verdict, target.within, got, target.least, target.most)
				}
			}
			t.Log(rates)
		})
	}
}
