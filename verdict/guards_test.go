package verdict

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"screen/result"
	"screen/threshold"
)

// A server alters its nth request, counted over the whole run.
type server func(nth int, r *request)

func healthy(int, *request) {}

func every(n int, alter func(*request)) server {
	return func(nth int, r *request) {
		if nth%n == n-1 {
			alter(r)
		}
	}
}

func once(at int, alter func(*request)) server {
	return func(nth int, r *request) {
		if nth == at {
			alter(r)
		}
	}
}

func wait(r *request)     { r.ttft += 1000 }
func collapse(r *request) { r.collapsed = true }

// measuredRun has rounds of eight requests at c4, with histograms.
func measuredRun(id string, repeats int, slo result.SLO, s server) *result.Run {
	run, random := emptyRun(id, c4), rand.New(rand.NewPCG(1, uint64(id[0])))
	run.Config.SLO = slo
	for repeat := range repeats {
		p := play(random, c4, nominal)
		for i := range p.requests {
			s(repeat*len(p.requests)+i, &p.requests[i])
		}
		run.Rounds = append(run.Rounds, p.recorded(repeat, 0, slo))
	}
	return run
}

func measuredPair(pairs int, inA, inB server) (a, b *result.Run) {
	a, b = measuredRun("a", pairs, result.SLO{}, inA), measuredRun("b", pairs, result.SLO{}, inB)
	markPaired(a, b, false)
	return a, b
}

func off(name result.MetricName) result.Gate { return result.Gate{Metric: name, Off: true} }

func retally(run *result.Run, change func(*result.Round)) {
	edit(run, func(r *result.Round) {
		change(r)
		r.Compute()
	})
}

func rowOf(t *testing.T, c Comparison, name result.MetricName) Row {
	t.Helper()
	i := slices.IndexFunc(c.Rows, func(r Row) bool { return r.Metric == name })
	if i < 0 {
		t.Fatalf("no row of %s: %s", name, show(c.Reason))
	}
	return c.Rows[i]
}

func TestWhatAUserWouldFeelDoesNotPass(t *testing.T) {
	stalledIn := func(rounds int) Row { return Row{Stalls: &Counts{B: rounds}} }
	for _, e := range []struct {
		name     string
		pairs    int
		inA, inB server
		verdict  Verdict
		says     Statement
	}{
		{"nothing", 9, healthy, healthy, Pass, RareStalls{Requests: 24, Rounds: 3}},
		{"triple TTFT in 1 of 4", 6, healthy, every(4, func(r *request) { r.ttft *= 3 }),
			Regression, worseIn(result.TTFTP95)},
		{"a slow replica", 6, healthy, every(3, func(r *request) { r.itl *= 1.2 }), Regression, worseIn(result.ITLP95)},
		{"a late end", 6, healthy, every(1, func(r *request) { r.late = 85 }),
			Regression, worseBy(result.E2EP50, 0.228)},
		{"a late chunk", 6, healthy, every(6, func(r *request) { r.pause = 500 }), Regression, worseIn(result.GapMax)},
		{"a wait in 1 of 29, at first", 9, healthy, every(29, wait), Inconclusive, Suspicion{Row: stalledIn(2)}},
		{"a wait in 1 of 29, later", 33, healthy, every(29, wait), Regression, WorseRows{Row: stalledIn(9)}},
		{"one stall, unsettled", 30, healthy, once(5, wait), Inconclusive, Suspicion{}},
		{"one stall that did not recur", 60, healthy, once(5, wait), Pass, RareStalls{Requests: 103}},
		{"one stall on each side", 20, once(50, wait), once(5, wait), Pass, nil},
		{"a long stall among short ones", 20, every(40, func(r *request) { r.ttft *= 2 }), once(5, wait),
			Inconclusive, Suspicion{Row: Row{Metric: result.TTFTMax}}},
		{"17 failures against none", 107, healthy, every(50, func(r *request) { r.failed = true }),
			Regression, failedInB(17, 856, Worse)},
		{"collapsed output", 2, healthy, every(1, collapse),
			Regression, CollapsedReplies{B: result.Ratio{Sum: 16, Over: 16}}},
		{"loops on both sides", 9, every(4, collapse), every(3, collapse), Pass, nil},
		{"far more loops than A's", 20, every(5, collapse), every(2, collapse), Regression, CollapsedReplies{}},
		{"a few loops, and none in A", 6, healthy, every(12, collapse),
			Inconclusive, Suspicion{Row: Row{Metric: result.Collapsed, A: new(0.0)}}},
		{"more of A's own stalls", 20, every(8, wait), every(3, wait), Regression, worseIn(result.TTFTMean)},
		{"1 reply in 100 cut", 13, healthy, every(100, func(r *request) { r.cut = true }),
			Unusable, CutReplies{B: result.Ratio{Sum: 1, Over: 104}}},
	} {
		t.Run(e.name, func(t *testing.T) {
			a, b := measuredPair(e.pairs, e.inA, e.inB)
			c := compare(a, b, Options{})
			expect(t, c, e.verdict, e.says)
			expectMoreThanNoise(t, c)
		})
	}
}

