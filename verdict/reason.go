package verdict

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"screen/result"
)

// listed is how many items a message names before it counts the rest.
const listed = 6

func (s *study) rowsWhere(wanted func(Row) bool) []Row {
	return slices.DeleteFunc(s.decisiveRows(), func(r Row) bool { return !wanted(r) })
}

// mostTelling picks the row to name. A gate says more than the tails that move with it, and a count of stalls more than a percentile.
func (s *study) mostTelling(rows []Row) Row {
	for _, telling := range []func(Row) bool{func(r Row) bool { return r.Gated }, func(r Row) bool { return s.stallCounts(r) != "" }} {
		if some := slices.DeleteFunc(slices.Clone(rows), func(r Row) bool { return !telling(r) }); len(some) > 0 {
			return worst(some)
		}
	}
	return worst(rows)
}

// regression describes the rows that are worse.
func (s *study) regression() string {
	worse := s.rowsWhere(func(r Row) bool { return r.Finding == Worse })
	if len(worse) == 0 {
		return ""
	}
	reason := s.describe(s.mostTelling(worse))
	if len(worse) > 1 {
		reason += fmt.Sprintf("; %d rows are worse", len(worse))
	}
	return reason
}

// assurance describes a pass by the row that came closest to its limit, and by what it does not cover.
func (s *study) assurance() string {
	parts := []string{"no gated metric is worse by more than its margin"}
	if rows := s.rowsWhere(func(r Row) bool { return r.Gated && r.Low != nil }); len(rows) > 0 {
		parts = append(parts, "closest is "+s.describe(worst(rows)))
	}
	parts = append(parts, s.unseenStall())
	for _, c := range s.cells {
		gaps := []string{c.uncounted()}
		for _, name := range s.unmeasured(c) {
			gaps = append(gaps, "the files hold no "+title(name))
		}
		for _, gap := range gaps {
			if gap != "" && !slices.Contains(parts, gap) {
				parts = append(parts, gap)
			}
		}
	}
	return strings.Join(parts, "; ")
}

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
	if reason := cmp.Or(s.overrun(), s.inAnyCell(s.tooFew), s.inAnyCell(s.newFailures)); reason != "" {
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
	if row.Gated {
		return "B looks worse: " + s.noiseIn(row)
	}
	return s.suspicion(row)
}

// looksLost reports a change beyond the limit that is large or surely a loss, or a stall that only B has shown.
func (s *study) looksLost(r Row) bool {
	if s.stallCounts(r) != "" {
		return slices.ContainsFunc(s.stalls, func(found stall) bool { return found.metric == r.Metric && found.a == 0 })
	}
	if r.Low == nil || r.lostByFar() {
		return r.lostByFar()
	}
	good, _ := r.ends()
	return r.loss() > max(math.Abs(r.Limit), quietDrift) && good/r.Limit > 0
}

func (s *study) newFailures(c *cell) string {
	unsure := slices.ContainsFunc(c.decisive, func(r Row) bool { return r.Metric == result.ErrorRate && r.blocks() })
	if !unsure || !c.failsMoreInB() {
		return ""
	}
	return fmt.Sprintf("%s%s, too few to tell from chance; %s", c.failureCounts(), because(c.b.lastError()), s.moreSamples())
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

// samples words a count of them.
func (s *study) samples(n int) string {
	one, many := "round", "rounds"
	switch s.method {
	case Launches:
		one, many = "launch", "launches"
	case SeparateRuns:
		one, many = "run", "runs"
	}
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

func (s *study) tooFew(c *cell) string {
	n := min(len(c.a.sound), len(c.b.sound))
	if n >= s.fewest() {
		return ""
	}
	return fmt.Sprintf("no change of any size can be shown with fewer than %s a side (here %d); %s", s.samples(s.fewest()), n, s.moreSamples())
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

func worst(rows []Row) Row {
	return slices.MaxFunc(rows, func(x, y Row) int { return cmp.Compare(x.excess(), y.excess()) })
}

// ends returns the ends of the interval that speak most and least for B.
func (r Row) ends() (good, bad float64) {
	if math.Signbit(r.Limit) {
		return *r.High, *r.Low
	}
	return *r.Low, *r.High
}

// excess is how far past the limit the loss may be. It ranks rows.
func (r Row) excess() float64 {
	if r.Change == nil {
		return math.Inf(1)
	}
	bad := *r.Change
	if r.Low != nil {
		_, bad = r.ends()
	}
	return math.Copysign(1, r.Limit) * (math.Log1p(bad) - math.Log1p(r.Limit))
}

// smallestShown is the size of the change at which this interval would just clear the limit.
func (r Row) smallestShown() float64 {
	good, _ := r.ends()
	if metricNamed(r.Metric).InPoints() || good == -1 {
		return math.Abs(r.Limit + *r.Change - good)
	}
	return math.Abs((1+r.Limit)*(1+*r.Change)/(1+good) - 1)
}

func (s *study) describe(r Row) string {
	text := s.name(r.Cell) + " " + title(r.Metric)
	switch m := metricNamed(r.Metric); {
	case r.A == nil || r.B == nil:
	case m.Unit == "share":
		text += fmt.Sprintf(" from %.3g%% to %.3g%%", 100**r.A, 100**r.B)
	case r.Low != nil:
		text += fmt.Sprintf(" %+.1f%% (%+.1f%% to %+.1f%%, limit %+.3g%%)", 100**r.Change, 100**r.Low, 100**r.High, 100*r.Limit)
	default:
		text += strings.TrimRight(fmt.Sprintf(" from %.4g to %.4g %s", *r.A, *r.B, m.Unit), " ")
	}
	return text + s.stallCounts(r)
}

func title(name result.MetricName) string { return metricNamed(name).Title }

func (d Difference) phrase() string {
	return fmt.Sprintf("%s is %s in A and %s in B", d.What, oneLine(cmp.Or(d.A, "unset")), oneLine(cmp.Or(d.B, "unset")))
}

// because appends a message that came from elsewhere.
func because(message string) string {
	if message == "" {
		return ""
	}
	return " (" + oneLine(message) + ")"
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func which(a, b bool) string {
	switch {
	case a && b:
		return "both A and B"
	case a:
		return "A"
	}
	return "B"
}

func listOf[T result.Cell | Difference](items []T, name func(T) string) string {
	var names []string
	for _, item := range items[:min(len(items), listed)] {
		names = append(names, name(item))
	}
	if len(items) > listed {
		names = append(names, fmt.Sprintf("%d more", len(items)-listed))
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}
