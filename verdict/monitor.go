package verdict

import (
	"slices"

	"screen/result"
	"screen/threshold"
)

// A Monitor is the stop rule of one interleaved comparison. It keeps the rounds that
// it has pooled, so that a look does not cost more with every pair.
type Monitor struct {
	Options
	// Thresholds keep a cell open until B has the samples to show them.
	Thresholds []threshold.Threshold
	// OnLook, if set, is shown the rows that decide the verdict each time that Open is asked.
	OnLook func([]Row)
	pools  pools
}

// A Look is how a comparison stands while its runs are still being measured.
type Look struct {
	// Open are the cells that need another pair of rounds, or of launches. There are none once the verdict stands.
	Open []result.Cell
	// Rows are those that decide the verdict.
	Rows []Row
	// Worrying says that B looks much worse, so that more rounds are worth having even if they cannot yield a pass.
	Worrying bool
}

// Look takes the runs as they are now. Between looks, rounds may only be added.
func (m *Monitor) Look(a, b *result.Run) Look {
	if m.pools == nil {
		m.pools = pools{}
	}
	s := newStudy(side{a}, side{b}, m.Options, m.pools)
	look := Look{Rows: s.decisiveRows()}
	look.Worrying = slices.ContainsFunc(look.Rows, func(r Row) bool { return r.blocks() && r.lostByFar() })
	if verdict, _ := s.final(); verdict != "" {
		return look
	}
	for _, c := range s.cells {
		lacking := slices.ContainsFunc(m.Thresholds, func(t threshold.Threshold) bool { return t.Shortfall(&c.b.pooled) != "" })
		if !c.settled() || lacking || s.wantsRequests() && c == s.busiest() {
			look.Open = append(look.Open, c.Cell)
		}
	}
	return look
}

// Open returns the cells that need more rounds, and whether B looks much worse so far.
func (m *Monitor) Open(a, b *result.Run) (cells []result.Cell, worrying bool) {
	look := m.Look(a, b)
	if m.OnLook != nil {
		m.OnLook(look.Rows)
	}
	return look.Open, look.Worrying
}

// FewestSamples returns the pairs per cell, or the launches a side, with which a
// quiet machine can reach either verdict. Nil gates are the default ones.
func (m *Monitor) FewestSamples(relaunched bool, cells int, gates []result.Gate) int {
	if gates == nil {
		gates = result.DefaultGates()
	}
	r := rule{method: PairedRounds}
	if relaunched {
		r.method = Launches
	}
	return r.sharing(r.gateAlarms(), cells*len(gates)).fewestWhenQuiet()
}

// pools holds a pooler for each cell of each side.
type pools map[poolKey]*result.Pooler

type poolKey struct {
	cell result.Cell
	isB  bool
}

// fill pools the sound rounds of a series. A nil p remembers nothing.
func (p pools) fill(s *series, isB bool) {
	key := poolKey{s.Cell, isB}
	pooler := p[key]
	if pooler == nil {
		pooler = &result.Pooler{}
	}
	if p != nil {
		p[key] = pooler
	}
	seen := 0
	for _, rounds := range s.sound {
		for _, round := range rounds {
			if seen++; seen > pooler.Len() {
				pooler.Add(round)
			}
		}
	}
	s.pooled = pooler.Round()
}
