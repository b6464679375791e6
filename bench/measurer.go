package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"time"

	"screen/attack"
	"screen/attack/wire"
	"screen/bench/timeslice"
	"screen/result"
	"screen/setting"
)

// A measurer makes the rounds of one run. It is all that a sweep, a comparison or a search knows of a server.
type measurer interface {
	// run returns the run as it stands.
	run() *result.Run
	// start launches the server, unless it has no command or is running.
	start(ctx context.Context) error
	// open recognises the started server, sends it its first requests, and describes it in the run's header.
	open(ctx context.Context) (firstReply, error)
	// timeWave sends one unmeasured request for each stream of a cell, which need not be in the plan.
	timeWave(ctx context.Context, cell result.Cell) (wave, error)
	// prepare puts each cell of the plan in the run's Cells or its Skipped.
	prepare(ctx context.Context) error
	// begin records the run's header, after which rounds may follow.
	begin() error
	// warm readies the server for the loads of some cells, which need not be in the plan.
	// It returns the waves that say something of their rounds' times.
	warm(ctx context.Context, cells []result.Cell) ([]wave, error)
	// measure runs one round and adds it to the run. With an error, the round may have been added too.
	measure(ctx context.Context, spec roundSpec) (result.Round, error)
	// stop ends the server if start launched it.
	stop() error
}

// A roundSpec says which round to measure.
type roundSpec struct {
	cell   result.Cell
	repeat int
	size   roundSize
	// firstTag is the serial of the first prompt's tag. Two rounds with the same one send the very same prompts.
	firstTag uint64
	// startAt, if set, is when to begin.
	startAt time.Time
	// observe, if set, sees each request as it ends.
	observe func(*result.Request)
	// mustKeepUp says that a growing queue counts against the round, however few its requests.
	mustKeepUp bool
	// share, if set, has the round take turns with the other side's.
	share *timeslice.Share
}

func (p *checkedPlan) newRound(cell result.Cell, repeat int) roundSpec {
	return roundSpec{cell: cell, repeat: repeat, size: p.size(cell), firstTag: rand.Uint64N(1e12)}
}

// A liveMeasurer sends a workload to a real server, and records what comes back.
type liveMeasurer struct {
	lab      *Lab
	plan     *checkedPlan
	server   *server
	workload *workload
	recorded *result.Run
	log      runLog
	machine  func() machine
	// starts counts the launches, also those that failed.
	starts int
	// show, if set, receives generated text as it comes.
	show io.Writer
}

func newMeasurer(l *Lab, plan *checkedPlan, subject Subject, machine func() machine) *liveMeasurer {
	m := &liveMeasurer{lab: l, plan: plan, machine: machine}
	m.server = &server{
		subject: subject, plan: plan, secrets: l.Secrets, progress: l.Progress, note: m.note, since: time.Now(),
	}
	m.workload = &workload{plan: plan, server: m.server, note: m.note, cells: map[result.Cell]cellPrompts{}}
	return m
}

func (m *liveMeasurer) run() *result.Run { return m.recorded }

func (m *liveMeasurer) start(ctx context.Context) error {
	if m.server.subject.Command == "" || m.server.process != nil {
		return nil
	}
	m.starts++
	var logPath string
	if m.lab.Store != nil {
		logPath = m.lab.Store.Path(&m.recorded.Header, fmt.Sprintf(".server%d.log", m.starts))
	}
	return m.server.launch(ctx, logPath)
}

func (m *liveMeasurer) stop() error {
	if m.server.process == nil {
		return nil
	}
	m.lab.Progress.Doing("stopping the server of " + m.server.subject.Label)
	launch, err := m.server.process.Stop()
	m.server.process = nil
	m.recorded.Launches = append(m.recorded.Launches, launch)
	return err
}

