// Package wire is HTTP/1.1 on connections that say when each byte arrived.
package wire

import (
	"sync/atomic"
	"time"
)

// An Instant is a time on the monotonic clock, counted from the start of the program.
type Instant = time.Duration

var epoch = time.Now()

// Now returns the current Instant.
func Now() Instant { return time.Since(epoch) }

// stamped says that a read has carried the kernel's stamp. Some sandboxes take the request for stamps and give none.
var stamped atomic.Bool

// ClockSeen is Clock, unless no read has carried a stamp so far.
func ClockSeen() string {
	if stamped.Load() {
		return Clock
	}
	return "read"
}

// An Arrival says when the bytes of the latest read came, and how late they were read.
type Arrival struct {
	At Instant
	// Lag is how long the last of the bytes waited.
	Lag time.Duration
	// Stall is how long the client failed to look when it meant to. Only then
	// can chunks that were sent apart have been read together.
	Stall time.Duration
}
