//go:build linux && !portable

package wire

import (
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// Acknowledging every chunk is over a third of the cost of reading it, so under
// heavy load the kernel is told to acknowledge every second one. A server that
// leaves Nagle's algorithm on would then hold chunks back until the kernel's
// timer fires. So one stream first has to show that this server does not.
const (
	// beforeTimer is safely less than that timer's 40 ms.
	beforeTimer = 30 * time.Millisecond
	// smallSegment is less than any segment that Nagle's algorithm lets through as full.
	smallSegment = 512

	trials, trialReads, proofsNeeded = 3, 12, 2
	// The kernel goes back to prompt acknowledgements whenever its timer fires.
	renewEvery = 16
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
	sent      uint32
	owing     bool // an acknowledgement of the latest small segment
}

// thin is told of each read under heavy load: its size, and the time since the one before.
func (a *acks) thin(fd, size int, gap time.Duration) {
	switch p := a.peer; {
	case a.trialLeft > 0:
		a.try(fd, size, gap)
	case gap >= beforeTimer:
	case p.sendsAtOnce():
		if a.reads%renewEvery == 0 {
			acknowledgePromptly(fd, false)
		}
		a.reads++
	case p.trials.Load() < trials && !p.onTrial.Swap(true):
		p.trials.Add(1)
		a.trialLeft, a.sent, a.owing = trialReads, segmentsSent(fd), false
		acknowledgePromptly(fd, false)
	}
}

// try looks for a small segment that came while the one before was unacknowledged.
func (a *acks) try(fd, size int, gap time.Duration) {
	heldBack := a.owing && gap >= beforeTimer
	if a.owing && !heldBack && gap > 0 && size < smallSegment {
		a.peer.proofs.Add(1)
	}
	sent := segmentsSent(fd)
	a.owing, a.sent = sent == a.sent && size < smallSegment, sent
	if a.trialLeft--; a.trialLeft == 0 || heldBack || a.peer.sendsAtOnce() {
		a.restart(fd)
	}
}

// restart returns to prompt acknowledgements, as each request must: the wait
// for that of the response's headers would otherwise count as TTFT.
func (a *acks) restart(fd int) {
	a.endTrial()
	acknowledgePromptly(fd, true)
}

func (a *acks) endTrial() {
	if a.sent != 0 {
		a.peer.onTrial.Store(false)
	}
	*a = acks{peer: a.peer}
}

func acknowledgePromptly(fd int, promptly bool) {
	value := 0
	if promptly {
		value = 1
	}
	_ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_QUICKACK, value) // only a closed socket refuses
}

// segmentsSent is never the same twice if the kernel does not say.
func segmentsSent(fd int) uint32 {
	info, err := unix.GetsockoptTCPInfo(fd, unix.IPPROTO_TCP, unix.TCP_INFO)
	if err != nil || info.Segs_out == 0 {
		return uint32(Now()) | 1
	}
	return info.Segs_out
}
