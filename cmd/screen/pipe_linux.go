package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"screen/runfile"
)

// watchPipe waits until a pipe shows the start of a run, or has no writer left but this program's callers.
// It takes nothing out of the pipe. The kernel signals only the end of all writers, so it has to look in /proc.
func watchPipe(ctx context.Context, pipe *os.File) (pipeState, error) {
	capacity, sizeErr := unix.FcntlInt(pipe.Fd(), unix.F_GETPIPE_SZ, 0)
	name, nameErr := os.Readlink(fmt.Sprint("/proc/self/fd/", pipe.Fd()))
	nearlyFull := capacity / 4 // pages fill unevenly, so a writer can block well short of the capacity
	var writers []procfs.Proc
	for state := pipeIdle; ; {
		var searchErr error
		writers, searchErr = findWriters(name, writers)
		text, peekErr := peek(pipe, nearlyFull)
		switch {
		case errors.Join(sizeErr, nameErr, searchErr, peekErr) != nil:
			return pipeUnseen, nil //nolint:nilerr // as in a sandbox without /proc
		case runfile.ShowsRun(text):
			return pipeHasRun, nil
		case len(writers) == 0:
			return state, nil
		case len(text) == nearlyFull:
			return state, fmt.Errorf("stdin is filling with text that is no run, so its writer cannot be waited for; "+
				"send that text elsewhere, or add < %s", os.DevNull)
		}
		select {
		case <-ctx.Done():
			return state, ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
		state = pipeEnded
		if callersStdin, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/0", os.Getppid())); callersStdin == name {
			state = pipeShared
		}
	}
}

// findWriters returns processes that can write to a pipe, other than this one and its ancestors, which are waiting for
// it to end. It tries the known writers first, since a search of every process would disturb their measurement.
func findWriters(pipe string, known []procfs.Proc) ([]procfs.Proc, error) {
	isNoWriter := func(process procfs.Proc) bool {
		descriptors, _ := process.FileDescriptors() // it has ended, or is another user's
		return !slices.ContainsFunc(descriptors, func(fd uintptr) bool { return writesTo(process, fd, pipe) })
	}
	writers := slices.DeleteFunc(known, isNoWriter)
	// A writer may hand the pipe to a new child and end during a search, so an empty search is repeated.
	for search := 0; search < 2 && len(writers) == 0; search++ {
		others, err := allButAncestors()
		if err != nil {
			return nil, err
		}
		writers = slices.DeleteFunc(others, isNoWriter)
	}
	return writers, nil
}

func allButAncestors() ([]procfs.Proc, error) {
	var ancestors []int
	for process, err := procfs.Self(); err == nil; {
		ancestors = append(ancestors, process.PID)
		stat, _ := process.Stat() // a process that cannot be seen has the parent 0, which ends the walk
		process, err = procfs.NewProc(stat.PPID)
	}
	all, err := procfs.AllProcs()
	return slices.DeleteFunc(all, func(p procfs.Proc) bool { return slices.Contains(ancestors, p.PID) }), err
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
