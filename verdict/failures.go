package verdict

import (
	"fmt"
	"math"
	"slices"

	"screen/result"
)

// unseenFailures widen the upper bound, which a small count would put too low.
const unseenFailures = 2

var errorRate, _ = result.Lookup(string(result.ErrorRate))

// failureRow compares the shares of failed requests.
func (s *study) failureRow(c *cell) Row {
	a, b := &c.a, &c.b
	row := Row{
		Cell: c.Cell, Metric: result.ErrorRate, Finding: Unsure, SamplesA: len(a.all), SamplesB: len(b.all),
		A: finite(a.failedShare()), B: finite(b.failedShare()), Change: finite(b.failedShare() - a.failedShare()),
	}
	row.Limit, row.Gated = s.margin(errorRate)
	if row.Change == nil {
		return row
	}
	if a.failed+b.failed > 0 && len(a.all)+len(b.all) > 2 {
		critical := normalQuantile(risk / s.family * s.lookShare(min(len(a.all), len(b.all))))
		// Only A's bursts excuse failures of B, but those of either side stand in the way of a pass.
		low := *row.Change - critical*failureError(a, b, 0, a.burstiness())
		high := *row.Change + critical*failureError(a, b, unseenFailures, max(a.burstiness(), b.burstiness()))
		row.bound(result.Lower, max(low, -1), min(high, 1))
	}
	// Bounding a share to within 1% takes thousands of requests, so these two go by what was seen.
	switch {
	case row.Finding != Unsure:
	case a.works() && !b.works():
		row.Finding, row.Low, row.High = Worse, nil, nil
	case s.neverFailsMoreInB(c):
		row.Finding, row.Low, row.High = Same, nil, nil
	}
	return row
}

// failureError is the standard error of the difference of shares.
func failureError(a, b *series, unseen int, burstiness float64) float64 {
	share := float64(a.failed+b.failed+unseen) / float64(a.requests+b.requests+2*unseen)
	return math.Sqrt(burstiness * share * (1 - share) * (1/float64(a.requests) + 1/float64(b.requests)))
}

func (s *series) failedShare() float64 { return float64(s.failed) / float64(s.requests) }

// burstiness is how many times more the samples vary than if requests failed independently.
func (s *series) burstiness() float64 {
	overall, scatter := s.failedShare(), 0.0
	for _, rounds := range s.all {
		share, requests := rounds.failures()
		scatter += requests * (share - overall) * (share - overall)
	}
	if ratio := scatter / (float64(len(s.all)-1) * overall * (1 - overall)); ratio > 1 {
		return ratio
	}
	return 1 // also when nothing varies, or there is one sample
}

func (rounds sample) failures() (share, requests float64) {
	failed := 0.0
	for _, round := range rounds {
		failed += float64(round.NErrors)
		requests += float64(round.NRequests)
	}
	return failed / max(requests, 1), requests
}

func (c *cell) failsMoreInB() bool { return c.b.failedShare() > c.a.failedShare() }

// neverFailsMoreInB holds when B has no failures, and when the same requests fail on both sides.
func (s *study) neverFailsMoreInB(c *cell) bool {
	if c.b.failed == 0 {
		return true
	}
	a, b := c.a.failedShares(), c.b.failedShares()
	if s.interleaved() && len(a) == len(b) {
		return slices.EqualFunc(a, b, func(inA, inB float64) bool { return inB <= inA })
	}
	return slices.Max(b) <= slices.Min(a)
}

func (s *series) failedShares() []float64 {
	shares := make([]float64, len(s.all))
	for i, rounds := range s.all {
		shares[i], _ = rounds.failures()
	}
	return shares
}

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

func (s *study) moreFailures() string {
	return s.inAnyCell(func(c *cell) string {
		if !slices.ContainsFunc(c.gated, func(r Row) bool { return r.Metric == result.ErrorRate && r.Finding == Worse }) {
			return ""
		}
		return c.failureCounts() + because(c.b.lastError())
	})
}

func (c *cell) failureCounts() string {
	return fmt.Sprintf("%d of %d requests failed in B, against %d of %d in A", c.b.failed, c.b.requests, c.a.failed, c.a.requests)
}

// failedCheck finds a check that A passes and B fails.
func (s *study) failedCheck() string {
	inA := s.a.checks()
	for _, check := range s.b.checks() {
		ended := func(outcome result.Outcome) bool {
			return slices.ContainsFunc(inA, func(c result.Check) bool { return c.Name == check.Name && c.Outcome == outcome })
		}
		if check.Outcome == result.CheckFailed && ended(result.CheckPassed) && !ended(result.CheckFailed) {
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
