// Package wire is HTTP/1.1 on connections that say when each byte arrived.
//
// An [Endpoint] encodes requests, with fasthttp, and dials a [Conn] through any proxy and TLS. One goroutine at a time
// uses a Conn: it sends a request, reads the body, and after each read asks for the [Arrival].
//
// On Linux that is the kernel's stamp on the packet, which is right however late it is read. A few poller goroutines
// read the streams for those who wait, and under heavy load they pause so as to read many at once. Elsewhere, or with
// the build tag "portable", the package has no goroutine and a read is stamped as it returns.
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
	// Stall is how much later than planned the client read. Only a stall merges chunks that were sent apart.
	Stall time.Duration
}
