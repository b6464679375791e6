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
	needsStart      bool // whether value needs the sample's startCPU
	worst           bool // whether the table shows the largest of the runs, and not the median
}

var (
	cpuPerChunk   = cpuPer("CPU per chunk", "%.1f µs", func(t sim.Truth) int { return t.Chunks })
	cpuPerRequest = cpuPer("CPU per request", "%.0f µs", func(t sim.Truth) int { return t.Requests })
	// The worst run counts, so that the ratio holds on a bad day too.
	shareOfPeer = column{heading: "Of vllm-rs, at worst", format: "%.2f", needsStart: true, worst: true,
		value: func(s sample) float64 {
			if s.peer == nil {
				return math.NaN()
			}
			return cpuPerChunk.value(s) / cpuPerChunk.value(*s.peer)
		},
	}
	chunkRate = figure("Chunks/s", "%.0f",
		func(s sample) float64 { return float64(s.truth.Chunks) / s.servingSeconds() })
	clientCPU = figure("Client's CPU", "%.0f%%",
		func(s sample) float64 { return 100 * s.usage.cpu.Seconds() / s.servingSeconds() })
	starved = figure("Marked starved", "%.0f", func(s sample) float64 {
		if s.report.starved {
			return 1
		}
		return 0
	})

	gapP50Error = figure("Gap p50 error", "%+.2f%%",
		func(s sample) float64 { return percentAbove(s.report.gapP50, orNaN(s.truth.Gap).P50) })
	gapP99Error = figure("Gap p99 error", "%+.2f%%",
		func(s sample) float64 { return percentAbove(s.report.gapP99, orNaN(s.truth.Gap).P99) })
	ttftError = figure("TTFT p50 error", "%+.2f ms",
		func(s sample) float64 { return s.report.ttftP50 - orNaN(s.truth.TTFT).P50 })
	peakMemory   = figure("Peak memory", "%.0f MB", func(s sample) float64 { return float64(s.usage.peakBytes) / 1e6 })
	memoryGrowth = figure("Growth", "%+.0f%%",
		func(s sample) float64 { return percentAbove(float64(s.usage.peakBytes), float64(s.firstPeakBytes)) })
	peakStreams = figure("Streams held", "%.0f", func(s sample) float64 { return float64(s.truth.PeakRunning) })
	failed      = figure("Failed", "%.0f",
		func(s sample) float64 { return float64(s.load.requests) - s.report.completed })
	requestRate = figure("Requests/s", "%.0f",
		func(s sample) float64 { return float64(s.truth.Requests) / s.servingSeconds() })
	firstRequest = figure("Start to first request", "%.0f ms",
		func(s sample) float64 { return s.truth.FirstArrival.Sub(s.usage.started).Seconds() * 1e3 })
	outsideRounds = figure("Time outside rounds", "%.2f%%",
		func(s sample) float64 { return 100 * (1 - s.report.roundSeconds/s.usage.wall.Seconds()) })
	trueGapP50 = figure("True gap p50", "%.3f ms", func(s sample) float64 { return orNaN(s.truth.Gap).P50 })
	// If this is far above the step, the simulator was disturbed, and so was the run.
	trueGapP99 = figure("True gap p99", "%.1f ms", func(s sample) float64 { return orNaN(s.truth.Gap).P99 })
	// If this is near 100%, the simulator and not the client set the pace.
	simCPU = figure("Simulator's CPU", "%.0f%%",
		func(s sample) float64 { return 100 * s.simCPU.Seconds() / s.servingSeconds() })
)

func figure(heading, format string, value func(sample) float64) column {
	return column{heading: heading, format: format, value: value}
}

// cpuPer divides the client's CPU time, less that of starting, by a count.
func cpuPer(heading, format string, count func(sim.Truth) int) column {
	return column{heading: heading, format: format, needsStart: true, value: func(s sample) float64 {
		if s.usage.cpu <= s.startCPU {
			return math.NaN() // The work was lost in the noise of starting.
		}
		return (s.usage.cpu - s.startCPU).Seconds() * 1e6 / float64(count(s.truth))
	}}
}

func (s sample) servingSeconds() float64 {
	if s.load.realVLLM {
		return math.NaN() // only the simulator says when it served
	}
	return s.truth.LastEnd.Sub(s.truth.FirstArrival).Seconds()
}

func percentAbove(value, reference float64) float64 { return 100 * (value/reference - 1) }

func orNaN(p *sim.Percentiles) sim.Percentiles {
	if p == nil {
		return sim.Percentiles{P50: math.NaN(), P95: math.NaN(), P99: math.NaN()}
	}
	return *p
}

// cell ranks the runs by magnitude, so that errors of opposite signs cannot cancel.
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
	if c.worst {
		return fmt.Sprintf(c.format, values[len(values)-1])
	}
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
