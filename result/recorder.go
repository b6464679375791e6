package result

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/natefinch/atomic"
)

// A Recorder writes a run to the store as it is measured. Copies of the log
// are fed from the stored file between rounds, so a slow reader cannot disturb
// a measurement, and a copy that breaks cannot lose the run.
type Recorder struct {
	*Run
	// Copies receive the log.
	Copies []io.Writer

	summaryPath string
	store       Store
	log         *os.File
	pending     *bufio.Writer
	copied      int64 // bytes of the log that the copies have
	started     bool
	copyErr     error
	// encoded holds the rounds, so that the summary does not compress their histograms again each time.
	encoded []json.RawMessage
	// summaryRests is until when the summary of a very long run is left as it is.
	summaryRests time.Time
}

// Record claims the header's label at once, so that an older run can never
// stand in for this one, however early it dies.
func (s Store) Record(h Header) (*Recorder, error) {
	h.FormatVersion = FormatVersion
	path, err := s.claim(&h)
	if err == nil {
		err = s.ignoreInGit()
	}
	if err != nil {
		return nil, s.unwritable(err)
	}
	r := &Recorder{Run: &Run{Header: h, End: End{Status: Unfinished}, File: path}, store: s}
	return r, r.writeHeader()
}

func (r *Recorder) writeHeader() error {
	var line bytes.Buffer
	if err := writeLine(&line, runLine, &r.Header); err != nil {
		return err
	}
	return r.store.unwritable(replaceFile(r.File, &line))
}

// KeepSummary keeps the summary document at path up to date from now on. An empty path is none.
func (r *Recorder) KeepSummary(path string) error {
	r.summaryPath = path
	return r.updateSummary()
}

// Start writes the header as it stands now. Rounds may follow.
func (r *Recorder) Start() (err error) {
	r.started = true
	if err = r.writeHeader(); err != nil {
		return err
	}
	if r.log, err = os.OpenFile(r.File, os.O_RDWR|os.O_APPEND, 0); err != nil {
		return r.store.unwritable(err)
	}
	r.pending = bufio.NewWriterSize(r.log, 64<<10)
	return r.commit(nil)
}

// AddRequest logs a request of the round being measured. A failure to write is
// reported with the round.
func (r *Recorder) AddRequest(request *Request) {
	_ = writeLine(r.pending, requestLine, request) // bufio keeps the error
}

// AddRound saves a finished round.
func (r *Recorder) AddRound(round Round) error {
	encoded, err := round.MarshalJSON()
	if err != nil {
		return err
	}
	r.Rounds, r.encoded = append(r.Rounds, round), append(r.encoded, encoded)
	return r.commit(typed(roundLine, encoded))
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
	if err := writeLine(&line, endLine, ending{&r.End, len(r.Rounds)}); err != nil {
		return err
	}
	return r.commit(line.Bytes())
}

// SaveSummary replaces the file at path, atomically, by the run's summary document.
func (r *Recorder) SaveSummary(path string) error {
	var document bytes.Buffer
	if err := writeSummary(&document, r.Run, r.encoded); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return replaceFile(path, &document)
}

// replaceFile writes a new file in place, so that it gets the user's usual mode
// rather than a temporary file's, which a colleague could not read.
func replaceFile(path string, content io.Reader) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o666)
	if err != nil {
		return atomic.WriteFile(path, content)
	}
	_, err = io.Copy(file, content)
	if err = errors.Join(err, file.Close()); err != nil {
		os.Remove(path)
	}
	return err
}

// CopyError returns why a copy of the log stopped early, if one did.
func (r *Recorder) CopyError() error {
	if r.copyErr == nil {
		return nil
	}
	return fmt.Errorf("the log could not be passed on (%w); the run is saved in %s", r.copyErr, r.File)
}

// commit appends a line to the log, and brings the copies and the summary up to
// date. If the store is full, they still get the line.
func (r *Recorder) commit(line []byte) error {
	_, _ = r.pending.Write(line) // bufio keeps the error
	storeErr := r.pending.Flush()
	size, err := r.log.Seek(0, io.SeekEnd)
	storeErr = cmp.Or(storeErr, err)
	r.Copies = slices.DeleteFunc(r.Copies, func(w io.Writer) bool {
		var news io.Reader = io.NewSectionReader(r.log, r.copied, size-r.copied)
		if storeErr != nil {
			news = bytes.NewReader(line)
		}
		_, err := io.Copy(w, news)
		r.copyErr = errors.Join(r.copyErr, err)
		return err != nil
	})
	r.copied = size
	return cmp.Or(r.store.unwritable(storeErr), r.updateSummary())
}

func (r *Recorder) updateSummary() error {
	began := time.Now()
	if r.summaryPath == "" || r.Status == Unfinished && began.Before(r.summaryRests) {
		return nil
	}
	if err := r.SaveSummary(r.summaryPath); err != nil {
		return fmt.Errorf("cannot write --out: %w; choose a writable place", err)
	}
	// Rewriting it after every round would take time that grows with their square.
	const manyRounds, rest = 200, 50
	if len(r.Rounds) > manyRounds {
		r.summaryRests = time.Now().Add(rest * time.Since(began))
	}
	return nil
}
