package verdict

import (
	"cmp"
	"slices"
	"strconv"

	"screen/internal/lists"
	"screen/result"
)

// A matching is the cells of the two sides, paired up as far as they can be.
type matching struct {
	cells []*cell
	// onlyA and onlyB are the cells without a counterpart.
	onlyA, onlyB []result.Cell
	// differences is how the workloads differ.
	differences []Difference
}

// matchCells gives each cell of A its counterpart in B: the same cell, or else the only one that
// agrees as far as the files state it, or else, by force, the only one at the same load.
func matchCells(t *terms) matching {
	cellsA, roundsA := roundsByCell(t.a)
	cellsB, roundsB := roundsByCell(t.b)
	m := matching{
		onlyA:       lists.Filter(cellsA, func(c result.Cell) bool { return roundsB[c] == nil }),
		onlyB:       lists.Filter(cellsB, func(c result.Cell) bool { return roundsA[c] == nil }),
		differences: workloadDifferences(t.a, t.b),
	}
	counterparts := map[result.Cell]result.Cell{}
	m.matchLeftovers(counterparts, func(inA, inB result.Cell) bool { return agreeWhereStated(t, inA, inB) })
	if t.force {
		sameLoad := func(inA, inB result.Cell) bool { return inA.Load.String() == inB.Load.String() }
		m.matchLeftovers(counterparts, sameLoad)
	}
	for _, inA := range cellsA {
		inB, found := counterparts[inA]
		if !found {
			inB = inA
		}
		if roundsB[inB] != nil {
			c := newCell(t, inA, inB, roundsA[inA], roundsB[inB])
			m.cells = append(m.cells, c)
			m.compareRoundSizes(c)
		}
	}
	differ := len(m.differences) > 0 || toolOf(t.a[0]) != toolOf(t.b[0])
	for _, c := range m.cells {
		c.forced = t.force && (differ || c.a.Cell != c.b.Cell)
	}
	return m
}

// roundsByCell returns the cells planned or measured, and for each its rounds, run by run.
func roundsByCell(runs side) (cells []result.Cell, rounds map[result.Cell][]sample) {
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

// matchLeftovers pairs the unmatched cells that are alike to each other and to no third.
func (m *matching) matchLeftovers(counterparts map[result.Cell]result.Cell, alike func(inA, inB result.Cell) bool) {
	for _, inA := range slices.Clone(m.onlyA) {
		inB := lists.Filter(m.onlyB, func(c result.Cell) bool { return alike(inA, c) })
		if len(inB) != 1 || len(lists.Filter(m.onlyA, func(c result.Cell) bool { return alike(c, inB[0]) })) != 1 {
			continue
		}
		counterparts[inA] = inB[0]
		m.onlyA = lists.Filter(m.onlyA, func(c result.Cell) bool { return c != inA })
		m.onlyB = lists.Filter(m.onlyB, func(c result.Cell) bool { return c != inB[0] })
	}
}

// agreeWhereStated overlooks what an imported file does not say of a cell.
func agreeWhereStated(t *terms, inA, inB result.Cell) bool {
	if imported(t.a[0]) {
		inA = completed(inA, inB)
	}
	if imported(t.b[0]) {
		inB = completed(inB, inA)
	}
	return inA == inB
}

// completed returns c with what it leaves out taken from another cell.
func completed(c, from result.Cell) result.Cell {
	c.Prompts = cmp.Or(c.Prompts, from.Prompts)
	if c.Input == 0 {
		c.Input, c.InputMax = from.Input, from.InputMax
	}
	if c.Output == 0 {
		c.Output, c.OutputMax = from.Output, from.OutputMax
	}
	return c
}

// compareRoundSizes stands in for comparing NumRequests, which an imported file
// may leave out, or state where this program leaves it to the default.
func (m *matching) compareRoundSizes(c *cell) {
	if !anyImported(c.terms) || len(c.a.all) == 0 || len(c.b.all) == 0 {
		return
	}
	if inA, inB := c.a.all[0][0].NRequests, c.b.all[0][0].NRequests; inA != inB {
		what := "requests a round at " + c.Load.String()
		m.differences = append(m.differences, Difference{what, strconv.Itoa(inA), strconv.Itoa(inB)})
	}
}

func (m *matching) allCells() []result.Cell {
	all := slices.Concat(m.onlyA, m.onlyB)
	for _, c := range m.cells {
		all = append(all, c.Cell)
	}
	return all
}
