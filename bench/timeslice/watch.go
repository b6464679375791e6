package timeslice

import (
	"time"

	"github.com/prometheus/procfs"
)

// An activity is how a server spent its time on some requests. It comes from the kernel's own
// accounts, read before and after, since looking in between would slow a server that uses every CPU.
type activity struct {
	// total leaves out the time for which the server was suspended.
	total time.Duration
	// ran and queued are the times for which each thread had a CPU, and waited for one.
	ran, queued map[thread]time.Duration
	// ranInAll includes threads that have ended, but is known only to a hundredth of a second.
	ranInAll time.Duration
}

// tick is how far the kernel's account of a running thread may lag.
const tick = 4 * time.Millisecond

// accounts reads the totals so far.
func (p *Process) accounts() activity {
	a := activity{ran: map[thread]time.Duration{}, queued: map[thread]time.Duration{}}
	for _, t := range p.threads() {
		stat, _ := t.Schedstat() // if the kernel does not tell, no thread is steady
		a.ran[t], a.queued[t] = time.Duration(stat.RunningNanoseconds), time.Duration(stat.WaitingNanoseconds)
	}
	for _, pid := range p.pids {
		if proc, err := procfs.NewProc(pid); err == nil {
			stat, _ := proc.Stat() // one that has just ended adds nothing
			a.ranInAll += time.Duration(stat.CPUTime() * float64(time.Second))
		}
	}
	return a
}

// watch returns the server's activity during work, which returns how long it had the server suspended.
func (p *Process) watch(work func() (suspended time.Duration, err error)) (activity, error) {
	before, began := p.accounts(), time.Now()
	suspended, err := work()
	total, a := time.Since(began)-suspended, p.accounts()
	a.total, a.ranInAll = total, a.ranInAll-before.ranInAll
	for t := range a.ran {
		a.ran[t], a.queued[t] = a.ran[t]-before.ran[t], a.queued[t]-before.queued[t]
	}
	return a, err
}

func undisturbed(work func() error) func() (time.Duration, error) {
	return func() (time.Duration, error) { return 0, work() }
}

// Watch finds the threads that compute while work has the server answer requests.
// Each launch must be watched before its first slice.
func (p *Process) Watch(work func() error) (err error) {
	const steadyShare, activeShare = 0.6, 0.2
	defer p.open()()
	p.seen, err = p.watch(undisturbed(work))
	p.steady, p.active = nil, nil
	var most time.Duration
	for _, ran := range p.seen.ran {
		most = max(most, ran)
	}
	for t, ran := range p.seen.ran {
		if ran.Seconds() <= activeShare*most.Seconds() {
			continue
		}
		p.active = append(p.active, t)
		if p.seen.share(p.seen.asleep(t)) < 1-steadyShare {
			p.steady = append(p.steady, t)
		}
	}
	return err
}

func (a activity) share(d time.Duration) float64 { return d.Seconds() / a.total.Seconds() }

func (a activity) asleep(t thread) time.Duration { return max(0, a.total-a.ran[t]-a.queued[t]) }

// waits returns how long each active thread slept. If the work moves from thread to thread, they count as one.
func (p *Process) waits(a activity) (waits []time.Duration) {
	if len(p.steady) == 0 {
		return []time.Duration{max(0, a.total-a.ranInAll)}
	}
	for _, t := range p.active {
		waits = append(waits, a.asleep(t))
	}
	return waits
}
