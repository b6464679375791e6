package report

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"time"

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
	Title  string   `json:"title"`
	Hint   string   `json:"hint"`
	X      axis     `json:"x"`
	Y      axis     `json:"y"`
	Series []series `json:"series"`
	// Labelled charts write the points' labels beside them.
	Labelled bool `json:"labelled"`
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
	// nines puts the percentile p at -log10(1 - p), as HdrHistogram's plots do.
	nines scale = "nines"
)

type series struct {
	Name   string  `json:"name"`
	Side   int     `json:"side"`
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

func newCharts(sides []side) charts {
	c := charts{Overall: drawable(
		loadChart(sides, result.ITLP50), loadChart(sides, result.TTFTP50),
		depthChart(sides, "Prefill", result.Prefill, result.BatchInput), depthChart(sides, "Decode", result.Decode),
		driftChart(sides, result.Throughput), driftChart(sides, result.TTFTP50),
	)}
	var cells []result.Cell
	for _, s := range sides {
		cells = appendNew(cells, s.Measured()...)
	}
	for _, cell := range cells {
		drawn := cellCharts{Name: Plain(cell.Among(cells)), Timelines: timelines(sides, cell, timelineRequests/len(cells)), Charts: drawable(
			percentileChart(sides, cell, "Chunk gap", func(h result.Histograms) result.Histogram { return h.ChunkGap }),
			percentileChart(sides, cell, "TTFT", func(h result.Histograms) result.Histogram { return h.TTFT }),
		)}
		if len(drawn.Charts)+len(drawn.Timelines) > 0 {
			c.Cells = append(c.Cells, drawn)
		}
	}
	return c
}

// drawable leaves out the charts in which no line has two points.
func drawable(all ...chart) []chart {
	return slices.DeleteFunc(all, func(c chart) bool {
		return !slices.ContainsFunc(c.Series, func(s series) bool { return len(s.Points) > 1 })
	})
}

// curves joins the cells that are alike once without has removed what runs along a curve.
func curves(sides []side, without func(result.Cell) result.Cell, place func(*result.Round) (point, bool)) []series {
	var families []result.Cell
	for _, s := range sides {
		families = appendNew(families, each(s.Measured(), without)...)
	}
	var all []series
	for i, s := range sides {
		rounds := slices.SortedStableFunc(slices.Values(s.pooled), func(a, b result.Round) int {
			return cmp.Or(cmp.Compare(a.Cell.Input, b.Cell.Input), cmp.Compare(int(a.Cell.Load.LevelOf(result.ClosedLoop))+int(a.Cell.Load.LevelOf(result.Batched)), int(b.Cell.Load.LevelOf(result.ClosedLoop))+int(b.Cell.Load.LevelOf(result.Batched))), cmp.Compare(a.Cell.Load.LevelOf(result.OpenLoop), b.Cell.Load.LevelOf(result.OpenLoop)))
		})
		for dash, family := range families {
			curve := series{Name: join(", ", s.Name, Plain(distinguishing(family, families))), Side: i, Dash: dash}
			for _, round := range rounds {
				if p, ok := place(&round); ok && without(round.Cell) == family {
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

// distinguishing is what names a cell among others; unlike Among, not a load that they share.
func distinguishing(cell result.Cell, cells []result.Cell) string {
	name, load := cell.Among(cells), cell.Load.String()
	loadVaries := slices.ContainsFunc(cells, func(c result.Cell) bool { return c.Load.String() != load })
	return join(" ", when(loadVaries, load), name[min(len(load)+1, len(name)):])
}

func loadChart(sides []side, latency result.MetricName) chart {
	withoutLoad := func(c result.Cell) result.Cell {
		c.Load = result.Load{}
		return c
	}
	return chart{
		Title: "Throughput against " + metric(latency).Title, Hint: "One point for each load. Up and to the left is better.",
		X: axis{metric(latency).Title, "ms", fitted}, Y: metricAxis(result.Throughput), Labelled: true,
		Series: curves(sides, withoutLoad, func(r *result.Round) (point, bool) {
			x, y := r.Values[latency], r.Values[result.Throughput]
			return point{x, y, r.Cell.Load.String()}, x > 0 && y > 0
		}),
	}
}

// depthChart draws the first of the rates that a cell has.
func depthChart(sides []side, phase string, rates ...result.MetricName) chart {
	withoutDepth := func(c result.Cell) result.Cell {
		c.Input, c.InputMax = 0, 0
		return c
	}
	return chart{
		Title: phase + " against depth", Hint: "Higher is better.", X: axis{"prompt", "tok", doubling}, Y: metricAxis(rates[0]),
		Series: curves(sides, withoutDepth, func(r *result.Round) (point, bool) {
			rate := cmp.Or(each(rates, func(name result.MetricName) float64 { return r.Values[name] })...)
			return point{float64(r.Cell.Input+cmp.Or(r.Cell.InputMax, r.Cell.Input)) / 2, rate, Plain(r.Cell.String())}, r.Cell.Input > 0 && rate > 0
		}),
	}
}

// driftChart puts all cells on one scale by comparing each round with its cell on the first side.
func driftChart(sides []side, name result.MetricName) chart {
	c := chart{
		Title: "Rounds over time: " + metric(name).Title, Hint: "One line a cell, against its figure in the first run. A slope is drift.",
		X: axis{"time into the run", "s", fromZero}, Y: axis{"difference", "%", aroundZero},
	}
	reference := map[result.Cell]float64{}
	for i, s := range sides {
		origin := s.origin(sides)
		for _, pooled := range s.pooled {
			usual := cmp.Or(reference[pooled.Cell], pooled.Values[name])
			reference[pooled.Cell] = usual
			curve := series{Name: s.Name, Side: i}
			for _, round := range s.RoundsOf(pooled.Cell) {
				if value := round.Values[name]; value > 0 && usual > 0 && !round.Start.IsZero() {
					curve.Points = append(curve.Points, point{round.Start.Sub(origin).Seconds(), 100 * (value/usual - 1), RoundLine(round, s.all)})
				}
			}
			slices.SortStableFunc(curve.Points, func(a, b point) int { return cmp.Compare(a.X, b.X) })
			if len(curve.Points) > 0 {
				c.Series = append(c.Series, curve)
			}
		}
	}
	return c
}

// origin is when the side's first round began, or its pair's, so that pairs share a clock.
func (s side) origin(sides []side) time.Time {
	var first time.Time
	for _, other := range sides {
		if other.Run == s.Run || s.Pair != nil && other.Pair != nil && s.Pair.ID == other.Pair.ID {
			for i := range other.Rounds {
				if start := other.Rounds[i].Start; !start.IsZero() && (first.IsZero() || start.Before(first)) {
					first = start
				}
			}
		}
	}
	return first
}

func percentileChart(sides []side, cell result.Cell, what string, pick func(result.Histograms) result.Histogram) chart {
	const stepsPerNine = 20
	c := chart{
		Title: what + " by percentile",
		Hint:  "The rounds of the cell that count, pooled. Lower is better; stalls show on the right.",
		X:     axis{"percentile", "", nines}, Y: axis{what, "ms", fromZero},
	}
	for i, s := range sides {
		for _, round := range s.pooled {
			h := pick(round.Histograms)
			if round.Cell != cell || h.IsZero() {
				continue
			}
			curve, end := series{Name: s.Name, Side: i}, math.Log10(float64(h.Count()))
			for step := 0.0; step < end*stepsPerNine; step++ {
				x := step / stepsPerNine
				percent := 100 * (1 - math.Pow(10, -x))
				curve.Points = append(curve.Points, point{x, result.Millis(h.Percentile(percent)), "p" + strconv.FormatFloat(percent, 'f', int(x), 64)})
			}
			curve.Points = append(curve.Points, point{end, result.Millis(h.Percentile(100)), "longest of " + strconv.FormatInt(h.Count(), 10)})
			c.Series = append(c.Series, curve)
		}
	}
	return c
}
