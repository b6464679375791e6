//go:build unix

package e2e

import (
	"flag"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"screen/internal/sim"
)

var soak = flag.Duration("soak", 0, "how long TestSoak runs")

func TestSoak(t *testing.T) {
	if *soak == 0 {
		t.Skip("give -soak 15m")
	}
	u := newUser(t)
	u.timeLimit = *soak + time.Minute
	server := u.simulate(func(c *sim.Config) {
		c.As, c.FaultRate, c.Step, c.Noise = "vllm", 0.1, 10*time.Millisecond, 0.1
	})
	// A quit signal makes Go list its goroutines, which is the only view of them from outside.
	j := u.start("exec screen -c 64 --duration 10s --repeat 1000000 --input-tokens 256 --output-tokens 32 " +
		"--format table")
	process, err := procfs.NewProc(j.cmd.Process.Pid)
	if err != nil {
		t.Skip(err)
	}
	const thirds, samples = 3, 50
	var peaks [thirds]struct{ megabytes, descriptors, threads int }
	for i := range thirds * samples {
		time.Sleep(*soak / (thirds * samples))
		stat, _ := process.Stat()
		descriptors, _ := process.FileDescriptorsLen()
		peak := &peaks[i/samples]
		peak.megabytes = max(peak.megabytes, stat.ResidentMemory()>>20)
		peak.descriptors = max(peak.descriptors, descriptors)
		peak.threads = max(peak.threads, stat.NumThreads)
	}
	_ = j.cmd.Process.Signal(syscall.SIGQUIT)
	goroutines := strings.Count(j.wait().stderr.String(), "\ngoroutine ")
	truth, first, last := server.Truth(), peaks[0], peaks[thirds-1]
	t.Logf("%d requests and %d faults; peaks by third %+v; %d goroutines at the end",
		truth.Requests, truth.Failed, peaks, goroutines)
	if last.megabytes > first.megabytes*12/10 || last.descriptors > first.descriptors+8 {
		t.Errorf("the peaks went from %+v to %+v, want at most 20%% more memory and 8 more descriptors", first, last)
	}
	if goroutines == 0 || goroutines > 64+40 {
		t.Errorf("got %d goroutines, want one for each of 64 streams and at most 40 more", goroutines)
	}
}
