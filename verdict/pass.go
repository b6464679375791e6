package verdict

import (
	"slices"

	"screen/internal/lists"
	"screen/result"
)

// withinMargins describes a pass by the gate that came closest to its limit, and by what it does not cover.
func withinMargins(e *evidence) Statement {
	covers := Covers{Data: e.terms.a[0].Config.Data}
	for _, c := range e.cells {
		covers.Cells = append(covers.Cells, c.Cell)
	}
	pass := WithinMargins{Caveats: []Statement{covers, unseenStalls(e)}}
	if bounded := lists.Filter(e.rows, func(r Row) bool { return r.Gated && r.Low != nil }); len(bounded) > 0 {
		pass.Closest = new(worstRow(bounded))
	}
	addCaveat := func(caveat Statement) {
		if !slices.Contains(pass.Caveats, caveat) {
			pass.Caveats = append(pass.Caveats, caveat)
		}
	}
	for _, c := range e.cells {
		if by := uncountedPrompts(c); by.A || by.B {
			addCaveat(UncountedPrompts{By: by})
		}
		if _, checked := c.b.pooled.Values[result.Looping]; !checked && e.terms.b[0].Config.Sized {
			addCaveat(ShortReplies{})
		}
		for _, name := range unmeasuredDefaults(c) {
			addCaveat(NotInFiles{Metric: name})
		}
	}
	return pass
}

// unseenStalls says how rare a stall could lie behind a pass.
// One that strikes a whole round at once has fewer chances to be seen.
func unseenStalls(e *evidence) Statement {
	if !looksForStalls(e.terms) {
		return StallsOff{}
	}
	requests, rounds := 0, 0
	for _, c := range e.cells {
		if !c.a.pooled.Tallied() || !c.b.pooled.Tallied() {
			return StallsUnknown{}
		}
		requests += c.b.pooled.NOK
		rounds += c.b.kept
	}
	oneIn := func(chances int, unseen float64) int { return max(1, int(float64(chances)/unseen)) }
	rare := RareStalls{Requests: oneIn(requests, e.stalls.unseen), Rounds: oneIn(rounds, e.stalls.unseen)}
	if len(e.cells) > 1 {
		smallest := slices.MinFunc(e.cells, func(x, y *cell) int { return x.b.pooled.NOK - y.b.pooled.NOK })
		rare.Smallest, rare.RequestsThere = smallest.Cell, oneIn(smallest.b.pooled.NOK, excessBound(Counts{}))
	}
	return rare
}
