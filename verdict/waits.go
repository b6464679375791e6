package verdict

import (
	"math"
	"slices"

	"screen/internal/lists"
	"screen/result"
)

// In time slices, a wait that does not put the server to sleep goes on during the other side's turn, so only half of it
// counts. A request can wait while its server computes for others. That is a loss of latency, with no loss of
// throughput to account for it. Or the server spins, which costs both, but shows as polling.

// spins reports that slices have found B polling more often than a server that only computes.
func (c *cell) spins() bool {
	// A spin that just matters takes 1 slice in 40. Even Python's is found polling in a quarter of those.
	const share, fewest = 0.003, 2
	polling := c.b.pooled.Tally.Polling
	return polling.Sum >= fewest && polling.Value() > share
}

// hiddenHalf returns how much more than the given loss a row may really have lost.
func (c *cell) hiddenHalf(r Row, loss float64) float64 {
	if _, isShare := shares[r.Metric]; isShare || c.terms.design.method() != SlicedPairs {
		return 0
	}
	if c.spins() {
		return max(0, loss)
	}
	if _, isTime := result.Percentiles[r.Metric]; !isTime {
		return 0
	}
	var slowdown float64
	if a, b := c.a.pooled.Values[result.Throughput], c.b.pooled.Values[result.Throughput]; b > 0 {
		slowdown = max(0, a/b-1)
	}
	return max(0, loss-slowdown)
}

// allowForHiddenHalf moves the bad end of a gate's interval. Where there is a sign of
// a spin, it allows for the largest loss that the interval holds, else for the likeliest.
func (c *cell) allowForHiddenHalf(r Row, low, high float64) (float64, float64) {
	if !r.Gated {
		return low, high
	}
	loss := r.loss()
	if c.spins() {
		loss = max(r.asLoss(low), r.asLoss(high))
	}
	hidden := r.asLoss(c.hiddenHalf(r, loss))
	return max(-1, low+min(0, hidden)), high + max(0, hidden)
}

// breaksLimitInFull reports a loss that keeps the row's limit only if slices have counted all of it.
func (c *cell) breaksLimitInFull(r Row, loss float64) bool {
	limit := math.Abs(r.Limit)
	return loss <= limit && loss+c.hiddenHalf(r, loss) > limit
}

// probablyHidesBreach reports a row that has surely lost something, and probably too much if half of that is hidden.
func (c *cell) probablyHidesBreach(r Row) bool {
	return r.leastLoss() > 0 && c.breaksLimitInFull(r, r.loss())
}

// lostToSpin reports a sure loss of a B that spins, unless slices may yet show it to be beyond the limit.
func (c *cell) lostToSpin(r Row) bool {
	return c.spins() && r.leastLoss() > 0 && r.loss() <= math.Abs(r.Limit)
}

// needsTurns reports a cell in doubt that more slices are not likely to settle.
func (c *cell) needsTurns() bool {
	blocking := lists.Filter(c.rows, Row.blocks)
	maySettle := func(r Row) bool {
		surelyBreaks := c.probablyHidesBreach(r) && c.breaksLimitInFull(r, r.leastLoss())
		return !surelyBreaks && !c.lostToSpin(r)
	}
	return len(blocking) > 0 && !slices.ContainsFunc(blocking, maySettle)
}

func hiddenWait(e *evidence) Statement {
	for _, c := range e.cells {
		for _, r := range lists.Filter(c.rows, Row.blocks) {
			switch {
			case c.probablyHidesBreach(r):
				return HiddenWait{Row: r, InFull: *r.Change + r.asLoss(c.hiddenHalf(r, r.loss())), Spins: c.spins()}
			case c.lostToSpin(r):
				_, worst := r.ends()
				return HiddenWait{Row: r, InFull: worst, Spins: true}
			}
		}
	}
	return nil
}
