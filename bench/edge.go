package bench

import (
	"cmp"
	"math"

	"screen/result"
)

// A level is what is known of one load.
type level struct {
	rounds int
	meets  bool
	// long says that a long round decided.
	long bool
	// requestSeconds is the median time of a request.
	requestSeconds float64
}

// A trial is the next round of a search.
type trial struct {
	load float64
	long bool
}

// An edge is a search's state: it doubles, bisects, repeats both sides of the edge, and
// confirms the lower with a long round. Once one of those has failed, only long rounds count.
type edge struct {
	whole      bool // loads are concurrencies
	start, max float64
	repeats    int
	levels     map[float64]level
}

func (e edge) cell(like result.Cell, load float64) result.Cell {
	if e.whole {
		like.Load = result.Concurrency(int(load))
	} else {
		like.Load = result.Rate(load)
	}
	return like
}

// bracket returns the lowest load that missed and the highest below it that did not; 0 is none.
func (e edge) bracket() (highest, missed float64) {
	for load, l := range e.levels {
		if !l.meets && (missed == 0 || load < missed) {
			missed = load
		}
	}
	for load := range e.levels {
		if missed == 0 || load < missed {
			highest = max(highest, load)
		}
	}
	return highest, missed
}

// requestSeconds returns how long a request takes at the highest load that meets the SLO, or else at the lowest tried.
func (e edge) requestSeconds() float64 {
	highest, missed := e.bracket()
	return cmp.Or(e.levels[highest].requestSeconds, e.levels[missed].requestSeconds)
}

func (e edge) next() (t trial, more bool) {
	const resolution, lowestShareOfStart = 0.05, 1.0 / 8
	highest, missed := e.bracket()
	middle := (highest + missed) / 2
	if e.whole {
		middle = math.Floor(middle)
	}
	unconfirmed, shortMisleads := highest > 0 && !e.levels[highest].long, e.levels[missed].long
	switch {
	case len(e.levels) == 0:
		return trial{load: e.start}, true
	case missed == 0 && highest < e.max:
		return trial{load: min(2*highest, e.max)}, true
	case unconfirmed && shortMisleads:
		return trial{highest, true}, true
	case middle > highest && missed-highest > resolution*highest && (e.whole || middle >= e.start*lowestShareOfStart):
		return trial{middle, shortMisleads}, true
	}
	for _, load := range []float64{highest, missed} {
		if l := e.levels[load]; load > 0 && !l.long && l.rounds < e.repeats {
			return trial{load: load}, true
		}
	}
	return trial{highest, true}, unconfirmed
}
