package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"screen/result"
	"screen/verdict"
)

// usefulUngated are the metrics that a diff shows unasked, where they were measured.
var usefulUngated = []result.MetricName{
	result.GapP95, result.GapP99, result.AcceptLength, result.Goodput, result.Attainment,
	result.BatchLatency, result.BatchInput, result.BatchOutput,
}

var letters = [...]string{"A", "B"}

func (d diff) document(o Options) document {
	return document{d.sides(o), d.setup(), d.changes(o), d.notes(), {Lines: []line{d.closing()}}}
}

func (d diff) closing() line {
	tones := map[verdict.Verdict]tone{verdict.Pass: good, verdict.Regression: bad, verdict.Inconclusive: warn, verdict.Unusable: bad}
	return line{Lead: strings.ToUpper(string(d.Verdict)), Text: d.Reason, Tone: tones[d.Verdict], Unbroken: true}
}

func (d diff) sides(o Options) section {
	var lines []line
	for i, side := range [][]*result.Run{d.a, d.b} {
		for _, run := range side {
			lines = append(lines, line{Lead: letters[i], Text: join(" · ", headline(run, o), when(run.Status != result.Complete, string(run.Status))), Tone: strong})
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

func (d diff) notes() section {
	return section{Lines: each(d.Notes, note)}
}

// shown leaves out, unless asked for detail, what is neither gated nor useful nor worse,
// and failures where there are none.
func (d diff) shown(o Options) []verdict.Row {
	return slices.DeleteFunc(slices.Clone(d.Rows), func(row verdict.Row) bool {
		switch {
		case row.A == nil && row.B == nil:
			return true
		case o.Detail, row.Finding == verdict.Worse, row.Finding == verdict.Suspect:
			return false
		case row.Metric == result.ErrorRate && row.Finding == verdict.Same && orZero(row.A)+orZero(row.B) == 0:
			return true
		}
		return !row.Gated && !slices.Contains(usefulUngated, row.Metric)
	})
}

func (d diff) changes(o Options) section {
	rows := d.shown(o)
	if len(rows) == 0 {
		return section{}
	}
	t := table{Columns: []column{
		{Title: "cell"}, {Title: "metric"}, {Title: "A", Numeric: true}, {Title: "B", Numeric: true}, {Title: "change", Numeric: true},
		{Title: "interval %", Numeric: true}, {Title: barLegend, Reach: reachOf(rows), Optional: true}, {Title: "gate", Numeric: true}, {Title: "finding"},
	}}
	cells := cellsOf(rows)
	for i, row := range rows {
		m := metric(row.Metric)
		value := func(v *float64) string {
			if v == nil {
				return "-"
			}
			return figure(m, *v)
		}
		fields := entries(when(i == 0 || rows[i-1].Cell != row.Cell, row.Cell.Among(cells)), join(" ", title(m), unit(m)),
			value(row.A), value(row.B), change(row), cmp.Or(interval(row), when(row.Change != nil, "none")),
			"", when(counts(row), gate(row)), finding(row))
		for j := range fields {
			fields[j].Tone = tone(when(!counts(row), string(faint)))
		}
		fields[0].Tone, fields[6].Bar = strong, newBar(row)
		if counts(row) {
			fields[6].Tone, fields[8].Tone = findingTone(row.Finding), findingTone(row.Finding)
		}
		t.add(fields...)
	}
	legend := fmt.Sprintf("Samples: %s, %s. Findings in brackets do not decide the verdict.", d.Method, samples(rows))
	return section{Table: t, Lines: []line{{Text: legend, Tone: faint}}}
}

// counts reports that a row's finding bears on the verdict. A guard's does only if it is against B.
func counts(row verdict.Row) bool {
	return row.Gated || row.Guarded && (row.Finding == verdict.Worse || row.Finding == verdict.Suspect)
}

// finding is in brackets where it does not count.
func finding(row verdict.Row) string {
	if counts(row) || row.Finding == "" {
		return string(row.Finding)
	}
	return "(" + string(row.Finding) + ")"
}

func findingTone(f verdict.Finding) tone {
	return map[verdict.Finding]tone{
		verdict.Worse: bad, verdict.Better: good, verdict.Unsure: warn, verdict.Suspect: warn,
	}[f]
}

// change is in percent, or in percentage points for a share of bad outcomes.
func change(row verdict.Row) string {
	switch {
	case row.Change == nil:
		return ""
	case metric(row.Metric).InPoints():
		return signed(*row.Change) + "pt"
	}
	return signed(*row.Change) + "%"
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

// reachOf is a round percentage that takes in every gated change and margin, up to 100.
// Intervals may run off the scale, or one noisy row would squeeze all others.
func reachOf(rows []verdict.Row) float64 {
	var widest float64
	for _, row := range rows {
		if b := newBar(row); b != nil && counts(row) {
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
	return appendNew(nil, each(rows, func(row verdict.Row) result.Cell { return row.Cell })...)
}

func orZero[N int | float64](v *N) N {
	if v == nil {
		return 0
	}
	return *v
}
