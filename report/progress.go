package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"screen/internal/lists"
	"screen/result"
	"screen/verdict"
)

// RoundLine is a short progress line for a finished round. The run's cells decide how much of its name to give.
func RoundLine(r result.Round, cells []result.Cell) string {
	stat := func(lead string, name result.MetricName) string {
		value := measured(&r, metric(name))
		return when(value != "", join(" ", lead, value, unit(metric(name))))
	}
	figures := join(", ", fmt.Sprintf("%d/%d ok", r.NOK, r.NRequests),
		stat("", result.Throughput), stat("TTFT", result.TTFTP50), stat("ITL", result.ITLP50),
		when(r.Starved != "", "starved"), when(r.Buffered, "buffered"), when(r.Overloaded, "overloaded"))
	return Plain(fmt.Sprintf("%s round %d: %s", r.Cell.Among(cells), r.Repeat+1, figures))
}

// RunningLine gives the figures of a round that is under way. A time of 0 is not known yet.
func RunningLine(ended int, ttft, gap time.Duration) string {
	stat := func(lead string, name result.MetricName, d time.Duration) string {
		return when(d > 0, lead+" "+figure(metric(name), result.Millis(d))+" ms")
	}
	done := fmt.Sprintf("%d done", ended)
	return join(", ", done, stat("TTFT", result.TTFTP50, ttft), stat("gap", result.GapP50, gap))
}

// Closing says in one line how many of the rows that decide the verdict are settled,
// and gives the first suspect and the widest intervals among the others.
func Closing(rows []verdict.Row) string {
	const mostIntervals = 2
	deciding := lists.Filter(rows, decides)
	if len(deciding) == 0 {
		return ""
	}
	suspect := lists.Filter(deciding, func(row verdict.Row) bool { return row.Finding == verdict.Suspect })
	unsure := lists.Filter(deciding, func(row verdict.Row) bool { return row.Finding == verdict.Unsure })
	bounded := lists.Filter(unsure, func(row verdict.Row) bool { return interval(row) != "" })
	name := func(row verdict.Row) string { return row.Cell.Among(cellsOf(rows)) + " " + title(metric(row.Metric)) }

	parts := []string{fmt.Sprintf("%d/%d settled", len(deciding)-len(suspect)-len(unsure), len(deciding))}
	if len(suspect) > 0 {
		parts = append(parts, join(" ", "suspect:", name(suspect[0]), change(suspect[0])))
	}
	if len(bounded) == 0 && len(unsure) > 0 && unsure[0].Change != nil {
		parts = append(parts, fmt.Sprintf("%s %+.1f%%, no interval yet", name(unsure[0]), 100**unsure[0].Change))
	}
	inMargins := func(row verdict.Row) float64 { return (*row.High - *row.Low) / math.Abs(row.Limit) }
	slices.SortStableFunc(bounded, func(a, b verdict.Row) int { return cmp.Compare(inMargins(b), inMargins(a)) })
	for _, row := range bounded[:min(len(bounded), mostIntervals)] {
		parts = append(parts, fmt.Sprintf("%s %s%%", name(row), interval(row)))
	}
	return Plain(join("; ", parts...))
}
