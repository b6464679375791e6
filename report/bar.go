package report

import (
	"cmp"
	"math"

	"screen/result"
	"screen/verdict"
)

// A bar is a change and its interval, as fractions with the sign that makes positive worse.
type bar struct {
	change, low, high float64
	margin            float64
	// Bounded is false for a change with no interval, which is drawn hollow.
	Bounded bool
}

// newBar returns nil for a row with no change, or with no better and worse.
func newBar(row verdict.Row) *bar {
	better := metric(row.Metric).Better
	if row.Change == nil || row.Limit == 0 || better == result.Neutral {
		return nil
	}
	b := &bar{
		change: *row.Change, low: *cmp.Or(row.Low, row.Change), high: *cmp.Or(row.High, row.Change),
		margin: math.Abs(row.Limit), Bounded: row.Low != nil && row.High != nil,
	}
	if better == result.Higher {
		b.change, b.low, b.high = -b.change, -b.high, -b.low
	}
	return b
}

// A placement is a bar's marks in percent of the width of its drawing.
type placement struct {
	Change, Low, High, Margin float64
	// Beyond says on which side the change lies off the scale, if it does.
	Beyond string
}

// Place lays the bar on a scale that reaches so many percent to either side.
func (b bar) Place(reach float64) placement {
	at := func(v float64) float64 { return math.Round(500*(1+min(max(100*v/reach, -1), 1))) / 10 }
	beyond := when(100*b.change > reach, "right") + when(100*b.change < -reach, "left")
	return placement{at(b.change), at(b.low), at(b.high), at(b.margin), beyond}
}

// barLegend heads a column of bars. Its stroke stands above their zero.
const barLegend = "better│worse"

// String draws the bar on a scale of margins, so that every margin is in the same place.
func (b bar) String() string {
	const zero, perMargin, last = 6, 2, 12
	place := func(v float64) int { return zero + int(math.Round(min(max(perMargin*v/b.margin, -last), last))) }
	drawing := []rune("      │ ┊    ")
	low, high := place(b.low), place(b.high)
	for i := max(low, 0); i <= min(high, last); i++ {
		// A mark is crossed only if the interval really holds it, whatever the rounding.
		mark := b.margin * float64(i-zero) / perMargin
		if drawing[i] == ' ' {
			drawing[i] = '─'
		} else if b.low <= mark && mark <= b.high {
			drawing[i] = '┼'
		}
	}
	if low < 0 {
		drawing[0] = '‹'
	}
	if high > last {
		drawing[last] = '›'
	}
	switch at := place(b.change); {
	case at < 0:
		drawing[0] = '«'
	case at > last:
		drawing[last] = '»'
	case b.Bounded:
		drawing[at] = '●'
	default:
		drawing[at] = '○'
	}
	return string(drawing)
}
