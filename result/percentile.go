package result

import (
	"fmt"
	"math"
)

// A Percentile is a metric that is read off one of the histograms of a Stats.
type Percentile struct {
	// Percent is 100 for the longest time of all.
	Percent float64
	// OfGaps says that its samples are chunk gaps. Otherwise there is one for each request.
	OfGaps bool
	// In returns the histogram.
	In func(*Stats) Histogram
}

// IsTail reports a percentile that takes many samples: one above the median, but not the maximum.
func (p Percentile) IsTail() bool { return p.Percent > 50 && p.Percent < 100 }

// Samples returns how many times the percentile rests on. Without histograms, it estimates that from the counts.
func (p Percentile) Samples(s *Stats) int64 {
	switch {
	case s.Tallied():
		return p.In(s).Count()
	case p.OfGaps:
		return int64(float64(s.NOK) * max(0, s.Values[OutputTokens]-1))
	}
	return int64(s.NOK)
}

// Fewest returns how many samples a tail needs. With fewer, it is only their maximum.
func (p Percentile) Fewest() int64 {
	if !p.IsTail() {
		return 0
	}
	return int64(math.Round(100 / (100 - p.Percent)))
}

// Shortfall words a lack of samples.
func (p Percentile) Shortfall(have, need int64) string {
	unit := "requests"
	if p.OfGaps {
		unit = "chunk gaps"
	}
	return fmt.Sprintf("a p%g takes %d %s, and there are %d", p.Percent, need, unit, have)
}
