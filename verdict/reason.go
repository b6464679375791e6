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

// mostTelling picks the row to name. A gate says more than the tails that move with it,
// and a count of stalls more than a percentile.
func (s *study) mostTelling(rows []Row) Row {
	isGated := func(r Row) bool { return r.Gated }
	isStall := func(r Row) bool { return s.stallCounts(r) != "" }
	for _, telling := range []func(Row) bool{isGated, isStall} {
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
		reason += fmt.Sprintf("; %d deciding rows are worse", len(worse))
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

// aboutTheSides ends the closing line with what may be a slip in naming them.
func (s *study) aboutTheSides() string {
	a, b := s.a[0], s.b[0]
	switch {
	case s.interleaved() && a.Pair.Shared != "":
		return "; A and B are the same " + a.Pair.Shared
	case !s.interleaved() && !b.Time.IsZero() && a.Time.After(b.Time):
		return fmt.Sprintf("; the baseline %q was measured after %q", a.Label, b.Label)
	}
	return ""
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
		text += fmt.Sprintf(" %+.1f%% (%+.1f%% to %+.1f%%, limit %+.4g%%)",
			100**r.Change, 100**r.Low, 100**r.High, 100*r.Limit)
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
