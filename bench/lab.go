package bench

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"screen/attack"
	"screen/redact"
	"screen/result"
	"screen/setting"
	"screen/store"
)

// A Lab runs experiments. The zero Lab is silent, and writes nothing to disk.
type Lab struct {
	// Store, if set, saves each run as it is measured, and the logs of launched servers.
	Store *store.Store
	// LockDir, if set, holds the locks that keep two measurements from loading one server.
	LockDir  string
	Progress Progress
	// Secrets, if set, gains the keys that an experiment comes upon. Its runs and errors hide them either way.
	// Experiments that run at the same time must not share it.
	Secrets *redact.Secrets
	// Ports are where to look for a server on loopback. The default is UsualPorts.
	Ports []int
	// Version and CommandLine are recorded in each run as they are. CommandLine is called once the subjects' keys are
	// among Secrets, so that it can hide them.
	Version     string
	CommandLine func() string
	Provenance
}

// Progress hears how an experiment is going. Calls may come from any goroutine.
type Progress interface {
	// Note reports something that the user should know.
	Note(text string)
	// Doing says what is happening now.
	Doing(text string)
	// Expect gives a new estimate of the time left.
	Expect(left time.Duration)
	// ExpectAtMost gives the limit instead, where the experiment may end at any time before it.
	ExpectAtMost(left time.Duration)
	// Running shows a run's round while it is under way, a few times a second.
	Running(run *result.Run, now attack.Reading)
	// Finished reports a measured round.
	Finished(run *result.Run, round result.Round)
}

type silence struct{}

func (silence) Note(string)                         {}
func (silence) Doing(string)                        {}
func (silence) Expect(time.Duration)                {}
func (silence) ExpectAtMost(time.Duration)          {}
func (silence) Running(*result.Run, attack.Reading) {}
func (silence) Finished(*result.Run, result.Round)  {}

// conduct surrounds an experiment with what each one needs. Its runs claim their labels before anything can fail,
// and are ended whatever happens. No launched server outlives it. It returns the runs also with an error.
func (l Lab) conduct(
	ctx context.Context, kind result.RunKind, plan *checkedPlan, subjects []Subject,
	experiment func([]*liveMeasurer) error,
) ([]*result.Run, error) {
	if l.Progress == nil {
		l.Progress = silence{}
	}
	l.Secrets = cmp.Or(l.Secrets, &redact.Secrets{})
	locks := locks{l.LockDir, map[string]*flock.Flock{}}
	defer locks.release()
	machine := sync.OnceValue(describeMachine)
	go machine() // it runs other programs, which can work while the server is being recognised
	l.addSecrets(subjects)

	var measurers []*liveMeasurer
	var err error
	for _, subject := range subjects { // B claims its label even if A cannot be saved
		m := newMeasurer(&l, plan, subject, machine)
		claimErr := m.claim(kind)
		if m.log != nil {
			measurers = append(measurers, m)
		}
		err = cmp.Or(err, claimErr)
	}
	if err == nil {
		err = l.setUp(ctx, plan, measurers, locks)
	}
	if err == nil {
		err = l.tearDown(ctx, measurers, experiment(measurers))
	}

	var runs []*result.Run
	var copyErr error
	for _, m := range measurers {
		l.setStatus(ctx, m.recorded, err)
		finishErr := m.log.Finish()
		err, copyErr = cmp.Or(err, finishErr), cmp.Or(copyErr, m.log.CopyError())
		runs = append(runs, m.recorded)
	}
	return runs, l.hideKeys(cmp.Or(err, copyErr))
}

// A hiddenError has the text of its cause, without the keys that a server may have quoted.
type hiddenError struct {
	text  string
	cause error
}

func (e hiddenError) Error() string { return e.text }
func (e hiddenError) Unwrap() error { return e.cause }

func (l *Lab) hideKeys(err error) error {
	if err == nil {
		return nil
	}
	return hiddenError{l.Secrets.Message(err), err}
}

// conductOne is conduct for an experiment on one server.
func (l Lab) conductOne(
	ctx context.Context, kind result.RunKind, plan *checkedPlan, subject Subject, experiment func(*liveMeasurer) error,
) (*result.Run, error) {
	subject.Label = cmp.Or(subject.Label, "run")
	runs, err := l.conduct(ctx, kind, plan, []Subject{subject}, func(m []*liveMeasurer) error {
		return experiment(m[0])
	})
	if len(runs) == 0 {
		return nil, err
	}
	return runs[0], err
}

func (l *Lab) addSecrets(subjects []Subject) {
	l.Secrets.AddEnvironment(os.Environ())
	l.Secrets.AddCommand(l.Before)
	l.Secrets.AddCommand(l.After)
	for _, subject := range subjects {
		subject.addSecrets(l.Secrets)
	}
}

// setUp does all that comes before a server is launched or loaded.
func (l *Lab) setUp(ctx context.Context, plan *checkedPlan, measurers []*liveMeasurer, locks locks) error {
	for _, m := range measurers {
		address, err := m.server.subject.locate(ctx, listOr(l.Ports, UsualPorts...))
		if err != nil {
			return err
		}
		m.server.address = address
		m.recorded.Config.BaseURL = l.Secrets.Hide(address.String())
		if err := locks.takeFor(m.server.subject, address, plan.sharded()); err != nil {
			return err
		}
	}
	if err := l.checkPins(); err != nil {
		return err
	}
	if err := l.hook(ctx, setting.Before, l.Before, ""); err != nil {
		return err
	}
	// The hook may have written the data. A client copies the secrets, so it comes after the data's.
	data, err := openData(plan)
	if err == nil {
		err = plan.checkData(data)
	}
	if err != nil {
		return err
	}
	*l.Secrets = slices.Concat(*l.Secrets, data.needs.Secrets)
	for _, m := range measurers {
		m.workload.data = data
		if err := m.server.makeClients(); err != nil {
			return err
		}
	}
	return nil
}

// tearDown stops the servers, takes the attachments and runs the after hook, which sees a failed run too.
// It takes the experiment's error, and returns the first of all.
func (l *Lab) tearDown(ctx context.Context, measurers []*liveMeasurer, err error) error {
	for _, m := range measurers {
		stopErr := m.stop()
		err = cmp.Or(err, stopErr)
	}
	for _, m := range measurers {
		if ctx.Err() != nil {
			break
		}
		attachErr := l.attach(m.recorded, m.server.since)
		err = cmp.Or(err, attachErr)
		l.setStatus(ctx, m.recorded, err)
		hookErr := l.afterHook(ctx, m.recorded)
		err = cmp.Or(err, hookErr)
	}
	return err
}

func (l *Lab) setStatus(ctx context.Context, run *result.Run, err error) {
	switch {
	case err == nil:
		run.Status = result.Complete
	case ctx.Err() != nil:
		run.Status = result.Interrupted
	default:
		run.Status, run.Error = result.Failed, l.Secrets.Message(err)
	}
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
