package timeslice

import (
	"slices"
	"sync"
	"time"
)

// An activity is how a server spent its time on some requests.
type activity struct {
	// working is the time in which it computed, or was ready to.
	working time.Duration
	// waiting is the time in between, and total also has the time before and after. Suspensions are in none.
	waiting, total time.Duration
}

func (a *activity) add(other activity) {
	a.working, a.waiting, a.total = a.working+other.working, a.waiting+other.waiting, a.total+other.total
}

// Watch looks at the server's threads while work has it answer requests. It remembers which of them compute,
// so each launch must be watched before its first slice.
func (p *Process) Watch(work func() error) (err error) {
	defer p.open()()
	p.seen, err = p.watch(work, func() {})
	return err
}

// watch calls between after each look.
func (p *Process) watch(work func() error, between func()) (activity, error) {
	const lookEvery = time.Millisecond
	var workErr error
	var worker sync.WaitGroup
	done := make(chan struct{})
	worker.Go(func() {
		defer close(done)
		workErr = work()
	})
	defer worker.Wait()

	log := threadLog{runnableFor: map[thread]time.Duration{}}
	for since := time.Now(); !sleep(lookEvery, done); since = time.Now() {
		running, waiting := p.look()
		log.add(running, waiting, time.Since(since))
		between()
	}
	const steadyShare, activeShare = 0.6, 0.2
	p.steady, p.active = log.runnableIn(steadyShare), log.runnableIn(activeShare)
	return log.activity, workErr
}

// look returns the runnable threads, and whether the server waits for something.
func (p *Process) look() (running []thread, waiting bool) {
	running = slices.DeleteFunc(p.threads(), func(t thread) bool { return !t.isRunnable() })
	return running, len(running) == 0 || slices.ContainsFunc(p.active, thread.waitsOutside)
}

// A threadLog adds up looks.
type threadLog struct {
	activity
	runnableFor map[thread]time.Duration
	// waitingSinceWork becomes waiting only if more work follows.
	waitingSinceWork time.Duration
}

func (l *threadLog) add(running []thread, waiting bool, span time.Duration) {
	l.total += span
	if waiting {
		l.waitingSinceWork += span
		return
	}
	if l.working > 0 {
		l.waiting += l.waitingSinceWork
	}
	l.waitingSinceWork = 0
	l.working += span
	for _, t := range running {
		l.runnableFor[t] += span
	}
}

// runnableIn returns the threads that were runnable in over a share of the working time.
func (l *threadLog) runnableIn(share float64) (threads []thread) {
	for t, span := range l.runnableFor {
		if span.Seconds() > share*l.working.Seconds() {
			threads = append(threads, t)
		}
	}
	return threads
}

// sleep returns early, and true, once done is closed.
func sleep(d time.Duration, done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	case <-time.After(d):
		return false
	}
}
