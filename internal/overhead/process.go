//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// A process runs on one core, in a group with all that it starts.
type process struct {
	pid     int
	started time.Time
	logFile string
	// exited is closed when the first process has ended; wait still has to reap it.
	exited chan struct{}
}

// usage is what a process and its descendants took.
type usage struct {
	started   time.Time
	wall, cpu time.Duration
	peakBytes uint64
}

func start(cpu int, dir, name string, command ...string) (*process, error) {
	// Orphans become this process's children, so their CPU time is not lost.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, err
	}
	output, err := os.Create(filepath.Join(dir, name+".log"))
	if err != nil {
		return nil, err
	}
	defer output.Close()
	cmd := exec.Command("taskset", append([]string{"-c", strconv.Itoa(cpu)}, command...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, output, output
	cmd.Env = append(cmd.Environ(), "SCREEN_DIR="+filepath.Join(dir, "store"), "VLLM_NO_USAGE_STATS=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	p := &process{started: time.Now(), logFile: output.Name(), exited: make(chan struct{})}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p.pid = cmd.Process.Pid
	go func() {
		defer close(p.exited)
		for unix.Waitid(unix.P_PID, p.pid, nil, unix.WEXITED|unix.WNOWAIT, nil) == unix.EINTR {
		}
	}()
	return p, cmd.Process.Release()
}

// wait samples the group's memory until the process ends, or ctx does.
func (p *process) wait(ctx context.Context) (usage, error) {
	var peak uint64
	samples := time.NewTicker(200 * time.Millisecond)
	defer samples.Stop()
	for running := true; running; {
		select {
		case <-samples.C:
			peak = max(peak, residentBytes(p.pid))
		case <-p.exited:
			running = false
		case <-ctx.Done():
			running = false
		}
	}
	u, status := p.stop()
	u.peakBytes = max(u.peakBytes, peak)
	switch {
	case ctx.Err() != nil:
		return u, ctx.Err()
	case status != 0:
		return u, p.failure(fmt.Errorf("exit status %d", status.ExitStatus()))
	}
	return u, nil
}

// stop ends what is left of the group, and adds up what it took.
func (p *process) stop() (u usage, status unix.WaitStatus) {
	u.started, u.wall = p.started, time.Since(p.started)
	_ = unix.Kill(-p.pid, unix.SIGKILL) // The id cannot have been reused, as the leader is not reaped yet.
	<-p.exited
	for {
		var ended unix.WaitStatus
		var took unix.Rusage
		pid, err := unix.Wait4(-p.pid, &ended, 0, &took)
		if err == unix.EINTR {
			continue
		}
		if err != nil { // No process of the group is left.
			return u, status
		}
		if pid == p.pid {
			status = ended
		}
		u.cpu += time.Duration(took.Utime.Nano() + took.Stime.Nano())
		u.peakBytes = max(u.peakBytes, uint64(took.Maxrss)<<10)
	}
}

func (p *process) output() string {
	text, _ := os.ReadFile(p.logFile)
	return string(text)
}

// failure adds the end of the process's output to err.
func (p *process) failure(err error) error {
	output := p.output()
	return fmt.Errorf("%w\n%s", err, output[max(0, len(output)-1500):])
}

// residentBytes adds up the memory of a tree of processes. Mapped files are
// mostly libraries that they share, so only the largest such figure counts.
func residentBytes(root int) uint64 {
	var private, files uint64
	for tree := []int{root}; len(tree) > 0; tree = tree[1:] {
		proc, err := procfs.NewProc(tree[0])
		if err != nil {
			continue
		}
		if status, err := proc.NewStatus(); err == nil {
			private, files = private+status.RssAnon, max(files, status.RssFile)
		}
		tree = append(tree, children(tree[0])...)
	}
	return private + files
}

func children(pid int) (pids []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(text)) {
			if child, err := strconv.Atoi(field); err == nil {
				pids = append(pids, child)
			}
		}
	}
	return pids
}
