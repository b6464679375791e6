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

// regression describes the worst of the rows that are worse.
func (s *study) regression() string {
	worse := slices.DeleteFunc(s.gatedRows(), func(r Row) bool { return r.Finding != Worse })
	if len(worse) == 0 {
		return ""
	}
	reason := s.describe(worst(worse))
	if len(worse) > 1 {
		reason += fmt.Sprintf("; %d gated rows are worse", len(worse))
	}
	return reason
}

// assurance describes a pass by the row that came closest to its limit.
func (s *study) assurance() string {
	reason := "no gated metric is worse by more than its margin"
	if rows := slices.DeleteFunc(s.gatedRows(), func(r Row) bool { return r.Low == nil }); len(rows) > 0 {
		reason += "; closest is " + s.describe(worst(rows))
	}
	return reason
}

// doubt describes what keeps the runs from a verdict, and what to run next.
func (s *study) doubt() string {
	if reason := s.inAnyCell(s.tooFew); reason != "" {
		return reason
	}
	unsure := slices.DeleteFunc(s.gatedRows(), func(r Row) bool { return r.Finding != Unsure })
	// New failures matter more than any noise.
	for _, c := range s.cells {
		if c.failsMoreInB() && slices.ContainsFunc(unsure, func(r Row) bool { return r.Cell == c.Cell && r.Metric == result.ErrorRate }) {
			return fmt.Sprintf("%s: %s%s, too few to tell from chance; %s", s.name(c.Cell), c.failureCounts(), because(c.b.lastError()), s.moreSamples())
		}
	}
	row := worst(unsure)
	if row.Low == nil {
		return s.describe(row) + " has too few samples; " + s.moreSamples()
	}
	advice := s.moreSamples()
	if !s.interleaved() && s.driftLimits(row) {
		advice = fmt.Sprintf("drift between separate runs is the limit, so run `%s ab`", s.opts.Program)
	}
	return fmt.Sprintf("%s; the smallest loss that these runs could have shown there is %.1f%%; %s", s.describe(row), 100*row.smallestShown(), advice)
}

func (s *study) tooFew(c *cell) string {
	n := min(len(c.a.sound), len(c.b.sound))
	if n >= s.fewest() {
		return ""
	}
	unit := "rounds a side"
	if s.method == Launches {
		unit = "launches a side"
	}
	return fmt.Sprintf("no change of any size can be shown with fewer than %d %s (here %d); %s", s.fewest(), unit, n, s.moreSamples())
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
	if r.Low == nil {
		return math.Inf(1)
	}
	_, bad := r.ends()
	return math.Copysign(1, r.Limit) * (math.Log1p(bad) - math.Log1p(r.Limit))
}

// smallestShown is the size of the change at which this interval would just clear the limit.
func (r Row) smallestShown() float64 {
	good, _ := r.ends()
	if r.Metric == result.ErrorRate || good == -1 {
		return math.Abs(r.Limit + *r.Change - good)
	}
	return math.Abs((1+r.Limit)*(1+*r.Change)/(1+good) - 1)
}

func (s *study) describe(r Row) string {
	text := s.name(r.Cell) + " " + title(r.Metric)
	switch {
	case r.Low != nil:
		return text + fmt.Sprintf(" %+.1f%% (%+.1f%% to %+.1f%%, limit %+.3g%%)", 100**r.Change, 100**r.Low, 100**r.High, 100*r.Limit)
	case r.A != nil && r.B != nil:
		return text + fmt.Sprintf(" from %.4g to %.4g", *r.A, *r.B)
	}
	return text
}

func title(name result.MetricName) string {
	m, _ := result.Lookup(string(name))
	return m.Title
}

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
