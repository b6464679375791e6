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

func every(n int, befall func(*request)) server {
	return func(nth int, r *request) {
		if nth%n == n-1 {
			befall(r)
		}
	}
}

func once(at int, befall func(*request)) server {
	return func(nth int, r *request) {
		if nth == at {
			befall(r)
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
		t.Fatalf("no row of %s: %s", name, c.Reason)
	}
	return c.Rows[i]
}

func TestWhatAUserWouldFeelDoesNotPass(t *testing.T) {
	for _, e := range []struct {
		name     string
		pairs    int
		inA, inB server
		verdict  Verdict
		says     string
	}{
		{"nothing", 9, healthy, healthy, Pass, "could have missed a stall rarer than 1 in 24 requests, or one that strikes whole rounds and is rarer than 1 in 3"},
		{"triple TTFT in 1 of 4", 6, healthy, every(4, func(r *request) { r.ttft *= 3 }), Regression, "TTFT p95 +"},
		{"a slow replica", 6, healthy, every(3, func(r *request) { r.itl *= 1.2 }), Regression, "ITL p95 +"},
		{"a late end", 6, healthy, every(1, func(r *request) { r.late = 85 }), Regression, "end-to-end p50 +2"},
		{"a late chunk", 6, healthy, every(6, func(r *request) { r.pause = 500 }), Regression, "gap max"},
		{"a wait in 1 of 29, at first", 9, healthy, every(29, wait), Inconclusive, "B stalled in 2 rounds and A in 0"},
		{"a wait in 1 of 29, later", 33, healthy, every(29, wait), Regression, "B stalled in 9 rounds and A in 0"},
		{"one stall, unsettled", 30, healthy, once(5, wait), Inconclusive, "blocks a pass until it is settled"},
		{"one stall that did not recur", 60, healthy, once(5, wait), Pass, "rarer than 1 in 103 requests"},
		{"one stall on each side", 20, once(50, wait), once(5, wait), Pass, ""},
		{"a long stall among short ones", 20, every(40, func(r *request) { r.ttft *= 2 }), once(5, wait), Inconclusive, "TTFT max"},
		{"17 failures against none", 107, healthy, every(50, func(r *request) { r.failed = true }), Regression, "17 of 856"},
		{"collapsed output", 2, healthy, every(1, collapse), Regression, "16 of 16 replies end in a loop"},
		{"loops on both sides", 9, every(4, collapse), every(3, collapse), Pass, ""},
		{"far more loops than A's", 20, every(5, collapse), every(2, collapse), Regression, "has collapsed"},
		{"a few loops, and none in A", 6, healthy, every(12, collapse), Inconclusive, "collapsed replies from 0%"},
		{"more of A's own stalls", 20, every(8, wait), every(3, wait), Regression, "geomean"},
		{"1 reply in 100 cut", 13, healthy, every(100, func(r *request) { r.cut = true }), Unusable, "B ended 1 of 104 replies early"},
	} {
		t.Run(e.name, func(t *testing.T) {
			a, b := measuredPair(e.pairs, e.inA, e.inB)
			c := compare(a, b, Options{})
			expect(t, c, e.verdict, e.says)
			if c.OnlyNoise {
				t.Errorf("put down to noise: %s", c.Reason)
			}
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
	expect(t, compare(a, b, Options{}), Regression, "end-to-end p50")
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
		{"a little faster, in large lumps", 16, 0.9, false, Regression},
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
	if expect(t, c, Inconclusive, "a p99 takes 299 requests, and there are 296"); c.OnlyNoise {
		t.Error("a lack of samples was put down to noise")
	}
	a, b = measuredPair(38, healthy, healthy)
	expect(t, compare(a, b, opts), Pass)

	// Two slow requests of 304 leave the p99 as it was, but could well be over 1% of all.
	a, b = measuredPair(38, healthy, every(150, func(r *request) { r.ttft *= 1.4 }))
	c = compare(a, b, opts)
	if expect(t, c, Inconclusive); *rowOf(t, c, result.TTFTP99).Change > 0.1 {
		t.Errorf("the p99 itself moved: %s", c.Reason)
	}
}

func TestAttainmentOfTheSLO(t *testing.T) {
	slo := result.SLO{TTFT: 68}
	a := measuredRun("a", 5, slo, healthy)
	b := measuredRun("b", 5, slo, every(3, func(r *request) { r.ttft = 69 }))
	c := compare(a, b, Options{})
	expect(t, c, Regression, "SLO met from 100% to 67.5%")
	if row := rowOf(t, c, result.Attainment); *row.Change > -0.32 || *row.Change < -0.33 || *row.High > row.Limit {
		t.Errorf("got a change of %g up to %g, want -0.325 and an interval beyond the limit", *row.Change, *row.High)
	}

	b = measuredRun("b", 5, result.SLO{TTFT: 10}, healthy)
	expect(t, compare(a, b, Options{}), Unusable, "slo is ttft:68ms in A and ttft:10ms in B")
	c = compare(a, b, Options{Force: true})
	if expect(t, c, Pass); slices.ContainsFunc(c.Rows, func(r Row) bool { return r.Metric == result.Goodput }) {
		t.Error("goodput under different SLOs was compared")
	}
}

func TestRowsHoldTheFiguresOfTheRunsOwnTable(t *testing.T) {
	a, b := measuredRun("a", 5, result.SLO{}, every(17, wait)), measuredRun("b", 5, result.SLO{}, healthy)
	inA, inB := a.Summary()[0].Values, b.Summary()[0].Values
	for _, row := range compare(a, b, Options{}).Rows {
		if *row.A != inA[row.Metric] || *row.B != inB[row.Metric] {
			t.Errorf("%s is %g and %g in the diff, and %g and %g in the runs", row.Metric, *row.A, *row.B, inA[row.Metric], inB[row.Metric])
		}
	}
}

func TestLessWork(t *testing.T) {
	a, b := measuredPair(6, healthy, healthy)
	retally(b, func(r *result.Round) { r.Tally.TextBytes, r.Tally.Chunks = r.Tally.TextBytes/2, r.Tally.Chunks/2 })
	expect(t, compare(a, b, Options{}), Unusable, "B sent 2.0 bytes of text for each token that it counted, and A 4.0")
	a, b = measuredPair(6, healthy, every(1, func(r *request) { r.itl *= 1.5 }))
	retally(b, func(r *result.Round) { r.Tally.TextBytes, r.Tally.Chunks = r.Tally.TextBytes/2, r.Tally.Chunks/2 })
	expect(t, compare(a, b, Options{}), Regression, "ITL p50")

	a, b = measuredPair(6, healthy, healthy)
	retally(b, func(r *result.Round) { r.Tally.TextBytes = r.Tally.TextBytes * 3 / 4 })
	expect(t, compare(a, b, Options{}), Pass) // other words, as another model has

	for ttft, want := range map[float64]Verdict{1: Pass, 0.79: Unusable} {
		a, b = measuredPair(6, healthy, every(1, func(r *request) { r.ttft *= ttft }))
		for _, run := range []*result.Run{a, b} {
			retally(run, func(r *result.Round) { r.Tally.Prompt = result.Ratio{} })
		}
		expect(t, compare(a, b, Options{}), want, "the work could not be checked")
		expect(t, compare(a, b, Options{Force: true}), Pass, "the work could not be checked")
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
		expect(t, compare(a, b, Options{}), want, "never sent their prompts: 0 of A, 2 of B")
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
			t.Errorf("%s: got %s with only noise %t, want inconclusive with %t: %s", name, c.Verdict, c.OnlyNoise, e.onlyNoise, c.Reason)
		}
	}
}

func TestAPlainLossNeedsNoInterval(t *testing.T) {
	slower := func(factor float64) server { return every(1, func(r *request) { r.itl *= factor }) }
	a, b := measuredPair(1, healthy, slower(3))
	expect(t, compare(a, b, Options{}), Regression, "ITL p50 from")
	if look := new(Monitor).Look(a, b); len(look.Open) == 0 || !look.Worrying {
		t.Errorf("one pair gave %+v, want it open and worrying", look)
	}
	a, b = measuredPair(1, healthy, slower(1.8))
	expect(t, compare(a, b, Options{}), Inconclusive)

	for seconds, want := range map[float64]Verdict{60: Regression, 4: Inconclusive} {
		a, b = measuredPair(9, healthy, healthy)
		b.Overrun = &result.Overrun{Cell: c4, Seconds: seconds}
		expect(t, compare(a, b, Options{}), want, "B had not finished a round")
	}
}

func TestMonitorGathersRequestsBeforeItStops(t *testing.T) {
	limit, err := threshold.Parse("ttft_ms_p99<500")
	if err != nil {
		t.Fatal(err)
	}
	for want, monitor := range map[int]*Monitor{9: {}, 13: {Thresholds: []threshold.Threshold{limit}}} {
		pairs := 1
		for ; len(monitor.Look(measuredPair(pairs, healthy, healthy)).Open) > 0 && pairs < 99; pairs++ {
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
	}{
		{"a trace, and a broken cache", result.Workload{Speed: 1}, 0.9, 0, Regression},
		{"no tags, and a broken cache", result.Workload{NoTag: true}, 0.9, 0, Regression},
		{"no tags, and A's prompts still cached", result.Workload{NoTag: true}, 0, 0.9, Unusable},
	} {
		t.Run(e.name, func(t *testing.T) {
			a, b := steadyRun("a", 5), steadyRun("b", 5)
			a.Config.Workload, b.Config.Workload = e.workload, e.workload
			edit(a, set(result.CacheHitRate, e.inA))
			edit(b, set(result.CacheHitRate, e.inB))
			edit(b, set(result.TTFTP50, 500))
			expect(t, compare(a, b, Options{}), e.verdict, "the cache served")
		})
	}
}

func TestForceOverlooksBlocksOnlyOnBothSides(t *testing.T) {
	a, b := steadyRun("a", 5), steadyRun("b", 5)
	buffer := func(r *result.Round) { r.Buffered = true }
	edit(b, slow(2))
	edit(b, buffer)
	expect(t, compare(a, b, Options{Force: true}), Unusable, "the stream of B was buffered")
	edit(a, buffer)
	expect(t, compare(a, b, Options{}), Unusable, "--force")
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
	expect(t, compare(a, b, Options{}), Pass, `the baseline "after" was measured after "before"`)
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
	if expect(t, c, Regression, "TTFT geomean"); rowOf(t, c, result.TTFTP50).Finding != Same {
		t.Errorf("the median moved too: %+v", rowOf(t, c, result.TTFTP50))
	}
}

func TestFailedRowsAreFailuresAndNotUnequalWork(t *testing.T) {
	a, b := measuredPair(12, healthy, every(9, func(r *request) { r.failed = true }))
	a.Config.Rounds, b.Config.Rounds = result.Walking, result.Walking
	retally(b, func(r *result.Round) { r.Tally.Prompt.Sum *= 0.9 })
	a.Rounds, b.Rounds = a.Rounds[:4], b.Rounds[:4]
	if look := new(Monitor).Look(a, b); len(look.Open) == 0 {
		t.Errorf("gave up with: %s", compare(a, b, Options{}).Reason)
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
	expect(t, compare(a, natural("b", 15, 17, 16, 14, 17), Options{}), Unusable, "replies averaged")
	b := natural("b", 20, 24, 22, 19, 23)
	retally(b, func(r *result.Round) { r.Tally.Halved = 1 })
	expect(t, compare(a, b, Options{}), Unusable, "B ended 5 of 40 replies before half their length")
}

func TestALimitWithoutItsSamplesIsNoRegression(t *testing.T) {
	limit, err := threshold.Parse("ttft_ms_p99<500")
	if err != nil {
		t.Fatal(err)
	}
	a, b := measuredPair(9, healthy, healthy)
	b.Checks = threshold.Require(b, []threshold.Threshold{limit})
	c := compare(a, b, Options{})
	if expect(t, c, Inconclusive, "a p99 takes 100 requests, and there are 72"); c.OnlyNoise {
		t.Error("a lack of samples was put down to noise")
	}
}
