package attack

import (
	"sync/atomic"
	"time"
)

// A Meter shows a round while it runs. It holds samples for a display, and no measurement. The zero Meter is ready.
type Meter struct{ ended, ttft, gap atomic.Int64 }

// A Reading is what a Meter shows. A time is 0 until there has been one.
type Reading struct {
	// Ended counts the requests that are over.
	Ended int
	// TTFT is that of the latest request to begin, and Gap the mean time between the chunks of a recent one.
	TTFT, Gap time.Duration
}

// Read may be called from any goroutine.
func (m *Meter) Read() Reading {
	return Reading{int(m.ended.Load()), time.Duration(m.ttft.Load()), time.Duration(m.gap.Load())}
}

// addChunk takes a sequence's nth chunk. It skips most, so that streams seldom write to the same memory.
func (m *Meter) addChunk(n int, t *timing, times *sequenceTiming) {
	const chunksPerSample = 8
	if n == 1 {
		m.ttft.Store(int64(times.first - t.sent))
	} else if n%chunksPerSample == 0 {
		m.gap.Store(int64(times.last-times.first) / int64(n-1))
	}
}
