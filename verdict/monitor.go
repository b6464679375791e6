package verdict

import (
	"slices"
	"time"

	"screen/result"
	"screen/threshold"
)

// A Monitor is the stop rule of an interleaved comparison. It keeps the rounds that it has
// pooled, so that a look does not cost more with every pair. The zero value is ready to use.
type Monitor struct {
	Options
	// Thresholds keep a cell open until B has the samples to show them.
	Thresholds []threshold.Threshold
	// OnLook, if set, is shown the rows that decide the verdict each time that Open is called.
	OnLook func([]Row)
	pools  pools
}

// Open returns the cells that need another pair of rounds or of launches. There are none once the verdict stands.
// If worrying, B looks so much worse that more rounds are worth having even if they cannot yield a pass.
// Between two calls, rounds may only be added to the runs.
func (m *Monitor) Open(a, b *result.Run) (cells []result.Cell, worrying bool) {
	if m.pools == nil {
		m.pools = pools{}
	}
	t := newTerms(side{a}, side{b}, m.Options, 1)
	t.live = true
	e := gatherEvidence(t, m.pools)
	if m.OnLook != nil {
		m.OnLook(e.rows)
	}
	worrying = slices.ContainsFunc(e.rows, func(r Row) bool { return r.blocks() && r.lostByFar() })
	if _, reason := finalVerdict(e); reason != nil {
		return nil, worrying
	}
	forRareEvents := cellForRareEvents(e)
	for _, c := range e.cells {
		lacksSamples := func(limit threshold.Threshold) bool { return limit.Shortfall(&c.b.pooled) != "" }
		inDoubt := !c.settled() && !c.needsTurns()
		if inDoubt || c == forRareEvents || slices.ContainsFunc(m.Thresholds, lacksSamples) {
			cells = append(cells, c.Cell)
		}
	}
	return cells, worrying
}

// cellForRareEvents returns the cell that gathers requests soonest, or nil if rare events need no more of them.
func cellForRareEvents(e *evidence) *cell {
	perRound := func(c *cell) int { return c.b.pooled.NOK / max(1, c.b.kept) }
	busiest := slices.MaxFunc(e.cells, func(x, y *cell) int { return perRound(x) - perRound(y) })
	if e.needsRequests || looksForStalls(e.terms) && tooFewForStalls(e, busiest) {
		return busiest
	}
	return nil
}

func tooFewForStalls(e *evidence, busiest *cell) bool {
	// With so many requests, a stall in 1 request of 20 goes unseen in only 1 comparison of 40.
	const enough = 72
	if !e.terms.b[0].Config.OneWave {
		return busiest.b.pooled.NOK < enough
	}
	// Rounds of one wave make up the requests that rounds of two would have sent, unless the server is too slow.
	const longest = 75 * time.Second
	var requests, inTwoWaves int
	for _, c := range e.cells {
		requests += c.b.pooled.NOK
		inTwoWaves += 2 * fewestPairs * c.b.requests / max(1, len(slices.Concat(c.b.all...)))
	}
	if requests < enough {
		return true
	}
	rounds := e.terms.b[0].Rounds
	return requests < inTwoWaves && rounds[len(rounds)-1].Start.Sub(rounds[0].Start) < longest
}

// FewestSamples returns the pairs per cell, or the launches a side, with which a
// quiet machine can reach either verdict. Nil gates are the default ones.
func (m *Monitor) FewestSamples(relaunched bool, cells int, gates []result.Gate) int {
	if gates == nil {
		gates = result.DefaultGates()
	}
	var d design = pairedRounds{}
	if relaunched {
		d = launches{}
	}
	// On a quiet machine, samples deviate by a fifth of the margin.
	const margin, deviation = 0.05, 0.01
	r := rule{design: d, margin: margin, alarm: d.gateAlarms() / float64(max(1, cells*len(gates)))}
	for n := d.fewest(); ; n++ {
		a, b := make([]float64, n), make([]float64, n)
		for i := range b {
			b[i] = deviation * float64(1-i%2*2)
		}
		if low, high, _ := r.bounds(a, b); high-low < 2*margin {
			return n
		}
	}
}

// pools holds the rounds pooled so far, for each cell of each run.
type pools map[poolKey]*result.Pooler

type poolKey struct {
	cell result.Cell
	run  *result.Run
}

// pool returns the sound rounds of a series as one. It adds only those that are new since the last call
// for the same run, which is the first of the series' side.
func (p pools) pool(s *series, run *result.Run) result.Round {
	key := poolKey{s.Cell, run}
	if p[key] == nil {
		p[key] = &result.Pooler{}
	}
	pooler, rounds := p[key], slices.Concat(s.sound...)
	for pooler.Len() < len(rounds) {
		pooler.Add(rounds[pooler.Len()])
	}
	return pooler.Round()
}
