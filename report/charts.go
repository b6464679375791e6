package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"screen/internal/lists"
	"screen/result"
)

// charts is the data that the page's script draws.
type charts struct {
	Overall []chart      `json:"overall"`
	Cells   []cellCharts `json:"cells"`
}

type cellCharts struct {
	Name      string     `json:"name"`
	Charts    []chart    `json:"charts"`
	Timelines []timeline `json:"timelines"`
}

type chart struct {
	Title    string   `json:"title"`
	Hint     string   `json:"hint"`
	X        axis     `json:"x"`
	Y        axis     `json:"y"`
	Series   []series `json:"series"`
	Labelled bool     `json:"labelled"` // whether the points' labels are written beside them
}

type axis struct {
	Title string `json:"title"`
	Unit  string `json:"unit"`
	Scale scale  `json:"scale"`
}

// A scale names one of the script's ways to lay out an axis.
type scale string

const (
	fromZero   scale = "zero"
	fitted     scale = "fitted"
	aroundZero scale = "signed"
	doubling   scale = "doubling"
	nines      scale = "nines" // puts the percentile p at -log10(1 - p), as HdrHistogram's plots do
)

type series struct {
	Name   string  `json:"name"`
	Color  int     `json:"side"` // the index of its runSet
	Dash   int     `json:"dash"`
	Points []point `json:"points"`
}

type point struct {
	X     float64 `json:"x"`
	Y     float64 `json:"y"`
	Label string  `json:"label"`
}

func metricAxis(name result.MetricName) axis {
	m := metric(name)
	return axis{m.Title, unit(m), fromZero}
}

func newCharts(sets []runSet) charts {
	c := charts{Overall: drawable(
		loadChart(sets, result.ITLP50), loadChart(sets, result.TTFTP50),
		depthChart(sets, "Prefill", result.Prefill, result.BatchInput), depthChart(sets, "Decode", result.Decode),
		driftChart(sets, result.Throughput), driftChart(sets, result.TTFTP50),
	)}
	cells := measuredCells(sets)
	for _, cell := range cells {
		percentiles := drawable(
			percentileChart(sets, cell, "Chunk gap", func(h result.Histograms) result.Histogram { return h.ChunkGap }),
			percentileChart(sets, cell, "TTFT", func(h result.Histograms) result.Histogram { return h.TTFT }),
		)
		requests := timelines(sets, cell, timelineRequests/len(cells))
		if len(percentiles)+len(requests) > 0 {
			c.Cells = append(c.Cells, cellCharts{Plain(cell.Among(cells)), percentiles, requests})
		}
	}
	return c
}

func measuredCells(sets []runSet) []result.Cell {
	return lists.AppendNew(nil, slices.Concat(each(sets, runSet.Measured)...)...)
}

// drawable leaves out the charts in which no line has two points.
func drawable(all ...chart) []chart {
	return slices.DeleteFunc(all, func(c chart) bool {
		return !slices.ContainsFunc(c.Series, func(s series) bool { return len(s.Points) > 1 })
	})
}

// curves draws a line through each family of cells. familyOf clears the field of a cell that varies along a line,
// and place returns a cell's point, if it has one.
func curves(sets []runSet, familyOf func(result.Cell) result.Cell, place func(*result.Round) (point, bool)) []series {
	families := lists.AppendNew(nil, each(measuredCells(sets), familyOf)...)
	var all []series
	for i, s := range sets {
		rounds := slices.SortedStableFunc(slices.Values(s.pooled), byDepthAndLoad)
		for dash, family := range families {
			curve := series{Name: join(", ", s.Name, Plain(familyName(family, families))), Color: i, Dash: dash}
			for _, round := range rounds {
				if p, ok := place(&round); ok && familyOf(round.Cell) == family {
					curve.Points = append(curve.Points, p)
				}
			}
			if len(curve.Points) > 0 {
				all = append(all, curve)
			}
		}
	}
	return all
}

func byDepthAndLoad(a, b result.Round) int {
	return cmp.Or(cmp.Compare(a.Cell.Input, b.Cell.Input), cmp.Compare(a.Cell.Load.Level, b.Cell.Load.Level))
}

// familyName names a family by what varies among families. Unlike Among, it leaves out a load that all share.
func familyName(family result.Cell, families []result.Cell) string {
	name := family.Among(families)
	if slices.ContainsFunc(families, func(c result.Cell) bool { return c.Load != family.Load }) {
		return name
	}
	_, afterLoad, _ := strings.Cut(name, " ")
	return afterLoad
}

