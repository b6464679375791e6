package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"screen/result"
	"screen/verdict"
)

// RoundLine is a short progress line for a finished round, one of those of cells.
func RoundLine(r result.Round, cells []result.Cell) string {
	parts := []string{fmt.Sprintf("%d/%d ok", r.NOK, r.NRequests)}
	for _, shown := range []struct {
		lead string
		name result.MetricName
	}{{"", result.Throughput}, {"TTFT", result.TTFTP50}, {"ITL", result.ITLP50}} {
		m := metric(shown.name)
		value := measured(&r, m)
		parts = append(parts, when(value != "", join(" ", shown.lead, value, unit(m))))
	}
	parts = append(parts, when(r.Starved != "", "starved"), when(r.Buffered, "buffered"), when(r.Overloaded, "overloaded"))
	return Plain(fmt.Sprintf("%s round %d: %s", r.Cell.Among(cells), r.Repeat+1, join(", ", parts...)))
}

// Closing says in one line how many of the rows that count are settled, and gives the
// widest intervals among the others.
func Closing(rows []verdict.Row) string {
	const named = 2
	gated := slices.DeleteFunc(slices.Clone(rows), func(row verdict.Row) bool { return !counts(row) })
	unsure := slices.DeleteFunc(slices.Clone(gated), func(row verdict.Row) bool { return row.Finding != verdict.Unsure })
	if len(gated) == 0 {
		return ""
	}
	open := slices.DeleteFunc(slices.Clone(gated), func(row verdict.Row) bool {
		return row.Finding != verdict.Unsure && row.Finding != verdict.Suspect
	})
	parts := []string{fmt.Sprintf("%d/%d settled", len(gated)-len(open), len(gated))}
	if i := slices.IndexFunc(gated, func(row verdict.Row) bool { return row.Finding == verdict.Suspect }); i >= 0 {
		row := gated[i]
		parts = append(parts, join(" ", "suspect:", row.Cell.Among(cellsOf(rows)), title(metric(row.Metric)), change(row)))
	}
	bounded := slices.DeleteFunc(slices.Clone(unsure), func(row verdict.Row) bool { return interval(row) == "" })
	if len(bounded) == 0 && len(unsure) > 0 && unsure[0].Change != nil {
		parts = append(parts, fmt.Sprintf("%s %s %+.1f%%, no interval yet", unsure[0].Cell.Among(cellsOf(rows)), title(metric(unsure[0].Metric)), 100**unsure[0].Change))
	}
	unsure = bounded
	inMargins := func(row verdict.Row) float64 { return (*row.High - *row.Low) / math.Abs(row.Limit) }
	slices.SortStableFunc(unsure, func(a, b verdict.Row) int { return cmp.Compare(inMargins(b), inMargins(a)) })
	for _, row := range unsure[:min(len(unsure), named)] {
		parts = append(parts, fmt.Sprintf("%s %s %s%%", row.Cell.Among(cellsOf(rows)), title(metric(row.Metric)), interval(row)))
	}
	return Plain(join("; ", parts...))
}
