package verdict

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"testing"

	"screen/result"
)

var (
	seed   = flag.Uint64("seed", 1, "seed of the simulated comparisons")
	trials = flag.Int("trials", 0, "simulated comparisons of each scenario; the targets are for 1000")
)

// An event is something that a trial can come to.
type event struct {
	name   string
	cameTo func(outcome) bool
}

func verdictOf(v Verdict) event {
	return event{string(v), func(o outcome) bool { return o.verdict == v }}
}

var (
	passed, caught, refused = verdictOf(Pass), verdictOf(Regression), verdictOf(Unusable)
	calledWorse             = event{"any row worse", func(o outcome) bool { return o.worse }}
	// letThrough is exit 0 under --allow-inconclusive.
	letThrough = event{"let through", func(o outcome) bool { return o.verdict == Pass || o.onlyNoise }}
)

// A target bounds the percentage of trials that come to an event within so many samples.
type target struct {
	event
	within      int
	least, most float64
}

func atLeast(percent float64, e event) target { return target{e, maxPairs, percent, 100} }
func atMost(percent float64, e event) target  { return target{e, maxPairs, 0, percent} }

func (t target) by(samples int) target {
	t.within = samples
	return t
}

type scenario struct {
	name    string
	machine machine
	change  change
	targets []target
	cells   []result.Cell
	gates   []result.Gate
	slo     result.SLO
}

// when takes at least one target, so that no scenario goes unchecked.
func when(name string, m machine, c change, first target, more ...target) scenario {
	return scenario{name: name, machine: m, change: c, targets: append(more, first), cells: threeCells}
}

func (s scenario) at(concurrency int) scenario {
	s.cells = []result.Cell{{Load: result.Concurrency(concurrency)}}
	return s
}

func (s scenario) gating(name result.MetricName, margin float64) scenario {
	s.gates = gates(result.Gate{Metric: name, Margin: margin})
	return s
}

func (s scenario) withSLO(ttft float64) scenario {
	s.slo.TTFT = ttft
	return s
}

var (
	quiet    = gaussian(0.01)
	wild     = gaussian(0.5)
	drifting = quiet.wandering(0.01)
	outliers = quiet.with(slowRounds(0.1, 1.3))
	stalled  = quiet.with(slowRounds(0.03, 3))
	heavy    = quiet.with(heavyTails)

	unchanged    = loss(0)
	atMargin     = change(itlAtMargin).inOneCell()
	waits        = oneIn(20, func(r *request) { r.ttft += 500 })
	pauses       = oneIn(20, func(r *request) { r.pause += 500 })
	waitsRarely  = oneIn(100, func(r *request) { r.ttft += 500 })
	halfAWait    = oneIn(1, func(r *request) { r.ttft *= 1.075 }).inOneCell() // what slices show of 15%
	tripleTTFT   = oneIn(4, func(r *request) { r.ttft *= 3 })
	fiveFoldTTFT = oneIn(33, func(r *request) { r.ttft *= 5 })
	slowReplica  = oneIn(3, func(r *request) { r.itl *= 1.2 })
	missesSLO    = oneIn(3, func(r *request) { r.ttft *= 1.08 })
	endsLate     = oneIn(1, func(r *request) { r.late += 80 })
	rateLimited  = oneIn(50, func(r *request) { r.failed = true })
	cutsReplies  = oneIn(20, func(r *request) { r.cut = true })
	collapses    = oneIn(10, func(r *request) { r.collapsed = true })
	loopsOften   = oneIn(4, func(r *request) { r.collapsed = true })

	noAlarm = atMost(2, calledWorse)
	noPass  = atMost(5, passed)
)

