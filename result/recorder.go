package result

import (
	"bufio"
	"bytes"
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
	Run
	// Copies receive the log.
	Copies []io.Writer
	// SummaryPath, if set, is kept up to date with the summary document.
	SummaryPath string

	store   Store
	log     *os.File
	pending *bufio.Writer
	copied  int64 // bytes of the log that the copies have
	started bool
	copyErr error
	// encoded holds the rounds, so that the summary does not compress their histograms again each time.
	encoded []json.RawMessage
	// summaryRests is until when the summary of a very long run is left as it is.
	summaryRests time.Time
}

// Record claims the header's label at once, so that an older run can never
// stand in for this one, however early it dies.
func (s Store) Record(h Header) (*Recorder, error) {
	h.FormatVersion = FormatVersion
	r := &Recorder{Run: Run{Header: h, End: End{Status: Unfinished}, File: s.Path(&h, ".jsonl")}, store: s}
	if err := s.Prepare(); err != nil {
		return nil, err
	}
	return r, r.writeHeader()
}

func (r *Recorder) writeHeader() error {
	var line bytes.Buffer
	if err := writeLine(&line, runLine, &r.Header); err != nil {
		return err
	}
	return r.store.unwritable(replaceFile(r.File, &line))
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
	return r.flush()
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
	return r.flushAfter(writeLine(r.pending, roundLine, json.RawMessage(encoded)))
}

// Finish ends the log with r.End and closes it.
func (r *Recorder) Finish() error {
	if !r.started {
		if err := r.Start(); err != nil {
			return err
		}
	}
	if r.log == nil {
		return nil // Start has reported why
	}
	defer r.log.Close()
	return r.flushAfter(writeLine(r.pending, endLine, &r.End))
}

// SaveSummary replaces the file at path, atomically, by the run's summary document.
func (r *Recorder) SaveSummary(path string) error {
	var document bytes.Buffer
	if err := writeSummary(&document, &r.Run, r.encoded); err != nil {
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
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o666); err == nil {
		_, err = io.Copy(file, content)
		if err = errors.Join(err, file.Close()); err != nil {
			os.Remove(path)
		}
		return err
	}
	return atomic.WriteFile(path, content)
}

// CopyError returns why a copy of the log stopped early, if one did.
func (r *Recorder) CopyError() error {
	if r.copyErr == nil {
		return nil
	}
	return fmt.Errorf("the log could not be passed on (%w); the run is saved in %s", r.copyErr, r.File)
}

func (r *Recorder) flushAfter(writeErr error) error {
	if err := r.flush(); err != nil {
		return err
	}
	return writeErr
}

func (r *Recorder) flush() error {
	var summaryErr error
	if began := time.Now(); r.SummaryPath != "" && (r.Status != Unfinished || began.After(r.summaryRests)) {
		if err := r.SaveSummary(r.SummaryPath); err != nil {
			summaryErr = fmt.Errorf("cannot write --out: %w; choose a writable place", err)
		}
		// Rewriting it after every round would take time that grows with their square.
		const manyRounds, rest = 200, 50
		if len(r.Rounds) > manyRounds {
			r.summaryRests = time.Now().Add(rest * time.Since(began))
		}
	}
	if err := r.pending.Flush(); err != nil {
		return r.store.unwritable(err)
	}
	size, err := r.log.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	r.Copies = slices.DeleteFunc(r.Copies, func(w io.Writer) bool {
		_, err := io.Copy(w, io.NewSectionReader(r.log, r.copied, size-r.copied))
		r.copyErr = errors.Join(r.copyErr, err)
		return err != nil
	})
	r.copied = size
	return summaryErr
}
