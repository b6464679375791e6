package prompt

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"

	"github.com/cespare/xxhash/v2"
)

// A digest hashes a series of numbers and texts. Saved runs hold the result, so it must not change.
type digest struct{ hash *xxhash.Digest }

func newDigest() digest { return digest{xxhash.New()} }

func (d digest) numbers(numbers ...int) {
	var buffer [8]byte
	for _, n := range numbers {
		binary.LittleEndian.PutUint64(buffer[:], uint64(n))
		_, _ = d.hash.Write(buffer[:]) // A hash never fails.
	}
}

func (d digest) text(texts ...string) {
	for _, text := range texts {
		d.numbers(len(text))
		_, _ = d.hash.WriteString(text)
	}
}

func (d digest) String() string { return fmt.Sprintf("%016x", d.hash.Sum64()) }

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