func TestRatesOfPairedRounds(t *testing.T) {
	trace := recorded(t)
	calibrate(t, inPairs,
		when("trace, unchanged", trace, unchanged, noAlarm, atLeast(60, passed), atLeast(90, letThrough)),
		when("trace, 3% loss", trace, loss(0.03), atMost(5, caught)),
		when("trace, 10% loss", trace, loss(0.1),
			atMost(1, letThrough), atLeast(95, caught), atLeast(50, caught).by(9)),
		when("trace, 10% loss in one cell", trace, loss(0.1).inOneCell(), atMost(1, letThrough), atLeast(95, caught)),
		when("trace, one row at the margin", trace, atMargin, noPass),
		when("trace, 1 round in 5 twice as long", trace, slowRounds(0.2, 2), noPass, atLeast(90, caught)),
		when("trace, 1 request in 20 waits", trace, waits, noPass, atLeast(95, caught)),
		when("quiet, unchanged", quiet, unchanged, noAlarm, atLeast(95, passed)),
		when("quiet, unchanged, c=1 alone", quiet, unchanged, noAlarm, atLeast(95, passed)).at(1),
		when("quiet, unchanged, an SLO at the median", quiet, unchanged, noAlarm, atLeast(90, passed)).
			withSLO(nominal[2]),
		when("quiet, unchanged, both loop", quiet.with(loopsOften), unchanged, noAlarm, atLeast(95, passed)),
		when("quiet, 10% loss", quiet, loss(0.1), atLeast(95, caught)),
		when("quiet, 10% loss in one cell", quiet, loss(0.1).inOneCell(), atLeast(95, caught)),
		when("quiet, three times slower", quiet, loss(2.0/3), atLeast(95, caught).by(2)),
		when("quiet, one row at the margin", quiet, atMargin, noPass),
		when("quiet, 1 round in 5 twice as long", quiet, slowRounds(0.2, 2), noPass, atLeast(90, caught)),
		when("quiet, the same in one cell", quiet, slowRounds(0.2, 2).inOneCell(), atMost(35, passed)),
		when("quiet, 1 round in 20 three times as long", quiet, slowRounds(0.05, 3), atMost(55, passed)),
		when("quiet, 1 request in 20 waits", quiet, waits, noPass, atLeast(90, caught).by(15)),
		when("quiet, the same at c=1 alone", quiet, waits, noPass).at(1),
		when("quiet, the same at c=4 alone", quiet, waits, noPass).at(4),
		when("quiet, 1 request in 20 pauses", quiet, pauses, noPass, atLeast(90, caught).by(15)),
		when("quiet, 1 request in 100 waits", quiet, waitsRarely, atMost(30, passed)),
		when("quiet, 1 request in 4 has triple TTFT", quiet, tripleTTFT, atMost(1, passed), atLeast(95, caught).by(6)),
		when("quiet, 3% at five times, p99 gated", quiet, fiveFoldTTFT, atMost(1, passed), atLeast(90, caught)).
			gating(result.TTFTP99, 0.2),
		when("quiet, 1 replica in 3 is 20% slower", quiet, slowReplica, atMost(1, passed), atLeast(95, caught)),
		when("quiet, every stream ends late", quiet, endsLate, atLeast(95, caught).by(6)),
		when("quiet, a third miss the SLO", quiet, missesSLO, noPass, atLeast(90, caught)).withSLO(1.08*nominal[2]),
		when("quiet, 1 request in 50 fails", quiet, rateLimited, noPass, atLeast(80, caught).by(40)),
		when("quiet, 1 reply in 20 is cut", quiet, cutsReplies, noPass, atLeast(95, refused)),
		when("quiet, 1 reply in 10 collapses", quiet, collapses, noPass, atLeast(90, caught)),
		when("wild, unchanged", wild, unchanged, noAlarm),
		when("drift, unchanged", drifting, unchanged, noAlarm, atLeast(95, passed)),
		when("drift, 10% loss", drifting, loss(0.1), atLeast(95, caught)),
		when("outliers, unchanged", outliers, unchanged, noAlarm, atLeast(50, passed)),
		when("outliers, 10% loss", outliers, loss(0.1), atMost(1, passed), atLeast(95, caught)),
		when("stalls, unchanged", stalled, unchanged, noAlarm, atLeast(50, passed)),
		when("stalls, 10% loss", stalled, loss(0.1), atMost(1, passed), atLeast(95, caught)),
		when("heavy tails, unchanged", heavy, unchanged, noAlarm, atLeast(50, passed)),
		when("heavy tails, 1 request in 20 waits", heavy, waits, noPass),
	)
}

