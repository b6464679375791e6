package main

import (
	"bytes"
	"cmp"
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

// An outFile is the --out of one command. Without that flag its format is empty, and it takes nothing.
//
// While a command has a regular file open, it holds a lock beside it, and what the file held before waits in a backup.
// So a failed run leaves no earlier result under the name, and destroys none.
type outFile struct {
	io.Writer
	app    *app
	format report.Format
	// path is that of a regular file, with links followed. It is empty for a stream, such as a FIFO.
	path string
	// succeeded is for the command to set, once the file holds a whole new result.
	succeeded bool

	file   *os.File
	lock   *flock.Flock
	backup string
}

// The backups and the lock have hidden names, so that a shell's patterns do not take them for runs.
const backupExtension, lockExtension = ".bak", ".lock"

func (o *outFile) hiddenName(ending string) string {
	return filepath.Join(filepath.Dir(o.path), "."+filepath.Base(o.path)+ending)
}

func isBackupOrLock(path string) bool {
	name, extension := filepath.Base(path), filepath.Ext(path)
	return strings.HasPrefix(name, ".") && (extension == backupExtension || extension == lockExtension)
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
	info, err := os.Stat(name)
	switch {
	case err == nil && a.isStdout(info):
		out.Writer, a.stdout = a.stdout, a.stderr // a table would spoil it
		return out, nil
	case err == nil && !info.Mode().IsRegular():
		waitForReader := func() (*os.File, error) { return os.OpenFile(name, os.O_WRONLY, 0) }
		out.file, err = interruptibly(a.line.cmd.Context(), waitForReader)
		err = cannotWriteOut(err)
	default:
		out.path = resolve(name)
		err = out.create()
	}
	if err != nil {
		out.close()
		return nil, err
	}
	out.Writer = out.file
	return out, nil
}

// checkOut refuses an --out that is an input of the command, or a file of the store.
func (a *app) checkOut(name string) error {
	out := resolve(name)
	for _, given := range a.line.given {
		if input := given.inputPath(); input != "" && sameFile(out, resolve(input)) {
			return fmt.Errorf("--out %s is the file that --%s reads; give --out another name", name, given.flag.Name)
		}
	}
	stored, _ := a.store.Files() // a store that cannot be read is reported when the run claims its label
	if slices.ContainsFunc(stored, func(path string) bool { return sameFile(out, path) }) {
		return fmt.Errorf("--out %s is a run in the store, %s; give --out another name", name, a.store.Dir)
	}
	return nil
}

func (a *app) isStdout(info fs.FileInfo) bool { return os.SameFile(statOf(a.stdout), info) }

func (o *outFile) create() error {
	if err := os.MkdirAll(filepath.Dir(o.path), 0o777); err != nil {
		return cannotWriteOut(err)
	}
	mode := fs.FileMode(0o666)
	if earlier, err := os.Stat(o.path); err == nil {
		mode = earlier.Mode().Perm() | 0o200 // what was private stays so
	}
	if err := o.lockAndBackUp(); err != nil {
		return err
	}
	file, err := os.OpenFile(o.path, os.O_WRONLY|os.O_CREATE, mode)
	if err == nil && o.format == report.JSON {
		return cannotWriteOut(file.Close()) // each new summary replaces the file, which Windows refuses if it is open
	}
	o.file = file
	return cannotWriteOut(err)
}

// lockAndBackUp locks the name, and moves what it holds to the first free backup.
func (o *outFile) lockAndBackUp() error {
	if !o.tryLock() {
		return fmt.Errorf("another run is writing %s; give each run its own --out", relative(o.path))
	}
	if info, err := os.Stat(o.path); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return nil
	}
	for n := 1; ; n++ {
		backup := o.hiddenName(fmt.Sprint(".", n, backupExtension))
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

// tryLock reports false if another run has the name. The lock lies beside the output, since two runs that share
// a folder may share nothing else.
func (o *outFile) tryLock() bool {
	lock := flock.New(o.hiddenName(lockExtension), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
	taken, err := lock.TryLock()
	if err != nil {
		// Some cluster file systems have no locks, and a full one cannot make the file. A
		// rename destroys nothing even then, and an unwritable folder shows at the next step.
		return true
	}
	// The last holder removes the file, so a lock on one that is gone is no lock.
	locked, _ := lock.Stat()
	current, _ := os.Stat(lock.Path())
	if !taken || !os.SameFile(locked, current) {
		lock.Close()
		return false
	}
	o.lock = lock
	return true
}

// writeRuns writes whole runs at once.
func (o *outFile) writeRuns(runs []*result.Run) error {
	if o.format == "" {
		return nil
	}
	if o.path == "" || o.format == report.JSONL {
		return cannotWriteOut(report.Runs(o, o.format, runs, report.Options{}))
	}
	file, err := os.Create(o.path) // create left a summary's file closed
	if err == nil {
		err = errors.Join(report.Runs(file, o.format, runs, report.Options{}), file.Close())
	}
	return cannotWriteOut(err)
}

// close frees the name. It removes a backup that is needed no more, and says where any other is.
func (o *outFile) close() {
	o.file.Close() // which is harmless if there is none
	if o.backup != "" && o.succeeded && o.storeHoldsBackup() {
		os.Remove(o.backup)
	} else if o.backup != "" {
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
	var again bytes.Buffer
	writeErr := report.Runs(&again, o.format, runs, report.Options{})
	kept, readErr := os.ReadFile(o.backup)
	return writeErr == nil && readErr == nil && bytes.Equal(kept, again.Bytes())
}

// clearOut moves an earlier result from under the --out of a refused command. Any
// other file stays: it cannot pass for a result, and may be an input whose flag was mistyped.
func (a *app) clearOut() error {
	name := strings.TrimSpace(cmp.Or(a.line.text("out"), a.line.misspeltOut))
	info, _ := os.Stat(name)
	if info == nil || !hasOutExtension(name) || a.isStdout(info) {
		return nil
	}
	if err := a.checkOut(name); err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		// The reader of a FIFO would wait for ever unless a writer came and went.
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
	return out.lockAndBackUp()
}
