//go:build linux

package main

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"

	"screen/internal/sim"
)

// A column is one figure of a run; NaN where it cannot be had.
type column struct {
	heading, format string
	value           func(sample) float64
	// needsStart says that the client's start-up is subtracted.
	needsStart bool
}

var (
	cpuPerChunk = column{heading: "CPU per chunk", format: "%.1f µs", needsStart: true, value: func(s sample) float64 {
		return s.workMicroseconds() / float64(s.truth.Chunks)
	}}
	cpuPerRequest = column{heading: "CPU per request", format: "%.0f µs", needsStart: true, value: func(s sample) float64 {
		return s.workMicroseconds() / float64(s.truth.Requests)
	}}
	gapP50Error = column{heading: "Gap p50 error", format: "%+.2f%%", value: func(s sample) float64 {
		return percentAbove(s.report.gapP50, orNaN(s.truth.Gap).P50)
	}}
	gapP99Error = column{heading: "Gap p99 error", format: "%+.2f%%", value: func(s sample) float64 {
		return percentAbove(s.report.gapP99, orNaN(s.truth.Gap).P99)
	}}
	ttftError = column{heading: "TTFT p50 error", format: "%+.2f ms", value: func(s sample) float64 {
		return s.report.ttftP50 - orNaN(s.truth.TTFT).P50
	}}
	peakMemory = column{heading: "Peak memory", format: "%.0f MB", value: func(s sample) float64 {
		return float64(s.usage.peakBytes) / 1e6
	}}
	memoryGrowth = column{heading: "Growth", format: "%+.0f%%", value: func(s sample) float64 {
		return percentAbove(float64(s.usage.peakBytes), float64(s.firstPeakBytes))
	}}
	peakStreams = column{heading: "Streams held", format: "%.0f", value: func(s sample) float64 {
		return float64(s.truth.PeakRunning)
	}}
	failed = column{heading: "Failed", format: "%.0f", value: func(s sample) float64 {
		return float64(s.load.requests) - s.report.completed
	}}
	requestRate = column{heading: "Requests/s", format: "%.0f", value: func(s sample) float64 {
		return float64(s.truth.Requests) / s.servingSeconds()
	}}
	firstRequest = column{heading: "Start to first request", format: "%.0f ms", value: func(s sample) float64 {
		return s.truth.FirstArrival.Sub(s.usage.started).Seconds() * 1e3
	}}
	outsideRounds = column{heading: "Time outside rounds", format: "%.2f%%", value: func(s sample) float64 {
		return 100 * (1 - s.report.roundSeconds/s.usage.wall.Seconds())
	}}
	// Far above the step, the simulator was disturbed, and so was the run.
	trueGapP99 = column{heading: "True gap p99", format: "%.1f ms", value: func(s sample) float64 {
		return orNaN(s.truth.Gap).P99
	}}
	// Near 100%, the simulator and not the client set the pace.
	simCPU = column{heading: "Simulator's CPU", format: "%.0f%%", value: func(s sample) float64 {
		return 100 * s.simCPU.Seconds() / s.servingSeconds()
	}}
)

// workMicroseconds is NaN if the work was lost in the noise of starting.
func (s sample) workMicroseconds() float64 {
	if s.usage.cpu <= s.startCPU {
		return math.NaN()
	}
	return (s.usage.cpu - s.startCPU).Seconds() * 1e6
}

func (s sample) servingSeconds() float64 { return s.truth.LastEnd.Sub(s.truth.FirstArrival).Seconds() }

func percentAbove(value, reference float64) float64 { return 100 * (value/reference - 1) }

func orNaN(p *sim.Percentiles) sim.Percentiles {
	if p == nil {
		return sim.Percentiles{P50: math.NaN(), P95: math.NaN(), P99: math.NaN()}
	}
	return *p
}

// cell gives the median run by size, so that errors of either sign cannot cancel.
func (c column) cell(r *row) string {
	if r.err != nil {
		return "failed"
	}
	var values []float64
	for _, s := range r.samples {
		values = append(values, c.value(s))
	}
	if slices.ContainsFunc(values, math.IsNaN) {
		return "n/a"
	}
	slices.SortFunc(values, func(a, b float64) int { return cmp.Compare(math.Abs(a), math.Abs(b)) })
	return fmt.Sprintf(c.format, values[len(values)/2])
}

func writeTable(out io.Writer, s scenario, rows []*row, shrink int) error {
	if len(rows) == 0 {
		return nil
	}
	if shrink > 1 {
		s.title += fmt.Sprintf(" (a trial with 1/%d of the streams and requests)", shrink)
	}
	fmt.Fprintf(out, "\n### %s\n\n", s.title)
	table := tablewriter.NewTable(out, tablewriter.WithRenderer(renderer.NewMarkdown()),
		tablewriter.WithHeaderAutoFormat(tw.Off), tablewriter.WithAlignment(append(tw.Alignment{tw.AlignLeft},
			slices.Repeat(tw.Alignment{tw.AlignRight}, len(s.columns))...)))
	headings := []string{"Client"}
	for _, c := range s.columns {
		headings = append(headings, c.heading)
	}
	table.Header(headings)
	for _, r := range rows {
		cells := []string{r.String()}
		for _, c := range s.columns {
			cells = append(cells, c.cell(r))
		}
		if err := table.Append(cells); err != nil {
			return err
		}
	}
	return table.Render()
}