func TestRatesOfLaunches(t *testing.T) {
	trace := recorded(t)
	calibrate(t, inLaunches(0.01),
		when("trace, unchanged", trace, unchanged, noAlarm),
		when("trace, 10% loss", trace, loss(0.1), atMost(1, passed), atLeast(90, caught)),
		when("quiet, unchanged", quiet, unchanged, noAlarm, atLeast(95, passed)),
		when("quiet, 10% loss", quiet, loss(0.1), atLeast(95, caught).by(4)),
		when("quiet, one row at the margin", quiet, atMargin, noPass),
		when("quiet, 1 round in 5 twice as long", quiet, slowRounds(0.2, 2), noPass),
		when("quiet, 1 request in 20 waits", quiet, waits, noPass, atLeast(90, caught).by(10)),
		when("drift, unchanged", drifting, unchanged, noAlarm, atLeast(95, passed)),
		when("drift, 10% loss", drifting, loss(0.1), atLeast(95, caught)),
		when("heavy tails, unchanged", heavy, unchanged, noAlarm),
	)
}

// pairsPerLaunch is about what a server gets that starts in a moment.
const pairsPerLaunch = 20

func TestRatesOfSlices(t *testing.T) {
	one, two := recordedSlices(t, "testdata/slices-1-thread.csv"), recordedSlices(t, "testdata/slices-2-threads.csv")
	calibrate(t, inSlices(0.01, pairsPerLaunch),
		when("1 thread, unchanged", one, unchanged, noAlarm, atLeast(80, passed)),
		when("1 thread, 10% loss", one, loss(0.1), atMost(1, letThrough), atLeast(95, caught)),
		when("1 thread, one row at the margin", one, atMargin, noPass),
		when("2 threads, unchanged", two, unchanged, noAlarm, atLeast(60, passed)),
		when("2 threads, 10% loss", two, loss(0.1), atMost(1, letThrough), atLeast(95, caught)),
		when("quiet, one row at the margin", quiet, atMargin, noPass),
		when("quiet, 1 request in 20 waits", quiet, waits, noPass, atLeast(90, caught)),
		when("quiet, 1 request in 50 fails", quiet, rateLimited, noPass),
		when("quiet, 3% loss", quiet, loss(0.03), atMost(2, caught), atLeast(20, passed)),
		when("1 thread, half of a wait", one, halfAWait, noPass),
	)
}

func TestRatesOfSlicesInOneLaunch(t *testing.T) {
	calibrate(t, inSlices(0.01, math.MaxInt),
		when("quiet, unchanged", quiet, unchanged, noAlarm, atLeast(80, passed)),
		when("quiet, one row at the margin", quiet, atMargin, noPass),
	)
}

func TestRatesOfSlicesWhereLaunchesDifferMore(t *testing.T) {
	calibrate(t, inSlices(0.02, pairsPerLaunch),
		when("quiet, unchanged", quiet, unchanged, noAlarm),
		when("quiet, 10% loss", quiet, loss(0.1), atMost(1, passed), atLeast(90, caught)),
	)
}

func TestRatesOfLongSweeps(t *testing.T) {
	const rounds = 20
	// These rounds are a quarter as long as the usual five, so the machine drifts as far in the whole sweep.
	trace, jittery, drifting := recorded(t), gaussian(0.03), quiet.wandering(0.005)
	calibrate(t, inSweepsOf(rounds),
		when("trace, unchanged", trace, unchanged, noAlarm),
		when("trace, 10% loss", trace, loss(0.1), noPass),
		when("jittery, unchanged", jittery, unchanged, noAlarm, atLeast(80, passed)),
		when("jittery, one row at the margin", jittery, atMargin, noPass),
		when("drift, unchanged", drifting, unchanged, noAlarm),
		when("drift, 10% loss", drifting, loss(0.1), noPass),
	)
}

