package main

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/gofrs/flock"

	"screen/report"
	"screen/result"
	"screen/runfile"
)

// The files kept beside --out are hidden, so that no pattern of a shell takes them for runs.
const backupExtension, lockExtension = ".bak", ".lock"

func besideOut(path, ending string) string {
	return filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+ending)
}

func isBesideOut(path string) bool {
	name := filepath.Base(path)
	return strings.HasPrefix(name, ".") && slices.Contains([]string{backupExtension, lockExtension}, filepath.Ext(name))
}

// An outFile is the --out of one command. Without that flag it takes nothing.
type outFile struct {
	io.Writer
	app    *app
	format report.Format
	// path is that of a regular file, with links followed. It is empty for a stream, such as a FIFO.
	path string
	file *os.File
	lock *flock.Flock
	// backup is where the earlier file went.
	backup string
	// succeeded says that the file holds a whole new result.
	succeeded bool
}

func cannotWriteOut(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write --out: %w; choose a writable place", err)
}

// openOut makes the name this command's own, and empty.
func (a *app) openOut(name string) (*outFile, error) {
	out := &outFile{app: a, format: report.Format(strings.TrimPrefix(filepath.Ext(name), "."))}
	if name == "" {
		return out, nil
	}
	if err := a.checkOut(name); err != nil {
		return nil, err
	}
	var err error
	switch info, statErr := os.Stat(name); {
	case statErr == nil && a.isStdout(info):
		out.Writer, a.stdout = a.stdout, a.stderr // a table would spoil it
		return out, nil
	case statErr == nil && !info.Mode().IsRegular():
		// A FIFO opens only once it has a reader.
		out.file, err = interruptibly(a.line.cmd.Context(), func() (*os.File, error) {
			return os.OpenFile(name, os.O_WRONLY, 0)
		})
		err = cannotWriteOut(err)
	default:
		err = out.create(resolve(name))
	}
	if err != nil {
		out.close()
		return nil, err
	}
	out.Writer = out.file
	return out, nil
}

func (a *app) isStdout(info fs.FileInfo) bool {
	file, ok := a.stdout.(*os.File)
	if !ok {
		return false
	}
	own, err := file.Stat()
	return err == nil && os.SameFile(own, info)
}

func (o *outFile) create(path string) (err error) {
	o.path = path
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return cannotWriteOut(err)
	}
	mode := fs.FileMode(0o666)
	if earlier, err := os.Stat(path); err == nil {
		mode = earlier.Mode().Perm() | 0o200 // what was private stays so
	}
	if err := o.vacate(); err != nil {
		return err
	}
	o.file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE, mode)
	if err == nil && o.format == report.JSON {
		// Windows cannot replace a file that is open, as each new summary does.
		err = o.file.Close()
		o.file = nil
	}
	return cannotWriteOut(err)
}

// vacate locks the name, and moves what it holds to a backup.
func (o *outFile) vacate() error {
	if err := o.takeLock(); err != nil {
		return err
	}
	if info, err := os.Stat(o.path); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return nil
	}
	for n := 1; ; n++ {
		backup := besideOut(o.path, fmt.Sprint(".", n, backupExtension))
		if _, err := os.Lstat(backup); err == nil {
			continue
		}
		if err := os.Rename(o.path, backup); err != nil {
			return cannotWriteOut(err)
		}
		o.backup = backup
		return nil
	}
}

// takeLock locks a file beside the output, since runs that share a folder may share nothing else.
func (o *outFile) takeLock() error {
	path := besideOut(o.path, lockExtension)
	lock := flock.New(path, flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
	taken, err := lock.TryLock()
	if err != nil {
		// Some cluster file systems have no locks, and a full one cannot make the file. A
		// rename destroys nothing even then, and an unwritable folder shows at the next step.
		return nil //nolint:nilerr
	}
	// The last holder removes the file, so a lock on one that is gone is no lock.
	locked, _ := lock.Stat()
	current, _ := os.Stat(path)
	if !taken || !os.SameFile(locked, current) {
		lock.Close()
		return fmt.Errorf("another run is writing %s; give each run its own --out", relative(o.path))
	}
	o.lock = lock
	return nil
}

// writeRuns writes whole runs at once.
func (o *outFile) writeRuns(runs []*result.Run) error {
	if o.format == "" {
		return nil
	}
	if o.path == "" || o.format == report.JSONL {
		return cannotWriteOut(report.Runs(o, o.format, runs, report.Options{}))
	}
	file, err := os.Create(o.path)
	if err == nil {
		err = errors.Join(report.Runs(file, o.format, runs, report.Options{}), file.Close())
	}
	return cannotWriteOut(err)
}

// close frees the name, and says where the earlier file is, unless that is needed no more.
func (o *outFile) close() {
	if o.file != nil {
		o.file.Close()
	}
	switch {
	case o.backup == "":
	case o.succeeded && o.storeHoldsBackup():
		os.Remove(o.backup)
	default:
		o.app.tell("the earlier %s is kept as %s", relative(o.path), relative(o.backup))
	}
	if o.lock != nil {
		os.Remove(o.lock.Path())
		o.lock.Close()
	}
}

// storeHoldsBackup reports that the store could give the backup again, byte for byte.
func (o *outFile) storeHoldsBackup() bool {
	runs, err := runfile.ReadFile(o.backup, runfile.Outline)
	if err != nil {
		return false
	}
	for i, run := range runs {
		stored, _ := o.app.store.Find(run.ID, detailFor(o.format, report.Options{})) // a damaged run is not held
		if len(stored) == 0 {
			return false
		}
		runs[i] = stored[0]
	}
	file, err := os.Open(o.backup)
	if err != nil {
		return false
	}
	defer file.Close()
	kept, again := sha256.New(), sha256.New()
	_, err = io.Copy(kept, file)
	err = cmp.Or(err, report.Runs(again, o.format, runs, report.Options{}))
	return err == nil && slices.Equal(kept.Sum(nil), again.Sum(nil))
}

// clearOut takes an earlier result from under the --out of a refused command. Any
// other file stays: it cannot pass for a result, and may be an input whose flag was mistyped.
func (a *app) clearOut() error {
	name := strings.TrimSpace(cmp.Or(a.line.text("out"), a.line.misspeltOut))
	info, err := os.Stat(name)
	if err != nil || !hasOutExtension(name) || a.isStdout(info) {
		return nil //nolint:nilerr // there is nothing to clear
	}
	if err := a.checkOut(name); err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		// The reader of a FIFO would wait for ever.
		if file, err := os.OpenFile(name, os.O_WRONLY|syscall.O_NONBLOCK, 0); err == nil {
			file.Close()
		}
		return nil
	}
	if runs, _ := runfile.ReadFile(name, runfile.Outline); len(runs) == 0 {
		return nil
	}
	out := &outFile{app: a, path: resolve(name)}
	defer out.close()
	return out.vacate()
}
