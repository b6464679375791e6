package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"screen/internal/lists"
	"screen/result"
	"screen/verdict"
)

// usefulUngated are the metrics that a diff shows unasked, where they were measured.
var usefulUngated = []result.MetricName{
	result.GapP95, result.GapP99, result.AcceptLength, result.Goodput, result.Attainment,
	result.BatchLatency, result.BatchInput, result.BatchOutput,
}

var letters = [...]string{"A", "B"}

// A diff is a comparison, with the runs that it was made from and with its statements in words.
type diff struct {
	verdict.Comparison
	a, b      []*result.Run
	reason    string
	noteLines []string
}

func (d diff) document(o Options) document {
	return document{d.sides(o), d.setup(), d.changes(o), d.notes(), {Lines: []line{d.closing()}}}
}

var (
	verdictTones = map[verdict.Verdict]tone{
		verdict.Pass: good, verdict.Regression: bad, verdict.Inconclusive: warn, verdict.Unusable: bad,
	}
	findingTones = map[verdict.Finding]tone{
		verdict.Better: good, verdict.Worse: bad, verdict.Unsure: warn, verdict.Suspect: warn,
	}
)

func (d diff) closing() line {
	return line{Lead: strings.ToUpper(string(d.Verdict)), Text: d.reason, Tone: verdictTones[d.Verdict], Unbroken: true}
}

func (d diff) sides(o Options) section {
	var lines []line
	for i, side := range [][]*result.Run{d.a, d.b} {
		for _, run := range side {
			text := join(" · ", headline(run, o), when(run.Status != result.Complete, string(run.Status)))
			lines = append(lines, line{Lead: letters[i], Text: text, Tone: strong})
		}
	}
	return section{Lines: lines}
}

func (d diff) setup() section {
	t := table{Columns: []column{{Title: "set-up"}, {Title: "A", Prose: true}, {Title: "B", Prose: true}}}
	for _, difference := range d.Setup {
		t.add(entries(difference.What, cmp.Or(difference.A, "-"), cmp.Or(difference.B, "-"))...)
	}
	return section{Table: t}
}

func (d diff) notes() section { return section{Lines: each(d.noteLines, note)} }

// changes is the table of rows, with its legend.
func (d diff) changes(o Options) section {
	rows := lists.Filter(d.Rows, func(row verdict.Row) bool {
		return (row.A != nil || row.B != nil) && (o.Detail || shownUnasked(row))
	})
	if len(rows) == 0 {
		return section{}
	}
	t := table{Columns: []column{
		{Title: "cell"}, {Title: "metric"}, {Title: "A", Numeric: true}, {Title: "B", Numeric: true},
		{Title: "change", Numeric: true}, {Title: "interval %", Numeric: true},
		{Title: barLegend, Reach: reachOf(rows), Optional: true}, {Title: "gate", Numeric: true}, {Title: "finding"},
	}}
	cells := cellsOf(rows)
	for i, row := range rows {
		firstOfCell := i == 0 || rows[i-1].Cell != row.Cell
		t.add(rowEntries(when(firstOfCell, row.Cell.Among(cells)), row)...)
	}
	legend := fmt.Sprintf("Samples: %s, %s. Findings in brackets do not decide the verdict.", d.Method, samples(rows))
	return section{Table: t, Lines: []line{{Text: legend, Tone: faint}}}
}

// shownUnasked holds for rows that are gated, useful or against B, except for failures where there are none.
func shownUnasked(row verdict.Row) bool {
	noFailures := row.Metric == result.ErrorRate && row.Finding == verdict.Same && orZero(row.A)+orZero(row.B) == 0
	return againstB(row) || !noFailures && (row.Gated || slices.Contains(usefulUngated, row.Metric))
}

// rowEntries lays out a row. One that does not decide the verdict is faint, and has its finding in brackets.
func rowEntries(cell string, row verdict.Row) []entry {
	m := metric(row.Metric)
	value := func(v *float64) string {
		if v == nil {
			return "-"
		}
		return figure(m, *v)
	}
	textTone, findingTone, limit, finding := normal, findingTones[row.Finding], gate(row), string(row.Finding)
	if !decides(row) {
		textTone, findingTone, limit, finding = faint, faint, "", when(finding != "", "("+finding+")")
	}
	text := func(s string) entry { return entry{Text: s, Tone: textTone} }
	return []entry{
		{Text: cell, Tone: strong}, text(join(" ", title(m), unit(m))), text(value(row.A)), text(value(row.B)),
		text(change(row)), text(cmp.Or(interval(row), when(row.Change != nil, "none"))),
		{Bar: newBar(row), Tone: findingTone}, text(limit), {Text: finding, Tone: findingTone},
	}
}

func againstB(row verdict.Row) bool {
	return row.Finding == verdict.Worse || row.Finding == verdict.Suspect
}

// decides reports that a row's finding bears on the verdict. A guard's does only if it is against B.
func decides(row verdict.Row) bool { return row.Gated || row.Guarded && againstB(row) }

// change is in percent, or in percentage points for a share of bad outcomes.
func change(row verdict.Row) string {
	if row.Change == nil {
		return ""
	}
	return signed(*row.Change) + either(metric(row.Metric).InPoints(), "pt", "%")
}

func interval(row verdict.Row) string {
	if row.Low == nil || row.High == nil {
		return ""
	}
	return signed(*row.Low) + ".." + signed(*row.High)
}

func gate(row verdict.Row) string {
	return when(row.Limit > 0, "+") + strconv.FormatFloat(math.Round(1000*row.Limit)/10, 'f', -1, 64) + "%"
}

func samples(rows []verdict.Row) string {
	a := span(each(rows, func(row verdict.Row) int { return row.SamplesA }))
	b := span(each(rows, func(row verdict.Row) int { return row.SamplesB }))
	if a == b {
		return a + " a side"
	}
	return a + " of A and " + b + " of B"
}

func span(counts []int) string {
	low, high := slices.Min(counts), slices.Max(counts)
	return strconv.Itoa(low) + when(high > low, " to "+strconv.Itoa(high))
}

// reachOf returns the scale of the bars: a round percentage, up to 100, that holds every deciding change and margin.
// Intervals may run off the scale, or one noisy row would squeeze all others.
func reachOf(rows []verdict.Row) float64 {
	var widest float64
	for _, row := range rows {
		if b := newBar(row); b != nil && decides(row) {
			widest = max(widest, 1.2*math.Abs(b.change), 1.8*b.margin)
		}
	}
	for _, reach := range []float64{10, 20, 30, 40, 60} {
		if 100*widest < reach {
			return reach
		}
	}
	return 100
}

func cellsOf(rows []verdict.Row) []result.Cell {
	return lists.AppendNew(nil, each(rows, func(row verdict.Row) result.Cell { return row.Cell })...)
}

func orZero[N int | float64](v *N) N {
	if v == nil {
		return 0
	}
	return *v
}
