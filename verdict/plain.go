package verdict

import (
	"math"

	"screen/result"
)

// A server that is several times slower uses up a budget before its rounds suffice
// for an interval. Such a plain loss is called by its size alone.

const (
	// plainFactor is how far beyond its margin every single sample must be.
	plainFactor = 1.5
	// plainSamples of them end a comparison early.
	plainSamples = 6
	// Once no more will come, fewer do if together they reach plainTotal, as one sample three times as slow does.
	plainTotal = 2.5
)

// markPlainLosses marks the gates on speed that an interleaved comparison has lost in every sample so far.
func markPlainLosses(t *terms, cells []*cell) {
	if !t.design.interleaved() {
		return
	}
	for _, name := range []result.MetricName{result.Throughput, result.ITLP50} {
		if !isPlainLoss(t, cells, metricNamed(name)) {
			continue
		}
		for _, c := range cells {
			if a, b := c.values(name); min(len(a), len(b)) > 0 {
				c.byCounts[name] = Worse
			}
		}
	}
}

func isPlainLoss(t *terms, cells []*cell, m result.Metric) bool {
	std := t.standards.of[m.Name]
	if std.role != gated {
		return false
	}
	tolerated := 1 + std.margin
	if m.Better == result.Higher {
		tolerated = 1 / max(0, 1-std.margin)
	}
	samples, total := 0, 0.0
	for _, c := range cells {
		a, b := c.values(m.Name)
		n, sum := min(len(a), len(b)), 0.0
		for i := range n {
			factor := b[i] / a[i]
			if m.Better == result.Higher {
				factor = 1 / factor
			}
			lost := factor >= plainFactor*tolerated && c.trusted()
			if !lost {
				return false
			}
			sum += math.Log(factor / tolerated)
		}
		if t.design.spansCells() {
			samples, total = max(samples, n), max(total, sum)
		} else {
			samples, total = samples+n, total+sum
		}
	}
	return samples >= plainSamples || !t.live && total >= math.Log(plainTotal)
}
