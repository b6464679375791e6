// Package store keeps every run as a log in one folder, and finds runs by label or ID.
//
// A label means the last run that was started under it, even one that failed: otherwise a comparison could pass on
// an older run. So [Store.Record] first claims the label, by creating a file whose name alone says which run it is.
// The [Recorder] then appends each round as it is measured. [Store.Entries] and [Store.Find] read the folder back.
//
// Each run has its own file, so several processes can share a store. The package starts no goroutine.
package store

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/tidwall/gjson"

	"screen/result"
	"screen/runfile"
)

// A Store is a folder that keeps every run as a log. No log is overwritten, and no label is ever part of a path.
type Store struct{ Dir string }

// Default is $SCREEN_DIR, or else .screen in the working directory.
func Default() Store { return Store{cmp.Or(os.Getenv("SCREEN_DIR"), ".screen")} }

// UnknownLabel is that of a run that was refused before its label could be read.
const UnknownLabel = ""

// claim creates the empty log of a run, as the last in the store. The name says
// all that a claim needs, so a disk with no room for data can still take it.
func (s Store) claim(h *result.Header) (path string, err error) {
	if err := os.MkdirAll(s.Dir, 0o777); err != nil {
		return "", err
	}
	names, err := s.logNames()
	if err != nil {
		return "", err
	}
	name := logName{stamp: h.Time.Truncate(time.Microsecond), id: h.ID, labelDigest: labelDigest(h.Label)}
	// A clock that was wrong, then or now, must not put this run before an earlier one.
	if len(names) > 0 && !name.stamp.After(names[0].stamp) {
		name.stamp = names[0].stamp.Add(time.Microsecond)
	}
	path = filepath.Join(s.Dir, name.String())
	if err := os.WriteFile(path, nil, 0o666); err != nil {
		supersedeErr := s.supersede(h.Label)
		return "", cmp.Or(supersedeErr, err)
	}
	return path, nil
}

// supersede marks the label's last run as no longer the last. It serves where no file can be created, as at a quota.
func (s Store) supersede(label string) error {
	entries, err := s.Entries()
	i := slices.IndexFunc(entries, func(e Entry) bool { return e.Label == label })
	if i < 0 || entries[i].Path == "" {
		return err
	}
	path := entries[i].Path
	if err := os.Rename(path, strings.TrimSuffix(path, logExtension)+supersededMark+logExtension); err != nil {
		return fmt.Errorf("%w, so the label %q still means an older run", err, label)
	}
	return nil
}

// ReadOnly reports that a run could not have claimed its label here, so that an older one may bear it.
func (s Store) ReadOnly() bool {
	file, err := os.CreateTemp(s.Dir, ".probe")
	if err != nil {
		return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)
	}
	file.Close()
	os.Remove(file.Name())
	return false
}

func (s Store) ignoreInGit() error {
	path := filepath.Join(s.Dir, ".gitignore")
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		return nil
	}
	return os.WriteFile(path, []byte("*\n"), 0o666)
}

// Path returns the name of a file that goes with a run, such as its server's log.
func (s Store) Path(h *result.Header, extension string) string {
	return filepath.Join(s.Dir, namePrefix+h.Time.UTC().Format(stampLayout)+"-"+h.ID+extension)
}

// Files returns the paths of the runs' logs, and of the files that go with them.
func (s Store) Files() ([]string, error) {
	files, err := os.ReadDir(s.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var paths []string
	for _, file := range slices.Backward(files) {
		if strings.HasPrefix(file.Name(), namePrefix) {
			paths = append(paths, filepath.Join(s.Dir, file.Name()))
		}
	}
	return paths, err
}

// logNames lists the logs, newest first.
func (s Store) logNames() ([]logName, error) {
	paths, err := s.Files()
	var names []logName
	for _, path := range paths {
		if filepath.Ext(path) == logExtension {
			names = append(names, parseLogName(path))
		}
	}
	slices.SortStableFunc(names, func(a, b logName) int { return b.stamp.Compare(a.stamp) })
	return names, err
}

// An Entry is a stored run that has not been read.
type Entry struct {
	// Path is empty for a run of which nothing but the claim could be saved.
	Path      string
	Label, ID string
	stamp     time.Time
	firstLine string
}

// Header returns what the run's first line says, without reading the rest.
func (e Entry) Header() (header result.Header, err error) {
	err = json.Unmarshal([]byte(e.firstLine), &header)
	return header, err
}

// Read reads the entry's run.
func (e Entry) Read(detail runfile.Detail) (*result.Run, error) {
	if e.Path == "" {
		header := result.Header{
			FormatVersion: result.FormatVersion, ID: e.ID, Label: e.Label, Kind: result.SweepRun,
			Time: e.stamp, Tool: "screen",
		}
		end := result.End{Status: result.Failed, Error: "nothing of it could be saved, as when the disk is full"}
		return &result.Run{Header: header, End: end}, nil
	}
	runs, err := runfile.ReadFile(e.Path, detail)
	if err != nil {
		return nil, err
	}
	return runs[0], nil
}

// Entries lists the stored runs, the last one started first.
func (s Store) Entries() ([]Entry, error) {
	names, err := s.logNames()
	if err != nil {
		return nil, err
	}
	var entries []Entry
	// A log with no header has only the digest of its label, which an earlier run may explain.
	labels := map[string]string{labelDigest(UnknownLabel): UnknownLabel}
	for _, name := range slices.Backward(names) {
		header, err := firstLine(name.path)
		if err != nil {
			return nil, err
		}
		entry := Entry{Path: name.path, ID: cmp.Or(gjson.Get(header, "id").Str, name.id), stamp: name.stamp}
		entry.firstLine = header
		label := gjson.Get(header, "label")
		claimed, known := labels[name.labelDigest]
		switch {
		case label.Exists():
			entry.Label = label.Str
			labels[labelDigest(label.Str)] = label.Str
		case known:
			entry.Path, entry.Label = "", claimed
		default:
			continue // no earlier run has its label, so none can stand in for it
		}
		entries = append(entries, entry)
		if name.superseded {
			entries = append(entries, Entry{Label: entry.Label, stamp: name.stamp})
		}
	}
	slices.Reverse(entries)
	return entries, nil
}

func firstLine(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	line, _ := bufio.NewReader(file).ReadString('\n') // a cut-off line still has its label
	return line, nil
}

// Find returns the last run started under the given label, finished or not, or the
// run with that ID; and the other shards of its set. It returns no run if there is none.
func (s Store) Find(name string, detail runfile.Detail) ([]*result.Run, error) {
	entries, err := s.Entries()
	first := slices.IndexFunc(entries, func(e Entry) bool { return e.Label == name || e.ID == name })
	if first < 0 || name == UnknownLabel {
		return nil, err
	}
	var found []*result.Run
	for _, entry := range entries[first:] {
		if entry.Label != entries[first].Label {
			continue
		}
		run, err := entry.Read(detail)
		if err != nil {
			return nil, err
		}
		if len(found) > 0 && !found[0].SameShardSet(&run.Header) {
			break
		}
		found = append(found, run)
		// Shards with no common start can be told from an earlier set only by their number.
		if shard := found[0].Shard; shard == nil || shard.StartAt.IsZero() && len(found) == shard.Count {
			break
		}
	}
	return found, nil
}
