package attack

import (
	"slices"
	"sync"
	"time"

	"screen/attack/wire"
)

// An OwnClock is the time of a server that is stopped now and then: it stands still while the server does.
// A nil *OwnClock is ordinary time. Any goroutine may use one.
type OwnClock struct {
	mu sync.Mutex
	// marks are the clock's stops and restarts, in order.
	marks []clockMark
}

type clockMark struct {
	real, own wire.Instant
	running   bool
}

// Stop makes the clock stand still.
func (c *OwnClock) Stop() { c.mark(false) }

// Resume lets it go on.
func (c *OwnClock) Resume() { c.mark(true) }

func (c *OwnClock) mark(running bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := wire.Now()
	c.marks = append(c.marks, clockMark{now, c.convert(now), running})
}

// Now reads the clock.
func (c *OwnClock) Now() wire.Instant { return c.at(wire.Now()) }

// at returns what the clock showed at a moment that has passed.
func (c *OwnClock) at(moment wire.Instant) wire.Instant {
	if c == nil {
		return moment
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.convert(moment)
}

func (c *OwnClock) convert(moment wire.Instant) wire.Instant {
	for _, mark := range slices.Backward(c.marks) {
		switch {
		case mark.real > moment:
			continue
		case mark.running:
			return mark.own + moment - mark.real
		}
		return mark.own
	}
	return moment
}

// awake is Awake, less the time for which the clock has stood still.
func (c *OwnClock) awake() time.Duration {
	if c == nil {
		return Awake()
	}
	now := wire.Now()
	return Awake() - (now - c.at(now))
}

// sleepUntil returns when the clock shows at, or when done reports true.
func (c *OwnClock) sleepUntil(alarm *wire.Alarm, at wire.Instant, done func() bool) {
	for left := at - c.Now(); left > 0 && !done(); left = at - c.Now() {
		alarm.SleepUntil(wire.Now() + left)
	}
}
