package attack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"
	"golang.org/x/sync/errgroup"

	"screen/attack/wire"
	"screen/result"
	"screen/setting"
)

// lookahead is the most requests that wait, built, for a free slot.
const lookahead = 64

// A Plan describes one round. Only Request and Concurrency are required.
type Plan struct {
	// Request builds the index-th request. It is called in order, ahead of need.
	Request func(index int) (*Request, error)
	// Count and Duration end the sending; 0 is no limit. What is in flight then finishes.
	Count    int
	Duration time.Duration
	// Concurrency is that of a closed loop or, with a Pacer, the most in flight.
	Concurrency int
	// Pacer makes the loop open: latencies then count from when a request was due, however late it was sent.
	// It is a Schedule or any other pacer whose answer depends only on its arguments, as those of vegeta's do.
	Pacer vegeta.Pacer
	// Lead is how long a closed loop's first request is sent before the others.
	Lead time.Duration
	// Batch says that a request holds many prompts.
	Batch    bool
	Timeouts Timeouts
	SLO      result.SLO
	// BacklogFrom, if above 0, is how many requests an open loop needs for a slowly growing queue to count as overload.
	BacklogFrom int
	// StartAt is when to begin.
	StartAt time.Time
	// Ready, if set, is called when all is prepared. The round begins as it returns.
	Ready func()
	// Clock, if set, gives all times of a closed loop and its timeouts. A Pacer cannot keep to one.
	Clock *OwnClock
	// Meter, if set, is kept up to date.
	Meter *Meter
	// OnRequest is called for each finished request, one at a time. Its Output may hold secrets.
	OnRequest func(*result.Request)
}

func (p *Plan) count() int { return cmp.Or(p.Count, math.MaxInt) }

// firstWave is how many requests are built and connected before the clock starts: in an open loop, a second's worth.
func (p *Plan) firstWave() int {
	const mostPerSecond, spare = 256, 2
	wave := min(p.Concurrency, p.count())
	if p.Pacer == nil {
		return wave
	}
	if rate := p.Pacer.Rate(0); rate >= 0 && rate < mostPerSecond { // vegeta's unlimited rate is NaN
		return min(wave, int(rate)+spare)
	}
	return min(wave, mostPerSecond+spare)
}

// A runner sends the requests of one round.
type runner struct {
	client *Client
	plan   *Plan
	scorer *scorer
	start  wire.Instant
	// The end of ctx aborts the requests in flight. The end of sending only keeps new ones from starting.
	ctx, sending context.Context
	stopSending  context.CancelCauseFunc
	// first is the first wave, and queue holds the requests that follow it.
	first   []*Request
	queue   chan *Request
	slots   []*slot
	senders sync.WaitGroup
	showing sync.Mutex
}

var errOnlyTimeouts = errors.New("the round was cut short, because every request timed out")

// Round measures one round. With an error after the start, such as *Unreachable, it also returns what was measured
// until then. The round's Compute method derives its metrics.
func (c *Client) Round(ctx context.Context, plan Plan) (result.Round, error) {
	if plan.Concurrency < 1 {
		return result.Round{}, fmt.Errorf("%s must be at least 1", setting.Concurrency)
	}
	if plan.Clock != nil && plan.Pacer != nil {
		return result.Round{}, errors.New("a pacer cannot keep to a clock that stops")
	}
	plan.Meter = cmp.Or(plan.Meter, &Meter{})
	r := &runner{client: c, plan: &plan, scorer: &scorer{plan: &plan, secrets: c.secrets}, ctx: ctx}
	r.sending, r.stopSending = context.WithCancelCause(ctx)
	defer r.close()
	alarm, err := wire.NewAlarm(r.sending)
	if err != nil {
		return result.Round{}, err
	}
	defer alarm.Close()
	if err := r.buildAhead(); err != nil {
		return result.Round{}, err
	}
	if err := r.connectAhead(alarm); err != nil {
		return result.Round{}, err
	}

	r.start = r.scorer.begin()
	var offered offer
	if plan.Pacer == nil {
		r.closedLoop(alarm)
	} else {
		offered = r.openLoop(alarm)
	}
	r.senders.Wait()
	if ctx.Err() != nil {
		return result.Round{}, context.Cause(ctx)
	}
	round, err := r.scorer.finish(offered), context.Cause(r.sending)
	if errors.Is(err, errOnlyTimeouts) {
		round.Notes = append(round.Notes, err.Error())
		return round, nil
	}
	return round, err
}

