package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"screen/runfile"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// watchPipe waits until a pipe shows the start of a run, or has no feeder left. It takes
// nothing out, so the list of a "while read" loop around this program stays whole.
func watchPipe(ctx context.Context, pipe *os.File) (pipeState, error) {
	capacity, sizeErr := unix.FcntlInt(pipe.Fd(), unix.F_GETPIPE_SZ, 0)
	name, nameErr := os.Readlink(fmt.Sprint("/proc/self/fd/", pipe.Fd()))
	// Pages fill unevenly, so a writer can block well short of the capacity.
	nearlyFull := capacity / 4
	var feeders []procfs.Proc
	state := pipeIdle
	for ticks := time.Tick(50 * time.Millisecond); ; {
		// Searching every process at every tick would disturb the measurement that is being waited for.
		var searchErr error
		feeders = writersAmong(feeders, name)
		if len(feeders) == 0 {
			feeders, searchErr = feedersOf(name)
		}
		if len(feeders) == 0 { // a feeder may have passed the pipe to a new child during that search
			feeders, searchErr = feedersOf(name)
		}
		text, peekErr := peek(pipe, nearlyFull)
		switch {
		case errors.Join(sizeErr, nameErr, searchErr, peekErr) != nil:
			return pipeUnseen, nil //nolint:nilerr // as in a sandbox without /proc
		case runfile.ShowsRun(text):
			return pipeShowsRun, nil
		case len(feeders) == 0:
			return state, nil
		case len(text) == nearlyFull:
			return state, fmt.Errorf("stdin is filling with text that is no run, so its writer cannot be waited for; "+
				"send that text elsewhere, or add < %s", os.DevNull)
		}
		select {
		case <-ctx.Done():
			return state, ctx.Err()
		case <-ticks:
			state = pipeEnded
			if callers, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/0", os.Getppid())); callers == name {
				state = pipeShared
			}
		}
	}
}

// feedersOf returns the processes that can write to a pipe, other than this one and its
// ancestors. Those are waiting for it to end, as does a caller that keeps stdin open and idle.
func feedersOf(pipe string) ([]procfs.Proc, error) {
	var callers []int
	for process, err := procfs.Self(); err == nil; {
		callers = append(callers, process.PID)
		stat, _ := process.Stat() // a process that cannot be seen has the parent 0, which ends the walk
		process, err = procfs.NewProc(stat.PPID)
	}
	all, err := procfs.AllProcs()
	others := slices.DeleteFunc(all, func(p procfs.Proc) bool { return slices.Contains(callers, p.PID) })
	return writersAmong(others, pipe), err
}

func writersAmong(processes []procfs.Proc, pipe string) (writers []procfs.Proc) {
	for _, process := range processes {
		descriptors, _ := process.FileDescriptors() // it has ended, or is another user's
		if slices.ContainsFunc(descriptors, func(fd uintptr) bool { return writesTo(process, fd, pipe) }) {
			writers = append(writers, process)
		}
	}
	return writers
}

// writesTo goes by the link in /proc, whose mode is that with which the descriptor was opened.
func writesTo(process procfs.Proc, fd uintptr, pipe string) bool {
	link := fmt.Sprintf("/proc/%d/fd/%d", process.PID, fd)
	if target, _ := os.Readlink(link); target != pipe {
		return false
	}
	info, err := os.Lstat(link)
	return err == nil && info.Mode()&0o600 == 0o200
}

// peek returns up to limit bytes that wait in a pipe, and leaves them there.
func peek(pipe *os.File, limit int) ([]byte, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	_, err = unix.Tee(int(pipe.Fd()), int(writer.Fd()), limit, unix.SPLICE_F_NONBLOCK)
	writer.Close()
	if err != nil && !errors.Is(err, unix.EAGAIN) {
		return nil, err
	}
	return io.ReadAll(reader)
}
