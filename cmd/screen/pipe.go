package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"screen/result"
	"screen/runfile"
)

// In "screen --label B | screen diff A B" no operand names the pipe, yet B means the run that is still being made. So
// diff and report wait for the pipe. The simple way, to read it to its end, would hang under a caller that leaves stdin
// open, and would eat the list of a "while read" loop. On Linux watchPipe tells those apart; elsewhere it is read.

// A pipeState is what watching a pipe showed.
type pipeState int

const (
	pipeIdle   pipeState = iota // no other process was writing to it
	pipeEnded                   // its writers have ended, and sent no run
	pipeShared                  // the same, but the caller reads it too, as a "while read" loop does
	pipeHasRun
	pipeUnseen // only reading can tell
)

// statOf returns nil for a stream that is no open file.
func statOf(stream any) fs.FileInfo {
	file, _ := stream.(*os.File)
	info, _ := file.Stat()
	return info
}

// hasPipedInput reports that stdin is neither a terminal nor the null device.
func (a *app) hasPipedInput() bool {
	info := statOf(a.stdin)
	return info != nil && info.Mode()&fs.ModeCharDevice == 0
}

// readStdin reads to the end, even past an error, so that the run that feeds it never waits.
func (f *finder) readStdin(ctx context.Context) (err error) {
	f.piped, err = interruptibly(ctx, func() ([]*result.Run, error) {
		runs, err := f.reader.Read(f.stdin, "stdin")
		_, _ = io.Copy(io.Discard, f.stdin)
		return runs, err
	})
	if errors.Is(err, runfile.ErrNoRun) {
		return fmt.Errorf("%w; pipe in a sweep's log, which --format jsonl asks for outright", err)
	}
	return err
}

// interruptibly gives up on a call that blocks, once the program is about to end.
func interruptibly[T any](ctx context.Context, call func() (T, error)) (T, error) {
	var value, none T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = call()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return none, ctx.Err()
	case err := <-done:
		return value, err
	}
}

// awaitPipe waits for a pipe that no operand names, and takes the runs that it brings.
func (f *finder) awaitPipe(ctx context.Context, operands []string) (err error) {
	if info := statOf(f.stdin); info == nil || info.Mode()&fs.ModeNamedPipe == 0 {
		return nil
	}
	f.noteFiles(operands)
	notice := time.AfterFunc(2*time.Second, func() {
		f.tell("waiting for the pipe on stdin to end; if no run is coming through it, add < %s", os.DevNull)
	})
	defer notice.Stop()
	f.pipe, err = watchPipe(ctx, f.stdin.(*os.File))
	if f.pipe == pipeHasRun {
		notice.Stop()
	} else if f.pipe != pipeUnseen {
		return err
	}
	err = f.readStdin(ctx)
	switch {
	case errors.Is(err, runfile.ErrEmpty):
		return nil
	case errors.Is(err, runfile.ErrNoRun):
		return fmt.Errorf("%w, or add < %s", err, os.DevNull)
	}
	return err
}

// noteFiles notes the state of every file that the operands could mean, for savedMeanwhile.
func (f *finder) noteFiles(operands []string) {
	paths, _ := f.store.Files() // a store that cannot be read gives no run later either
	for _, operand := range operands {
		paths = append(paths, pathsOf(operand)...)
	}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			f.filesBefore = append(f.filesBefore, info)
		}
	}
}

// savedMeanwhile reports that a run's file was made or changed during the wait. It asks no clock.
func (f *finder) savedMeanwhile(run *result.Run) bool {
	now, err := os.Stat(run.File)
	return err == nil && !slices.ContainsFunc(f.filesBefore, func(before fs.FileInfo) bool {
		return os.SameFile(before, now) && before.Size() == now.Size() && before.ModTime().Equal(now.ModTime())
	})
}

// checkPipeMadeCandidate refuses a pipeline that broke off early, since an old run would be judged in its place.
func (f *finder) checkPipeMadeCandidate(base, head side) error {
	if f.piped != nil && !slices.ContainsFunc(head, func(r *result.Run) bool { return hasID(f.piped, r.ID) }) {
		return fmt.Errorf("a run labelled %q was piped in, but the candidate %q was not, and may be an old run; "+
			"measure it in the pipe too, or write - for the piped run", f.piped[0].Label, head[0].Label)
	}
	isOld := f.pipe == pipeEnded && !slices.ContainsFunc(head, f.savedMeanwhile)
	if f.pipe == pipeShared {
		// The pipe may have carried only a loop's list. A baseline newer than the candidate is the sign of a pipeline.
		_, byLast := f.order(base, head)
		isOld = byLast > 0
	}
	if isOld {
		return fmt.Errorf("the command that was piped in has ended without measuring the candidate %q, "+
			"which is an old run; measure it in the pipe, or add < %s", head[0].Label, os.DevNull)
	}
	return nil
}
