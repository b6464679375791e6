package verdict

import (
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/stat/distuv"

	"screen/internal/lists"
	"screen/result"
)

// boundTail keeps a tail from being cleared on too few samples. A round of four
// requests has a p99, but that says little of the p99 of all.
func boundTail(row *Row, c *cell, p result.Percentile) {
	strict := row.Gated && c.a.pooled.Tallied() && c.b.pooled.Tallied()
	have, need := min(tailSamples(&c.a, p), tailSamples(&c.b, p)), p.Fewest()
	if strict {
		need = samplesToBound(p)
	}
	switch {
	case have < need:
		row.Finding, row.Low, row.High, row.Shortfall = Unsure, nil, nil, p.Shortfall(have, need)
	case strict && row.High != nil:
		atMost := upperBound(p.In(&c.b.pooled.Stats), p.Percent)
		row.setInterval(result.Lower, *row.Low, max(*row.High, atMost / *row.A - 1))
	}
}

// restsOnOneRound reports a tail of a long sweep that only one of B's rounds takes beyond its limit. That is a hiccup
// or a stall, and is left to the count of stalls, since a sweep cannot go on measuring to settle it.
func restsOnOneRound(row Row, c *cell) bool {
	const longSweep = 10
	_, b := c.values(row.Metric)
	if c.terms.design.method() != SeparateRounds || len(b) < longSweep {
		return false
	}
	return len(lists.Filter(b, func(ms float64) bool { return ms > *row.A*(1+row.Limit) })) == 1
}

// tailSamples counts the times behind a tail. Imported rounds cannot be pooled, so the smallest one counts.
func tailSamples(s *series, p result.Percentile) int64 {
	if s.pooled.Tallied() {
		return p.Samples(&s.pooled.Stats)
	}
	fewest := int64(math.MaxInt64)
	for _, round := range slices.Concat(s.sound...) {
		fewest = min(fewest, p.Samples(&round.Stats))
	}
	return fewest
}

// samplesToBound is how many it takes for even their maximum to bound a percentile: 59 for p95, 299 for p99.
func samplesToBound(p result.Percentile) int64 {
	return int64(math.Ceil(math.Log(risk) / math.Log(p.Percent/100)))
}

// upperBound is the time, in milliseconds, that the true percentile exceeds with no more than the risk.
// It assumes nothing of the distribution: how many samples lie above a percentile is binomial.
func upperBound(h result.Histogram, percent float64) float64 {
	n := float64(h.Count())
	above := distuv.Binomial{N: n, P: 1 - percent/100}
	spared := sort.Search(int(n), func(k int) bool { return above.CDF(float64(k)) > risk }) - 1
	return result.Millis(h.Percentile(100 * (n - float64(max(0, spared))) / n))
}
