package verdict

import (
	"cmp"
	"math"
	"slices"

	"screen/internal/lists"
	"screen/result"
)

// A role is how a metric counts towards the verdict.
type role int

const (
	// A shown metric decides nothing.
	shown role = iota
	// A guarded metric is too noisy to be shown within a margin, so it blocks a pass only on evidence of a loss.
	guarded
	// A gated metric must be shown to be within its margin.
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
	// follows are the gates on the same times. A user who tolerates more of a
	// median, or does not care about it, means that of its tail too.
	follows []result.MetricName
}

var (
	ofTTFT = []result.MetricName{result.TTFTP50}
	ofITL  = []result.MetricName{result.ITLP50}
	ofBoth = []result.MetricName{result.TTFTP50, result.ITLP50}
)

// The margins of guards widen towards the maximum, since noise does. Floors are in milliseconds.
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

// standards holds the standard of every metric.
type standards struct {
	of map[result.MetricName]standard
	// gates are those that are not off.
	gates []result.Gate
	// deciding are the gated and the guarded metrics, in the order of their declaration.
	deciding []result.Metric
}

// newStandards takes nil for the default gates.
func newStandards(gates []result.Gate) standards {
	s := standards{
		of:    make(map[result.MetricName]standard, len(result.Metrics)),
		gates: lists.Filter(gates, func(g result.Gate) bool { return !g.Off }),
	}
	for _, m := range result.Metrics {
		off := slices.ContainsFunc(gates, func(g result.Gate) bool { return g.Off && g.Metric == m.Name })
		s.of[m.Name] = standardOf(m, s.gates, off)
		if s.of[m.Name].role != shown {
			s.deciding = append(s.deciding, m)
		}
	}
	return s
}

func standardOf(m result.Metric, gates []result.Gate, off bool) standard {
	margin, hasGate := marginOn(m.Name, gates)
	if hasGate && m.Better != result.Neutral && margin >= 0 && margin <= math.MaxFloat64 {
		return standard{gated, margin, m.Floor}
	}
	onlyShown := standard{shown, cmp.Or(m.Margin, shownMargin), m.Floor}
	g, hasGuard := guards[m.Name]
	if !hasGuard || off {
		return onlyShown
	}
	widening := 0.0
	for _, name := range g.follows {
		followed, on := marginOn(name, gates)
		if !on {
			return onlyShown
		}
		widening = max(widening, followed-metricNamed(name).Margin)
	}
	return standard{guarded, g.margin + widening, g.floor}
}

func marginOn(name result.MetricName, gates []result.Gate) (margin float64, hasGate bool) {
	i := slices.IndexFunc(gates, func(g result.Gate) bool { return g.Metric == name })
	if i < 0 {
		return 0, false
	}
	return gates[i].Margin, true
}

func metricNamed(name result.MetricName) result.Metric {
	m, _ := result.Lookup(string(name))
	return m
}

// standardIn returns a metric's standard with the allowances that one cell calls for.
func standardIn(c *cell, m result.Metric) standard {
	std := c.terms.standards.of[m.Name]
	if std.role != guarded {
		return std
	}
	switch {
	case result.Percentiles[m.Name].OfGaps:
		std.margin = max(std.margin, speculationAllowance(c)-1)
	case m.InPoints():
		// Where A has bad replies too, as when a model loops past its end, the share is noisier and means less.
		const atMost = 0.2
		std.margin = max(std.margin, min(c.a.pooled.Values[m.Name], atMost))
	}
	return std
}
