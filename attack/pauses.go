package attack

import (
	"sync"
	"time"

	"screen/attack/wire"
)

const (
	heartbeat = 100 * time.Millisecond
	// A heartbeat that is later than this shows a pause, not just a busy machine.
	shortestPause = 200 * time.Millisecond
)

// pauses are the times for which the whole process did not run, as after SIGSTOP or in a frozen container.
type pauses struct {
	total   time.Duration
	lastEnd wire.Instant
}

// pulse is the heartbeat, which starts on first use.
var pulse struct {
	sync.Mutex
	pauses
	timer *time.Timer
	last  wire.Instant
}

// pausesSoFar counts as a beat too, since after a pause its caller may run before the heartbeat's timer does.
func pausesSoFar() pauses {
	pulse.Lock()
	defer pulse.Unlock()
	now := wire.Now()
	if pulse.timer == nil {
		pulse.timer = time.AfterFunc(heartbeat, keepBeating)
	} else if silence := now - pulse.last; silence > heartbeat+shortestPause {
		pulse.total += silence
		pulse.lastEnd = now
	}
	pulse.last = now
	return pulse.pauses
}

func keepBeating() {
	pausesSoFar()
	pulse.timer.Reset(heartbeat)
}

// Awake reads a clock that stands still while the process is paused.
func Awake() time.Duration {
	paused := pausesSoFar().total
	return wire.Now() - paused
}
