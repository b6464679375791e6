package verdict

import (
	"cmp"
	"math"
	"slices"

	"screen/result"
)

// unseenBad is added to the bad outcomes for the upper bound of a share, which a small count would put too low.
const unseenBad = 2

// A share is a metric that counts requests with a bad outcome.
type share struct {
	bad func(*result.Round) result.Ratio
	// ofFailures says that starved rounds count too, since a slow client fails no request.
	ofFailures bool
	// good says that the metric is the share of the other requests.
	good bool
}

var shares = map[result.MetricName]share{
	result.ErrorRate: {ofFailures: true, bad: func(r *result.Round) result.Ratio {
		return result.Ratio{Sum: float64(r.NErrors), Over: float64(r.NRequests)}
	}},
	result.Attainment: {good: true, bad: func(r *result.Round) result.Ratio {
		return result.Ratio{Sum: r.Tally.SLO.Over - r.Tally.SLO.Sum, Over: r.Tally.SLO.Over}
	}},
	result.Collapsed:  {bad: func(r *result.Round) result.Ratio { return r.Tally.Collapsed }},
	result.Looping:    {bad: func(r *result.Round) result.Ratio { return r.Tally.Looping }},
	result.Unanswered: {bad: func(r *result.Round) result.Ratio { return r.Tally.Unanswered }},
}

func (k share) samplesOf(s *series) []sample {
	if k.ofFailures {
		return s.all
	}
	return s.sound
}

// total adds up a ratio over the rounds of a sample.
func (rounds sample) total(of func(*result.Round) result.Ratio) (sum result.Ratio) {
	for _, round := range rounds {
		r := of(round)
		sum.Add(r.Sum, r.Over)
	}
	return sum
}

// testShares runs a sign test on each share.
func testShares(cells []*cell) map[result.MetricName]signTest {
	tests := make(map[result.MetricName]signTest, len(shares))
	for name, k := range shares {
		worse := func(a, b sample) int {
			if inA, inB := a.total(k.bad), b.total(k.bad); inA.Over > 0 && inB.Over > 0 {
				return byValue(inB, inA)
			}
			return 0
		}
		tests[name] = newSignTest(cells, func(c *cell) votes {
			return castVotes(c, k.samplesOf(&c.a), k.samplesOf(&c.b), worse)
		})
	}
	return tests
}

func byValue(x, y result.Ratio) int { return cmp.Compare(x.Value(), y.Value()) }

// badOutcomes are those of one side, in all and sample by sample.
type badOutcomes struct {
	result.Ratio
	samples []result.Ratio
}

func (k share) badOutcomesOf(s *series) (o badOutcomes) {
	for _, rounds := range k.samplesOf(s) {
		if bad := rounds.total(k.bad); bad.Over > 0 {
			o.Add(bad.Sum, bad.Over)
			o.samples = append(o.samples, bad)
		}
	}
	return o
}

// burstiness is how many times more the samples vary than if outcomes were independent.
func (o badOutcomes) burstiness() float64 {
	overall, scatter := o.Value(), 0.0
	for _, bad := range o.samples {
		scatter += bad.Over * (bad.Value() - overall) * (bad.Value() - overall)
	}
	if ratio := scatter / (float64(len(o.samples)-1) * overall * (1 - overall)); ratio > 1 {
		return ratio
	}
	return 1 // also when nothing varies, or there is one sample
}

// shareError is the standard error of the difference of shares.
func shareError(a, b badOutcomes, unseen, burstiness float64) float64 {
	both := (a.Sum + b.Sum + unseen) / (a.Over + b.Over + 2*unseen)
	return math.Sqrt(burstiness * both * (1 - both) * (1/a.Over + 1/b.Over))
}

// compare fills in a row in points of the bad share, also for a metric that is the good one.
func (k share) compare(row *Row, c *cell, margin float64, r rule, test signTest) {
	a, b := k.badOutcomesOf(&c.a), k.badOutcomesOf(&c.b)
	row.SamplesA, row.SamplesB, row.Finding, row.Limit = len(a.samples), len(b.samples), Unsure, margin
	row.A, row.B, row.Change = finite(a.Value()), finite(b.Value()), finite(b.Value()-a.Value())
	if row.Change == nil || !k.ofFailures && c.buffered() {
		return
	}
	if k.good {
		row.Limit *= 1 - a.Value()
	}
	change, bursts := *row.Change, max(a.burstiness(), b.burstiness())
	if a.Sum+b.Sum > 0 && len(a.samples)+len(b.samples) > 2 {
		below, above := k.reach(a, b, bursts, r)
		row.setInterval(result.Lower, max(change-below, -1), min(change+above, 1))
	}
	if row.Finding != Unsure {
		return
	}
	// Bounding a share to within 1% takes thousands of requests, so the rest goes by what was seen.
	beyond := change > row.Limit
	leansWorse := odds(test.byCell[c]) >= suspicious || change > leaning*shareError(a, b, 0, bursts)
	switch {
	case k.ofFailures && c.a.works() && !c.b.works(), beyond && test.provesWorse(c):
		row.Finding, row.Low, row.High = Worse, nil, nil
	case neverWorse(r.design, a, b):
		row.Finding, row.Low, row.High = Same, nil, nil
	case row.Guarded && beyond && leansWorse:
		row.Finding = Suspect
	}
}

// reach returns how far a binomial interval extends below and above the difference of shares.
func (k share) reach(a, b badOutcomes, bursts float64, r rule) (below, above float64) {
	alpha := r.alarm * r.design.lookShare(min(len(a.samples), len(b.samples)))
	critical, burstsBelow := normalQuantile(alpha), bursts
	if k.ofFailures {
		// A hiccup of the machine makes a whole round slow, but does not make it fail. So B's bursts are no excuse.
		burstsBelow = a.burstiness()
	} else if a.Sum > 0 {
		// Near an SLO's edge the share swings from round to round, and few rounds understate by how much.
		critical = studentQuantile(alpha, float64(len(a.samples)+len(b.samples)-2))
	}
	return critical * shareError(a, b, 0, burstsBelow), critical * shareError(a, b, unseenBad, bursts)
}

// neverWorse reports that no sample of B has a larger bad share than its partner or, if it has none, than any of A.
func neverWorse(d design, a, b badOutcomes) bool {
	switch {
	case b.Sum == 0:
		return true
	case (d.interleaved() || d.matchesRepeats()) && len(a.samples) == len(b.samples):
		return slices.EqualFunc(a.samples, b.samples, func(x, y result.Ratio) bool { return byValue(x, y) >= 0 })
	}
	return byValue(slices.MaxFunc(b.samples, byValue), slices.MinFunc(a.samples, byValue)) <= 0
}

// invert turns a row of bad shares and their difference into one of the good shares and their ratio.
func (r *Row) invert(margin float64) {
	rest := func(bad *float64) *float64 {
		if bad == nil {
			return nil
		}
		return new(1 - *bad)
	}
	r.A, r.B, r.Limit = rest(r.A), rest(r.B), -margin
	relative := func(points *float64) *float64 {
		if points == nil {
			return nil
		}
		return finite(max(0 - *points / *r.A, -1))
	}
	r.Change, r.Low, r.High = relative(r.Change), relative(r.High), relative(r.Low)
	if r.Low == nil || r.High == nil {
		r.Low, r.High = nil, nil
	}
}
