package verdict

import (
	"cmp"
	"math"
	"slices"

	"screen/result"
)

// unseenBad widens the upper bound of a share, which a small count would put too low.
const unseenBad = 2

// A share is a metric that counts requests with a bad outcome.
type share struct {
	count func(*result.Round) (bad, of float64)
	// ofFailures counts in starved rounds too, since a slow client fails no request.
	ofFailures bool
	// good says that the metric is the share of the other requests.
	good bool
}

var shares = map[result.MetricName]share{
	result.ErrorRate: {ofFailures: true, count: func(r *result.Round) (bad, of float64) {
		return float64(r.NErrors), float64(r.NRequests)
	}},
	result.Attainment: {good: true, count: func(r *result.Round) (bad, of float64) {
		return r.Tally.SLO.Over - r.Tally.SLO.Sum, r.Tally.SLO.Over
	}},
	result.Collapsed:  tallied(func(t *result.Tally) result.Ratio { return t.Collapsed }),
	result.Looping:    tallied(func(t *result.Tally) result.Ratio { return t.Looping }),
	result.Unanswered: tallied(func(t *result.Tally) result.Ratio { return t.Unanswered }),
}

func tallied(pick func(*result.Tally) result.Ratio) share {
	return share{count: func(r *result.Round) (bad, of float64) {
		counted := pick(&r.Tally)
		return counted.Sum, counted.Over
	}}
}

func (k share) samplesOf(s *series) []sample {
	if k.ofFailures {
		return s.all
	}
	return s.sound
}

func (k share) in(rounds sample) (counted result.Ratio) {
	for _, round := range rounds {
		counted.Add(k.count(round))
	}
	return counted
}

// A census is one side's bad outcomes, sample by sample and in all.
type census struct {
	result.Ratio
	samples []result.Ratio
}

func (k share) censusOf(s *series) (c census) {
	for _, rounds := range k.samplesOf(s) {
		if counted := k.in(rounds); counted.Over > 0 {
			c.Add(counted.Sum, counted.Over)
			c.samples = append(c.samples, counted)
		}
	}
	return c
}

// burstiness is how many times more the samples vary than if outcomes were independent.
func (c census) burstiness() float64 {
	overall, scatter := c.Value(), 0.0
	for _, counted := range c.samples {
		scatter += counted.Over * (counted.Value() - overall) * (counted.Value() - overall)
	}
	if ratio := scatter / (float64(len(c.samples)-1) * overall * (1 - overall)); ratio > 1 {
		return ratio
	}
	return 1 // also when nothing varies, or there is one sample
}

// shareError is the standard error of the difference of shares.
func shareError(a, b census, unseen, burstiness float64) float64 {
	both := (a.Sum + b.Sum + unseen) / (a.Over + b.Over + 2*unseen)
	return math.Sqrt(burstiness * both * (1 - both) * (1/a.Over + 1/b.Over))
}

func (s *study) pollShare(k share) poll {
	return s.poll(func(c *cell) []vote {
		return s.votesIn(c, k.samplesOf(&c.a), k.samplesOf(&c.b), func(a, b sample) int {
			if inA, inB := k.in(a), k.in(b); inA.Over > 0 && inB.Over > 0 {
				return cmp.Compare(inB.Value(), inA.Value())
			}
			return 0
		})
	})
}

// compareShares judges in points of the bad share, and then words the row in its metric's terms.
func (s *study) compareShares(row *Row, c *cell, k share, std standard) {
	a, b := k.censusOf(&c.a), k.censusOf(&c.b)
	row.SamplesA, row.SamplesB, row.Finding, row.Limit = len(a.samples), len(b.samples), Unsure, std.margin
	row.A, row.B, row.Change = finite(a.Value()), finite(b.Value()), finite(b.Value()-a.Value())
	if k.good {
		row.Limit *= 1 - *cmp.Or(row.A, new(0.0))
		defer row.invert(std.margin)
	}
	if row.Change == nil || !k.ofFailures && s.buffered(c) {
		return
	}
	bursts := max(a.burstiness(), b.burstiness())
	if a.Sum+b.Sum > 0 && len(a.samples)+len(b.samples) > 2 {
		alpha := s.ruleFor(std.role).alarm * s.lookShare(min(len(a.samples), len(b.samples)))
		critical, excuse := normalQuantile(alpha), bursts
		if k.ofFailures {
			excuse = a.burstiness() // a hiccup of the machine makes a whole round slow, but does not make it fail
		} else if a.Sum > 0 {
			// Near an SLO's edge the share swings from round to round, and few rounds understate by how much.
			critical = studentQuantile(alpha, float64(len(a.samples)+len(b.samples)-2))
		}
		low := *row.Change - critical*shareError(a, b, 0, excuse)
		high := *row.Change + critical*shareError(a, b, unseenBad, bursts)
		row.bound(result.Lower, max(low, -1), min(high, 1))
	}
	// Bounding a share to within 1% takes thousands of requests, so these go by what was seen.
	p, beyond := s.polls[row.Metric], *row.Change > row.Limit
	switch {
	case row.Finding != Unsure:
	case k.ofFailures && c.a.works() && !c.b.works(), beyond && s.proves(p, c):
		row.Finding, row.Low, row.High = Worse, nil, nil
	case s.neverWorse(a, b):
		row.Finding, row.Low, row.High = Same, nil, nil
	case row.Guarded && beyond && (p.byCell[c].odds() >= suspicious || *row.Change > leaning*shareError(a, b, 0, bursts)):
		row.Finding = Suspect
	}
}

// invert turns a row of bad shares into one of the good shares and their ratio.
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

// neverWorse holds when B has no bad outcome, and when both sides have the same ones.
func (s *study) neverWorse(a, b census) bool {
	byValue := func(x, y result.Ratio) int { return cmp.Compare(x.Value(), y.Value()) }
	switch {
	case b.Sum == 0:
		return true
	case (s.interleaved() || s.walking) && len(a.samples) == len(b.samples):
		return slices.EqualFunc(a.samples, b.samples, func(inA, inB result.Ratio) bool { return byValue(inB, inA) <= 0 })
	}
	return byValue(slices.MaxFunc(b.samples, byValue), slices.MinFunc(a.samples, byValue)) <= 0
}
