package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"screen/attack"
	"screen/attack/wire"
	"screen/bench/launch"
	"screen/prompt"
	"screen/result"
	"screen/store"
	"screen/targets"
)

// A side is one server with the run being made of it.
type side struct {
	*experiment
	subject Subject
	run     *store.Recorder

	address targets.Address
	client  *attack.Client
	target  *targets.Target
	server  *launch.Server // nil unless launched and running
	since   time.Time      // of the latest launch, or else of the run

	probing
	sizer    *prompt.Sizer
	speakers map[result.Cell]*speaker
}

// locate settles the server's address and takes the locks.
func (s *side) locate(ctx context.Context) (err error) {
	launched := s.subject.Command != ""
	switch {
	case s.subject.Address != nil:
		s.address = *s.subject.Address
	case launched:
		var port int
		port, err = launch.FreePort()
		s.address = loopback(port)
	default:
		s.address, err = s.discover(ctx)
	}
	if err != nil {
		return err
	}
	s.run.Config.BaseURL = s.Secrets.Hide(s.address.String())
	if launched {
		if err := s.locks.take(launching, s.subject.Label, false); err != nil {
			return err
		}
	}
	return s.locks.take(loading(s.address), s.subject.Label, s.plan.Shard != nil)
}

// open launches the server if that is asked for, and recognises it the first time.
func (s *side) open(ctx context.Context) error {
	if err := s.start(ctx); err != nil {
		return err
	}
	return s.recognise(ctx)
}

// start launches the server, unless it has no command or is running.
func (s *side) start(ctx context.Context) (err error) {
	if s.subject.Command != "" && s.server == nil {
		s.Progress.Doing("starting the server of " + s.subject.Label)
		s.since = time.Now()
		s.server, err = launch.Start(ctx, launch.Spec{
			Command:  strings.ReplaceAll(s.subject.Command, "{port}", wire.Port(s.address.URL)),
			HostPort: wire.HostPort(s.address.URL),
			LogPath:  s.Store.Path(&s.run.Header, fmt.Sprintf(".server%d.log", len(s.run.Launches)+1)),
			Timeout:  s.subject.StartupTimeout, Secrets: *s.Secrets,
			Ready: targets.NewReadiness(s.address, s.client.Fetch, s.targetOptions()).Ready,
		})
	}
	return err
}

func (s *side) targetOptions() targets.Options {
	return targets.Options{
		Model: s.subject.Model, Dialect: targets.DialectNamed(cmp.Or(s.plan.API, s.address.API, "chat")),
		Sampling: s.plan.Sampling, ExtraBody: s.subject.ExtraBody, WantCache: s.plan.UsesCache(),
	}
}

func (s *side) recognise(ctx context.Context) (err error) {
	if s.target != nil {
		return nil
	}
	options := s.targetOptions()
	options.Model = s.model(ctx)
	s.target, err = targets.Open(ctx, s.address, s.client.Fetch, options)
	if err != nil {
		return err
	}
	s.Secrets.SpareModel(s.target.Model)
	s.settleClock(ctx)
	if s.target.KeepsConnections() {
		s.client.TrustReuse()
	}
	if s.plan.API == "" && s.address.API == "" && s.plan.batched() {
		s.target.Dialect = s.target.BatchDialect()
	}
	return s.suitsDialect()
}

// settleClock records the clock that reads have really had.
func (s *side) settleClock(ctx context.Context) {
	if wire.ClockSeen() != wire.Clock { // the kernel starts stamping a moment after it is first asked
		time.Sleep(50 * time.Millisecond)
		s.target.ListsModels(ctx)
	}
	s.run.Clock = wire.ClockSeen()
}

func (s *side) suitsDialect() error {
	d := s.target.Dialect
	switch {
	case d.Traits().Chat && s.plan.batched():
		return fmt.Errorf("the %s API takes no batch; leave --api out, or use completions, sglang or llama", d.Traits().Name)
	case !d.Traits().Chat && s.plan.Image != "":
		return fmt.Errorf("the %s API takes no image; use --api chat", d.Traits().Name)
	}
	return nil
}

// stop ends the server if this side launched it.
func (s *side) stop() error {
	if s.server == nil {
		return nil
	}
	s.Progress.Doing("stopping the server of " + s.subject.Label)
	record, err := s.server.Stop()
	s.server, s.run.Launches = nil, append(s.run.Launches, record)
	return err
}

// begin writes the run's header, once its cells are known.
func (s *side) begin() error {
	h, around, hide := &s.run.Header, s.surroundings(), s.Secrets.Hide
	h.Git, h.Host, h.Server = around.git, around.host, s.target.Server
	h.Server.Model, h.Server.Version = hide(h.Server.Model), hide(h.Server.Version)
	h.Config.Model, h.Config.API, h.Config.Data = hide(s.target.Model), s.target.Dialect.Traits().Name, s.data.digest
	h.Fingerprint = result.Fingerprint(h.Config.Workload, s.plan.Cells)
	return s.run.Start()
}

// note tells the user something, once, and keeps it in the run's header.
func (s *side) note(format string, args ...any) {
	text := s.Secrets.Message(fmt.Errorf(format, args...))
	if !slices.Contains(s.run.Notes, text) {
		s.run.Notes = append(s.run.Notes, text)
		s.Progress.Note(text)
	}
}

// explain says what became of a server that can no longer be reached.
func (s *side) explain(err error) error {
	if _, gone := errors.AsType[*attack.Unreachable](err); gone {
		return s.wentAway(err)
	}
	return err
}

// wentAway prefers a launched server's own last words, if it has died.
func (s *side) wentAway(err error) error {
	if s.server != nil {
		if died := s.server.Died(time.Second); died != nil {
			return died
		}
	}
	return fmt.Errorf("the server went away: %w", err)
}