func TestRatesOfSeparateRounds(t *testing.T) {
	trace := recorded(t)
	calibrate(t, separately,
		when("trace, unchanged", trace, unchanged, noAlarm),
		when("trace, 10% loss", trace, loss(0.1), noPass),
		when("trace, 25% loss", trace, loss(0.25), atLeast(75, caught), atMost(1, letThrough)),
		when("trace, 10% loss in one cell", trace, loss(0.1).inOneCell(), noPass),
		when("quiet, unchanged", quiet, unchanged, noAlarm, atLeast(95, passed)),
		when("quiet, 10% loss", quiet, loss(0.1), atLeast(95, caught)),
		when("quiet, 10% loss in one cell", quiet, loss(0.1).inOneCell(), atLeast(95, caught)),
		when("quiet, one row at the margin", quiet, atMargin, noPass),
		when("quiet, 1 round in 5 twice as long", quiet, slowRounds(0.2, 2), atMost(5, letThrough)),
		when("quiet, 1 request in 20 waits", quiet, waits, atMost(5, letThrough)),
		when("quiet, 1 request in 20 pauses", quiet, pauses, atMost(5, letThrough)),
		when("quiet, 1 request in 4 has triple TTFT", quiet, tripleTTFT, atMost(1, letThrough), atLeast(95, caught)),
		when("quiet, 3% at five times, p99 gated", quiet, fiveFoldTTFT, atMost(0, letThrough)).
			gating(result.TTFTP99, 0.2),
		when("quiet, 1 replica in 3 is 20% slower", quiet, slowReplica, atMost(1, letThrough)),
		when("quiet, every stream ends late", quiet, endsLate, atLeast(95, caught)),
		when("wild, unchanged", wild, unchanged, noAlarm),
		when("drift, unchanged", drifting, unchanged, noAlarm),
		when("drift, 10% loss", drifting, loss(0.1), noPass),
		when("outliers, unchanged", outliers, unchanged, noAlarm),
		when("outliers, 10% loss", outliers, loss(0.1), atMost(1, passed)),
		when("stalls, unchanged", stalled, unchanged, noAlarm),
		when("stalls, 10% loss", stalled, loss(0.1), atMost(1, passed), atLeast(90, caught)),
		when("heavy tails, unchanged", heavy, unchanged, noAlarm),
	)
}

// leeway is the points by which a rate may miss its target by the luck of fewer trials than it was set for.
func leeway(percent float64) float64 {
	const setFor, deviations = 1000, 3
	if *trials >= setFor {
		return 0
	}
	return deviations * math.Sqrt(percent*(100-percent)/float64(*trials))
}

func calibrate(t *testing.T, measure protocol, scenarios ...scenario) {
	if *trials == 0 {
		t.Skip("it takes minutes; give -trials 1000")
	}
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			ended := simulate(*trials, measure, s)
			rates := fmt.Sprintf("median %d samples", ended.medianSamples())
			for _, e := range []event{passed, caught, refused, calledWorse, letThrough} {
				rates += fmt.Sprintf(", %s %.1f%%", e.name, ended.percent(e.cameTo, maxPairs))
			}
			targets := s.targets
			if !slices.ContainsFunc(targets, func(t target) bool { return t.name == refused.name }) {
				targets = append(targets, atMost(0, refused))
			}
			for _, target := range targets {
				got := ended.percent(target.cameTo, target.within)
				if target.within < maxPairs {
					rates += fmt.Sprintf(", %s within %d in %.1f%%", target.name, target.within, got)
				}
				if got < target.least-leeway(target.least) || got > target.most+leeway(target.most) {
					t.Errorf("%s within %d samples in %.1f%% of trials, want %g%% to %g%%",
						target.name, target.within, got, target.least, target.most)
				}
			}
			t.Log(s.name + ": " + rates)
		})
	}
}
