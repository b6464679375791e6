package verdict

import (
	"math"
	"slices"
)

// Rare events, such as stalls and failures, have no useful mean or deviation. They are
// judged by a sign test: each sample of B meets one of A, and the one that was clearly
// worse gets a vote. If the servers are alike, each vote is the toss of a coin, whatever
// the machine does.

const (
	// suspicious are the odds that hold a pass back: one vote against none, or four against one.
	suspicious = 1.5
	// proven are the odds that settle it: nine votes against none.
	proven = 150
)

// A vote says which side was clearly worse in one sample of one cell.
type vote struct {
	cell *cell
	// occasion is the same for the cells of one launch or one run, which share their luck.
	occasion int
	againstB bool
}

// A score counts the occasions on which each side was the worse one.
type score struct{ a, b int }

// odds is the likelihood ratio of a B that is nearly always, or mostly, the worse side
// against a fair coin. A fair coin ever reaches odds of x with a chance of at most 1/x,
// however often one looks (Ville's inequality).
func (n score) odds() float64 {
	given := func(p float64) float64 {
		return math.Exp(float64(n.b)*math.Log(2*p) + float64(n.a)*math.Log(2*(1-p)))
	}
	return (given(0.95) + given(0.7)) / 2
}

// excess bounds from above how many more such occasions B is to be expected to have than A.
func (n score) excess() float64 {
	if n.b == 0 {
		return -math.Log(risk)
	}
	const unseen = 2
	return float64(max(0, n.b-n.a)) + normalQuantile(risk)*math.Sqrt(float64(n.a+n.b)) + unseen
}

// votesIn has each sample of B meet its partner. Without pairs, any of A's will do, so they are taken in turn.
// worse returns above 0 if B's was the worse one, and below 0 if A's was.
func (s *study) votesIn(c *cell, a, b []sample, worse func(a, b sample) int) (votes []vote) {
	if len(a) == 0 {
		return nil
	}
	for i, inB := range b {
		occasion := i
		if s.method == Launches {
			occasion = inB[0].Launch
		}
		if side := worse(a[i%len(a)], inB); side != 0 {
			votes = append(votes, vote{c, occasion, side > 0})
		}
	}
	return votes
}

func (s *study) scoreOf(votes []vote) (n score) {
	leads := map[int]int{}
	for i, v := range votes {
		occasion := v.occasion
		if s.method == PairedRounds || s.method == SeparateRounds {
			occasion = i // every round is an occasion of its own
		}
		if v.againstB {
			leads[occasion]++
		} else {
			leads[occasion]--
		}
	}
	for _, lead := range leads {
		if lead > 0 {
			n.b++
		} else if lead < 0 {
			n.a++
		}
	}
	return n
}

// A poll is the votes on one kind of event, cell by cell and together. Together
// they settle sooner; apart, A's trouble in one cell cannot excuse B's in another.
type poll struct {
	overall score
	byCell  map[*cell]score
}

func (s *study) poll(votesOf func(*cell) []vote) poll {
	var p poll
	var all []vote
	for _, c := range s.cells {
		votes := votesOf(c)
		if len(votes) == 0 {
			continue
		}
		if p.byCell == nil {
			p.byCell = map[*cell]score{}
		}
		p.byCell[c], all = s.scoreOf(votes), slices.Concat(all, votes)
	}
	p.overall = s.scoreOf(all)
	return p
}

// proves reports that B is the worse side in a cell. Taken alone, cells share the risk of a false alarm.
func (s *study) proves(p poll, c *cell) bool {
	own := p.byCell[c]
	return own.b > own.a && (p.overall.odds() >= proven || own.odds() >= proven*float64(len(s.cells)))
}
