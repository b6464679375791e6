package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"screen/report"
	"screen/result"
)

// A finder turns operands into runs.
type finder struct {
	*app
	detail result.Detail
	piped  []*result.Run
}

func detailFor(format report.Format, style report.Options) result.Detail {
	if format.NeedsRequests(style) {
		return result.WithRequests
	}
	return result.RoundsOnly
}

// hasPipedInput reports that stdin is neither a terminal nor the null device.
func (a *app) hasPipedInput() bool {
	file, ok := a.stdin.(*os.File)
	if !ok {
		return a.stdin != nil
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice == 0
}

// readPipe reads stdin to its end before anything else is done, so that the run
// that feeds it never waits, and is whole in the store when labels are looked up.
func (f *finder) readPipe(ctx context.Context) error {
	done := make(chan error, 1)
	var runs []*result.Run
	go func() {
		var err error
		runs, err = result.Read(f.stdin, "stdin", f.detail)
		_, _ = io.Copy(io.Discard, f.stdin)
		done <- err
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-done:
		if f.piped = runs; errors.Is(err, result.ErrNoRun) {
			return fmt.Errorf("%w; pipe in a sweep's log, which --format jsonl asks for outright", err)
		}
		return err
	}
}

func hasRunExtension(path string) bool {
	return slices.Contains([]string{".json", ".jsonl", ".gz"}, filepath.Ext(path))
}

// find takes "-", a label, a run's ID, a file, a folder or a pattern.
func (f *finder) find(operand string) ([]*result.Run, error) {
	if operand == "-" {
		return f.piped, nil
	}
	var pipedIDs []string
	for _, run := range f.piped {
		pipedIDs = append(pipedIDs, run.ID)
	}
	paths := pathsOf(operand)
	inFiles, fileErr := f.read(paths)
	if len(paths) > 0 && (hasRunExtension(operand) || strings.HasPrefix(operand, "./")) {
		return inFiles, fileErr
	}
	// A file that holds no run is no rival to a label: "main" may be a binary too.
	switch stored, err := f.store.Find(operand, f.detail, pipedIDs...); {
	case len(stored) > 0 && len(inFiles) > 0 && stored[0].ID != inFiles[0].ID:
		return nil, fmt.Errorf("%q is both a label and a path; write ./%[1]s for the path, or %s for the labelled run", operand, stored[0].ID)
	case len(stored) > 0 && len(inFiles) == 0, err != nil && len(paths) == 0:
		return stored, err
	case len(paths) == 0:
		return nil, fmt.Errorf("there is no file %q, and no earlier run with that label in %s; '%s list' shows the labels", operand, f.store.Dir, f.name)
	}
	return inFiles, fileErr
}

// awaitFeeder handles "screen --label B | screen diff A B", in which nothing says
// that stdin matters, and an idle one must be left alone. If a run with an
// operand's label turns out to be starting, its log is what is being piped in.
func (f *finder) awaitFeeder(ctx context.Context, operands []string) error {
	const toClaimLabel, recently = 250 * time.Millisecond, 5 * time.Second
	file, ok := f.stdin.(*os.File)
	if !ok || !slices.ContainsFunc(operands, func(operand string) bool { return len(pathsOf(operand)) == 0 }) || !staysOpen(file, toClaimLabel) {
		return nil
	}
	for _, operand := range operands {
		runs, _ := f.store.Find(operand, result.Outline) // an error is met again later
		if len(runs) > 0 && runs[0].Status == result.Unfinished && time.Since(runs[0].Time) < recently {
			err := f.readPipe(ctx)
			if f.piped = nil; errors.Is(err, result.ErrNoRun) {
				return nil // the run is in the store, whatever it printed
			}
			return err
		}
	}
	return nil
}

func (f *finder) read(paths []string) ([]*result.Run, error) {
	var all []*result.Run
	for _, path := range paths {
		runs, err := result.ReadFile(path, f.detail)
		if errors.Is(err, result.ErrNoRun) {
			err = fmt.Errorf("%w; save one with --out, or with --format jsonl", err)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, runs...)
	}
	return all, nil
}

func pathsOf(operand string) []string {
	info, err := os.Stat(operand)
	switch {
	case err != nil:
		paths, _ := filepath.Glob(operand) // a label need not be a valid pattern
		return paths
	case !info.IsDir():
		return []string{operand}
	}
	var paths []string
	entries, _ := os.ReadDir(operand) // an unreadable folder holds no run
	for _, entry := range entries {
		if hasRunExtension(entry.Name()) {
			paths = append(paths, filepath.Join(operand, entry.Name()))
		}
	}
	return paths
}

// findAll returns the runs of all operands, each once, with shards merged.
func (f *finder) findAll(operands ...string) ([]*result.Run, error) {
	var all []*result.Run
	for _, operand := range operands {
		runs, err := f.find(operand)
		if err != nil {
			return nil, err
		}
		for _, run := range runs {
			// Two copies of a run are not two samples; a doubled shard is for the merge to report.
			if run.ID == "" || run.Shard != nil || !slices.ContainsFunc(all, func(r *result.Run) bool { return r.ID == run.ID }) {
				all = append(all, run)
			}
		}
	}
	return result.MergeShards(all), nil
}

// byLabel groups runs in the order in which their labels first appear.
func byLabel(runs []*result.Run) (groups [][]*result.Run) {
	for _, run := range runs {
		i := slices.IndexFunc(groups, func(group []*result.Run) bool { return group[0].Label == run.Label })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], run)
	}
	return groups
}
