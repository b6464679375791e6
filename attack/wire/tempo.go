package wire

import (
	"math/bits"
	"sync/atomic"
	"time"
)

const (
	tempoWindow = 50 * time.Millisecond
	maxPause    = 4 * time.Millisecond
	// A pause that gathers fewer chunks than this saves too little.
	worthGathering = 8
	// Chunks that come together may be the server's burst or our stall; a quick heartbeat tells which.
	slowHeartbeat, quickHeartbeat = 10 * time.Millisecond, time.Millisecond
)

// A pacing decides how long reading may pause to gather chunks: not at all
// under a light load, at most a quarter of the shortest usual gap, and less than
// a hundredth of a request, since a pause delays the request that follows.
type pacing struct {
	gaps                   [65]atomic.Int32 // by bit length
	requests, requestTimes atomic.Int64
	oldest                 atomic.Int64 // age of a running request, until one has ended
	// gathering says that the load is heavy enough for a pause.
	gathering atomic.Bool

	// Only the poller uses these.
	since                     Instant
	request, pause, heartbeat time.Duration
}

var tempo = pacing{heartbeat: slowHeartbeat}

// ObserveGap tells the reader of a gap between chunks of a request of the given age.
func ObserveGap(gap, age time.Duration) { tempo.observeGap(gap, age) }

func (t *pacing) observeGap(gap, age time.Duration) {
	t.gaps[bits.Len64(uint64(gap))].Add(1)
	if int64(age) > t.oldest.Load()+int64(tempoWindow) {
		t.oldest.Store(int64(age))
	}
}

// ObserveRequest tells the reader how long a request took.
func ObserveRequest(took time.Duration) {
	tempo.requests.Add(1)
	tempo.requestTimes.Add(int64(took))
}

func (t *pacing) current(now Instant) (pause, heartbeat time.Duration) {
	if window := now - t.since; window >= tempoWindow {
		t.since = now
		t.decide(window)
	}
	return t.pause, t.heartbeat
}

func (t *pacing) decide(window time.Duration) {
	var counts [len(t.gaps)]int32
	var total int32
	for i := range counts {
		counts[i] = t.gaps[i].Swap(0)
		total += counts[i]
	}
	oldest := time.Duration(t.oldest.Swap(0))
	if n, sum := t.requests.Swap(0), t.requestTimes.Swap(0); n > 0 {
		t.request = time.Duration(sum / n)
	} else {
		t.request = max(t.request, oldest)
	}
	if total == 0 {
		t.request = 0 // the next load may be another
	}

	// The lower edge of the bucket that holds the shortest 1% of gaps.
	bucket := 0
	for seen := counts[0]; total > 0 && seen <= total/100; seen += counts[bucket] {
		bucket++
	}
	shortGap := time.Duration(1) << bucket >> 1
	t.pause = min(maxPause, shortGap/4, t.request/100)
	if float64(total)*float64(t.pause) < worthGathering*float64(window) {
		t.pause = 0
	}
	t.gathering.Store(t.pause > 0)
	t.heartbeat = slowHeartbeat
	if counts[0] > 0 {
		t.heartbeat = quickHeartbeat
	}
}
