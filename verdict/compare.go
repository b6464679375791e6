package verdict

import (
	"screen/result"
)

// Compare judges each candidate against the baseline, and returns a Comparison for each, in their order.
// The baseline and every candidate are one or more runs, with shards merged.
//
// The candidates share one chance of a false alarm, so among several it takes more evidence to be called worse.
// That never lets a candidate pass that would fail alone.
func Compare(baseline []*result.Run, candidates [][]*result.Run, opts Options) []Comparison {
	comparisons := make([]Comparison, len(candidates))
	for i, candidate := range candidates {
		c := compareOne(baseline, candidate, opts, len(candidates))
		if len(candidates) > 1 && (c.Verdict == Pass || c.OnlyNoise) {
			alone := compareOne(baseline, candidate, opts, 1)
			if alone.Verdict != Pass && !alone.OnlyNoise {
				c.Verdict, c.Reason, c.OnlyNoise = Inconclusive, Unconfirmed{Alone: alone.Reason}, false
			}
		}
		comparisons[i] = c
	}
	return comparisons
}

// compareOne judges b as one of so many candidates.
func compareOne(a, b side, opts Options, candidates int) Comparison {
	if len(a) == 0 || len(b) == 0 {
		return Comparison{Verdict: Unusable, Reason: NoRuns{}, Method: SeparateRounds}
	}
	t := newTerms(a, b, opts, candidates)
	e := gatherEvidence(t, pools{})
	c := Comparison{Method: t.design.method(), Warning: warning(t), Setup: setupDifferences(a, b), Cells: e.allCells()}
	c.Sized = a[0].Config.Sized
	c.Verdict, c.Reason = decide(e)
	c.OnlyNoise = c.Verdict == Inconclusive && doubtBeyondNoise(e) == nil
	if incomparable(e) != nil {
		return c
	}
	c.Notes = notes(e)
	for _, cell := range e.cells {
		c.Rows = append(c.Rows, e.rowsOf(cell, result.Metrics)...)
		c.Pooled[0] = append(c.Pooled[0], cell.a.pooled)
		c.Pooled[1] = append(c.Pooled[1], cell.b.pooled)
	}
	return c
}

// A side is the runs of A or of B.
type side []*result.Run

// The terms of a comparison are what is fixed before any figure is looked at.
type terms struct {
	a, b      side
	design    design
	standards standards
	// candidates is how many comparisons share the chance of a false alarm.
	candidates int
	force      bool
	// live says that the runs are still being measured.
	live bool
}

func newTerms(a, b side, opts Options, candidates int) *terms {
	t := &terms{a: a, b: b, design: designOf(a, b), candidates: candidates, force: opts.Force}
	t.force = t.force || t.design.interleaved() && a[0].Pair.Force
	gates := opts.Gates
	if gates == nil {
		gates = UsualGates(a, b)
	}
	t.standards = newStandards(gates)
	return t
}

// UsualGates returns the gates of a comparison whose Options give none. They are those that the two sides recorded
// if they were measured against each other, and otherwise the default ones.
func UsualGates(baseline, candidate []*result.Run) []result.Gate {
	if designOf(baseline, candidate).interleaved() && baseline[0].Pair.Gates != nil {
		return baseline[0].Pair.Gates
	}
	return result.DefaultGates()
}

// The evidence is all that the runs show, from which the verdict is decided.
type evidence struct {
	terms *terms
	matching
	stalls stallCount
	shares map[result.MetricName]signTest
	// rows are the gated and guarded rows of all cells.
	rows []Row
	// needsRequests says that a rare event is in doubt, which requests in any cell help to settle.
	needsRequests bool
}

// gatherEvidence takes every step before the decision. It adds to p the rounds that p has not pooled yet.
func gatherEvidence(t *terms, p pools) *evidence {
	e := &evidence{terms: t, matching: matchCells(t)}
	for _, c := range e.cells {
		c.a.pooled, c.b.pooled = p.pool(&c.a, t.a[0]), p.pool(&c.b, t.b[0])
		c.unequal = unequalWork(c)
	}
	anyCut := markCutReplies(e.cells)
	markPlainLosses(t, e.cells)
	e.stalls = countStalls(t, e.cells)
	e.needsRequests = anyCut || e.stalls.inDoubt
	e.shares = testShares(e.cells)
	for _, c := range e.cells {
		c.rows = e.rowsOf(c, t.standards.deciding)
		e.rows = append(e.rows, c.rows...)
	}
	return e
}
