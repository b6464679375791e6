package verdict

import (
	"fmt"
	"math"

	"screen/result"
)

// A server that is several times slower uses up a budget before its rounds
// suffice for an interval. This file calls such a loss by its size alone.

const (
	// plainFactor is how far beyond its margin every single sample must be.
	plainFactor = 1.5
	// plainSamples of them end a comparison early.
	plainSamples = 6
	// Once no more will come, fewer do if together they reach plainTotal, as one sample three times as slow does.
	plainTotal = 2.5
	// hungFactor is how many times A's longest round B must have outlasted, unfinished,
	// and hungSeconds the least that counts.
	hungFactor, hungSeconds = 2, 5
)

// findPlainLosses marks the gates on speed that an interleaved comparison has lost in every sample so far.
func (s *study) findPlainLosses() {
	if !s.interleaved() {
		return
	}
	for _, name := range []result.MetricName{result.Throughput, result.ITLP50} {
		if !s.isPlainLoss(metricNamed(name)) {
			continue
		}
		for _, c := range s.cells {
			if a, b := s.valuesOf(c, name); min(len(a), len(b)) > 0 {
				c.counted[name] = Worse
			}
		}
	}
}

func (s *study) isPlainLoss(m result.Metric) bool {
	std := s.standards[m.Name]
	if std.role != gated {
		return false
	}
	tolerated := 1 + std.margin
	if m.Better == result.Higher {
		tolerated = 1 / max(0, 1-std.margin)
	}
	samples, total := 0, 0.0
	for _, c := range s.cells {
		a, b := s.valuesOf(c, m.Name)
		n, sum := min(len(a), len(b)), 0.0
		for i := range n {
			factor := b[i] / a[i]
			if m.Better == result.Higher {
				factor = 1 / factor
			}
			if beyond := factor >= plainFactor*tolerated; !beyond || !s.trusts(c) {
				return false
			}
			sum += math.Log(factor / tolerated)
		}
		if s.method == Launches { // the cells of a launch share its luck
			samples, total = max(samples, n), max(total, sum)
		} else {
			samples, total = samples+n, total+sum
		}
	}
	return samples >= plainSamples || !s.live && total >= math.Log(plainTotal)
}

// hungInB finds a round that A completes and that B was nowhere near completing when the budget ran out.
func (s *study) hungInB(c *cell) string {
	overrun := s.b[0].Overrun
	if overrun == nil || overrun.Cell != c.b.Cell || !c.a.works() {
		return ""
	}
	longest := 0.0
	for _, rounds := range c.a.all {
		for _, round := range rounds {
			longest = max(longest, round.Values[result.Wall])
		}
	}
	if overrun.Seconds < max(hungSeconds, hungFactor*longest*(1+s.standards[result.Throughput].margin)) {
		return ""
	}
	return fmt.Sprintf("B had not finished a round after %.0f s, and A takes at most %.1f s", overrun.Seconds, longest)
}

// overrun says which round the budget cut off, if any. Whatever held it up was not measured.
func (s *study) overrun() string {
	for i, runs := range []side{s.a, s.b} {
		for _, run := range runs {
			if o := run.Overrun; o != nil {
				return fmt.Sprintf("%s had not finished a round of %s after %.0f s, when the budget ran out; "+
					"check that it is not stuck, or raise --budget",
					which(i == 0, i == 1), s.name(o.Cell), o.Seconds)
			}
		}
	}
	return ""
}
