package verdict

import (
	"slices"

	"screen/internal/lists"
	"screen/result"
)

// A request can wait while its server computes for others. In time slices that wait goes on during the other side's
// turn, so only half of it counts. Such a loss is one of latency, with no loss of throughput to account for it.

// hiddenHalf returns how much more than the given loss a gated row may really have lost.
func (c *cell) hiddenHalf(r Row, loss float64) float64 {
	if _, isTime := result.Percentiles[r.Metric]; !isTime || !r.Gated || c.terms.design.method() != SlicedPairs {
		return 0
	}
	var slowdown float64
	if a, b := c.a.pooled.Values[result.Throughput], c.b.pooled.Values[result.Throughput]; b > 0 {
		slowdown = max(0, a/b-1)
	}
	return max(0, loss-slowdown)
}

// breaksLimitInFull reports a loss that keeps the row's limit only if slices have counted all of it.
func (c *cell) breaksLimitInFull(r Row, loss *float64) bool {
	return loss != nil && *loss <= r.Limit && *loss+c.hiddenHalf(r, *loss) > r.Limit
}

// needsTurns reports a cell in doubt that no number of slices would settle.
func (c *cell) needsTurns() bool {
	blocking := lists.Filter(c.rows, Row.blocks)
	maySettle := func(r Row) bool { return !c.breaksLimitInFull(r, r.Low) || *r.Change > r.Limit }
	return len(blocking) > 0 && !slices.ContainsFunc(blocking, maySettle)
}

// hiddenWait finds a gate that has surely lost something, and probably too much if half of that is hidden.
func hiddenWait(e *evidence) Statement {
	for _, c := range e.cells {
		for _, r := range lists.Filter(c.rows, Row.blocks) {
			if c.breaksLimitInFull(r, r.Change) && r.Low != nil && *r.Low > 0 {
				return HiddenWait{Row: r, InFull: *r.Change + c.hiddenHalf(r, *r.Change)}
			}
		}
	}
	return nil
}