func TestGuardsFollowTheUsersGates(t *testing.T) {
	a, b := measuredPair(9, healthy, every(1, func(r *request) { r.ttft *= 1.8 }))
	without := func(name result.MetricName) []result.Gate {
		return slices.DeleteFunc(result.DefaultGates(), func(g result.Gate) bool { return g.Metric == name })
	}
	expect(t, compare(a, b, Options{}), Regression)
	expect(t, compare(a, b, Options{Gates: without(result.TTFTP50)}), Pass)
	wide := append(without(result.TTFTP50), result.Gate{Metric: result.TTFTP50, Margin: 1})
	expect(t, compare(a, b, Options{Gates: wide}), Pass)

	a, b = measuredPair(9, healthy, every(1, func(r *request) { r.late = 45 }))
	expect(t, compare(a, b, Options{}), Regression, worseIn(result.E2EP50))
	expect(t, compare(a, b, Options{Gates: gates(off(result.E2EP50), off(result.E2EMean))}), Pass)
}

func TestLargerChunksPassOnlyIfRepliesComeSooner(t *testing.T) {
	for _, e := range []struct {
		name           string
		perChunk       int64
		itl            float64
		separateEvents bool
		verdict        Verdict
	}{
		{"every 4th token, no faster", 4, 1, false, Regression},
		{"speculation", 4, 0.6, false, Pass},
		{"speculation in bursts of events", 4, 0.6, true, Pass},
		{"bursts of events, no faster", 4, 1, true, Unusable},
		{"a little faster, in large chunks", 16, 0.9, false, Regression},
	} {
		t.Run(e.name, func(t *testing.T) {
			a, b := measuredPair(9, healthy, every(1, func(r *request) { r.itl *= e.itl }))
			retally(b, func(r *result.Round) {
				gap := r.Histograms.ITL.Percentile(50).Seconds() * float64(e.perChunk)
				r.Histograms.ChunkGap.Reset()
				for range r.Tally.Chunks / e.perChunk {
					r.Histograms.ChunkGap.Record(milliseconds(1000 * gap))
				}
				if e.separateEvents {
					r.Tally.Coalesced, r.Buffered = r.Tally.Chunks-r.Tally.Chunks/e.perChunk, true
				} else {
					r.Tally.Chunks /= e.perChunk
				}
			})
			expect(t, compare(a, b, Options{}), e.verdict)
		})
	}
}

func TestAGatedTailNeedsItsSamples(t *testing.T) {
	opts := Options{Gates: gates(result.Gate{Metric: result.TTFTP99, Margin: 0.2})}
	a, b := measuredPair(37, healthy, healthy)
	c := compare(a, b, opts)
	expect(t, c, Inconclusive, NoInterval{Row: Row{Shortfall: "a p99 takes 299 requests, and there are 296"}})
	expectMoreThanNoise(t, c)
	a, b = measuredPair(38, healthy, healthy)
	expect(t, compare(a, b, opts), Pass)

	// Two slow requests of 304 leave the p99 as it was, but could well be over 1% of all.
	a, b = measuredPair(38, healthy, every(150, func(r *request) { r.ttft *= 1.4 }))
	c = compare(a, b, opts)
	expect(t, c, Inconclusive)
	if change := *rowOf(t, c, result.TTFTP99).Change; change > 0.1 {
		t.Errorf("the p99 itself moved by %g, want at most 0.1", change)
	}
}

