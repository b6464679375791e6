package prompt

import "math/rand/v2"

// mix hashes values into one well-spread number, the same on every platform.
func mix(values ...uint64) uint64 {
	var h uint64
	for _, v := range values {
		h = (h ^ v) + 0x9e3779b97f4a7c15
		h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
		h = (h ^ h>>27) * 0x94d049bb133111eb
		h ^= h >> 31
	}
	return h
}

func newRandom(values ...uint64) *rand.Rand {
	return rand.New(rand.NewPCG(mix(values...), 0))
}

func shuffle[T comparable](random *rand.Rand, items []T) {
	random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
}
