package bench

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"screen/attack"
	"screen/attack/wire"
	"screen/result"
	"screen/store"
)

// An experiment is one invocation: a plan, and one side or two.
type experiment struct {
	*Lab
	plan         *Plan
	data         data
	locks        locks
	sides        []*side
	surroundings func() surroundings
	costs        costs
}

// conduct surrounds body with all that every experiment needs: its runs are
// claimed first and ended last, and no server outlives it. It returns the runs
// also with an error.
func (l *Lab) conduct(ctx context.Context, plan *Plan, subjects []Subject, body func(*experiment) error) ([]*result.Run, error) {
	e := &experiment{Lab: l, plan: plan, locks: locks{}, costs: costs{plan: plan}, surroundings: sync.OnceValue(lookAround)}
	defer e.locks.release()
	go e.surroundings()
	var err error
	for _, subject := range subjects {
		err = cmp.Or(err, e.addSide(subject)) // B claims its label even if A cannot be saved
	}
	if err == nil {
		err = e.setUp(ctx)
	}
	began := err == nil
	if began {
		err = body(e)
	}
	for _, s := range e.sides {
		err = cmp.Or(err, s.stop())
	}
	for _, s := range e.sides {
		if began && ctx.Err() == nil {
			err = cmp.Or(err, e.audit(ctx, s, err))
		}
	}
	var runs []*result.Run
	for _, s := range e.sides {
		e.setStatus(ctx, s, err)
		err = cmp.Or(err, s.run.Finish())
		runs = append(runs, s.run.Run)
	}
	for _, s := range e.sides {
		err = cmp.Or(err, s.run.CopyError())
	}
	return runs, err
}

func (e *experiment) addSide(subject Subject) error {
	plan := e.plan
	recorder, err := e.Store.Record(result.Header{
		ID: newID(), Label: subject.Label, Time: time.Now().Round(time.Microsecond),
		Tool: "screen", Version: e.Version, Clock: wire.Clock, Command: e.CommandLine, Pins: e.Pins, Shard: plan.Shard,
		Config: result.Config{
			Workload: plan.Workload, Model: e.Secrets.Hide(subject.Model), Serve: e.Secrets.HideCommand(subject.Command),
			Temperature: plan.Sampling.Temperature, TopP: plan.Sampling.TopP, ExtraBody: e.Secrets.HideJSON(subject.ExtraBody),
			Warmup: plan.Warmup, Repeat: plan.Repeat, TimeoutS: plan.timeouts(0).Total.Seconds(), SLO: plan.SLO,
		},
	})
	if err != nil {
		return err
	}
	recorder.Copies = subject.Copies
	e.sides = append(e.sides, &side{experiment: e, subject: subject, run: recorder, since: time.Now()})
	return recorder.KeepSummary(subject.SummaryPath)
}

func newID() string { return strings.ToLower(rand.Text()[:10]) }

func (e *experiment) setUp(ctx context.Context) (err error) {
	for _, s := range e.sides {
		if err := s.locate(ctx); err != nil {
			return err
		}
	}
	for _, pin := range e.Pins {
		e.Progress.Doing("checking " + pin.Path)
		if err := checkPin(pin); err != nil {
			return err
		}
	}
	if err := e.hook(ctx, "--before", e.Before, ""); err != nil {
		return err
	}
	if e.data, err = openData(e.plan); err != nil {
		return err
	}
	// A client copies the secrets, so it comes after the data, which the hook may have written.
	*e.Secrets = slices.Concat(*e.Secrets, e.data.needs.Secrets)
	for _, s := range e.sides {
		if s.client, err = attack.NewClient(s.address, s.subject.Wire, e.Secrets); err != nil {
			return err
		}
	}
	return nil
}

// audit takes the attachments and runs the after hook, which sees a failed run too.
func (e *experiment) audit(ctx context.Context, s *side, err error) error {
	for _, attachment := range e.Attachments {
		content, readErr := attachment.read(s.since)
		if err = cmp.Or(err, readErr); readErr != nil {
			continue
		}
		if s.run.Attachments == nil {
			s.run.Attachments = map[string]json.RawMessage{}
		}
		s.run.Attachments[attachment.Name] = e.Secrets.HideJSON(content)
	}
	e.setStatus(ctx, s, err)
	return cmp.Or(err, e.afterHook(ctx, s.run))
}

func (e *experiment) setStatus(ctx context.Context, s *side, err error) {
	switch {
	case err == nil:
		s.run.Status = result.Complete
	case ctx.Err() != nil:
		s.run.Status = result.Interrupted
	default:
		s.run.Status, s.run.Error = result.Failed, e.Secrets.Message(err)
	}
}

// Forfeit records that a run under a label failed before it began, so that an older one cannot stand in for it.
func Forfeit(store store.Store, label, reason string) error {
	recorder, err := store.Record(result.Header{ID: newID(), Label: label, Time: time.Now(), Tool: "screen"})
	if err != nil {
		return err
	}
	recorder.Status, recorder.Error = result.Failed, reason
	return recorder.Finish()
}

// Unserved returns an error for the first cell of a run in which nothing succeeded.
func Unserved(run *result.Run) error {
	for _, cell := range run.Measured() {
		if rounds := run.RoundsOf(cell); !served(rounds) && len(rounds[0].Errors) > 0 {
			return fmt.Errorf("nothing succeeded at %s: %s", cell.Among(run.Cells), rounds[0].Errors[0])
		}
	}
	return nil
}

func served(rounds []result.Round) bool {
	return slices.ContainsFunc(rounds, func(r result.Round) bool { return r.NOK > 0 })
}

// RecordFailure records that a run under a label failed before it began, so that an older one cannot stand in for it.
func RecordFailure(folder store.Store, label, reason string) error {
	return Forfeit(folder, label, reason)
}
