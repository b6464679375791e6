package verdict

import (
	"math"
	"slices"

	"screen/internal/lists"
	"screen/result"
)

// Imprecise returns the cells of a sweep that are worth more rounds. Compared with a run just as noisy,
// such a cell would spend over half of a default margin on its interval, or be suspected of stalling.
func Imprecise(run *result.Run) (cells []result.Cell) {
	e := gatherEvidence(newTerms(side{run}, side{run}, Options{}, 1), pools{})
	wide := func(r Row) bool {
		if !r.Gated || r.Low == nil || metricNamed(r.Metric).InPoints() {
			return false
		}
		return (*r.High-*r.Low)/2 > math.Abs(r.Limit)/2
	}
	for _, c := range e.cells {
		if slices.ContainsFunc(c.rows, wide) || e.hasUnclearedStalls(c) {
			cells = append(cells, c.Cell)
		}
	}
	return cells
}

// hasUnclearedStalls reports rounds of B that stall beside its median round, and are not yet shown to be rare.
// Another run would have to have as many, or the machine's hiccups would keep this one from a pass.
func (e *evidence) hasUnclearedStalls(c *cell) bool {
	requests := 0
	for _, each := range e.cells {
		requests += each.b.pooled.NOK
	}
	rare := min(rareInRounds*float64(c.b.kept), rareInRequests*float64(requests))
	return slices.ContainsFunc(stallMetrics, func(name result.MetricName) bool {
		_, longest := c.values(name)
		if len(longest) == 0 {
			return false
		}
		slices.Sort(longest)
		limit := stallLimit(e.terms.standards.of[name], 1, longest[len(longest)/2])
		stalls := len(lists.Filter(longest, func(ms float64) bool { return ms > limit }))
		return stalls > 0 && excessBound(Counts{B: stalls}) > rare
	})
}
