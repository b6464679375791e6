package verdict

import (
	"maps"
	"slices"
	"strconv"

	"screen/result"
)

// A side is the runs of A or of B.
type side []*result.Run

// A cell is one point of the sweep on both sides. It goes by A's name.
type cell struct {
	result.Cell
	a, b series
	// decisive are the gated and the guarded rows.
	decisive []Row
	// counted holds the findings that rest on a count of samples rather than on an interval.
	counted map[result.MetricName]Finding
	// unequal says how the delivered work differs, and plainlyUnequal that noise cannot explain it.
	unequal        string
	plainlyUnequal bool
	// flattersB says that the difference can only make B look faster, so that a loss still counts.
	flattersB bool
}

// settled reports whether the cell rules out a regression.
func (c *cell) settled() bool {
	return len(c.a.sound) > 0 && len(c.b.sound) > 0 && c.unequal == "" && !slices.ContainsFunc(c.decisive, Row.blocks)
}

// byCell returns the cells planned or measured, and for each its rounds run by run.
func (runs side) byCell() (cells []result.Cell, rounds map[result.Cell][]sample) {
	rounds = map[result.Cell][]sample{}
	of := func(c result.Cell) []sample {
		found, known := rounds[c]
		if !known {
			found = make([]sample, len(runs))
			cells, rounds[c] = append(cells, c), found
		}
		return found
	}
	for i, run := range runs {
		for _, c := range run.Cells {
			of(c)[i] = make(sample, 0, len(run.Rounds)/len(run.Cells))
		}
		for j := range run.Rounds {
			found := of(run.Rounds[j].Cell)
			found[i] = append(found[i], &run.Rounds[j])
		}
	}
	return cells, rounds
}

// matchCells gives each cell of A its counterpart in B: the same cell, or else
// the only one that is alike, by ever looser standards.
func (s *study) matchCells() {
	cellsA, roundsA := s.a.byCell()
	cellsB, roundsB := s.b.byCell()
	s.onlyA = slices.DeleteFunc(slices.Clone(cellsA), func(c result.Cell) bool { return roundsB[c] != nil })
	s.onlyB = slices.DeleteFunc(cellsB, func(c result.Cell) bool { return roundsA[c] != nil })
	standIn := map[result.Cell]result.Cell{}
	s.matchLeftovers(standIn, s.agreeWhereStated)
	if s.opts.Force {
		s.matchLeftovers(standIn, func(x, y result.Cell) bool { return x.Load.String() == y.Load.String() })
	}
	for _, inA := range cellsA {
		inB, found := standIn[inA]
		if !found {
			inB = inA
		}
		if roundsB[inB] == nil {
			continue
		}
		overWallTime(roundsA[inA], roundsB[inB])
		c := &cell{Cell: inA, counted: map[result.MetricName]Finding{}}
		c.a, c.b = newSeries(inA, roundsA[inA], s.method), newSeries(inB, roundsB[inB], s.method)
		if s.method == PairedRounds || s.walking {
			c.a.keepMatching(&c.b)
			c.b.keepMatching(&c.a)
		} else {
			c.a.keepUnstarved()
			c.b.keepUnstarved()
		}
		s.cells = append(s.cells, c)
		s.compareRoundSizes(c)
	}
}

// overWallTime takes both sides' rates over their wall time, if some rounds did not record for how long load was offered.
func overWallTime(a, b []sample) {
	lacks := func(rounds sample) bool {
		return slices.ContainsFunc(rounds, func(r *result.Round) bool { return r.Tally.OfferedS == 0 })
	}
	if !slices.ContainsFunc(a, lacks) && !slices.ContainsFunc(b, lacks) {
		return
	}
	for _, rounds := range slices.Concat(a, b) {
		for i, round := range rounds {
			if round.Tally.OfferedS > 0 {
				plain := *round
				plain.Tally.OfferedS, plain.Values = 0, maps.Clone(round.Values)
				plain.Compute()
				rounds[i] = &plain
			}
		}
	}
}

// matchLeftovers pairs the cells that are alike to each other and to no third.
func (s *study) matchLeftovers(standIn map[result.Cell]result.Cell, alike func(inA, inB result.Cell) bool) {
	for _, inA := range slices.Clone(s.onlyA) {
		inB, unique := only(s.onlyB, func(c result.Cell) bool { return alike(inA, c) })
		if _, mutual := only(s.onlyA, func(c result.Cell) bool { return alike(c, inB) }); unique && mutual {
			standIn[inA] = inB
			s.onlyA = slices.DeleteFunc(s.onlyA, func(c result.Cell) bool { return c == inA })
			s.onlyB = slices.DeleteFunc(s.onlyB, func(c result.Cell) bool { return c == inB })
		}
	}
}

func only(cells []result.Cell, wanted func(result.Cell) bool) (result.Cell, bool) {
	i := slices.IndexFunc(cells, wanted)
	if i < 0 {
		return result.Cell{}, false
	}
	return cells[i], !slices.ContainsFunc(cells[i+1:], wanted)
}

// agreeWhereStated overlooks what an imported file does not say of a cell.
func (s *study) agreeWhereStated(inA, inB result.Cell) bool {
	if imported(s.a[0]) {
		inA = completed(inA, inB)
	}
	if imported(s.b[0]) {
		inB = completed(inB, inA)
	}
	return inA == inB
}

func completed(c, from result.Cell) result.Cell {
	if c.Prompts == "" {
		c.Prompts = from.Prompts
	}
	if c.Input == 0 {
		c.Input, c.InputMax = from.Input, from.InputMax
	}
	if c.Output == 0 {
		c.Output, c.OutputMax = from.Output, from.OutputMax
	}
	return c
}

// compareRoundSizes stands in for --num-requests, which an imported file may
// not state, or state where this program leaves it to the default.
func (s *study) compareRoundSizes(c *cell) {
	if !imported(s.a[0]) && !imported(s.b[0]) || len(c.a.all) == 0 || len(c.b.all) == 0 {
		return
	}
	if inA, inB := c.a.all[0][0].NRequests, c.b.all[0][0].NRequests; inA != inB {
		s.unlike = append(s.unlike, Difference{"requests a round at " + c.Load.String(), strconv.Itoa(inA), strconv.Itoa(inB)})
	}
}

// name calls a cell by what tells it from the others.
func (s *study) name(c result.Cell) string {
	among := slices.Concat(s.onlyA, s.onlyB)
	for _, other := range s.cells {
		among = append(among, other.Cell)
	}
	return c.Among(among)
}

func (s *study) names(cells []result.Cell) string {
	return listOf(cells, s.name)
}
