package timeslice

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"time"
)

// Slices cancel noise that slows both servers alike. Processes that compete for the CPUs do not: the kernel leaves one
// server's threads together on a CPU, and not the other's. So both stay suspended while such a burst lasts.

const (
	// longestBurst is how long other work is waited out before it is taken to be there to stay.
	longestBurst = 10 * time.Second
	// waitingPerRunning limits the waiting on a machine that is seldom quiet.
	waitingPerRunning = 6
)

// patience decides how long to wait for free CPUs.
type patience struct {
	// waited and ran add up over all rounds.
	waited, ran time.Duration
	// lasting says that the machine has been busy ever since a wait ran out.
	lasting bool
}

// expectsBursts reports a machine on which much time has gone to waiting them out.
func (p *patience) expectsBursts() bool { return !p.lasting && p.waited > p.ran }

// await returns once isQuiet, or when waiting is no longer worth it.
func (p *patience) await(ctx context.Context, isQuiet func() bool) {
	const lookEvery = 200 * time.Microsecond
	limit := min(longestBurst, 2*longestBurst+waitingPerRunning*p.ran-p.waited)
	if p.lasting {
		limit = 5 * lookEvery // the server that was just suspended takes a moment to stop
	}
	began := time.Now()
	quiet := isQuiet()
	for ; !quiet && time.Since(began) < limit && ctx.Err() == nil; quiet = isQuiet() {
		nap(max(lookEvery, min(time.Since(began)/4, 5*time.Millisecond)))
	}
	p.waited, p.lasting = p.waited+time.Since(began), !quiet
}

// isQuietFor returns a test of whether any of some suspended servers would find a free CPU for each of its threads.
func isQuietFor(servers ...*Process) func() bool {
	needed := 1
	for _, p := range servers {
		needed = max(needed, len(p.active))
	}
	return func() bool { return othersRunning() <= max(0, runtime.NumCPU()-needed) }
}

// othersRunning returns how many threads on this machine want a CPU, beside the caller's. It is 0 if unknown.
func othersRunning() int {
	line, _ := os.ReadFile("/proc/loadavg")
	var average float64
	running := 1
	_, _ = fmt.Sscanf(string(line), "%f %f %f %d/", &average, &average, &average, &running)
	return running - 1
}
