package wire

import (
	"sync/atomic"
	"time"
)

// reuse learns whether a server's connections can carry a second request. llama-server closes each after a stream
// without saying so, and a request that races with that close fails though the server did nothing wrong. So none is
// used twice until one, put aside as a trial, has been seen to stay open.
type reuse struct{ onTrial, proven, refuted atomic.Bool }

// TrustReuse skips the trial, for a server that is known to keep its connections open.
func (e *Endpoint) TrustReuse() {
	e.reuse.onTrial.Store(true)
	e.reuse.proven.Store(true)
}

// Usable reports whether a request sent now would find the connection open.
func (c *Conn) Usable() bool {
	const maxIdle = 3 * time.Second // most inference servers close a connection that has been idle for 5 s
	reuse := &c.endpoint.reuse
	trusted := !c.used || reuse.proven.Load() && !reuse.refuted.Load()
	return trusted && c.atRest() && Now()-c.idleSince < maxIdle && !c.socket.closedByPeer()
}

func (c *Conn) atRest() bool { return !c.busy && !c.closing && c.reader.Buffered() == 0 }

// Close frees the connection. The first that could have been used again stays open a moment longer, as the trial.
func (c *Conn) Close() {
	const trial = 100 * time.Millisecond
	reuse := &c.endpoint.reuse
	if c.used && c.atRest() {
		if taken := reuse.onTrial.Swap(true); !taken {
			time.AfterFunc(trial, func() {
				reuse.proven.Store(!c.socket.closedByPeer())
				c.socket.Close()
			})
			return
		}
	}
	c.socket.Close()
}
