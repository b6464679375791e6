package verdict

import (
	"fmt"
	"slices"

	"screen/result"
)

const (
	// A stall that B has shown stops blocking a pass once it is rarer than both of these.
	rareInRounds, rareInRequests = 1.0 / 4, 1.0 / 100
	// negligible is the share of requests that a stall may hit, in however many rounds.
	negligible = 1.0 / 1000
	// stallSample is how many requests an interleaved comparison sends in one cell before
	// it passes. A stall in 1 request of 20 then goes unseen in 1 comparison of 40.
	stallSample = 72
)

// stallMetrics are the longest times of a sample.
var stallMetrics = []result.MetricName{result.TTFTMax, result.GapMax, result.E2EMax}

// severities multiply the margin, so that long stalls are not lost among short ones that both sides have.
var severities = []float64{1, 2, 4}

// A stall is what was counted against B in one metric at one severity.
type stall struct {
	metric  result.MetricName
	finding Finding
	score
}

// countStalls marks the rows of the cells in which B has stalled.
func (s *study) countStalls() {
	s.unseenStalls = score{}.excess()
	for _, name := range stallMetrics {
		if s.standards[name].role != guarded {
			continue
		}
		for _, severity := range severities {
			if !s.countStallsOf(metricNamed(name), severity) {
				break
			}
		}
	}
}

// countStallsOf reports whether either side had any.
func (s *study) countStallsOf(m result.Metric, severity float64) bool {
	hit := map[*cell]int{}
	p := s.poll(func(c *cell) (votes []vote) {
		votes, hit[c] = s.stallVotes(c, m, severity)
		return votes
	})
	var rounds, requests, allHit int
	for _, c := range s.cells {
		rounds, requests, allHit = rounds+c.b.kept, requests+c.b.pooled.NOK, allHit+hit[c]
	}
	s.unseenStalls = max(s.unseenStalls, p.overall.excess())
	anywhere := p.overall.odds() >= suspicious && !hitsFew(allHit, requests) &&
		p.overall.excess() > min(rareInRounds*float64(rounds), rareInRequests*float64(requests))
	s.needsRequests = s.needsRequests || anywhere
	for c, own := range p.byCell {
		here := own.odds() >= suspicious && !hitsFew(hit[c], c.b.pooled.NOK) && own.excess() > rareInRounds*float64(c.b.kept)
		switch {
		case s.proves(p, c):
			s.mark(c, stall{m.Name, Worse, p.overall})
		case here || anywhere && own.b > own.a:
			s.mark(c, stall{m.Name, Suspect, p.overall})
		}
	}
	return len(p.byCell) > 0
}

func hitsFew(hit, requests int) bool { return score{b: hit}.excess() < negligible*float64(requests) }

func (s *study) mark(c *cell, found stall) {
	if c.counted[found.metric] != Worse {
		c.counted[found.metric] = found.finding
	}
	if !slices.Contains(s.stalls, found) {
		s.stalls = append(s.stalls, found)
	}
}

// stallVotes also returns how many of B's times were stalls.
func (s *study) stallVotes(c *cell, m result.Metric, severity float64) (votes []vote, hit int) {
	if !s.trusts(c) {
		return nil, 0
	}
	bar := func(std standard, other float64) float64 { return max(severity*(1+std.margin)*other, other+std.floor) }
	forA, forB := s.standards[m.Name], s.standardIn(c, m)
	votes = s.votesIn(c, c.a.sound, c.b.sound, func(a, b sample) int {
		switch inA, inB := a.value(m.Name), b.value(m.Name); {
		case inB > bar(forB, inA):
			hit += max(1, b.timesOver(result.Percentiles[m.Name], bar(forB, inA)))
			return 1
		case inA > bar(forA, inB):
			return -1
		}
		return 0
	})
	return votes, hit
}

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

// stallCounts words the votes behind a row's finding, if it rests on any.
func (s *study) stallCounts(r Row) string {
	i := slices.IndexFunc(s.stalls, func(found stall) bool {
		return found.metric == r.Metric && found.finding == r.Finding
	})
	if i < 0 {
		return ""
	}
	return fmt.Sprintf(": B stalled in %s and A in %d", s.samples(s.stalls[i].b), s.stalls[i].a)
}

// busiest is the cell that gathers requests soonest.
func (s *study) busiest() *cell {
	perRound := func(c *cell) int { return c.b.pooled.NOK / max(1, c.b.kept) }
	return slices.MaxFunc(s.cells, func(x, y *cell) int { return perRound(x) - perRound(y) })
}

func (s *study) looksForStalls() bool {
	return slices.ContainsFunc(stallMetrics, func(name result.MetricName) bool { return s.standards[name].role != shown })
}

// wantsRequests reports that more requests, in any cell, would tell more about rare events.
func (s *study) wantsRequests() bool {
	return s.needsRequests || s.looksForStalls() && s.busiest().b.pooled.NOK < stallSample
}

// unseenStall says how rare a stall could lie behind a pass.
// One that strikes a whole round at once has fewer chances to be seen.
func (s *study) unseenStall() string {
	if !s.looksForStalls() {
		return "stalls were not checked"
	}
	requests, rounds, thinnest := 0, 0, s.cells[0]
	for _, c := range s.cells {
		if !c.a.pooled.Tallied() || !c.b.pooled.Tallied() {
			return "stalls could not be checked, since a file holds only summary figures"
		}
		requests, rounds = requests+c.b.pooled.NOK, rounds+c.b.kept
		if c.b.pooled.NOK < thinnest.b.pooled.NOK {
			thinnest = c
		}
	}
	oneIn := func(chances int, unseen float64) int { return max(1, int(float64(chances)/unseen)) }
	alone := ""
	if len(s.cells) > 1 {
		alone = fmt.Sprintf(" (1 in %d if only at %s)", oneIn(thinnest.b.pooled.NOK, score{}.excess()), s.name(thinnest.Cell))
	}
	whole := "one that strikes whole rounds"
	if n := oneIn(rounds, s.unseenStalls); n > 1 {
		whole = fmt.Sprintf("%s and is rarer than 1 in %d", whole, n)
	}
	return fmt.Sprintf("it could have missed a stall rarer than 1 in %d requests%s, or %s",
		oneIn(requests, s.unseenStalls), alone, whole)
}
