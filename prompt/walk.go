package prompt

import (
	"cmp"
	"math/bits"
	"math/rand/v2"
	"slices"
)

// RangeSteps is how many lengths Lengths gives before it repeats itself.
const RangeSteps = 4096

// Lengths returns the index-th of the lengths from low to high. They come
// equally often, and neighbours make up for each other, so that any run of them
// has nearly the same mean. Each stream of a seed has an order of its own.
func Lengths(low, high int, seed, stream uint64) func(index int) int {
	steps := make([]step, RangeSteps)
	for i := range steps {
		steps[i] = step{item: i, length: i, work: i}
	}
	order := walk(steps, newRandom(seed, stream))
	return func(index int) int {
		return low + (2*order[index%RangeSteps]+1)*(high-low+1)/(2*RangeSteps)
	}
}

// A step is an item to be sent, with the length of its prompt and the work that it makes.
type step struct{ item, length, work int }

// walk orders items so that a round, which takes a run of them, is a fair
// sample: it spans short to long, and holds about the same work as other rounds.
func walk(steps []step, random *rand.Rand) (items []int) {
	shuffle(random, steps) // Items of one length do not keep the file's order.
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(b.length, a.length) })
	for len(steps) > 0 {
		var part []step
		part, steps = takeEvenly(steps, 1<<(bits.Len(uint(len(steps)))-1))
		items = appendHalves(items, part, random)
	}
	return items
}

// takeEvenly takes count steps at even distances, and returns the others too.
func takeEvenly(steps []step, count int) (taken, rest []step) {
	total := len(steps)
	for i, s := range steps {
		if (i*count+total/2)%total+count >= total {
			taken = append(taken, s)
		} else {
			rest = append(rest, s)
		}
	}
	return taken, rest
}

// appendHalves deals steps, which are sorted by length and a power of two in
// number, into two like halves, and each of those again. Of two neighbours, the
// heavier goes to the half that is lighter so far.
func appendHalves(items []int, steps []step, random *rand.Rand) []int {
	if len(steps) == 1 {
		return append(items, steps[0].item)
	}
	var halves [2][]step
	lead := 0 // of the first half over the second
	for pair := range slices.Chunk(steps, 2) {
		a, b := pair[0], pair[1]
		if (a.work > b.work) == (lead > 0) {
			a, b = b, a
		}
		halves[0], halves[1], lead = append(halves[0], a), append(halves[1], b), lead+a.work-b.work
	}
	first := random.IntN(2)
	return appendHalves(appendHalves(items, halves[first], random), halves[1-first], random)
}