func (r *runner) close() {
	r.stopSending(nil)
	if r.queue != nil {
		for range r.queue { // the builder must not outlive the round
		}
	}
	for _, s := range r.slots {
		s.close()
	}
}

// buildAhead builds the first wave, fills the queue, and starts the builder, which keeps the queue full.
func (r *runner) buildAhead() error {
	for i := range r.plan.firstWave() {
		request, err := r.plan.Request(i)
		if err := cmp.Or(err, context.Cause(r.ctx)); err != nil {
			return err
		}
		r.first = append(r.first, request)
	}
	r.queue = make(chan *Request, min(len(r.first), lookahead))
	full := min(len(r.first)+cap(r.queue), r.plan.count())
	r.enqueue(len(r.first), full)
	go func() {
		r.enqueue(full, r.plan.count())
		close(r.queue)
	}()
	return nil
}

func (r *runner) enqueue(from, to int) {
	for i := from; i < to && r.sending.Err() == nil; i++ {
		request, err := r.plan.Request(i)
		if err != nil {
			r.stopSending(err)
			return
		}
		r.queue <- request
	}
}

// connectAhead opens a connection for each request of the first wave, and returns when it is time to start.
func (r *runner) connectAhead(alarm *wire.Alarm) error {
	const lead = time.Second // long enough to connect, and too short for a server to drop an idle connection
	const parallelDials = 16 // more overflow a small accept queue, which costs a second each
	wait := max(0, time.Until(r.plan.StartAt))
	startAt := wire.Now() + wait
	alarm.SleepUntil(startAt - lead)
	dials, ctx := errgroup.WithContext(r.ctx)
	dials.SetLimit(parallelDials)
	for range r.first {
		s := r.addSlot()
		dials.Go(func() error {
			took, err := s.connect(ctx)
			r.scorer.addConnect(took)
			return err
		})
	}
	if err := dials.Wait(); err != nil {
		return err
	}
	alarm.SleepUntil(startAt)
	if r.plan.Ready != nil {
		r.plan.Ready()
	}
	return context.Cause(r.sending)
}

func (r *runner) addSlot() *slot {
	s := r.client.newSlot(r.ctx, r.plan, r.scorer.addReadLag)
	r.slots = append(r.slots, s)
	return s
}

// sendTurns sends a request, which could have gone at ready, and the rest of its conversation.
// It returns when the slot became free.
func (r *runner) sendTurns(s *slot, request *Request, due, ready wire.Instant) wire.Instant {
	for {
		o := r.send(s, request, due)
		if r.ctx.Err() != nil {
			return o.end
		}
		o.sendLag = max(0, o.sent-ready-o.connecting)
		r.scorer.add(&o)
		r.plan.Meter.ended.Add(1)
		if errors.Is(o.err, ErrTimeout) && r.scorer.onlyTimeouts() {
			r.stopSending(errOnlyTimeouts)
		} else if _, gone := errors.AsType[*Unreachable](o.err); gone {
			r.stopSending(o.err)
		}
		due, ready = 0, s.freeSince(o.end)
		if o.err != nil || request.Next == nil || r.sendingOver() {
			return ready
		}
		next, err := request.Next(string(o.reply.Sequences[0].Text))
		if err != nil {
			r.stopSending(err)
			return ready
		}
		request = next
	}
}

// send shows the output of one request at a time, since several would mingle.
func (r *runner) send(s *slot, request *Request, due wire.Instant) outcome {
	if request.Show != nil {
		if free := r.showing.TryLock(); free {
			defer r.showing.Unlock()
			defer fmt.Fprintln(request.Show)
		} else {
			request.Show = nil
		}
	}
	return s.send(r.ctx, request, due)
}

func (r *runner) sendingOver() bool {
	return r.sending.Err() != nil || r.plan.Duration > 0 && r.plan.Clock.Now()-r.start >= r.plan.Duration
}
