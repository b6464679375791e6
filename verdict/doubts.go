package verdict

import (
	"cmp"
	"math"
	"slices"

	"screen/internal/lists"
	"screen/result"
)

// doubt says what keeps runs that can be compared from a pass or a regression.
func doubt(e *evidence) Statement {
	if reason := doubtBeyondNoise(e); reason != nil {
		return reason
	}
	return doubtAbout(e.terms.design, mostTelling(lists.Filter(e.rows, Row.blocks)), false)
}

// doubtBeyondNoise finds a doubt that noise does not account for: a lack of evidence, or a sign of a loss.
func doubtBeyondNoise(e *evidence) Statement {
	reason := cmp.Or(cutOff(e), unprovenLimit(e), unlikeStarts(e), slowedBaseline(e),
		inAnyCell(tooFewSamples)(e), inAnyCell(newFailures)(e))
	if reason != nil {
		return reason
	}
	blocking := lists.Filter(e.rows, Row.blocks)
	if i := slices.IndexFunc(blocking, func(r Row) bool { return r.Gated && r.Low == nil }); i >= 0 {
		return NoInterval{Row: blocking[i]}
	}
	losing := lists.Filter(blocking, func(r Row) bool { return looksLost(r, e.stalls) })
	if len(losing) == 0 {
		return hiddenWait(e)
	}
	row := mostTelling(losing)
	if i := slices.IndexFunc(losing, func(r Row) bool { return r.Stalls != nil }); i >= 0 {
		row = losing[i] // a stall is also what makes the gates beside it noisy
	}
	return doubtAbout(e.terms.design, row, true)
}

// looksLost reports a stall or a kind of bad reply that only B has shown,
// or a change beyond the limit that is large or surely a loss.
func looksLost(r Row, stalls stallCount) bool {
	if r.Stalls != nil {
		return stalls.onlyInB(r.Metric)
	}
	if k, isShare := shares[r.Metric]; isShare && (*r.A == 0 && !k.good || *r.A == 1 && k.good) {
		return r.loss() > 0
	}
	if r.Low == nil || r.lostByFar() {
		return r.lostByFar()
	}
	best, _ := r.ends()
	return r.loss() > max(math.Abs(r.Limit), quietDrift) && best/r.Limit > 0
}

// doubtAbout takes a row that blocks a pass. If it is gated, it has an interval.
func doubtAbout(d design, r Row, looksWorse bool) Statement {
	if !r.Gated {
		return Suspicion{Row: r}
	}
	drift := !d.interleaved() && driftIsTheLimit(d, r)
	return Noisy{Row: r, Smallest: smallestShown(r), Drift: drift, LooksWorse: looksWorse}
}

// smallestShown is the size of the change at which an interval as wide as the row's would just clear the limit.
func smallestShown(r Row) float64 {
	best, _ := r.ends()
	if metricNamed(r.Metric).InPoints() || best == -1 {
		return math.Abs(r.Limit + *r.Change - best)
	}
	return math.Abs((1+r.Limit)*(1+*r.Change)/(1+best) - 1)
}

// driftIsTheLimit reports that the allowance for drift would by itself reach from the change to the limit.
func driftIsTheLimit(d design, r Row) bool {
	inA, inB := r.SamplesA, r.SamplesB
	if d.method() == SeparateRounds {
		inA, inB = min(inA, mostBlocks), min(inB, mostBlocks)
	}
	noise := 1/float64(inA) + 1/float64(inB)
	lasting := (*r.High - *r.Low) / 2 * driftShare / math.Sqrt(noise+driftShare*driftShare)
	return max(lasting, normalQuantile(risk)*quietDrift) >= math.Abs(r.Limit-*r.Change)
}

// cutOff finds a round that the budget ended. Whatever held it up was not measured.
func cutOff(e *evidence) Statement {
	for i, run := range slices.Concat(e.terms.a, e.terms.b) {
		if run.Overrun != nil {
			inA := i < len(e.terms.a)
			return CutOff{In: Sides{inA, !inA}, Overrun: *run.Overrun}
		}
	}
	return nil
}

func unprovenLimit(e *evidence) Statement {
	for _, check := range checksOf(e.terms.b) {
		if check.Shortfall != "" {
			return UnprovenLimit{Check: check}
		}
	}
	return nil
}

// unlikeStarts finds rounds that one kind of server batched differently on the two sides, which can hide a loss.
func unlikeStarts(e *evidence) Statement {
	a, b := e.terms.a[0], e.terms.b[0]
	if a.Config.OrderedSlots == b.Config.OrderedSlots || a.Server.Kind != b.Server.Kind || e.terms.force {
		return nil
	}
	return UnlikeStarts{Unordered: Sides{!a.Config.OrderedSlots, !b.Config.OrderedSlots}}
}

// slowedBaseline finds a baseline whose requests cost the server more than the candidate's, which can hide a loss.
func slowedBaseline(e *evidence) Statement {
	slowed := func(r *result.Run) bool {
		return !imported(r) && !r.Config.NoMinTokens && (r.Server.Kind == "vllm" || r.Server.Kind == "sglang")
	}
	if !slices.ContainsFunc(e.terms.a, slowed) || !e.terms.b[0].Config.NoMinTokens || e.terms.force {
		return nil
	}
	return SlowedBaseline{}
}

func tooFewSamples(c *cell) Statement {
	have, need := min(len(c.a.sound), len(c.b.sound)), c.terms.design.fewest()
	if have >= need {
		return nil
	}
	return TooFewSamples{Have: have, Need: need}
}

func newFailures(c *cell) Statement {
	if !c.row(result.ErrorRate).blocks() || !c.failsMoreInB() {
		return nil
	}
	return c.failures(Unsure)
}
