package verdict

import (
	"cmp"
	"math"
	"slices"

	"screen/result"
)

// A role is how a metric counts towards the verdict.
type role int

const (
	// shown metrics decide nothing.
	shown role = iota
	// guarded metrics are too noisy to be shown within a margin, so they block a pass only
	// on evidence that they are worse.
	guarded
	// gated metrics must be shown to be within their margin.
	gated
)

// shownMargin judges a metric that has neither a gate nor a guard nor a margin of its own.
const shownMargin = 0.05

// A standard is what a metric is held to.
type standard struct {
	role   role
	margin float64
	// floor is the change, in the metric's unit, that is always tolerated.
	floor float64
}

// A guard is the default standard of a tail or of a share of bad replies.
type guard struct {
	margin, floor float64
	// follows are the gates of the same times. A user who tolerates more of a
	// median, or does not care about it, means that of its tail too.
	follows []result.MetricName
}

var (
	ofTTFT = []result.MetricName{result.TTFTP50}
	ofITL  = []result.MetricName{result.ITLP50}
	ofBoth = []result.MetricName{result.TTFTP50, result.ITLP50}
)

// guards widen towards the maximum, since noise does. Floors are in milliseconds.
var guards = map[result.MetricName]guard{
	result.TTFTP95: {0.20, 5, ofTTFT}, result.TTFTP99: {0.30, 10, ofTTFT}, result.TTFTMax: {0.50, 30, ofTTFT},
	result.ITLP95: {0.10, 0.2, ofITL}, result.ITLP99: {0.20, 0.5, ofITL},
	result.GapP95: {0.25, 2, ofITL}, result.GapP99: {0.50, 5, ofITL}, result.GapMax: {1, 50, ofITL},
	result.E2EP50: {0.10, 2, ofBoth}, result.E2EP95: {0.15, 10, ofBoth},
	result.E2EP99: {0.25, 20, ofBoth}, result.E2EMax: {0.50, 50, ofBoth},
	result.TTFTMean: {0.15, 2, ofTTFT}, result.ITLMean: {0.08, 0.1, ofITL}, result.E2EMean: {0.10, 2, ofBoth},
	result.Attainment: {margin: 0.01},
	// Healthy models repeat sentences once they are made to go on past their end.
	result.Looping:    {margin: 0.5},
	result.Unanswered: {margin: 0.02},
	result.Collapsed:  {margin: 0.02},
}

func metricNamed(name result.MetricName) result.Metric {
	m, _ := result.Lookup(string(name))
	return m
}

func (s *study) gateOn(name result.MetricName) (result.Gate, bool) {
	i := slices.IndexFunc(s.gates, func(g result.Gate) bool { return g.Metric == name })
	if i < 0 {
		return result.Gate{}, false
	}
	return s.gates[i], true
}

func (s *study) standardOf(m result.Metric) standard {
	onlyShown := standard{shown, cmp.Or(m.Margin, shownMargin), m.Floor}
	gate, hasGate := s.gateOn(m.Name)
	g, hasGuard := guards[m.Name]
	switch {
	case hasGate && m.Better != result.Neutral && gate.Margin >= 0 && gate.Margin <= math.MaxFloat64:
		return standard{gated, gate.Margin, m.Floor}
	case !hasGuard || slices.Contains(s.off, m.Name):
		return onlyShown
	}
	widening := 0.0
	for _, name := range g.follows {
		followed, on := s.gateOn(name)
		if !on {
			return onlyShown
		}
		widening = max(widening, followed.Margin-metricNamed(name).Margin)
	}
	return standard{guarded, g.margin + widening, g.floor}
}

// standardIn is standardOf with the allowances that one cell calls for.
func (s *study) standardIn(c *cell, m result.Metric) standard {
	std := s.standards[m.Name]
	switch {
	case std.role != guarded:
	case result.Percentiles[m.Name].OfGaps:
		std.margin = max(std.margin, c.speculationAllowance()-1)
	case m.InPoints():
		// Where A has such replies too, as a model loops past its end token, the share is noisier and means less.
		const atMost = 0.2
		std.margin = max(std.margin, min(c.a.pooled.Values[m.Name], atMost))
	}
	return std
}

const (
	// realGain is the least by which speculation must shorten ITL, and enlarge deliveries, to count as such.
	realGain = 0.05
	// A step that verifies a long draft takes several times an ordinary one, but not without bound.
	shortestStep, longestStep = 4, 8
)

// speculates returns how many times more tokens B delivers at once, if its replies really come sooner for it, or else 0.
func (c *cell) speculates() float64 {
	a, b := &c.a.pooled, &c.b.pooled
	larger := tokensPerDelivery(b) / tokensPerDelivery(a)
	sooner := b.Values[result.ITLP50] < (1-realGain)*a.Values[result.ITLP50] &&
		b.Values[result.E2EP50] <= a.Values[result.E2EP50]
	if sooner && larger > 1+realGain {
		return larger
	}
	return 0
}

// speculationAllowance is the factor by which B's gaps may be longer because each brings more tokens.
func (c *cell) speculationAllowance() float64 {
	if larger := c.speculates(); larger > 0 {
		return min(max(2*larger, shortestStep), longestStep)
	}
	return 1
}

// burstsBySpeculation tells drafts that are sent one by one from a proxy's lumps: no proxy makes a reply end sooner.
func (c *cell) burstsBySpeculation() bool {
	larger := c.speculates()
	return larger > 0 && larger <= longestStep &&
		c.b.pooled.Values[result.E2EP50] < (1-realGain)*c.a.pooled.Values[result.E2EP50]
}

// tokensPerDelivery counts a burst of chunks as one, since llama.cpp sends each accepted draft token by itself.
func tokensPerDelivery(r *result.Round) float64 {
	if r.Tally.Chunks == 0 {
		return max(1, r.Values[result.AcceptLength]) // an imported round has no more to go by
	}
	return float64(r.Tally.OutputTokens) / float64(r.Tally.Chunks-r.Tally.Coalesced)
}
