package wire

import (
	"sync/atomic"
	"time"
)

const (
	// Most inference servers close a connection that has been idle for 5 s.
	maxIdle = 3 * time.Second
	// probation is how long a connection must outlive a stream to show that the server keeps them.
	probation = 100 * time.Millisecond
)

// reuse learns whether a server's connections can carry a second request.
// llama-server closes each after a stream without saying so, and a request that
// races with that close fails though the server did nothing wrong. So none is
// used twice until one, put aside, has been seen to stay open.
type reuse struct{ onTrial, proven, refuted atomic.Bool }

// TrustReuse spares a server that is known to keep its connections the trial.
func (e *Endpoint) TrustReuse() {
	e.reuse.onTrial.Store(true)
	e.reuse.proven.Store(true)
}

// Usable reports whether a request sent now would find the connection open.
func (c *Conn) Usable() bool {
	reuse := &c.endpoint.reuse
	return c.atRest() && Now()-c.idleSince < maxIdle &&
		(!c.used || reuse.proven.Load() && !reuse.refuted.Load()) && !c.socket.closedByPeer()
}

func (c *Conn) atRest() bool { return !c.busy && !c.closing && c.reader.Buffered() == 0 }

// Close frees the connection.
func (c *Conn) Close() {
	reuse := &c.endpoint.reuse
	if !c.used || !c.atRest() || reuse.onTrial.Swap(true) {
		c.socket.Close()
		return
	}
	time.AfterFunc(probation, func() {
		reuse.proven.Store(!c.socket.closedByPeer())
		c.socket.Close()
	})
}
