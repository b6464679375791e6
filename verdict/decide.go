package verdict

import (
	"cmp"
	"math"
	"slices"

	"screen/internal/lists"
)

// A check returns its objection to a pass, or nil.
type check func(*evidence) Statement

// finalChecks give the verdicts that more rounds would not change. The first to object decides,
// so what B breaks outright comes before whatever spoils only its times.
var finalChecks = []struct {
	verdict Verdict
	check   check
}{
	{Unusable, incomparable},
	{Regression, inAnyCell(brokenInB)},
	{Regression, inAnyCell(hungInB)},
	{Unusable, unfinished},
	{Regression, failedCheck},
	{Unusable, missingCell},
	{Unusable, inAnyCell(noRoundsInB)},
	{Unusable, inAnyCell(brokenInA)},
	// Bad replies also upset the check of equal work, and are the better reason.
	{Regression, inAnyCell(moreBadReplies)},
	{Unusable, inAnyCell(distortedTimes)},
	{Unusable, idleGate},
	{Regression, worseRows},
	{Unusable, inAnyCell(mostlyStarved, nothingToCompare)},
	{Unusable, inAnyCell(unmeasuredGate)},
	{Unusable, inAnyCell(unverifiedGain)},
}

// finalVerdict returns a nil reason if more rounds could still change the verdict.
func finalVerdict(e *evidence) (Verdict, Statement) {
	for _, step := range finalChecks {
		if reason := step.check(e); reason != nil {
			return step.verdict, reason
		}
	}
	return "", nil
}

// decide gives the verdict of runs to which no round will be added.
func decide(e *evidence) (Verdict, Statement) {
	if verdict, reason := finalVerdict(e); reason != nil {
		return verdict, reason
	}
	if reason := inAnyCell(unresolved)(e); reason != nil {
		return Unusable, reason
	}
	unsettled := slices.ContainsFunc(e.cells, func(c *cell) bool { return !c.settled() })
	if unsettled || cmp.Or(cutOff(e), unprovenLimit(e), unlikeStarts(e), slowedBaseline(e)) != nil {
		return Inconclusive, doubt(e)
	}
	return Pass, withinMargins(e)
}

// inAnyCell returns a check that gives the first objection to the first cell that has one.
func inAnyCell(checks ...func(*cell) Statement) check {
	return func(e *evidence) Statement {
		for _, c := range e.cells {
			for _, check := range checks {
				if found := check(c); found != nil {
					return InCell{Cell: c.Cell, What: found}
				}
			}
		}
		return nil
	}
}

// mostTelling picks the row for a reason to name. A gate says more than the tails
// that move with it, and a count of stalls more than a percentile.
func mostTelling(rows []Row) Row {
	if gates := lists.Filter(rows, func(r Row) bool { return r.Gated }); len(gates) > 0 {
		return worstRow(gates)
	}
	if stalls := lists.Filter(rows, func(r Row) bool { return r.Stalls != nil }); len(stalls) > 0 {
		return worstRow(stalls)
	}
	return worstRow(rows)
}

// worstRow returns the row whose loss may be furthest past its limit.
func worstRow(rows []Row) Row {
	pastLimit := func(r Row) float64 {
		if r.Change == nil {
			return math.Inf(1)
		}
		worst := *r.Change
		if r.Low != nil {
			_, worst = r.ends()
		}
		return math.Copysign(1, r.Limit) * (math.Log1p(worst) - math.Log1p(r.Limit))
	}
	return slices.MaxFunc(rows, func(x, y Row) int { return cmp.Compare(pastLimit(x), pastLimit(y)) })
}
