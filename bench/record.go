package bench

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"screen/attack/wire"
	"screen/result"
	"screen/store"
)

// A runLog takes a run's rounds as they are measured. A *store.Recorder is one.
type runLog interface {
	// Start says that the header is complete, and Finish that the end is.
	Start() error
	AddRequest(*result.Request)
	AddRound(result.Round) error
	Finish() error
	CopyError() error
}

// A memoryLog keeps the requests in the run itself.
type memoryLog struct {
	run      *result.Run
	requests []result.Request
}

func (*memoryLog) Start() error                   { return nil }
func (*memoryLog) Finish() error                  { return nil }
func (*memoryLog) CopyError() error               { return nil }
func (m *memoryLog) AddRequest(r *result.Request) { m.requests = append(m.requests, *r) }

func (m *memoryLog) AddRound(round result.Round) error {
	round.Requests, m.requests = m.requests, nil
	m.run.Rounds = append(m.run.Rounds, round)
	return nil
}

// A record is a run that is being made, and where it goes.
type record struct {
	run *result.Run
	log runLog
}

func newID() string { return strings.ToLower(rand.Text()[:10]) }

// claim begins the run of a subject. It may return one together with an error.
func (l *Lab) claim(kind result.RunKind, plan *checkedPlan, subject Subject) (*record, error) {
	header := l.header(kind, plan, subject)
	if l.Store == nil {
		if len(subject.Copies) > 0 || subject.SummaryPath != "" || l.After != "" {
			return nil, errors.New("Copies, SummaryPath and After work on a stored run; give the lab a Store")
		}
		run := &result.Run{Header: header, End: result.End{Status: result.Unfinished}}
		return &record{run, &memoryLog{run: run}}, nil
	}
	recorder, err := l.Store.Record(header)
	if err != nil {
		return nil, err
	}
	recorder.Copies = subject.Copies
	return &record{recorder.Run, recorder}, recorder.KeepSummary(subject.SummaryPath)
}

// header holds what is known of a run before its server has been asked anything.
func (l *Lab) header(kind result.RunKind, plan *checkedPlan, subject Subject) result.Header {
	h := result.Header{
		FormatVersion: result.FormatVersion, Kind: kind, ID: newID(), Time: time.Now().Round(time.Microsecond),
		Label: strings.ToValidUTF8(subject.Label, "\ufffd"),
		Tool:  "screen", Version: l.Version, Clock: wire.Clock, Pins: l.Pins,
		Config: result.Config{
			Workload: plan.workload(), Temperature: plan.sampling().Temperature, TopP: plan.TopP, SLO: plan.SLO,
			Warmup: plan.warmup, Repeat: plan.Repeat, TimeoutS: plan.timeouts(0).Total.Seconds(),
			Model: l.Secrets.Hide(subject.Model), Serve: l.Secrets.HideCommand(subject.Command),
			ExtraBody: l.Secrets.HideJSON(subject.ExtraBody),
		},
	}
	if l.CommandLine != nil {
		h.Command = l.CommandLine()
	}
	if plan.sharded() {
		h.Shard = plan.shard
	}
	return h
}

// A noter tells the user something that the run should keep.
type noter func(format string, args ...any)

// noter says each thing once, and keeps it in the run's header.
func (l *Lab) noter(run *result.Run) noter {
	return func(format string, args ...any) {
		text := l.Secrets.Message(fmt.Errorf(format, args...))
		if !slices.Contains(run.Notes, text) {
			run.Notes = append(run.Notes, text)
			l.Progress.Note(text)
		}
	}
}

// RecordFailure records that a run under a label failed before it began, so that an older one cannot stand in for it.
func RecordFailure(folder store.Store, label, reason string) error {
	recorder, err := folder.Record(result.Header{ID: newID(), Label: label, Time: time.Now(), Tool: "screen"})
	if err != nil {
		return err
	}
	recorder.Status, recorder.Error = result.Failed, reason
	return recorder.Finish()
}
