package bench

import (
	"cmp"
	"math"
)

// A levelResult is what is known of one level of load.
type levelResult struct {
	rounds int
	meets  bool
	// long says that a long round decided.
	long bool
	// requestSeconds is the median time of a request.
	requestSeconds float64
}

// A searchStep is the next round of a search.
type searchStep struct {
	level float64
	long  bool
}

// A bisection finds the edge between the levels that meet an SLO and those that miss it. It doubles the level until
// one misses, halves the gap, repeats both sides of the edge, and confirms the lower side with a long round.
// Once a long round has missed, short ones have proved too kind, and only long ones count.
type bisection struct {
	// whole says that levels are whole numbers, as concurrencies are.
	whole      bool
	start, max float64
	repeats    int
	levels     map[float64]levelResult
}

// edge returns the lowest level that missed, and the highest below it that did not. Zero stands for none.
func (b bisection) edge() (highest, missed float64) {
	for level, found := range b.levels {
		if !found.meets && (missed == 0 || level < missed) {
			missed = level
		}
	}
	for level := range b.levels {
		if missed == 0 || level < missed {
			highest = max(highest, level)
		}
	}
	return highest, missed
}

// requestSeconds returns how long a request takes at the highest level that meets the SLO, or else at the lowest tried.
func (b bisection) requestSeconds() float64 {
	highest, missed := b.edge()
	return cmp.Or(b.levels[highest].requestSeconds, b.levels[missed].requestSeconds)
}

func (b bisection) next() (step searchStep, more bool) {
	const resolution, lowestShareOfStart = 0.05, 1.0 / 8
	highest, missed := b.edge()
	middle := (highest + missed) / 2
	if b.whole {
		middle = math.Floor(middle)
	}
	unconfirmed, onlyLongCounts := highest > 0 && !b.levels[highest].long, b.levels[missed].long
	gapIsWide := middle > highest && missed-highest > resolution*highest
	switch {
	case len(b.levels) == 0:
		return searchStep{level: b.start}, true
	case missed == 0 && highest < b.max:
		return searchStep{level: min(2*highest, b.max)}, true
	case unconfirmed && onlyLongCounts:
		return searchStep{level: highest, long: true}, true
	case gapIsWide && (b.whole || middle >= b.start*lowestShareOfStart):
		return searchStep{level: middle, long: onlyLongCounts}, true
	}
	for _, level := range []float64{highest, missed} {
		if found := b.levels[level]; level > 0 && !found.long && found.rounds < b.repeats {
			return searchStep{level: level}, true
		}
	}
	return searchStep{level: highest, long: true}, unconfirmed
}
