package timeslice

import (
	"context"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"time"

	"screen/attack"
	"screen/result"
)

// meanSlice is short enough for a machine's noise to last through both sides' slices, and long enough for the cost of
// a switch, and of the caches that it spoils, to be small.
const meanSlice = 20 * time.Millisecond

func sliceLength() time.Duration { return meanSlice/4 + rand.N(meanSlice*3/2) }

// A Share is one server's part in a pair of rounds.
type Share struct {
	// Clock runs only while the server does.
	Clock attack.OwnClock
	// Polling counts the slices that ended with the server asking for the time or for news, over all that were cut.
	// It may be read after End.
	Polling result.Ratio

	process *Process
	// These are closed when the round is ready, at its first slice, when it has ended, and when both have.
	ready, begun, ended, over chan struct{}
	setBegun, setEnded        func()
	// waitingSince is when the server was first seen not to compute, or zero if it last did.
	waitingSince time.Time
	// cut says that the last slice ended in the middle of the server's work.
	cut bool
}

// Begin says that the round is ready, and returns at its first slice.
func (s *Share) Begin() {
	s.Clock.Stop()
	close(s.ready)
	<-s.begun
}

// End says that the round is over. It returns when the other's is too, and both servers run freely.
func (s *Share) End() {
	s.setEnded()
	<-s.over
}

func newShare(p *Process, over chan struct{}) *Share {
	s := &Share{
		process: p, ready: make(chan struct{}), begun: make(chan struct{}), ended: make(chan struct{}), over: over,
	}
	s.setBegun, s.setEnded = sync.OnceFunc(func() { close(s.begun) }), sync.OnceFunc(func() { close(s.ended) })
	return s
}

// A Pair is two servers that share the CPUs.
type Pair struct {
	Servers  [2]*Process
	patience patience
}

// Alternate calls round for both servers at once, and returns when both calls have. Before Begin and after End the
// servers run freely. In between they take turns. A call that returns early leaves the machine to the other.
// Until patient ends, both also stay suspended while other processes need the CPUs.
func (p *Pair) Alternate(patient context.Context, round func(side int, share *Share)) {
	over := make(chan struct{})
	var shares [2]*Share
	var rounds sync.WaitGroup
	for i, server := range p.Servers {
		shares[i] = newShare(server, over)
		rounds.Go(func() {
			defer shares[i].setEnded()
			round(i, shares[i])
		})
	}
	defer rounds.Wait()
	defer close(over)
	for _, s := range shares {
		select {
		case <-s.ready:
		case <-s.ended:
		}
	}
	// A server that has no work is suspended too, since its threads may spin.
	for _, s := range shares {
		defer s.process.open()()
		defer s.resume()
		s.suspend()
	}

	first := rand.N(2)
	p.takeTurns(patient, shares[first], shares[1-first])
}

func (p *Pair) takeTurns(patient context.Context, a, b *Share) {
	isQuiet := isQuietFor(a.process, b.process)
	for !a.hasEnded() || !b.hasEnded() {
		length := sliceLength()
		for _, s := range []*Share{a, b} {
			if !s.hasEnded() {
				p.patience.await(patient, isQuiet)
				s.run(length, &p.patience)
			}
		}
	}
}

// run gives the server a slice. It lasts for the given time or until a burst, and then until the server computes.
func (s *Share) run(length time.Duration, calm *patience) {
	s.lookForPolling()
	began := time.Now()
	s.resume()
	s.setBegun()
	if calm.expectsBursts() {
		s.awaitBurst(length)
	} else {
		s.await(length)
	}
	s.cut = !s.hasEnded() && s.awaitComputing()
	if s.cut || s.hasEnded() {
		s.suspend()
	}
	calm.ran += time.Since(began)
}

// lookForPolling looks at where the last slice left the server. Its threads have had time to stop by now.
func (s *Share) lookForPolling() {
	if !s.cut {
		return
	}
	s.Polling.Over++
	if slices.ContainsFunc(s.process.busy, s.process.wasPolling) {
		s.Polling.Sum++
	}
}

// await returns after some time, or when the round ends.
func (s *Share) await(length time.Duration) {
	select {
	case <-s.ended:
	case <-time.After(length):
	}
}

// awaitBurst is await, but also returns once other work starts. The looks cost a
// little CPU, and spare a short round the rest of a slice that would be twice as slow.
func (s *Share) awaitBurst(length time.Duration) {
	const lookEvery = 4 * time.Millisecond
	room := max(runtime.NumCPU(), len(s.process.active))
	for ends := time.Now().Add(length); time.Now().Before(ends) && !s.hasEnded(); {
		nap(max(0, min(lookEvery, time.Until(ends))))
		if othersRunning() > room {
			return
		}
	}
}

// awaitComputing reports whether the server may be suspended. One that goes on waiting is left
// running, and its clock with it, so that a server that hangs does not keep the other suspended.
func (s *Share) awaitComputing() bool {
	const lookEvery, longestWait = 500 * time.Microsecond, time.Second
	for !s.process.computing() {
		if s.waitingSince.IsZero() {
			s.waitingSince = time.Now()
		}
		if time.Since(s.waitingSince) > longestWait {
			return s.process.anyRunnable() // its work may have moved to other threads
		}
		if s.await(lookEvery); s.hasEnded() {
			break
		}
	}
	s.waitingSince = time.Time{}
	return true
}

func (s *Share) hasEnded() bool {
	select {
	case <-s.ended:
		return true
	default:
		return false
	}
}

// The clock comes first in both of these, since a thread that a signal wakes may take this one's CPU.

func (s *Share) suspend() {
	s.Clock.Stop()
	s.process.suspend()
}

func (s *Share) resume() {
	s.Clock.Resume()
	s.process.resume()
}
