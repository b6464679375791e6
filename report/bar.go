package report

import (
	"math"

	"screen/result"
	"screen/verdict"
)

// A bar is a change and its interval, as fractions turned so that positive is worse.
type bar struct {
	change, low, high float64
	margin            float64
	gated             bool
	// reach is the change at either end of the scale that a table's bars share in HTML.
	reach float64
}

// newBar returns nil for a row with no interval, or with no better and worse.
func newBar(row verdict.Row) *bar {
	better := metric(row.Metric).Better
	if row.Change == nil || row.Low == nil || row.High == nil || row.Limit == 0 || better == result.Neutral {
		return nil
	}
	b := &bar{change: *row.Change, low: *row.Low, high: *row.High, margin: math.Abs(row.Limit), gated: row.Gated}
	if better == result.Higher {
		b.change, b.low, b.high = -b.change, -b.high, -b.low
	}
	return b
}

// barLegend stands over the drawings of String, with its stroke on their zero.
const barLegend = "better│worse"

// String draws the bar on a scale of margins, so that every margin is in the same place.
func (b bar) String() string {
	const zero, perMargin, last = 6, 3, 14
	place := func(v float64) int { return zero + int(math.Round(min(max(perMargin*v/b.margin, -last), last))) }
	drawing := []rune("      │  ┊     ")
	low, high := place(b.low), place(b.high)
	for i := max(low, 0); i <= min(high, last); i++ {
		if drawing[i] == ' ' {
			drawing[i] = '─'
		} else {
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
	default:
		drawing[at] = '●'
	}
	return string(drawing)
}
