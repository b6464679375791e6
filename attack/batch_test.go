package attack

import (
	"testing"
	"time"

	"screen/attack/wire"
	"screen/targets"
)

func TestWavesAreToldFromChunkedPrefill(t *testing.T) {
	halfAt := func(step int) func(int) int { return func(i int) int { return i / 4 * step } }
	every := func(steps int) func(int) int { return func(i int) int { return i * steps } }
	for name, c := range map[string]struct {
		tokens int
		start  func(sequence int) (step int)
		waves  bool
	}{
		"all at once":                {40, halfAt(0), false},
		"one wave after another":     {40, halfAt(40), true},
		"in the first's last event":  {40, halfAt(39), true},
		"late in the first":          {40, halfAt(36), true},
		"halfway through the first":  {40, halfAt(20), true},
		"short, in the last event":   {8, halfAt(7), true},
		"admitted one by one":        {80, every(10), true},
		"chunked prefill":            {128, every(8), false},
		"chunked prefill, 16 tokens": {16, every(2), false},
		"two tokens":                 {2, halfAt(1), false},
		"one token":                  {1, every(5), false},
	} {
		sequences := make([]targets.Sequence, 8)
		times := timing{onReadLag: func(time.Duration) {}, waiting: len(sequences)}
		for step := range 200 {
			times.arrival = wire.Arrival{At: time.Duration(step+1) * time.Millisecond}
			for i := range sequences {
				if seq := &sequences[i]; step >= c.start(i) && seq.Chunks < c.tokens {
					seq.Index, seq.Chunks = i, seq.Chunks+1
					times.addChunk(seq)
				}
			}
		}
		if got := times.sequence(0).ranAhead(&sequences[0], times.lastFirst); got != c.waves {
			t.Errorf("%s: got in waves %t, want %t", name, got, c.waves)
		}
	}
}
