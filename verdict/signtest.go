package verdict

import "math"

// Rare events, such as stalls and failures, have no useful mean or deviation. They are judged by a sign test: each
// sample of B meets one of A, and the one that was clearly worse gets a vote against it. If the servers are alike,
// each vote is the toss of a coin, whatever the machine does.

const (
	// suspicious are the odds that hold a pass back: one vote against none, or four against one.
	suspicious = 1.5
	// proven are the odds that settle it: nine votes against none.
	proven = 150
)

// votes holds for each occasion by how many the votes against B outnumber those against A.
type votes map[occasion]int

// The votes of one occasion are not independent, so together they count once. Its cell is nil if it spans all cells.
type occasion struct {
	cell   *cell
	number int
}

// castVotes has each sample of B meet its partner. Without partners any of A's will do, so they are taken in order.
// The function worse returns 1 if B's sample was the worse one, -1 if A's was, and otherwise 0.
func castVotes(c *cell, a, b []sample, worse func(a, b sample) int) votes {
	if len(a) == 0 {
		return nil
	}
	cast := votes{}
	for i, inB := range b {
		sign := worse(a[i%len(a)], inB)
		if sign == 0 {
			continue
		}
		when := occasion{number: c.terms.design.occasion(i, inB)}
		if !c.terms.design.spansCells() {
			when.cell = c
		}
		cast[when] += sign
	}
	return cast
}

// count returns on how many occasions each side had more votes against it.
func (v votes) count() (n Counts) {
	for _, lead := range v {
		if lead > 0 {
			n.B++
		} else if lead < 0 {
			n.A++
		}
	}
	return n
}

// odds is the likelihood ratio of a B that is nearly always, or mostly, the worse side against a fair coin. A fair
// coin ever reaches odds of x with a chance of at most 1/x, however often one looks (Ville's inequality).
func odds(n Counts) float64 {
	given := func(p float64) float64 {
		return math.Exp(float64(n.B)*math.Log(2*p) + float64(n.A)*math.Log(2*(1-p)))
	}
	return (given(0.95) + given(0.7)) / 2
}

// excessBound is an upper bound on how many more events B is to be expected to have than A, given those seen.
func excessBound(n Counts) float64 {
	if n.B == 0 {
		return -math.Log(risk)
	}
	const unseen = 2
	return float64(max(0, n.B-n.A)) + normalQuantile(risk)*math.Sqrt(float64(n.A+n.B)) + unseen
}

// A signTest counts the votes on one kind of event, in all cells together and in each that has any.
// Together they settle sooner. Apart, A's trouble in one cell cannot excuse B's in another.
type signTest struct {
	overall Counts
	byCell  map[*cell]Counts
	cells   int
}

func newSignTest(cells []*cell, votesIn func(*cell) votes) signTest {
	test := signTest{byCell: map[*cell]Counts{}, cells: len(cells)}
	all := votes{}
	for _, c := range cells {
		cast := votesIn(c)
		if len(cast) > 0 {
			test.byCell[c] = cast.count()
		}
		for when, lead := range cast {
			all[when] += lead
		}
	}
	test.overall = all.count()
	return test
}

// provesWorse reports that B is the worse side in a cell. The candidates share
// the chance of a false alarm, and so do the cells when each is taken alone.
func (test signTest) provesWorse(c *cell) bool {
	own, needed := test.byCell[c], float64(proven*c.terms.candidates)
	return own.B > own.A && (odds(test.overall) >= needed || odds(own) >= needed*float64(test.cells))
}