func loadChart(sets []runSet, latency result.MetricName) chart {
	withoutLoad := func(c result.Cell) result.Cell {
		c.Load = result.Load{}
		return c
	}
	return chart{
		Title: "Throughput against " + metric(latency).Title,
		Hint:  "One point for each load. Up and to the left is better.",
		X:     axis{metric(latency).Title, "ms", fitted}, Y: metricAxis(result.Throughput), Labelled: true,
		Series: curves(sets, withoutLoad, func(r *result.Round) (point, bool) {
			x, y := r.Values[latency], r.Values[result.Throughput]
			return point{x, y, r.Cell.Load.String()}, x > 0 && y > 0
		}),
	}
}

// depthChart draws a rate against the length of the prompt. For each cell it takes the first of rates that it has.
func depthChart(sets []runSet, phase string, rates ...result.MetricName) chart {
	withoutDepth := func(c result.Cell) result.Cell {
		c.Input, c.InputMax = 0, 0
		return c
	}
	return chart{
		Title: phase + " against depth", Hint: "Higher is better.",
		X: axis{"prompt", "tok", doubling}, Y: metricAxis(rates[0]),
		Series: curves(sets, withoutDepth, func(r *result.Round) (point, bool) {
			meanDepth := float64(r.Cell.Input+cmp.Or(r.Cell.InputMax, r.Cell.Input)) / 2
			rate := cmp.Or(each(rates, func(name result.MetricName) float64 { return r.Values[name] })...)
			return point{meanDepth, rate, Plain(r.Cell.String())}, r.Cell.Input > 0 && rate > 0
		}),
	}
}

// driftChart puts all cells on one scale by comparing each round with its cell's figure in the first set.
func driftChart(sets []runSet, name result.MetricName) chart {
	c := chart{
		Title: "Rounds over time: " + metric(name).Title,
		Hint:  "One line a cell, against its figure in the first run. A slope is drift.",
		X:     axis{"time into the run", "s", fromZero}, Y: axis{"difference", "%", aroundZero},
	}
	references := map[result.Cell]float64{}
	for i, s := range sets {
		origin := s.firstStart(sets)
		for _, pooled := range s.pooled {
			reference := cmp.Or(references[pooled.Cell], pooled.Values[name])
			references[pooled.Cell] = reference
			var points []point
			for _, round := range s.RoundsOf(pooled.Cell) {
				if value := round.Values[name]; value > 0 && reference > 0 && !round.Start.IsZero() {
					seconds := round.Start.Sub(origin).Seconds()
					points = append(points, point{seconds, 100 * (value/reference - 1), RoundLine(round, s.cells)})
				}
			}
			slices.SortStableFunc(points, func(a, b point) int { return cmp.Compare(a.X, b.X) })
			if len(points) > 0 {
				c.Series = append(c.Series, series{Name: s.Name, Color: i, Points: points})
			}
		}
	}
	return c
}

// firstStart is when the first round of s began, or of the run that alternated with it, so that a pair shares a clock.
func (s runSet) firstStart(sets []runSet) (first time.Time) {
	for _, other := range sets {
		related := other.Run == s.Run || s.Pair != nil && other.Pair != nil && s.Pair.ID == other.Pair.ID
		for _, round := range other.Rounds {
			if related && !round.Start.IsZero() && (first.IsZero() || round.Start.Before(first)) {
				first = round.Start
			}
		}
	}
	return first
}

func percentileChart(sets []runSet, cell result.Cell, of string, pick func(result.Histograms) result.Histogram) chart {
	c := chart{
		Title: of + " by percentile",
		Hint:  "The rounds of the cell that count, pooled. Lower is better; stalls show on the right.",
		X:     axis{"percentile", "", nines}, Y: axis{of, "ms", fromZero},
	}
	for i, s := range sets {
		for _, round := range s.pooled {
			if h := pick(round.Histograms); round.Cell == cell && !h.IsZero() {
				c.Series = append(c.Series, series{Name: s.Name, Color: i, Points: percentilePoints(h)})
			}
		}
	}
	return c
}

// percentilePoints goes as far into the tail as the number of samples allows.
func percentilePoints(h result.Histogram) (points []point) {
	const stepsPerNine = 20
	end := math.Log10(float64(h.Count()))
	for step := 0.0; step < end*stepsPerNine; step++ {
		x := step / stepsPerNine
		percent := 100 * (1 - math.Pow(10, -x))
		points = append(points, point{x, result.Millis(h.Percentile(percent)), fmt.Sprintf("p%.*f", int(x), percent)})
	}
	return append(points, point{end, result.Millis(h.Percentile(100)), fmt.Sprint("longest of ", h.Count())})
}
