package verdict

import (
	"cmp"
	"math"
	"slices"

	"screen/result"
)

// workShown are the metrics without a direction that get a row.
var workShown = []result.MetricName{result.PromptTokens, result.OutputTokens, result.TokensPerChunk}

// rows compares metrics in one cell. A gate keeps its row unless both sides
// have sound rounds without its metric, so that what is absent cannot pass.
func (s *study) rows(c *cell, metrics []result.Metric) []Row {
	rows := make([]Row, 0, len(metrics))
	awaited := len(c.a.sound) == 0 || len(c.b.sound) == 0
	for _, m := range metrics {
		if !s.compares(m) {
			continue
		}
		row := s.row(c, m)
		if row.A != nil && row.B != nil || row.Gated && (row.A != nil || row.B != nil || awaited) {
			rows = append(rows, row)
		}
	}
	return rows
}

func (s *study) compares(m result.Metric) bool {
	if m.Name == result.Goodput || m.Name == result.Attainment {
		return s.a[0].Config.SLO == s.b[0].Config.SLO
	}
	return m.Better != result.Neutral || slices.Contains(workShown, m.Name)
}

func (s *study) row(c *cell, m result.Metric) Row {
	std := s.standardIn(c, m)
	row := Row{Cell: c.Cell, Metric: m.Name, Gated: std.role == gated, Guarded: std.role == guarded}
	if counted, ok := shares[m.Name]; ok {
		s.compareShares(&row, c, counted, std)
		return row
	}
	s.compareValues(&row, c, m, std)
	if counted := c.counted[m.Name]; counted != "" && row.Finding != Worse {
		row.Finding, row.Low, row.High = counted, nil, nil
	}
	if row.Finding == Better && (c.failsMoreInB() || c.flattersB) {
		row.Finding = Same // the work that was not done left more room to the rest
	}
	return row
}

// compareValues takes A, B and the change from the pooled rounds, as every other
// view does, and the interval from the scatter of the samples.
func (s *study) compareValues(row *Row, c *cell, m result.Metric, std standard) {
	a, b := s.valuesOf(c, m.Name)
	row.SamplesA, row.SamplesB = len(a), len(b)
	row.A, row.B = c.a.figure(m.Name, a), c.b.figure(m.Name, b)
	if m.Better != result.Neutral {
		row.Finding, row.Limit = Unsure, limit(m, std, row.A)
	}
	if row.A == nil || row.B == nil {
		return
	}
	scale := scaleOf(a, b)
	scale.apply(a)
	scale.apply(b)
	row.Change = finite(*row.B / *row.A - 1)
	if *row.A == 0 {
		row.Change = finite(scale.change(mean(b) - mean(a)))
	}
	if row.Change == nil || m.Better != result.Neutral && !s.trusts(c) {
		return
	}
	if low, high, ok := s.ruleFor(std.role).bounds(a, b, math.Log1p(std.margin)); ok {
		low, high = min(max(scale.change(low), -1), *row.Change), max(scale.change(high), *row.Change)
		row.bound(m.Better, low, high)
	}
	if p := result.Percentiles[m.Name]; p.IsTail() && row.Finding != Worse {
		c.boundTail(row, p)
	}
	// A maximum is always one sample, so whether it is suspect is for the count of stalls to say.
	beyond := row.Guarded && *row.Change > row.Limit && result.Percentiles[m.Name].Percent < 100
	if beyond && row.Finding == Unsure && s.leansWorse(a, b) {
		row.Finding = Suspect
	}
	if *row.A == 0 && *row.B > 0 {
		row.Change, row.Low, row.High = nil, nil, nil // no ratio says how much more than nothing
	}
}

// trusts reports that a loss in B's times would be a real one.
func (s *study) trusts(c *cell) bool { return (c.unequal == "" || c.flattersB) && !s.buffered(c) }

// buffered lets --force overlook what both sides do, as a model that makes each answer in one block does.
func (s *study) buffered(c *cell) bool {
	switch {
	case c.a.buffered:
		return !c.b.buffered || !s.opts.Force
	case c.b.buffered:
		return !c.burstsBySpeculation()
	}
	return false
}

// valuesOf returns the measured samples of a metric. Those of pairs line up,
// unless a side has none.
func (s *study) valuesOf(c *cell, name result.MetricName) (a, b []float64) {
	a, b = c.a.values(name), c.b.values(name)
	whole := func(i int) bool { return !math.IsNaN(a[i]) && !math.IsNaN(b[i]) }
	if s.linedUp() && len(a) == len(b) {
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
func limit(m result.Metric, std standard, base *float64) float64 {
	margin := std.margin
	if base != nil && finite(std.floor / *base) != nil {
		margin = max(margin, std.floor / *base)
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
	notable := tolerated
	if r.Guarded {
		notable = min(tolerated, shownMargin) // a wide margin is for the noise of a tail, and need not hide its gain
	}
	switch {
	case better == result.Neutral:
	case least > tolerated:
		r.Finding = Worse
	case most < 0 && loss < -notable:
		r.Finding = Better
	case most <= tolerated:
		r.Finding = Same
	default:
		r.Finding = Unsure
	}
}

// blocks reports that the row stands in the way of a pass.
func (r Row) blocks() bool {
	return r.Gated && r.Finding != Same && r.Finding != Better || r.Guarded && (r.Finding == Worse || r.Finding == Suspect)
}

// loss is the change, turned so that above 0 is worse.
func (r Row) loss() float64 { return math.Copysign(1, r.Limit) * *cmp.Or(r.Change, new(0.0)) }

// lostByFar reports a change that is too large to be put down to noise, however wide its interval.
func (r Row) lostByFar() bool {
	const timesTheLimit, atLeast = 4, 0.2
	return r.loss() > max(timesTheLimit*math.Abs(r.Limit), atLeast)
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

func (s scale) change(difference float64) float64 {
	if s.unit == 0 {
		return math.Expm1(difference)
	}
	return difference
}
