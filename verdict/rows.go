package verdict

import (
	"cmp"
	"math"
	"slices"

	"screen/result"
)

// workShown are the metrics without a better and a worse that get a row.
var workShown = []result.MetricName{result.PromptTokens, result.OutputTokens, result.TokensPerChunk}

// rowsOf compares metrics in one cell. A gate keeps its row unless both sides
// have sound rounds without its metric, so that what is absent cannot pass.
func (e *evidence) rowsOf(c *cell, metrics []result.Metric) []Row {
	rows := make([]Row, 0, len(metrics))
	awaited := len(c.a.sound) == 0 || len(c.b.sound) == 0
	for _, m := range metrics {
		if !getsRow(c.terms, m) {
			continue
		}
		row := e.row(c, m)
		inBoth, inEither := row.A != nil && row.B != nil, row.A != nil || row.B != nil
		if inBoth || row.Gated && (inEither || awaited) {
			rows = append(rows, row)
		}
	}
	return rows
}

func getsRow(t *terms, m result.Metric) bool {
	if m.Name == result.Goodput || m.Name == result.Attainment {
		return t.a[0].Config.SLO == t.b[0].Config.SLO
	}
	return m.Better != result.Neutral || slices.Contains(workShown, m.Name)
}

func (e *evidence) row(c *cell, m result.Metric) Row {
	std := standardIn(c, m)
	r := e.rule(std)
	row := Row{Cell: c.Cell, Metric: m.Name, Gated: std.role == gated, Guarded: std.role == guarded}
	if k, ok := shares[m.Name]; ok {
		k.compare(&row, c, std.margin, r, e.shares[m.Name])
		if k.good {
			row.invert(std.margin)
		}
		return row
	}
	compareValues(&row, c, m, std, r)
	if finding, ok := c.byCounts[m.Name]; ok && row.Finding != Worse {
		row.Finding, row.Low, row.High = finding, nil, nil
	}
	if row.Finding == Better && (c.failsMoreInB() || c.unequal.flattersB) {
		row.Finding = Same // the work that was not done left more room to the rest
	}
	row.Stalls = e.stalls.behind(row)
	return row
}

// rule divides the chance of a false alarm among the rows of all cells and candidates.
// Gates have a chance of their own, so that the many other rows do not slow them down.
func (e *evidence) rule(std standard) rule {
	t := e.terms
	alarms, rowsInCell := guardAlarms, len(guards)
	if std.role == gated {
		alarms, rowsInCell = t.design.gateAlarms(), len(t.standards.gates)
	}
	rows := float64(rowsInCell * len(e.cells) * t.candidates)
	return rule{design: t.design, margin: math.Log1p(std.margin), alarm: alarms / rows}
}

// compareValues takes A, B and the change from the pooled rounds, as every other
// view does, and the interval from the scatter of the samples.
func compareValues(row *Row, c *cell, m result.Metric, std standard, r rule) {
	a, b := c.values(m.Name)
	row.SamplesA, row.SamplesB = len(a), len(b)
	row.A, row.B = pooledFigure(&c.a, m.Name, len(a)), pooledFigure(&c.b, m.Name, len(b))
	if m.Better != result.Neutral {
		row.Finding, row.Limit = Unsure, limit(m, std, row.A)
	}
	if row.A == nil || row.B == nil {
		return
	}
	toChange := makeRelative(a, b)
	row.Change = finite(*row.B / *row.A - 1)
	if *row.A == 0 {
		row.Change = finite(toChange(mean(b) - mean(a)))
	}
	if row.Change == nil || m.Better != result.Neutral && !c.trusted() {
		return
	}
	r.launches = c.launches(m.Name)
	if low, high, ok := r.bounds(a, b); ok {
		// The pooled change is not the samples' mean, so the interval is extended to hold it.
		low, high = min(max(toChange(low), -1), *row.Change), max(toChange(high), *row.Change)
		low, high = c.allowForHiddenHalf(*row, low, high)
		row.setInterval(m.Better, low, high)
	}
	p := result.Percentiles[m.Name]
	if p.IsTail() && row.Finding != Worse {
		boundTail(row, c, p)
	}
	// A maximum is always one request, so whether it is suspect is for the count of stalls to say.
	beyond := row.Guarded && row.Finding == Unsure && *row.Change > row.Limit && p.Percent < 100
	if beyond && !restsOnOneRound(*row, c) && mean(b)-mean(a) > leaning*standardError(r.design, a, b) {
		row.Finding = Suspect
	}
	if row.Guarded && p.Percent < 100 && c.probablyHidesBreach(*row) {
		row.Finding = Suspect
	}
	if *row.A == 0 && *row.B > 0 {
		row.Change, row.Low, row.High = nil, nil, nil // no ratio says how much more than nothing
	}
}

// pooledFigure returns a metric of the pooled rounds, or nil if none of the samples measured it.
func pooledFigure(s *series, name result.MetricName, samples int) *float64 {
	if v, ok := s.pooled.Values[name]; ok && v >= 0 && samples > 0 {
		return &v
	}
	return nil
}

// makeRelative rescales samples so that their differences are relative, and returns the function that turns such
// a difference into a change. It takes logarithms, unless a sample is zero. Then it divides by a side's mean.
func makeRelative(a, b []float64) (toChange func(float64) float64) {
	rescale, toChange := math.Log, math.Expm1
	if slices.Contains(a, 0) || slices.Contains(b, 0) {
		unit := cmp.Or(mean(a), mean(b), 1)
		rescale = func(v float64) float64 { return v / unit }
		toChange = func(difference float64) float64 { return difference }
	}
	for _, values := range [][]float64{a, b} {
		for i, v := range values {
			values[i] = rescale(v)
		}
	}
	return toChange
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

// setInterval also sets the finding, from the very numbers that are shown.
func (r *Row) setInterval(better result.Direction, low, high float64) {
	if finite(low) == nil || finite(high) == nil {
		return
	}
	r.Low, r.High = &low, &high
	if better == result.Neutral {
		return
	}
	loss, least, most, tolerated := *r.Change, low, high, r.Limit
	if better == result.Higher {
		loss, least, most, tolerated = -loss, -high, -low, -tolerated
	}
	notable := tolerated
	if r.Guarded {
		notable = min(tolerated, shownMargin) // a wide margin is for the noise of a tail, and need not hide its gain
	}
	switch {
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
	if r.Gated {
		return r.Finding != Same && r.Finding != Better
	}
	return r.Guarded && (r.Finding == Worse || r.Finding == Suspect)
}

// asLoss gives a change of the row's metric the sign that makes above 0 worse.
func (r Row) asLoss(change float64) float64 { return math.Copysign(1, r.Limit) * change }

func (r Row) loss() float64 { return r.asLoss(*cmp.Or(r.Change, new(0.0))) }

// leastLoss is the loss at the end of the interval that speaks most for B, or 0 if there is no interval.
func (r Row) leastLoss() float64 {
	if r.Low == nil {
		return 0
	}
	best, _ := r.ends()
	return r.asLoss(best)
}

// lostByFar reports a change that is too large to be put down to noise, however wide its interval.
func (r Row) lostByFar() bool {
	const timesTheLimit, atLeast = 4, 0.2
	return r.loss() > max(timesTheLimit*math.Abs(r.Limit), atLeast)
}

// ends returns the ends of the interval that speak most and least for B.
func (r Row) ends() (best, worst float64) {
	if math.Signbit(r.Limit) {
		return *r.High, *r.Low
	}
	return *r.Low, *r.High
}
