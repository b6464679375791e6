package verdict

import (
	"math"
	"slices"

	"screen/result"
)

// Imprecise returns the cells of a sweep that are worth more rounds. Compared with
// a run just as noisy, such a cell would spend over half of a default margin on its interval.
func Imprecise(run *result.Run) (cells []result.Cell) {
	e := gatherEvidence(newTerms(side{run}, side{run}, Options{}, 1), pools{})
	wide := func(r Row) bool {
		if !r.Gated || r.Low == nil || metricNamed(r.Metric).InPoints() {
			return false
		}
		return (*r.High-*r.Low)/2 > math.Abs(r.Limit)/2
	}
	for _, c := range e.cells {
		if slices.ContainsFunc(c.rows, wide) {
			cells = append(cells, c.Cell)
		}
	}
	return cells
}
