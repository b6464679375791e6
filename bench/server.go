package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"screen/attack"
	"screen/attack/wire"
	"screen/bench/launch"
	"screen/bench/timeslice"
	"screen/prompt"
	"screen/redact"
	"screen/setting"
	"screen/targets"
)

// A server is a subject as it runs. It gets its address and its client, is launched, and is recognised.
type server struct {
	subject Subject
	// plan shapes the unmeasured requests, so that they are like the measured ones.
	plan     *checkedPlan
	secrets  *redact.Secrets
	progress Progress
	note     func(format string, args ...any)

	address targets.Address
	client  *attack.Client
	admin   targets.Fetch  // nil unless the subject has an admin key
	process *launch.Server // nil unless launched and running
	since   time.Time      // of the latest launch, or else of the run
	target  *targets.Target
	// threads is nil unless the server may be measured in time slices.
	threads *timeslice.Process

	probes probeHistory
	sizer  *prompt.Sizer
}

// locate returns the address at which the subject's server is, or will be launched.
func (s *Subject) locate(ctx context.Context, ports []int) (targets.Address, error) {
	if s.BaseURL != "" {
		return targets.ParseAddress(s.BaseURL)
	}
	if s.Command == "" {
		return discover(ctx, ports)
	}
	port, err := launch.FreePort()
	if err != nil {
		return targets.Address{}, err
	}
	return loopback(port)
}

func (s *server) makeClients() (err error) {
	s.client, err = attack.NewClient(s.address, s.subject.wireOptions(), s.secrets)
	if err != nil || s.subject.AdminKey == "" {
		return err
	}
	admin, err := attack.NewClient(s.address, s.subject.bearing(s.subject.AdminKey), s.secrets)
	s.admin = admin.Fetch
	return err
}

// launch starts the subject's command. An empty logPath keeps no log.
func (s *server) launch(ctx context.Context, logPath string) (err error) {
	s.progress.Doing("starting the server of " + s.subject.Label)
	s.since, s.probes.warmedUp, s.probes.watched = time.Now(), false, false
	s.process, err = launch.Start(ctx, launch.Spec{
		Command:  strings.ReplaceAll(s.subject.Command, "{port}", wire.Port(s.address.URL)),
		HostPort: wire.HostPort(s.address.URL),
		LogPath:  logPath,
		Timeout:  cmp.Or(s.subject.StartupTimeout, DefaultStartupTimeout),
		Secrets:  *s.secrets,
		Ready:    targets.NewReadiness(s.address, s.client.Fetch, s.targetOptions()).Ready,
	})
	return err
}

func (s *server) targetOptions() targets.Options {
	return targets.Options{
		Model: s.subject.Model, Dialect: targets.DialectNamed(cmp.Or(s.plan.API, s.address.API, "chat")),
		Sampling: s.plan.sampling(), ExtraBody: s.subject.ExtraBody, WantCache: s.plan.workload().UsesCache(),
		Admin: s.admin,
	}
}

// recognise finds out what kind of server this is, and settles the model and the dialect.
// The models that the rows of the plan's data name choose among a server's several.
func (s *server) recognise(ctx context.Context, rowModels []string) (err error) {
	options := s.targetOptions()
	if options.Model == "" && len(rowModels) > 0 {
		options.Model = targets.BaseModel(ctx, s.address, s.client.Fetch, rowModels)
	}
	s.target, err = targets.Open(ctx, s.address, s.client.Fetch, options)
	if err != nil {
		return err
	}
	s.secrets.SpareModel(s.target.Model)
	if wire.ClockSeen() != wire.Clock { // the kernel starts stamping a moment after it is first asked
		time.Sleep(50 * time.Millisecond)
		s.target.ListsModels(ctx)
	}
	if s.target.KeepsConnections() {
		s.client.TrustReuse()
	}
	return s.settleDialect()
}

func (s *server) settleDialect() error {
	inBatches := shapeOf(s.plan.cells[0]).batch() > 0
	if inBatches && s.plan.API == "" && s.address.API == "" {
		s.target.Dialect = s.target.BatchDialect()
	}
	switch api := s.api(); {
	case api.Chat && inBatches:
		return fmt.Errorf("the %s API takes no batch; leave %s out, or use completions, sglang or llama",
			api.Name, setting.API)
	case !api.Chat && s.plan.hasImage():
		return fmt.Errorf("the %s API takes no image; use %s chat", api.Name, setting.API)
	}
	return nil
}

func (s *server) api() targets.Traits              { return s.target.Dialect.Traits() }
func (s *server) model() (name string, given bool) { return s.target.Model, s.subject.Model != "" }
func (s *server) lists(model string) bool          { return s.target.Lists(model) }

// watched runs work, from which a server that may be measured in slices shows which of its threads compute.
func (s *server) watched(work func() error) error {
	if s.threads == nil || s.probes.watched {
		return work()
	}
	s.probes.watched = true
	return s.threads.Watch(work)
}

// encode builds the bytes of a request.
func (s *server) encode(ctx context.Context, ask targets.Ask) (*attack.Request, error) {
	request, err := s.target.Request(ctx, ask)
	if err != nil {
		return nil, err
	}
	return s.client.Prepare(request), nil
}

// explain adds to an error what became of the server, if it could not be reached.
func (s *server) explain(err error) error {
	if _, gone := errors.AsType[*attack.Unreachable](err); gone {
		return s.wentAway(err)
	}
	return err
}

// wentAway prefers the end of a launched server's own log, if it has died.
func (s *server) wentAway(err error) error {
	if s.process != nil {
		if died := s.process.Died(time.Second); died != nil {
			return died
		}
	}
	return fmt.Errorf("the server went away: %w", err)
}

// isGone reports an error after which nothing more can be sent.
func isGone(ctx context.Context, err error) bool {
	return err != nil && (errors.Is(err, targets.ErrUnreachable) || ctx.Err() != nil)
}

func isOverlong(err error) bool {
	refusal, refused := errors.AsType[*targets.Refusal](err)
	return refused && refusal.Overlong()
}
