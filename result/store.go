package result

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A Store is a folder that keeps every run as a log. Files are named by time
// and ID, so none is overwritten and no label is ever part of a path.
type Store struct{ Dir string }

// DefaultStore is $SCREEN_DIR, or else .screen in the working directory.
func DefaultStore() Store { return Store{cmp.Or(os.Getenv("SCREEN_DIR"), ".screen")} }

// Prepare creates the store, which ignores itself in git.
func (s Store) Prepare() error {
	if err := os.MkdirAll(s.Dir, 0o777); err != nil {
		return s.unwritable(err)
	}
	ignore := filepath.Join(s.Dir, ".gitignore")
	if _, err := os.Stat(ignore); err == nil {
		return nil
	}
	return s.unwritable(os.WriteFile(ignore, []byte("*\n"), 0o666))
}

func (s Store) unwritable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot save the run: %w; make room, or set SCREEN_DIR to a writable folder", err)
}

// Path returns the name of one of a run's files.
func (s Store) Path(h *Header, extension string) string {
	return filepath.Join(s.Dir, "run-"+h.Time.UTC().Format("20060102T150405.000000Z")+"-"+h.ID+extension)
}

// An Entry is a stored run that has not been read.
type Entry struct{ Path, Label, ID string }

// Entries lists the stored runs, newest first.
func (s Store) Entries() ([]Entry, error) {
	files, err := os.ReadDir(s.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var entries []Entry
	for _, file := range slices.Backward(files) {
		if !strings.HasPrefix(file.Name(), "run-") || filepath.Ext(file.Name()) != ".jsonl" {
			continue
		}
		entry, err := readEntry(filepath.Join(s.Dir, file.Name()))
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

func readEntry(path string) (Entry, error) {
	file, err := os.Open(path)
	if err != nil {
		return Entry{}, err
	}
	defer file.Close()
	header, _ := bufio.NewReader(file).ReadString('\n') // a cut-off line still has its label
	return Entry{path, gjson.Get(header, "label").Str, gjson.Get(header, "id").Str}, nil
}

// Find returns the newest run with the given label or ID, finished or not,
// together with its fellow shards. Runs with an ID in except are passed over.
// It returns no run if there is none.
func (s Store) Find(name string, detail Detail, except ...string) ([]*Run, error) {
	entries, err := s.Entries()
	if err != nil {
		return nil, err
	}
	var found []*Run
	for _, entry := range entries {
		if entry.Label != name && entry.ID != name || slices.Contains(except, entry.ID) {
			continue
		}
		runs, err := ReadFile(entry.Path, detail)
		if err != nil {
			return nil, err
		}
		if len(found) > 0 && !sameShardSet(&found[0].Header, &runs[0].Header) {
			break
		}
		found = append(found, runs[0])
		if shard := found[0].Shard; shard == nil || shard.StartAt.IsZero() && len(found) == shard.Count {
			break
		}
	}
	return found, nil
}
