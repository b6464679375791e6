package attack

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"screen/attack/wire"
	"screen/setting"
)

// ErrTimeout marks a request that ran out of time.
var ErrTimeout = errors.New("timed out")

// Timeouts limit one request. Time for which the client was paused does not count, since the server may have answered
// long ago. A zero field stands for its default.
type Timeouts struct {
	Total time.Duration
	// Idle limits the wait for the next chunk, once there has been one.
	Idle time.Duration
}

// The defaults of Timeouts.
const DefaultTimeout, DefaultIdleTimeout = 10 * time.Minute, 2 * time.Minute

// A watchdog aborts a request that takes too long. A chunk costs it one store, which its timer reads when it fires.
type watchdog struct {
	lastChunk atomic.Int64 // an Instant, or 0 before the first
	clock     *OwnClock

	mu       sync.Mutex
	timer    *time.Timer
	conn     *wire.Conn // nil between requests
	timeouts Timeouts
	deadline time.Duration // as clock.awake gives it
	cause    error
	stopped  bool
}

// watch starts the clock for a request on conn.
func (w *watchdog) watch(conn *wire.Conn, timeouts Timeouts) {
	w.mu.Lock()
	defer w.mu.Unlock()
	timeouts = Timeouts{cmp.Or(timeouts.Total, DefaultTimeout), cmp.Or(timeouts.Idle, DefaultIdleTimeout)}
	w.lastChunk.Store(0)
	w.conn, w.timeouts, w.deadline, w.cause = conn, timeouts, w.clock.awake()+timeouts.Total, nil
	if w.timer == nil {
		w.timer = time.AfterFunc(timeouts.Total, w.check)
	}
	w.timer.Reset(min(timeouts.Total, timeouts.Idle))
	if w.stopped {
		conn.Abort()
	}
}

func (w *watchdog) check() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.conn == nil {
		return
	}
	now, idleLeft := w.clock.awake(), w.timeouts.Idle
	if last := wire.Instant(w.lastChunk.Load()); last > 0 {
		silentSince := max(last, w.clock.at(pausesSoFar().lastEnd))
		idleLeft -= w.clock.Now() - silentSince
	}
	const remedy = "; raise %s if the server is that slow"
	switch {
	case now >= w.deadline:
		w.cause = fmt.Errorf("%w after %v"+remedy, ErrTimeout, w.timeouts.Total, setting.Timeout)
	case idleLeft <= 0:
		w.cause = fmt.Errorf("%w: no chunk for %v"+remedy, ErrTimeout, w.timeouts.Idle, setting.IdleTimeout)
	default:
		w.timer.Reset(min(w.deadline-now, idleLeft))
		return
	}
	w.conn.Abort()
}

// abortAfter replaces the time that the request has left.
func (w *watchdog) abortAfter(left time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.deadline = w.clock.awake() + left
	w.timer.Reset(left)
}

// release ends the watch and returns why the request was aborted, if it was.
func (w *watchdog) release() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer.Stop()
	w.conn = nil
	return w.cause
}

// stop aborts this request and every later one.
func (w *watchdog) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopped = true
	if w.conn != nil {
		w.conn.Abort()
	}
}
