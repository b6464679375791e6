package wire

import (
	"cmp"
	"math/bits"
	"sync/atomic"
	"time"
)

const (
	gatherWindow = 50 * time.Millisecond
	maxPause     = 4 * time.Millisecond
	// Chunks that come together may be the server's burst or the client's stall; a quick heartbeat tells which.
	slowHeartbeat, quickHeartbeat = 10 * time.Millisecond, time.Millisecond
)

// A Gatherer decides, from the load of the last window, how long reading may pause to gather chunks. There is no pause
// under a light load. Otherwise it is at most a quarter of the shortest usual gap, so that no two chunks of a stream
// merge, and a hundredth of a request, since it delays the request that follows.
// A nil *Gatherer ignores what it is told.
type Gatherer struct {
	gaps                   [65]atomic.Int32 // by bit length
	requests, requestTimes atomic.Int64
	oldest                 atomic.Int64 // the age of a running request, which stands in until one has ended

	// Only the poller uses these.
	since                     Instant
	request, pause, heartbeat time.Duration
}

// ObserveGap takes a gap between chunks of a request of the given age.
func (g *Gatherer) ObserveGap(gap, age time.Duration) {
	if g == nil {
		return
	}
	g.gaps[bits.Len64(uint64(gap))].Add(1)
	if int64(age) > g.oldest.Load()+int64(gatherWindow) {
		g.oldest.Store(int64(age))
	}
}

// ObserveRequest takes how long a request took.
func (g *Gatherer) ObserveRequest(took time.Duration) {
	if g != nil {
		g.requests.Add(1)
		g.requestTimes.Add(int64(took))
	}
}

// plan returns how long to pause after reading, and how long to wait at most when there was nothing to read.
func (g *Gatherer) plan(now Instant) (pause, heartbeat time.Duration) {
	g.update(now)
	return g.pause, cmp.Or(g.heartbeat, slowHeartbeat)
}

// update decides anew if a window has passed.
func (g *Gatherer) update(now Instant) {
	const worthGathering = 8 // chunks; a pause that gathers fewer saves too little
	window := now - g.since
	if window < gatherWindow {
		return
	}
	g.since = now
	var counts [len(g.gaps)]int32
	var total int32
	for i := range counts {
		counts[i] = g.gaps[i].Swap(0)
		total += counts[i]
	}
	oldest, ended, sum := g.oldest.Swap(0), g.requests.Swap(0), g.requestTimes.Swap(0)
	switch {
	case total == 0: // the next load may be another
		g.request = 0
	case ended > 0:
		g.request = time.Duration(sum / ended)
	default:
		g.request = max(g.request, time.Duration(oldest))
	}

	// The shortest usual gap is the lower edge of the bucket that holds the first percentile.
	bucket := 0
	for seen := counts[0]; total > 0 && seen <= total/100; seen += counts[bucket] {
		bucket++
	}
	shortGap := time.Duration(1) << bucket >> 1
	g.pause = min(maxPause, shortGap/4, g.request/100)
	if float64(total)*float64(g.pause) < worthGathering*float64(window) {
		g.pause = 0
	}
	g.heartbeat = slowHeartbeat
	if counts[0] > 0 {
		g.heartbeat = quickHeartbeat
	}
}
