package prompt

import (
	"cmp"
	"math/bits"
	"math/rand/v2"
	"slices"
)

// RangeSteps is how many lengths Lengths gives before it repeats itself.
const RangeSteps = 4096

// Lengths returns the index-th of the lengths from low to high. They come equally often, and neighbours make up for
// each other, so that any run of them has nearly the same mean. Each stream of a seed has an order of its own.
func Lengths(low, high int, seed, stream uint64) func(index int) int {
	steps := make([]item, RangeSteps)
	for i := range steps {
		steps[i] = item{index: i, length: i, work: i}
	}
	order := stratify(steps, newRandom(seed, stream))
	return func(index int) int {
		return low + (2*order[index%RangeSteps]+1)*(high-low+1)/(2*RangeSteps)
	}
}

// An item is a request to be put in order, with the length of its prompt and the work that it makes.
type item struct{ index, length, work int }

// stratify returns the indexes of items in an order that makes a round, which takes a run of them, a fair sample: it
// spans short to long, and holds about the same work as other rounds.
func stratify(items []item, random *rand.Rand) (order []int) {
	shuffle(random, items) // Items of one length do not keep the file's order.
	slices.SortStableFunc(items, func(a, b item) int { return cmp.Compare(b.length, a.length) })
	for len(items) > 0 {
		powerOfTwo := 1 << (bits.Len(uint(len(items))) - 1)
		taken, rest := takeEvenly(items, powerOfTwo)
		order, items = appendHalves(order, taken, random), rest
	}
	return order
}

// takeEvenly takes count items at even distances, and returns the others too.
func takeEvenly(items []item, count int) (taken, rest []item) {
	total := len(items)
	for i, it := range items {
		if (i*count+total/2)%total+count >= total {
			taken = append(taken, it)
		} else {
			rest = append(rest, it)
		}
	}
	return taken, rest
}

// appendHalves splits items, which are sorted by length and a power of two in number, into two similar halves, and
// each of those again. Of two neighbours, the one with more work goes to the half that has less so far.
func appendHalves(order []int, items []item, random *rand.Rand) []int {
	if len(items) == 1 {
		return append(order, items[0].index)
	}
	var halves [2][]item
	lead := 0 // the first half's work, less the second's
	for pair := range slices.Chunk(items, 2) {
		a, b := pair[0], pair[1]
		if (a.work > b.work) == (lead > 0) {
			a, b = b, a
		}
		halves[0], halves[1] = append(halves[0], a), append(halves[1], b)
		lead += a.work - b.work
	}
	first := random.IntN(2)
	order = appendHalves(order, halves[first], random)
	return appendHalves(order, halves[1-first], random)
}