func TestAttainmentOfTheSLO(t *testing.T) {
	slo := result.SLO{TTFT: 68}
	a := measuredRun("a", 5, slo, healthy)
	b := measuredRun("b", 5, slo, every(3, func(r *request) { r.ttft = 69 }))
	c := compare(a, b, Options{})
	expect(t, c, Regression, WorseRows{Row: Row{Metric: result.Attainment, A: new(1.0), B: new(0.675)}})
	if row := rowOf(t, c, result.Attainment); *row.Change > -0.32 || *row.Change < -0.33 || *row.High > row.Limit {
		t.Errorf("got a change of %g up to %g, want -0.325 and an interval beyond the limit", *row.Change, *row.High)
	}

	b = measuredRun("b", 5, result.SLO{TTFT: 10}, healthy)
	expect(t, compare(a, b, Options{}), Unusable,
		DifferentWorkloads{Differences: []Difference{{"slo", "ttft:68ms", "ttft:10ms"}}})
	c = compare(a, b, Options{Force: true})
	expect(t, c, Pass)
	if slices.ContainsFunc(c.Rows, func(r Row) bool { return r.Metric == result.Goodput }) {
		t.Error("goodput under different SLOs was compared")
	}
}

func TestRowsHoldTheFiguresOfTheRunsOwnTable(t *testing.T) {
	a, b := measuredRun("a", 5, result.SLO{}, every(17, wait)), measuredRun("b", 5, result.SLO{}, healthy)
	inA, inB := a.Summary()[0].Values, b.Summary()[0].Values
	for _, row := range compare(a, b, Options{}).Rows {
		if *row.A != inA[row.Metric] || *row.B != inB[row.Metric] {
			t.Errorf("%s is %g and %g in the diff, and %g and %g in the runs",
				row.Metric, *row.A, *row.B, inA[row.Metric], inB[row.Metric])
		}
	}
}

func TestLessWork(t *testing.T) {
	a, b := measuredPair(6, healthy, healthy)
	retally(b, func(r *result.Round) { r.Tally.TextBytes, r.Tally.Chunks = r.Tally.TextBytes/2, r.Tally.Chunks/2 })
	expect(t, compare(a, b, Options{}), Unusable, MissingText{A: 4, B: 2})
	a, b = measuredPair(6, healthy, every(1, func(r *request) { r.itl *= 1.5 }))
	retally(b, func(r *result.Round) { r.Tally.TextBytes, r.Tally.Chunks = r.Tally.TextBytes/2, r.Tally.Chunks/2 })
	expect(t, compare(a, b, Options{}), Regression, worseIn(result.ITLP50))

	a, b = measuredPair(6, healthy, healthy)
	retally(b, func(r *result.Round) { r.Tally.TextBytes = r.Tally.TextBytes * 3 / 4 })
	expect(t, compare(a, b, Options{}), Pass) // other words, as another model has

	uncounted := UncountedPrompts{By: bothSides}
	for _, e := range []struct {
		ttft    float64
		verdict Verdict
		says    Statement
	}{{1, Pass, uncounted}, {0.79, Unusable, UncountedPrompts{StartsSooner: true, By: bothSides}}} {
		a, b = measuredPair(6, healthy, every(1, func(r *request) { r.ttft *= e.ttft }))
		for _, run := range []*result.Run{a, b} {
			retally(run, func(r *result.Round) { r.Tally.Prompt = result.Ratio{} })
		}
		expect(t, compare(a, b, Options{}), e.verdict, e.says)
		expect(t, compare(a, b, Options{Force: true}), Pass, uncounted)
	}
}

func TestRoundsThatDifferAreComparedByRepeat(t *testing.T) {
	byData := func(factor float64) server {
		return func(nth int, r *request) {
			r.ttft *= factor * float64(1+nth/8%3)
			r.itl *= 1 + float64(nth/8%2)/3
		}
	}
	for factor, want := range map[float64]Verdict{1: Pass, 1.2: Regression} {
		a, b := measuredRun("a", 5, result.SLO{}, byData(1)), measuredRun("b", 7, result.SLO{}, byData(factor))
		expect(t, compare(a, b, Options{}), Inconclusive)
		a.Config.Rounds, b.Config.Rounds = result.Walking, result.Walking
		expect(t, compare(a, b, Options{}), want, LeftOut{Rounds: Counts{0, 2}})
	}
}

