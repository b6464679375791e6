package verdict

import (
	"slices"

	"screen/internal/lists"
	"screen/result"
	"screen/threshold"
)

// The checks in this file find that B is worse.

func worseRows(e *evidence) Statement {
	worse := lists.Filter(e.rows, func(r Row) bool { return r.Finding == Worse })
	if len(worse) == 0 {
		return nil
	}
	return WorseRows{Row: mostTelling(worse), Count: len(worse)}
}

// brokenInB finds a cell that works in A, and in which a run of B had no success or died.
func brokenInB(c *cell) Statement {
	if !c.a.works() {
		return nil
	}
	for _, run := range c.terms.b {
		if run.Status != result.Complete && run.Status != result.Failed && !c.terms.live {
			continue // its last requests may have failed because it was stopped
		}
		if c.b.requests > 0 && !c.b.works() {
			return NoSuccess{In: Sides{B: true}, Error: c.b.lastError()}
		}
		last := lastRound(run)
		diedHere := run.Status == result.Failed && last.Cell == c.b.Cell && last.NErrors > 0
		if diedHere && c.failsMoreInB() && lastRound(c.terms.a[0]).NErrors == 0 {
			return FailedInB{Error: run.Error}
		}
	}
	return nil
}

func lastRound(run *result.Run) *result.Round {
	if len(run.Rounds) == 0 {
		return &result.Round{}
	}
	return &run.Rounds[len(run.Rounds)-1]
}

// hungInB finds a round that A completes and that B was nowhere near completing when the budget ran out.
func hungInB(c *cell) Statement {
	const timesLongestInA, leastSeconds = 2, 5
	overrun := c.terms.b[0].Overrun
	if overrun == nil || overrun.Cell != c.b.Cell || !c.a.works() {
		return nil
	}
	longest := 0.0
	for _, round := range slices.Concat(c.a.all...) {
		longest = max(longest, round.Values[result.Wall])
	}
	margin := c.terms.standards.of[result.Throughput].margin
	if overrun.Seconds < max(leastSeconds, timesLongestInA*longest*(1+margin)) {
		return nil
	}
	return HungInB{Seconds: overrun.Seconds, LongestInA: longest}
}

func moreBadReplies(c *cell) Statement {
	switch {
	case c.row(result.ErrorRate).Finding == Worse:
		return c.failures(Worse)
	case c.row(result.Collapsed).Finding == Worse:
		return CollapsedReplies{A: c.a.pooled.Tally.Collapsed, B: c.b.pooled.Tally.Collapsed}
	}
	return nil
}

// failedCheck finds a threshold that B misses, or a check that A passes and B fails.
func failedCheck(e *evidence) Statement {
	inA := checksOf(e.terms.a)
	for _, check := range checksOf(e.terms.b) {
		if check.Outcome != result.CheckFailed || check.Shortfall != "" {
			continue
		}
		endedInA := func(o result.Outcome) bool {
			return slices.ContainsFunc(inA, func(c result.Check) bool { return c.Name == check.Name && c.Outcome == o })
		}
		required := threshold.IsRequirement(check)
		if required || endedInA(result.CheckPassed) && !endedInA(result.CheckFailed) {
			return FailedCheck{Check: check, Required: required}
		}
	}
	return nil
}

func checksOf(runs side) (checks []result.Check) {
	for _, run := range runs {
		checks = append(checks, run.Checks...)
	}
	return checks
}
