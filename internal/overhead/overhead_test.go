//go:build linux

package main

import (
	"context"
	"errors"
	"math"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"screen/internal/sim"
)

func TestBaselineReportsWhatTheSimulatorWrote(t *testing.T) {
	dir, c := t.TempDir(), sim.Defaults()
	c.Step, c.HTTPSCert = ms, filepath.Join(dir, "cert.pem")
	simulator, err := sim.Start("127.0.0.1:0", c)
	if err != nil {
		t.Fatal(err)
	}
	defer simulator.Close()
	t.Chdir(dir)
	baseline, _ := choose(clients, []string{baselineName})
	l := load{streams: 2, requests: 5, tokens: 4, https: true}
	command := baseline[0].command(l, &server{url: simulator.URL(), cert: c.HTTPSCert}, "")
	if err := run(t.Context(), command[1:], nil); err != nil {
		t.Fatal(err)
	}
	r, err := baseline[0].readReport(dir)
	truth := simulator.Truth()
	if err != nil || r.completed != 5 || truth.Chunks != 20 || r.ttftP50 < 10 || !(r.gapP99 >= r.gapP50) {
		t.Errorf("got %+v, error %v and the truth %+v; want 5 requests, 20 chunks, a TTFT of 10 ms or more, and gaps",
			r, err, truth)
	}
}

func TestFloorReadsEveryResponse(t *testing.T) {
	simulator, err := sim.Start("127.0.0.1:0", sim.Defaults())
	if err != nil {
		t.Fatal(err)
	}
	defer simulator.Close()
	t.Chdir(t.TempDir())
	err = runFloor([]string{"--url", simulator.URL(), "--streams", "2", "--requests", "5", "--output-tokens", "4"})
	if chunks := simulator.Truth().Chunks; err != nil || chunks != 20 {
		t.Errorf("got %d chunks and the error %v, want 20 and none", chunks, err)
	}
}

func TestTable(t *testing.T) {
	withGap := func(gap float64) sample {
		return sample{
			report: report{gapP50: gap, ttftP50: math.NaN()},
			truth:  sim.Truth{Chunks: 100_000, Gap: &sim.Percentiles{P50: 10}},
			usage:  usage{cpu: 3 * time.Second}, startCPU: time.Second,
		}
	}
	rows := []*row{
		{client: client{name: "a"}, samples: []sample{withGap(9), withGap(10), withGap(12)}},
		{client: client{name: "b"}, load: load{label: "x"}, err: errors.New("crashed")},
	}
	var out strings.Builder
	s := scenario{columns: []column{cpuPerChunk, gapP50Error, ttftError}}
	if err := writeTable(&out, s, rows, 1); err != nil {
		t.Fatal(err)
	}
	got := strings.Join(strings.Fields(out.String()), " ")
	if want := "| a | 20.0 µs | -10.00% | n/a | | b, x | failed | failed | failed |"; !strings.HasSuffix(got, want) {
		t.Errorf("got %s, want it to end in %s", got, want)
	}
}

func startShell(t *testing.T, commands string) *process {
	t.Helper()
	if _, err := exec.LookPath("taskset"); err != nil {
		t.Skip(err)
	}
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		t.Fatal(err)
	}
	cpu := 0
	for !allowed.IsSet(cpu) {
		cpu++
	}
	p, err := start(cpu, t.TempDir(), "sh", "sh", "-c", commands)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestAnOrphansCPUCounts(t *testing.T) {
	// The orphan spins until the kernel has charged it ten ticks of 10 ms.
	p := startShell(t, `mkfifo done
		( (until read -r _ _ _ _ _ _ _ _ _ _ _ _ _ user system _ </proc/self/stat && [ $((user+system)) -ge 10 ]
		   do :; done
		   echo >done) & )
		read -r _ <done`)
	if u, err := p.wait(t.Context()); err != nil || u.cpu < 90*ms || u.peakBytes == 0 {
		t.Errorf("got %+v and error %v, want 90 ms of CPU or more, and some memory", u, err)
	}
}

func TestFailuresAreReported(t *testing.T) {
	_, err := startShell(t, "echo broken; exit 3").wait(t.Context())
	if want := "exit status 3\nbroken\n"; err == nil || err.Error() != want {
		t.Errorf("a failed client gave %v, want %q", err, want)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := startShell(t, "sleep 600 & sleep 600").wait(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("a client that hangs gave %v, want %v", err, context.Canceled)
	}
}
