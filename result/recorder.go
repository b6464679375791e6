package result

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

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
	return r.store.unwritable(atomic.WriteFile(r.File, &line))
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
	r.Rounds = append(r.Rounds, round)
	return r.flushAfter(writeLine(r.pending, roundLine, &round))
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
	if r.SummaryPath != "" {
		if err := SaveSummary(r.SummaryPath, &r.Run); err != nil {
			summaryErr = fmt.Errorf("cannot write --out: %w; choose a writable place", err)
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
