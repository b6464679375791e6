//go:build linux && !portable

package wire

import (
	"errors"
	"io"
	"sync"

	"golang.org/x/sys/unix"
)

// A follower is a body that the poller reads for the goroutine which waits for it. Waking that goroutine for each
// chunk would cost more than decoding the chunk.
type follower struct {
	// mu is held by whichever of the two is reading.
	mu sync.Mutex
	// consume is nil unless the goroutine is waiting.
	consume Consumer
	body    io.Reader
	// over says that the body has ended, with err, or that consume wants no more.
	over bool
	err  error
}

// follow is readInto, with the reading done by the poller.
func (s *socket) follow(body io.Reader, buffer []byte, consume Consumer) error {
	f := &s.follower
	f.mu.Lock()
	defer f.mu.Unlock()
	f.body, f.over, f.err, s.neverWait = body, false, nil, true
	for !f.over {
		f.consume = consume
		if s.readReady(buffer) {
			f.mu.Unlock()
			due := <-s.wake
			f.mu.Lock()
			// One signal may stand for several, so there may be more to read.
			s.due, s.drained = due, false
		}
	}
	f.consume, s.neverWait = nil, false
	return f.err
}

// readReady reads what has come, and reports that there is more to wait for. It stops short of that if the server
// sends faster than it reads, so that one stream cannot keep the poller from the others.
func (s *socket) readReady(buffer []byte) (waiting bool) {
	const mostReads = 8
	f := &s.follower
	for range mostReads {
		n, err := f.body.Read(buffer)
		if n > 0 && !f.consume(buffer[:n]) {
			f.over = true
			return false
		}
		if errors.Is(err, unix.EAGAIN) {
			return true
		} else if err != nil {
			f.over, f.err = true, err
			return false
		}
	}
	return false
}

// onReady is for the poller. It reads the socket if that is wanted, and leaves all else to the socket's goroutine.
func (s *socket) onReady(due Instant, buffer []byte) {
	f := &s.follower
	if f.mu.TryLock() {
		defer f.mu.Unlock()
		if f.consume != nil {
			if s.due, s.drained = due, false; s.readReady(buffer) {
				return
			}
			f.consume = nil
		}
	}
	s.signal(due)
}
