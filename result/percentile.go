package result

import (
	"fmt"
	"math"
)

// A Percentile is a metric that is read off one of a round's histograms.
type Percentile struct {
	// Percent is 100 for the longest time of all.
	Percent float64
	// OfGaps says that its samples are chunk gaps. The others have one for each request.
	OfGaps bool
	In     func(*Stats) Histogram
}

func ttftOf(r *Stats) Histogram { return r.Histograms.TTFT }
func itlOf(r *Stats) Histogram  { return r.Histograms.ITL }
func gapsOf(r *Stats) Histogram { return r.Histograms.ChunkGap }
func e2eOf(r *Stats) Histogram  { return r.Histograms.E2E }

// Percentiles has the percentiles of the server's times.
var Percentiles = map[MetricName]Percentile{
	TTFTP50: {50, false, ttftOf}, TTFTP95: {95, false, ttftOf}, TTFTP99: {99, false, ttftOf},
	ITLP50: {50, false, itlOf}, ITLP95: {95, false, itlOf}, ITLP99: {99, false, itlOf},
	GapP50: {50, true, gapsOf}, GapP95: {95, true, gapsOf}, GapP99: {99, true, gapsOf},
	E2EP50: {50, false, e2eOf}, E2EP95: {95, false, e2eOf}, E2EP99: {99, false, e2eOf},
	TTFTMax: {100, false, ttftOf}, GapMax: {100, true, gapsOf}, E2EMax: {100, false, e2eOf},
}

func (p Percentile) compute(r *Stats) float64 { return percentile(p.In(r), p.Percent) }

// IsTail reports a percentile that takes many samples: one above the median, but not the maximum.
func (p Percentile) IsTail() bool { return p.Percent > 50 && p.Percent < 100 }

// Samples returns how many times the percentile rests on in a round. An imported
// round has no histograms, so its counts stand in.
func (p Percentile) Samples(r *Stats) int64 {
	switch {
	case r.Tallied():
		return p.In(r).Count()
	case p.OfGaps:
		return int64(float64(r.NOK) * max(0, r.Values[OutputTokens]-1))
	}
	return int64(r.NOK)
}

// Fewest returns the samples below which a tail is only their maximum.
func (p Percentile) Fewest() int64 {
	if !p.IsTail() {
		return 0
	}
	return int64(math.Round(100 / (100 - p.Percent)))
}

// Shortfall says that there are only so many of the samples needed.
func (p Percentile) Shortfall(have, need int64) string {
	unit := "requests"
	if p.OfGaps {
		unit = "chunk gaps"
	}
	return fmt.Sprintf("a p%g takes %d %s, and there are %d", p.Percent, need, unit, have)
}
