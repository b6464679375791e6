package verdict

import (
	"fmt"
	"slices"

	"screen/result"
	"screen/threshold"
)

func (s *series) failedShare() float64 { return float64(s.failed) / float64(s.requests) }

func (c *cell) failsMoreInB() bool { return c.b.failedShare() > c.a.failedShare() }

// brokenInB finds a cell that works in A, and in which a run of B had no success or died.
func (s *study) brokenInB(c *cell) string {
	if !c.a.works() {
		return ""
	}
	for _, run := range s.b {
		if run.Status != result.Complete && run.Status != result.Failed && !s.live {
			continue // its last requests may have failed because it was stopped
		}
		last := lastRound(run)
		switch {
		case c.b.requests > 0 && !c.b.works():
			return "works in A, but no request succeeded in B" + because(c.b.lastError())
		case run.Status == result.Failed && last.Cell == c.b.Cell && last.NErrors > 0 && c.failsMoreInB() && lastRound(s.a[0]).NErrors == 0:
			return "works in A, but B failed there" + because(run.Error)
		}
	}
	return ""
}

func lastRound(run *result.Run) *result.Round {
	if len(run.Rounds) == 0 {
		return &result.Round{}
	}
	return &run.Rounds[len(run.Rounds)-1]
}

func (s *study) brokenInA(c *cell) string {
	switch {
	case c.a.works() || s.interleaved() && len(c.a.all) == 0:
		return ""
	case c.b.works():
		return "no request succeeded in A, so there is no baseline" + because(c.a.lastError())
	}
	return "no request succeeded on either side" + because(c.a.lastError())
}

// moreBadReplies comes before the check of equal work, which such replies upset.
func (s *study) moreBadReplies(c *cell) string {
	for _, r := range c.decisive {
		switch {
		case r.Finding != Worse:
		case r.Metric == result.ErrorRate:
			return c.failureCounts() + because(c.b.lastError())
		case r.Metric == result.Collapsed:
			a, b := c.a.pooled.Tally.Collapsed, c.b.pooled.Tally.Collapsed
			return fmt.Sprintf("B's output has collapsed: %.0f of %.0f replies end in a loop or in no words, "+
				"against %.0f of %.0f in A",
				b.Sum, b.Over, a.Sum, a.Over)
		}
	}
	return ""
}

func (c *cell) failureCounts() string {
	return fmt.Sprintf("%d of %d requests failed in B, against %d of %d in A", c.b.failed, c.b.requests, c.a.failed, c.a.requests)
}

// failedCheck finds a check that A passes and B fails, or a limit of the user's that B misses.
func (s *study) failedCheck() string {
	inA := s.a.checks()
	for _, check := range s.b.checks() {
		ended := func(outcome result.Outcome) bool {
			return slices.ContainsFunc(inA, func(c result.Check) bool { return c.Name == check.Name && c.Outcome == outcome })
		}
		switch {
		case check.Outcome != result.CheckFailed, check.Shortfall != "":
		case threshold.IsRequirement(check):
			return fmt.Sprintf("B does not meet --require %s%s", check.Name, because(check.Detail))
		case ended(result.CheckPassed) && !ended(result.CheckFailed):
			return fmt.Sprintf("the check %q passes in A and fails in B%s", check.Name, because(check.Detail))
		}
	}
	return ""
}

func (runs side) checks() []result.Check {
	var checks []result.Check
	for _, run := range runs {
		checks = append(checks, run.Checks...)
	}
	return checks
}