func (m *liveMeasurer) open(ctx context.Context) (firstReply, error) {
	if err := m.server.recognise(ctx, m.workload.data.needs.Models); err != nil {
		return firstReply{}, err
	}
	m.recorded.Clock = wire.ClockSeen()
	if err := m.server.warmUp(ctx); err != nil {
		return firstReply{}, err
	}
	m.server.tryOrdering(ctx)
	m.describeServer()
	return m.server.probes.first, nil
}

func (m *liveMeasurer) describeServer() {
	h, target, hide := &m.recorded.Header, m.server.target, m.lab.Secrets.Hide
	h.Server = target.Server
	h.Server.Model, h.Server.Version = hide(h.Server.Model), hide(h.Server.Version)
	h.Config.Model, h.Config.API = hide(target.Model), m.server.api().Name
}

func (m *liveMeasurer) prepare(ctx context.Context) error {
	m.lab.Progress.Doing("sizing prompts")
	run := m.recorded
	for _, cell := range m.plan.cells {
		err := m.addCell(ctx, cell)
		_, tooLarge := errors.AsType[tooLargeError](err)
		switch {
		case tooLarge || isOverlong(err):
			run.Skipped = append(run.Skipped, result.Skip{Cell: cell, Reason: m.lab.Secrets.Message(err)})
		case err != nil:
			return m.server.explain(err)
		default:
			run.Cells = append(run.Cells, cell)
			m.noteLoad(cell)
		}
	}
	if len(run.Cells) == 0 {
		return errors.New(run.Skipped[0].Reason)
	}
	if refused := m.server.target.Refused; len(refused) > 0 {
		m.note("the server refuses %s, so requests go without", strings.Join(refused, ", "))
	}
	return nil
}

// addCell checks that a cell can run, and makes its prompts.
func (m *liveMeasurer) addCell(ctx context.Context, cell result.Cell) error {
	shape := shapeOf(cell)
	streams := m.plan.share(max(shape.streams(), m.plan.MaxInflight))
	if limit := attack.OpenFileLimit(); streams+reservedFiles > limit {
		return fmt.Errorf("%d streams need %d open files, and the limit is %d; raise it with ulimit -n",
			streams, streams+reservedFiles, limit)
	}
	if err := shape.fits(m.server.target.Server); err != nil {
		return tooLargeError{err}
	}
	if err := m.workload.checkRows(cell); err != nil {
		return err
	}
	m.workload.noteRows()
	return m.server.sizePrompts(func() error { return m.workload.add(ctx, cell) })
}

func (m *liveMeasurer) noteLoad(cell result.Cell) {
	streams, requests := shapeOf(cell).streams(), m.plan.size(cell).requests
	slots := m.server.target.Server.Slots * max(1, m.server.target.Server.Workers)
	if requests > 0 && requests < streams {
		m.note("%s cannot be reached with %d requests a round; raise %s", cell.Load, requests, setting.NumRequests)
	} else if slots > 0 && streams > slots {
		m.note("%s is above the server's %d slots, so requests queue, and TTFT includes the wait", cell.Load, slots)
	}
}

func (m *liveMeasurer) begin() error {
	h := &m.recorded.Header
	h.Git, h.Host = m.machine().git, m.machine().host
	h.Config.Workload, h.Config.Repeat, h.Config.Sized = m.plan.workload(), m.plan.Repeat, m.plan.sizable
	h.Config.Reduced = m.plan.sizable && !m.plan.sameSizes(m.plan.at(ladder[0]))
	h.Config.Data = m.workload.data.digest
	h.Config.OrderedSlots = m.plan.ordersSlots()
	h.Config.NoMinTokens = true
	m.describeServer()
	h.Fingerprint = result.Fingerprint(h.Config.Workload, m.plan.cells)
	return m.log.Start()
}

// startAndOpen is for an experiment that has no use for the first reply.
func startAndOpen(ctx context.Context, m measurer) error {
	if err := m.start(ctx); err != nil {
		return err
	}
	_, err := m.open(ctx)
	return err
}
