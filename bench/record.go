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

func newID() string { return strings.ToLower(rand.Text()[:10]) }

// claim begins the run. It may have done so also with an error.
func (m *liveMeasurer) claim(kind result.RunKind) error {
	subject := m.server.subject
	header := m.lab.header(kind, m.plan, subject)
	if m.lab.Store == nil {
		if len(subject.Copies) > 0 || subject.SummaryPath != "" || m.lab.After != "" {
			return errors.New("a lab needs a Store for Copies, SummaryPath and After, which work on a stored run")
		}
		m.recorded = &result.Run{Header: header, Status: result.Unfinished}
		m.log = &memoryLog{run: m.recorded}
		return nil
	}
	recorder, err := m.lab.Store.Record(header)
	if err != nil {
		return err
	}
	recorder.Copies = subject.Copies
	m.recorded, m.log = recorder.Run, recorder
	return recorder.KeepSummary(subject.SummaryPath)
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

// note tells the user something once, and keeps it in the run's header.
func (m *liveMeasurer) note(format string, args ...any) {
	text := m.lab.Secrets.Message(fmt.Errorf(format, args...))
	if !slices.Contains(m.recorded.Notes, text) {
		m.recorded.Notes = append(m.recorded.Notes, text)
		m.lab.Progress.Note(text)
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
