package verdict

import (
	"cmp"
	"math"
	"slices"

	"screen/result"
)

// ungatedMargin judges a metric that has neither a gate nor a margin of its own.
const ungatedMargin = 0.05

// workShown are the metrics without a direction that get a row.
var workShown = []result.MetricName{result.PromptTokens, result.OutputTokens, result.TokensPerChunk}

func (s *study) margin(m result.Metric) (margin float64, gated bool) {
	for _, gate := range s.gates {
		if gate.Metric == m.Name && m.Better != result.Neutral && gate.Margin >= 0 && gate.Margin <= math.MaxFloat64 {
			return gate.Margin, true
		}
	}
	return cmp.Or(m.Margin, ungatedMargin), false
}

// rows compares metrics in one cell. A gate keeps its row unless both sides
// have sound rounds without its metric, so that what is absent cannot pass.
func (s *study) rows(c *cell, metrics []result.Metric) []Row {
	failures := s.failureRow(c)
	rows := make([]Row, 0, len(metrics))
	for _, m := range metrics {
		if m.Better == result.Neutral && !slices.Contains(workShown, m.Name) {
			continue
		}
		row := failures
		if m.Name != result.ErrorRate {
			row = s.row(c, m)
			if row.Finding == Better && c.failsMoreInB() {
				row.Finding = Same // the requests that failed left more room to the rest
			}
		}
		awaited := len(c.a.sound) == 0 || len(c.b.sound) == 0
		if row.A != nil && row.B != nil || row.Gated && (row.A != nil || row.B != nil || awaited) {
			rows = append(rows, row)
		}
	}
	return rows
}

func (s *study) row(c *cell, m result.Metric) Row {
	margin, gated := s.margin(m)
	a, b := s.valuesOf(c, m.Name)
	row := Row{Cell: c.Cell, Metric: m.Name, Gated: gated, SamplesA: len(a), SamplesB: len(b)}
	scale := scaleOf(a, b)
	scale.apply(a)
	scale.apply(b)
	meanA, meanB := mean(a), mean(b)
	row.A, row.B = finite(scale.value(meanA)), finite(scale.value(meanB))
	if m.Better != result.Neutral {
		row.Finding, row.Limit = Unsure, limit(m, margin, cmp.Or(scale.unit, scale.value(meanA)))
	}
	if row.A == nil || row.B == nil {
		return row
	}
	row.Change = finite(scale.change(meanB - meanA))
	trusted := m.Better == result.Neutral || c.unequal == "" && !c.a.buffered && !c.b.buffered
	if low, high, ok := s.bounds(a, b, math.Log1p(margin)); ok && trusted {
		row.bound(m.Better, max(scale.change(low), -1), scale.change(high))
	}
	if *row.A == 0 && *row.B > 0 {
		row.Change, row.Low, row.High = nil, nil, nil // no ratio says how much more than nothing
	}
	return row
}

// valuesOf returns the measured samples of a metric. Those of pairs line up,
// unless a side has none.
func (s *study) valuesOf(c *cell, name result.MetricName) (a, b []float64) {
	a, b = c.a.values(name), c.b.values(name)
	whole := func(i int) bool { return !math.IsNaN(a[i]) && !math.IsNaN(b[i]) }
	if s.method == PairedRounds {
		pairs := 0
		for i := range a {
			if whole(i) {
				a[pairs], b[pairs] = a[i], b[i]
				pairs++
			}
		}
		if pairs > 0 {
			return a[:pairs], b[:pairs]
		}
	}
	return measured(a), measured(b)
}

// limit returns the change from base at which a metric turns bad.
func limit(m result.Metric, margin, base float64) float64 {
	if floor := finite(m.Floor / base); floor != nil {
		margin = max(margin, *floor)
	}
	if m.Better == result.Higher {
		return -margin
	}
	return margin
}

// bound sets the interval, and reads the finding off the very numbers shown.
func (r *Row) bound(better result.Direction, low, high float64) {
	if r.Change == nil || finite(low) == nil || finite(high) == nil {
		return
	}
	r.Low, r.High = &low, &high
	loss, least, most, tolerated := *r.Change, low, high, r.Limit
	if better == result.Higher {
		loss, least, most, tolerated = -loss, -high, -low, -tolerated
	}
	switch {
	case better == result.Neutral:
	case least > tolerated:
		r.Finding = Worse
	case most < 0 && loss < -tolerated:
		r.Finding = Better
	case most <= tolerated:
		r.Finding = Same
	}
}

// A scale makes differences relative. It is the logarithm, unless a sample is
// zero: then values are counted in a unit, which is A's mean if that is not zero.
type scale struct{ unit float64 }

func scaleOf(a, b []float64) scale {
	if !slices.Contains(a, 0) && !slices.Contains(b, 0) {
		return scale{}
	}
	for _, unit := range []float64{mean(a), mean(b)} {
		if unit > 0 {
			return scale{unit}
		}
	}
	return scale{1}
}

func (s scale) apply(values []float64) {
	for i, v := range values {
		if s.unit == 0 {
			values[i] = math.Log(v)
		} else {
			values[i] = v / s.unit
		}
	}
}

func (s scale) value(x float64) float64 {
	if s.unit == 0 {
		return math.Exp(x)
	}
	return x * s.unit
}

func (s scale) change(difference float64) float64 {
	if s.unit == 0 {
		return math.Expm1(difference)
	}
	return difference
}