func TestOnlyNoiseIsForgiven(t *testing.T) {
	scattered := func(_, b *result.Run) {
		edit(b, slow(1.08), 0, 1)
		edit(b, slow(0.92), 2, 3)
	}
	for name, e := range map[string]struct {
		arrange   func(a, b *result.Run)
		onlyNoise bool
	}{
		"scatter":       {scattered, true},
		"one round":     {func(a, b *result.Run) { a.Rounds, b.Rounds = a.Rounds[:2], b.Rounds[:2] }, false},
		"a new failure": {func(_, b *result.Run) { edit(b, fail(1), 2) }, false},
		"a sure loss":   {func(_, b *result.Run) { edit(b, slow(1.06)) }, false},
		"a large loss":  {func(_, b *result.Run) { edit(b, slow(9), 1) }, false},
		"a round cut off": {func(a, b *result.Run) {
			scattered(a, b)
			a.Overrun = &result.Overrun{Cell: c4, Seconds: 9}
		}, false},
	} {
		a, b := steadyRun("a", 5), steadyRun("b", 5)
		e.arrange(a, b)
		if c := compare(a, b, Options{}); c.Verdict != Inconclusive || c.OnlyNoise != e.onlyNoise {
			t.Errorf("%s: got %s with only noise %t, want inconclusive with %t: %s",
				name, c.Verdict, c.OnlyNoise, e.onlyNoise, show(c.Reason))
		}
	}
}

func TestAPlainLossNeedsNoInterval(t *testing.T) {
	slower := func(factor float64) server { return every(1, func(r *request) { r.itl *= factor }) }
	a, b := measuredPair(1, healthy, slower(3))
	expect(t, compare(a, b, Options{}), Regression, worseIn(result.ITLP50))
	if row := rowOf(t, compare(a, b, Options{}), result.ITLP50); row.Low != nil {
		t.Errorf("got an interval from %g for one pair, want none", *row.Low)
	}
	if open, worrying := new(Monitor).Open(a, b); len(open) == 0 || !worrying {
		t.Errorf("one pair left %v open with worrying %t, want it open and worrying", open, worrying)
	}
	a, b = measuredPair(1, healthy, slower(1.8))
	expect(t, compare(a, b, Options{}), Inconclusive)

	a, b = measuredPair(9, healthy, healthy)
	b.Overrun = &result.Overrun{Cell: c4, Seconds: 60}
	expect(t, compare(a, b, Options{}), Regression, inC4(HungInB{Seconds: 60}))
	b.Overrun.Seconds = 4
	expect(t, compare(a, b, Options{}), Inconclusive, CutOff{In: onlyB, Overrun: *b.Overrun})
}

func TestMonitorGathersRequestsBeforeItStops(t *testing.T) {
	limit, err := threshold.Parse("ttft_ms_p99<500")
	if err != nil {
		t.Fatal(err)
	}
	for want, monitor := range map[int]*Monitor{9: {}, 13: {Thresholds: []threshold.Threshold{limit}}} {
		pairs := 1
		for ; pairs < 99; pairs++ {
			if open, _ := monitor.Open(measuredPair(pairs, healthy, healthy)); len(open) == 0 {
				break
			}
		}
		if pairs != want {
			t.Errorf("stopped after %d pairs of 8 requests, want %d", pairs, want)
		}
	}
}

func TestCacheHitsThatTheWorkloadAsksFor(t *testing.T) {
	for _, e := range []struct {
		name     string
		workload result.Workload
		inA, inB float64
		verdict  Verdict
		says     Statement
	}{
		{"a trace, and a broken cache", result.Workload{Speed: 1}, 0.9, 0,
			Regression, UnequalCaching{A: 0.9, Tolerated: true}},
		{"no tags, and a broken cache", result.Workload{NoTag: true}, 0.9, 0,
			Regression, UnequalCaching{A: 0.9, Tolerated: true}},
		{"no tags, and A's prompts still cached", result.Workload{NoTag: true}, 0, 0.9,
			Unusable, UnequalCaching{B: 0.9}},
	} {
		t.Run(e.name, func(t *testing.T) {
			a, b := steadyRun("a", 5), steadyRun("b", 5)
			a.Config.Workload, b.Config.Workload = e.workload, e.workload
			edit(a, set(result.CacheHitRate, e.inA))
			edit(b, set(result.CacheHitRate, e.inB))
			edit(b, set(result.TTFTP50, 500))
			expect(t, compare(a, b, Options{}), e.verdict, e.says)
		})
	}
}

