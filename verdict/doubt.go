package verdict

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"screen/result"
)

// doubt describes what keeps the runs from a verdict, and what to run next.
func (s *study) doubt() string {
	if reason := s.beyondNoise(); reason != "" {
		return reason
	}
	row := s.mostTelling(s.rowsWhere(Row.blocks))
	if row.Gated {
		return s.noiseIn(row)
	}
	return s.suspicion(row)
}

// beyondNoise finds a doubt that noise does not account for: a lack of evidence, or a sign of a loss.
func (s *study) beyondNoise() string {
	if reason := cmp.Or(s.overrun(), s.unprovenLimit(), s.inAnyCell(s.tooFew), s.inAnyCell(s.newFailures)); reason != "" {
		return reason
	}
	if lacking := s.rowsWhere(func(r Row) bool { return r.Gated && r.blocks() && r.Low == nil }); len(lacking) > 0 {
		return s.describe(lacking[0]) + " has too few samples" + because(lacking[0].Shortfall) + "; " + s.moreSamples()
	}
	losing := s.rowsWhere(func(r Row) bool { return r.blocks() && s.looksLost(r) })
	if len(losing) == 0 {
		return ""
	}
	row := s.mostTelling(losing)
	if i := slices.IndexFunc(losing, func(r Row) bool { return s.stallCounts(r) != "" }); i >= 0 {
		row = losing[i] // a stall is also what makes the gates beside it noisy
	}
	if row.Gated {
		return "B looks worse: " + s.noiseIn(row)
	}
	return s.suspicion(row)
}

// looksLost reports a change beyond the limit that is large or surely a loss, or a stall
// or a kind of bad reply that only B has shown.
func (s *study) looksLost(r Row) bool {
	if s.stallCounts(r) != "" {
		return slices.ContainsFunc(s.stalls, func(found stall) bool { return found.metric == r.Metric && found.a == 0 })
	}
	if k, counted := shares[r.Metric]; counted && (*r.A == 0 && !k.good || *r.A == 1 && k.good) {
		return r.loss() > 0
	}
	if r.Low == nil || r.lostByFar() {
		return r.lostByFar()
	}
	good, _ := r.ends()
	return r.loss() > max(math.Abs(r.Limit), quietDrift) && good/r.Limit > 0
}

// unprovenLimit finds a limit on B that it had too few samples to show, one way or the other.
func (s *study) unprovenLimit() string {
	for _, check := range s.b.checks() {
		if check.Shortfall != "" {
			return fmt.Sprintf("--require %s cannot be shown: %s; %s", check.Name, check.Shortfall, s.moreSamples())
		}
	}
	return ""
}

func (s *study) newFailures(c *cell) string {
	unsure := slices.ContainsFunc(c.decisive, func(r Row) bool { return r.Metric == result.ErrorRate && r.blocks() })
	if !unsure || !c.failsMoreInB() {
		return ""
	}
	return fmt.Sprintf("%s%s, too few to tell from chance; %s",
		c.failureCounts(), because(c.b.lastError()), s.moreSamples())
}

func (s *study) suspicion(r Row) string {
	return s.describe(r) + "; that may be chance, but it blocks a pass until it is settled; " + s.moreSamples()
}

func (s *study) noiseIn(r Row) string {
	advice := s.moreSamples()
	if !s.interleaved() && s.driftLimits(r) {
		advice = fmt.Sprintf("drift between separate runs is the limit, so run `%s ab`", s.opts.Program)
	}
	return fmt.Sprintf("%s; the smallest loss that these runs could have shown there is %.1f%%; %s",
		s.describe(r), 100*r.smallestShown(), advice)
}

func (s *study) tooFew(c *cell) string {
	n := min(len(c.a.sound), len(c.b.sound))
	if n >= s.fewest() {
		return ""
	}
	return fmt.Sprintf("no change of any size can be shown with fewer than %s a side (here %d); %s",
		s.samples(s.fewest()), n, s.moreSamples())
}

func (s *study) moreSamples() string {
	switch s.method {
	case SeparateRounds:
		return fmt.Sprintf("measure both with a higher --repeat, or run `%s ab`", s.opts.Program)
	case SeparateRuns:
		return fmt.Sprintf("add runs to both sides, or run `%s ab`", s.opts.Program)
	}
	return fmt.Sprintf("run `%s ab` with a larger --budget", s.opts.Program)
}

// driftLimits reports whether the allowance for drift would by itself reach from the change to the limit.
func (s *study) driftLimits(r Row) bool {
	noise := 1/float64(r.SamplesA) + 1/float64(r.SamplesB)
	lasting := (*r.High - *r.Low) / 2 * driftShare / math.Sqrt(noise+driftShare*driftShare)
	return max(lasting, normalQuantile(risk)*quietDrift) >= math.Abs(r.Limit-*r.Change)
}
