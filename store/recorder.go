package store

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/natefinch/atomic"

	"screen/result"
	"screen/runfile"
	"screen/setting"
)

// A Recorder writes a run to the store as it is measured. Its methods must not be called concurrently.
type Recorder struct {
	*result.Run
	// Copies receive the log. They are fed from the stored file between rounds, so a slow
	// reader cannot disturb a measurement, and a copy that breaks cannot lose the run.
	Copies []io.Writer

	log     *os.File
	pending *bufio.Writer // of the log; it keeps its first error for the next commit
	started bool
	copied  int64 // bytes of the log that the copies have
	copyErr error

	summary     runfile.SummaryWriter
	summaryPath string
	summaryDue  time.Time // before this, the summary of an unfinished run is left as it is
}

// Record claims the header's label at once, so that an older run can never stand in for this one, however
// early it dies.
func (s Store) Record(h result.Header) (*Recorder, error) {
	h.FormatVersion = result.FormatVersion
	path, err := s.claim(&h)
	if err == nil {
		err = s.ignoreInGit()
	}
	if err != nil {
		return nil, unwritable(err)
	}
	r := &Recorder{Run: &result.Run{Header: h, Status: result.Unfinished, File: path}}
	return r, r.writeHeader()
}

func (r *Recorder) writeHeader() error {
	var line bytes.Buffer
	if err := runfile.WriteHeader(&line, &r.Header); err != nil {
		return err
	}
	return unwritable(replaceFile(r.File, &line))
}

// KeepSummary keeps the summary document at path up to date from now on. An empty path is none.
func (r *Recorder) KeepSummary(path string) error {
	r.summaryPath = path
	return r.updateSummary()
}

// Start writes the header again, as it stands now. Rounds may follow.
func (r *Recorder) Start() error {
	r.started = true
	if err := r.writeHeader(); err != nil {
		return err
	}
	log, err := os.OpenFile(r.File, os.O_RDWR|os.O_APPEND, 0)
	if err != nil {
		return unwritable(err)
	}
	r.log, r.pending = log, bufio.NewWriterSize(log, 64<<10)
	return r.commit(nil)
}

// AddRequest logs a request of the round being measured. A failure to write is reported with the round.
func (r *Recorder) AddRequest(request *result.Request) { _ = runfile.WriteRequest(r.pending, request) }

// AddRound saves a finished round.
func (r *Recorder) AddRound(round result.Round) error {
	var line bytes.Buffer
	if err := runfile.WriteRound(&line, &round); err != nil {
		return err
	}
	r.Rounds = append(r.Rounds, round)
	return r.commit(line.Bytes())
}

// Finish ends the log with r.End and closes it.
func (r *Recorder) Finish() error {
	var startErr error
	if !r.started {
		startErr = r.Start()
	}
	if r.log == nil {
		return startErr
	}
	defer r.log.Close()
	var line bytes.Buffer
	if err := runfile.WriteEnd(&line, r.Run); err != nil {
		return err
	}
	return r.commit(line.Bytes())
}

// commit appends a line to the log, and brings the copies and the summary up to date.
// If the store is full, they still get the line.
func (r *Recorder) commit(line []byte) error {
	_, _ = r.pending.Write(line)
	flushErr := r.pending.Flush()
	size, seekErr := r.log.Seek(0, io.SeekEnd)
	storeErr := cmp.Or(flushErr, seekErr)
	var working []io.Writer
	for _, w := range r.Copies {
		var added io.Reader = io.NewSectionReader(r.log, r.copied, size-r.copied)
		if storeErr != nil {
			added = bytes.NewReader(line)
		}
		if _, err := io.Copy(w, added); err != nil {
			r.copyErr = errors.Join(r.copyErr, err)
		} else {
			working = append(working, w)
		}
	}
	r.Copies, r.copied = working, size
	summaryErr := r.updateSummary()
	return cmp.Or(unwritable(storeErr), summaryErr)
}

// CopyError returns why a copy of the log stopped early, if one did.
func (r *Recorder) CopyError() error {
	if r.copyErr == nil {
		return nil
	}
	return fmt.Errorf("the log could not be passed on (%w); the run is saved in %s", r.copyErr, r.File)
}

func (r *Recorder) updateSummary() error {
	began := time.Now()
	if r.summaryPath == "" || r.Status == result.Unfinished && began.Before(r.summaryDue) {
		return nil
	}
	if err := r.writeSummary(); err != nil {
		return fmt.Errorf("cannot write %s: %w; choose a writable place", setting.Out, err)
	}
	// Rewriting it after every round would take time that grows with the square of their number.
	const manyRounds, pausePerWrite = 200, 50
	if len(r.Rounds) > manyRounds {
		r.summaryDue = time.Now().Add(pausePerWrite * time.Since(began))
	}
	return nil
}

func (r *Recorder) writeSummary() error {
	var document bytes.Buffer
	if err := r.summary.Write(&document, r.Run); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(r.summaryPath), 0o777); err != nil {
		return err
	}
	return replaceFile(r.summaryPath, &document)
}

// replaceFile replaces a file atomically. It writes a new one directly, so that it gets the
// user's usual mode rather than a temporary file's, which a colleague could not read.
func replaceFile(path string, content io.Reader) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o666)
	if err != nil {
		return atomic.WriteFile(path, content)
	}
	_, err = io.Copy(file, content)
	err = errors.Join(err, file.Close())
	if err != nil {
		os.Remove(path)
	}
	return err
}

func unwritable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot save the run: %w; make room, or set SCREEN_DIR to a writable folder", err)
}
