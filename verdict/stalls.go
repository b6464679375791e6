package verdict

import (
	"slices"

	"screen/result"
)

// A stall is a sample whose longest time is beyond its partner's by the limit of that time's guard.

const (
	// A stall that B has shown stops blocking a pass once it is rarer than both of these.
	rareInRounds, rareInRequests = 1.0 / 4, 1.0 / 100
	// negligible is the share of requests that a stall may hit, in however many rounds.
	negligible = 1.0 / 1000
)

// stallMetrics are the longest times of a sample.
var stallMetrics = []result.MetricName{result.TTFTMax, result.GapMax, result.E2EMax}

// severities multiply the limit, so that long stalls are not lost among short ones that both sides have.
var severities = []float64{1, 2, 4}

func looksForStalls(t *terms) bool {
	return slices.ContainsFunc(stallMetrics, func(m result.MetricName) bool { return t.standards.of[m].role != shown })
}

// A stallCount is what the stalls of all cells come to.
type stallCount struct {
	againstB []stallFinding
	// unseen bounds how many more stalls B is to be expected to have than A.
	unseen float64
	// inDoubt says that B is suspected of stalling, in no cell in particular.
	inDoubt bool
}

// A stallFinding is the count against B in one metric at one severity.
type stallFinding struct {
	metric  result.MetricName
	finding Finding
	stalls  Counts
}

// countStalls also marks the cells in which B has stalled.
func countStalls(t *terms, cells []*cell) stallCount {
	count := stallCount{unseen: excessBound(Counts{})}
	for _, name := range stallMetrics {
		if t.standards.of[name].role != guarded {
			continue
		}
		m := metricNamed(name)
		for _, severity := range severities {
			hit := map[*cell]int{}
			test := newSignTest(cells, func(c *cell) (cast votes) {
				cast, hit[c] = stallVotes(c, m, severity)
				return cast
			})
			if len(test.byCell) == 0 {
				break // a longer stall would have shown here too
			}
			count.add(name, cells, test, hit)
		}
	}
	return count
}

// add judges one sign test, given how many of B's times were stalls in each cell.
func (count *stallCount) add(name result.MetricName, cells []*cell, test signTest, hit map[*cell]int) {
	var rounds, requests, allHit int
	for _, c := range cells {
		rounds += c.b.kept
		requests += c.b.pooled.NOK
		allHit += hit[c]
	}
	rare := min(rareInRounds*float64(rounds), rareInRequests*float64(requests))
	suspectOverall := isSuspect(test.overall, rare, allHit, requests)
	count.unseen = max(count.unseen, excessBound(test.overall))
	count.inDoubt = count.inDoubt || suspectOverall
	for c, own := range test.byCell {
		suspectHere := isSuspect(own, rareInRounds*float64(c.b.kept), hit[c], c.b.pooled.NOK)
		switch {
		case test.provesWorse(c):
			count.mark(c, stallFinding{name, Worse, test.overall})
		case suspectHere || suspectOverall && own.B > own.A:
			count.mark(c, stallFinding{name, Suspect, test.overall})
		}
	}
}

// isSuspect reports stalls that lean against B, may be more than rare, and may hit a share of requests that matters.
func isSuspect(stalls Counts, rare float64, hit, requests int) bool {
	return odds(stalls) >= suspicious && excessBound(stalls) > rare &&
		excessBound(Counts{B: hit}) >= negligible*float64(requests)
}

func (count *stallCount) mark(c *cell, found stallFinding) {
	if c.byCounts[found.metric] != Worse {
		c.byCounts[found.metric] = found.finding
	}
	count.againstB = append(count.againstB, found)
}

// behind returns the stalls that a row's finding rests on, or nil.
func (count *stallCount) behind(r Row) *Counts {
	for _, found := range count.againstB {
		if found.metric == r.Metric && found.finding == r.Finding {
			return new(found.stalls)
		}
	}
	return nil
}

// onlyInB reports that B has stalls in a metric of a severity that A has never shown.
func (count *stallCount) onlyInB(name result.MetricName) bool {
	return slices.ContainsFunc(count.againstB, func(f stallFinding) bool { return f.metric == name && f.stalls.A == 0 })
}

// stallLimit is the longest time that is no stall, beside a partner's.
func stallLimit(std standard, severity, partner float64) float64 {
	return max(severity*(1+std.margin)*partner, partner+std.floor)
}

// stallVotes also returns how many of B's times were stalls.
func stallVotes(c *cell, m result.Metric, severity float64) (cast votes, hit int) {
	if !c.trusted() {
		return nil, 0
	}
	longest := func(std standard, partner float64) float64 { return stallLimit(std, severity, partner) }
	forA, forB := c.terms.standards.of[m.Name], standardIn(c, m)
	cast = castVotes(c, c.a.sound, c.b.sound, func(a, b sample) int {
		inA, inB := a.value(m.Name), b.value(m.Name)
		switch {
		case inB > longest(forB, inA):
			hit += max(1, b.timesOver(result.Percentiles[m.Name], longest(forB, inA)))
			return 1
		case inA > longest(forA, inB):
			return -1
		}
		return 0
	})
	return cast, hit
}

// timesOver counts the times in p's histogram that are longer than so many milliseconds.
func (rounds sample) timesOver(p result.Percentile, ms float64) (n int) {
	for _, round := range rounds {
		for d, count := range p.In(&round.Stats).Buckets {
			if result.Millis(d) > ms {
				n += int(count)
			}
		}
	}
	return n
}
