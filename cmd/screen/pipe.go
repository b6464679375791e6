package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"screen/result"
	"screen/runfile"
)

// hasPipedInput reports that stdin is neither a terminal nor the null device.
func (a *app) hasPipedInput() bool {
	file, ok := a.stdin.(*os.File)
	if !ok {
		return a.stdin != nil
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice == 0
}

// readStdin reads to the end, even past an error, so that the run that feeds it never waits.
func (a *app) readStdin(ctx context.Context, detail runfile.Detail) ([]*result.Run, error) {
	runs, err := interruptibly(ctx, func() ([]*result.Run, error) {
		runs, err := runfile.Read(a.stdin, "stdin", detail)
		_, _ = io.Copy(io.Discard, a.stdin)
		return runs, err
	})
	if errors.Is(err, runfile.ErrNoRun) {
		err = fmt.Errorf("%w; pipe in a sweep's log, which --format jsonl asks for outright", err)
	}
	return runs, err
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

// A pipeState is what watching a pipe showed.
type pipeState int

const (
	pipeIdle   pipeState = iota // no other process was writing to it
	pipeEnded                   // its writers have ended, and sent no run
	pipeShared                  // the same, but the caller reads it too, as a "while read" loop does
	pipeShowsRun
	pipeUnseen // only reading can tell
)

// awaitFeeder waits for a pipe that no operand names, as in "screen --label B | screen diff A B".
func (f *finder) awaitFeeder(ctx context.Context) error {
	file, ok := f.stdin.(*os.File)
	if !ok {
		return nil
	}
	if info, err := file.Stat(); err != nil || info.Mode()&fs.ModeNamedPipe == 0 {
		return nil //nolint:nilerr // a closed stdin feeds nothing
	}
	const noticeable = 2 * time.Second
	notice := time.AfterFunc(noticeable, func() {
		f.tell("waiting for the pipe on stdin to end; if no run is coming through it, add < %s", os.DevNull)
	})
	defer notice.Stop()
	state, err := watchPipe(ctx, file)
	if f.pipe = state; err != nil || state != pipeShowsRun && state != pipeUnseen {
		return err
	}
	if state == pipeShowsRun {
		notice.Stop()
	}
	f.piped, err = f.readStdin(ctx, f.detail)
	switch {
	case errors.Is(err, runfile.ErrEmpty):
		return nil
	case errors.Is(err, runfile.ErrNoRun):
		return fmt.Errorf("%w, or add < %s", err, os.DevNull)
	}
	return err
}
