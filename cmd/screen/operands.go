package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"screen/report"
	"screen/result"
	"screen/runfile"
	"screen/store"
)

// A finder turns the operands of diff and report into runs.
type finder struct {
	*app
	detail runfile.Detail
	reader *runfile.Reader
	// piped are the runs that came on stdin.
	piped []*result.Run
	// pipe is what became of a pipe that no operand names, and filesBefore are the run files before the wait for it.
	pipe        pipeState
	filesBefore []fs.FileInfo
	// entries are those of the store once stdin has ended, newest first.
	entries []store.Entry
}

// newFinder first waits for whatever is piped in, so that its runs are whole in the store and in files.
func (a *app) newFinder(ctx context.Context, operands []string, detail runfile.Detail) (f *finder, err error) {
	f = &finder{app: a, detail: detail, reader: runfile.NewReader(detail)}
	if slices.Contains(operands, "-") {
		err = f.readStdin(ctx)
	} else {
		err = f.awaitPipe(ctx, operands)
	}
	f.entries, _ = a.store.Entries() // files need no store, and a label meets the error again
	return f, err
}

func detailFor(format report.Format, style report.Options) runfile.Detail {
	if format.NeedsRequests(style) {
		return runfile.WithRequests
	}
	return runfile.RoundsOnly
}

func hasRunExtension(path string) bool {
	return slices.Contains([]string{".json", ".jsonl", ".gz"}, filepath.Ext(path))
}

// find takes "-", a label, a run's ID, a file, a folder or a pattern.
func (f *finder) find(operand string) ([]*result.Run, error) {
	if operand == "-" {
		return f.piped, nil
	}
	paths := pathsOf(operand)
	inFiles, fileErr := f.readFiles(paths)
	if len(paths) > 0 && (hasRunExtension(operand) || strings.HasPrefix(operand, "./")) {
		return inFiles, fileErr
	}
	// It may be a label too. A file that holds no run does not hide one: "main" may also be a binary.
	stored, storeErr := f.labelled(operand)
	switch {
	case len(stored) > 0 && len(inFiles) == 0:
		return stored, nil
	case len(stored) > 0 && stored[0].ID != inFiles[0].ID:
		return nil, fmt.Errorf("%q is both a label and a path; write ./%[1]s for the path, or %s for the labelled run",
			operand, stored[0].ID)
	case len(paths) > 0:
		return inFiles, fileErr
	case storeErr != nil:
		return nil, storeErr
	}
	return nil, fmt.Errorf("there is no file %q, and no run with that label in %s; '%s list' shows the labels",
		operand, f.store.Dir, f.name)
}

func (f *finder) readFiles(paths []string) (all []*result.Run, err error) {
	for _, path := range paths {
		runs, err := f.reader.ReadFile(path)
		if errors.Is(err, runfile.ErrNoRun) {
			err = fmt.Errorf("%w; save one with --out, or with --format jsonl", err)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, runs...)
	}
	return all, nil
}

// pathsOf returns the files that an operand names as a file, a folder or a pattern.
func pathsOf(operand string) []string {
	info, err := os.Stat(operand)
	if err != nil {
		paths, _ := filepath.Glob(operand) // a label need not be a valid pattern
		return slices.DeleteFunc(paths, isBackupOrLock)
	}
	if !info.IsDir() {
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
			if run.Shard != nil || !hasID(all, run.ID) {
				all = append(all, run)
			}
		}
	}
	f.reader.LabelSetups(all)
	return result.MergeShards(all), nil
}

// byLabel groups runs in the order in which their labels first appear.
func byLabel(runs []*result.Run) (groups [][]*result.Run) {
	for _, run := range runs {
		i := slices.IndexFunc(groups, func(group []*result.Run) bool { return group[0].Label == run.Label })
		if i < 0 {
			groups = append(groups, []*result.Run{run})
		} else {
			groups[i] = append(groups[i], run)
		}
	}
	return groups
}