func TestForceOverlooksBlocksOnlyOnBothSides(t *testing.T) {
	a, b := steadyRun("a", 5), steadyRun("b", 5)
	edit(b, slow(2))
	edit(b, buffer)
	expect(t, compare(a, b, Options{Force: true}), Unusable, Buffered{In: onlyB})
	edit(a, buffer)
	expect(t, compare(a, b, Options{}), Unusable, Buffered{In: bothSides})
	expect(t, compare(a, b, Options{Force: true}), Regression)
}

func TestRatesAreTakenOverTheSameSpanOnBothSides(t *testing.T) {
	a, b := measuredRun("a", 5, result.SLO{}, healthy), measuredRun("b", 5, result.SLO{}, healthy)
	retally(b, func(r *result.Round) { r.Tally.OfferedS = 1.2 * r.Tally.WallS })
	before := b.Rounds[0].Values[result.Throughput]
	expect(t, compare(a, b, Options{}), Pass)
	if after := b.Rounds[0].Values[result.Throughput]; after != before {
		t.Errorf("comparing changed B's throughput from %g to %g", before, after)
	}
}

func TestABaselineMeasuredLastIsSaid(t *testing.T) {
	a, b := steadyRun("after", 5), steadyRun("before", 5)
	a.Time, b.Time = time.Unix(2, 0), time.Unix(1, 0)
	expect(t, compare(a, b, Options{}), Pass, BaselineLast{A: "after", B: "before"})
}

func TestALossBetweenThePercentiles(t *testing.T) {
	short := func(ttft float64) server {
		return func(nth int, r *request) {
			if nth%8 < 3 {
				r.ttft *= ttft
			}
		}
	}
	a, b := measuredPair(9, short(0.1), short(0.8))
	c := compare(a, b, Options{})
	expect(t, c, Regression, worseIn(result.TTFTMean))
	if got := rowOf(t, c, result.TTFTP50).Finding; got != Same {
		t.Errorf("the median is %s, want same", got)
	}
}

func TestFailedRowsAreFailuresAndNotUnequalWork(t *testing.T) {
	a, b := measuredPair(12, healthy, every(9, func(r *request) { r.failed = true }))
	a.Config.Rounds, b.Config.Rounds = result.Walking, result.Walking
	retally(b, func(r *result.Round) { r.Tally.Prompt.Sum *= 0.9 })
	a.Rounds, b.Rounds = a.Rounds[:4], b.Rounds[:4]
	if len(openCells(new(Monitor), a, b)) == 0 {
		t.Errorf("gave up because of %s, want more rounds", show(compare(a, b, Options{}).Reason))
	}
}

func TestRepliesThatStopByThemselves(t *testing.T) {
	natural := func(id string, tokens ...int64) *result.Run {
		run := measuredRun(id, len(tokens), result.SLO{}, healthy)
		retally(run, func(r *result.Round) {
			t, share := &r.Tally, float64(tokens[r.Repeat])/replyTokens
			t.Short, t.WallS = 4, t.WallS*share
			t.OutputTokens = 8 * tokens[r.Repeat]
			t.Chunks, t.TextBytes = t.OutputTokens, 4*t.OutputTokens
		})
		return run
	}
	a := natural("a", 20, 24, 22, 19, 23)
	expect(t, compare(a, natural("b", 19, 22, 20, 23, 20), Options{}), Pass)
	expect(t, compare(a, natural("b", 15, 17, 16, 14, 17), Options{}), Unusable, UnequalReplies{})
	b := natural("b", 20, 24, 22, 19, 23)
	retally(b, func(r *result.Round) { r.Tally.Halved = 1 })
	expect(t, compare(a, b, Options{}), Unusable, CutReplies{B: result.Ratio{Sum: 5, Over: 40}, Halved: true})
}

func TestALimitWithoutItsSamplesIsNoRegression(t *testing.T) {
	limit, err := threshold.Parse("ttft_ms_p99<500")
	if err != nil {
		t.Fatal(err)
	}
	a, b := measuredPair(9, healthy, healthy)
	b.Checks = threshold.Require(b, []threshold.Threshold{limit})
	c := compare(a, b, Options{})
	shortfall := "a p99 takes 100 requests, and there are 72"
	expect(t, c, Inconclusive, UnprovenLimit{Check: result.Check{Shortfall: shortfall}})
	expectMoreThanNoise(t, c)
}
