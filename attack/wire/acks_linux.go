//go:build linux && !portable

package wire

import (
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// Acknowledging every chunk is over a third of the cost of reading it, so under heavy load the kernel is told to
// acknowledge every second one. A server that leaves Nagle's algorithm on would then hold chunks back until the
// kernel's timer fires. So a trial on one stream first has to show that this server does not.
const (
	// beforeTimer is safely less than that timer's 40 ms.
	beforeTimer = 30 * time.Millisecond
	// smallSegment is less than any segment that Nagle's algorithm lets through as full.
	smallSegment = 512
	// The kernel goes back to prompt acknowledgements whenever its timer fires, so it is told again every few reads.
	renewEvery = 16

	trials, trialReads, proofsNeeded = 3, 12, 2
)

// A peer is what is known of how a server sends.
type peer struct {
	trials, proofs atomic.Int32
	onTrial        atomic.Bool
}

func (p *peer) sendsAtOnce() bool { return p.proofs.Load() >= proofsNeeded }

// acks decides when one socket acknowledges.
type acks struct {
	peer  *peer
	reads int
	// trialLeft is the number of reads left in this socket's trial.
	trialLeft int
	sent      uint32 // segments, as of the latest read
	owing     bool   // the latest segment was small, and has not been acknowledged
}

// thin is told of each read under heavy load: its size, and the time since the one before.
func (a *acks) thin(fd, size int, gap time.Duration) {
	switch p := a.peer; {
	case a.trialLeft > 0:
		a.continueTrial(fd, size, gap)
	case gap >= beforeTimer:
		return // the timer would acknowledge each chunk anyway
	case p.sendsAtOnce():
		if a.reads%renewEvery == 0 {
			acknowledge(fd, delayed)
		}
		a.reads++
	case p.trials.Load() < trials:
		a.beginTrial(fd)
	}
}

func (a *acks) beginTrial(fd int) {
	if taken := a.peer.onTrial.Swap(true); !taken {
		a.peer.trials.Add(1)
		a.trialLeft, a.sent, a.owing = trialReads, segmentsSent(fd), false
		acknowledge(fd, delayed)
	}
}

// continueTrial looks for a small segment that came while the one before was unacknowledged.
func (a *acks) continueTrial(fd, size int, gap time.Duration) {
	heldBack := a.owing && gap >= beforeTimer
	if a.owing && !heldBack && gap > 0 && size < smallSegment {
		a.peer.proofs.Add(1)
	}
	if a.trialLeft == 1 || heldBack || a.peer.sendsAtOnce() {
		a.restart(fd)
		return
	}
	sent := segmentsSent(fd)
	a.owing, a.sent = sent == a.sent && size < smallSegment, sent
	a.trialLeft--
}

// restart returns to prompt acknowledgements. Each request must, or else a server that waits for its response's head
// to be acknowledged would have that wait counted as TTFT.
func (a *acks) restart(fd int) {
	a.endTrial()
	acknowledge(fd, promptly)
}

func (a *acks) endTrial() {
	if a.trialLeft > 0 {
		a.peer.onTrial.Store(false)
	}
	*a = acks{peer: a.peer}
}

const delayed, promptly = 0, 1

func acknowledge(fd, when int) {
	_ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_QUICKACK, when) // only a closed socket refuses
}

// segmentsSent counts a socket's segments, acknowledgements included. If the kernel does not say, the result differs
// each time, so that a trial proves nothing.
func segmentsSent(fd int) uint32 {
	info, err := unix.GetsockoptTCPInfo(fd, unix.IPPROTO_TCP, unix.TCP_INFO)
	if err != nil || info.Segs_out == 0 {
		return uint32(Now())
	}
	return info.Segs_out
}
