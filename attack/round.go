package attack

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"
	"golang.org/x/sync/errgroup"

	"screen/attack/wire"
	"screen/result"
)

const (
	// More dials at once overflow a small accept queue, which costs a second each.
	parallelDials = 16
	// lookahead is how many requests wait, built, for a free slot.
	lookahead = 64
)

// A Plan describes one round.
type Plan struct {
	// Request builds the index-th request. It is called in order, ahead of need.
	Request func(index int) (*Request, error)
	// Count and Duration end the sending; 0 is no limit. What is in flight then finishes.
	Count    int
	Duration time.Duration
	// Concurrency is that of a closed loop or, with a Pacer, the most in flight.
	Concurrency int
	Pacer       vegeta.Pacer
	// Batch says that a request holds many prompts.
	Batch    bool
	Timeouts Timeouts
	SLO      result.SLO
	// BacklogFrom, if above 0, is the number of requests from which a slowly growing queue marks the round overloaded.
	BacklogFrom int
	// StartAt, if set, is when to begin.
	StartAt time.Time
	// OnRequest is called for each finished request, one at a time. Its Output may hold secrets.
	OnRequest func(*result.Request)
}

// A volley is a round under way.
type volley struct {
	scorer
	client *Client
	ctx    context.Context
	// sending ends when no new request should start.
	sending     context.Context
	stopSending context.CancelCauseFunc
	shots       chan *Request
	flying      sync.WaitGroup
	showing     sync.Mutex
	slots       []*slot
}

// errHopeless ends the sending in a round in which every request has timed out.
var errHopeless = errors.New("the round was cut short, because every request timed out")

// Round measures one round. With an error after the start, such as
// *Unreachable, it also returns what was measured until then.
func (c *Client) Round(ctx context.Context, plan Plan) (result.Round, error) {
	v := &volley{scorer: scorer{plan: &plan, secrets: c.secrets}, client: c, ctx: ctx}
	v.sending, v.stopSending = context.WithCancelCause(ctx)
	defer v.close()
	firstWave := plan.Concurrency
	if plan.Pacer != nil {
		firstWave = min(firstWave, int(min(plan.Pacer.Rate(0), 256))+2)
	}
	if plan.Count > 0 {
		firstWave = min(firstWave, plan.Count)
	}
	alarm, err := wire.NewAlarm()
	if err != nil {
		return result.Round{}, err
	}
	defer alarm.Close()
	defer context.AfterFunc(v.sending, alarm.Cancel)()
	first, err := v.prepare(firstWave)
	if err != nil {
		return result.Round{}, err
	}

	cpuBefore, pausedBefore := cpuTime(), pausesSoFar().total
	v.round.Start, v.start = time.Now(), wire.Now()
	if late := v.round.Start.Sub(plan.StartAt); !plan.StartAt.IsZero() && late > result.OnTime {
		v.round.LateS = late.Seconds()
	}
	var offered offer
	if plan.Pacer == nil {
		v.closedLoop(first, alarm)
	} else {
		offered = v.openLoop(first, alarm)
	}
	v.flying.Wait()
	if ctx.Err() != nil {
		return result.Round{}, context.Cause(ctx)
	}
	v.harm.paused = pausesSoFar().total - pausedBefore
	round, err := v.finish(cpuTime()-cpuBefore, wire.Now()-v.start, offered), context.Cause(v.sending)
	if errors.Is(err, errHopeless) {
		round.Notes, err = append(round.Notes, err.Error()), nil
	}
	return round, err
}

func (v *volley) close() {
	v.stopSending(nil)
	if v.shots != nil {
		for range v.shots { // the builder must not outlive the round
		}
	}
	for _, s := range v.slots {
		s.close()
	}
}

// prepare builds and connects all that the first requests need, before the clock starts.
func (v *volley) prepare(firstWave int) ([]*Request, error) {
	first := make([]*Request, firstWave)
	for i := range first {
		var err error
		if first[i], err = v.plan.Request(i); err != nil {
			return nil, err
		}
		if v.ctx.Err() != nil {
			return nil, context.Cause(v.ctx)
		}
	}
	v.shots = make(chan *Request, min(firstWave, lookahead))
	full := make(chan struct{})
	go v.build(firstWave, sync.OnceFunc(func() { close(full) }))
	<-full

	const dialAhead = time.Second // soon enough, and too late for a server to drop them
	if err := v.waitUntil(v.plan.StartAt.Add(-dialAhead)); err != nil {
		return nil, err
	}
	dials, ctx := errgroup.WithContext(v.ctx)
	dials.SetLimit(parallelDials)
	for range first {
		s := v.addSlot()
		dials.Go(func() error {
			took, err := s.connect(ctx)
			v.connected(took)
			return err
		})
	}
	if err := dials.Wait(); err != nil {
		return nil, err
	}
	return first, v.waitUntil(v.plan.StartAt)
}

func (v *volley) waitUntil(t time.Time) error {
	if wait := time.Until(t); wait > 0 {
		select {
		case <-time.After(wait):
		case <-v.ctx.Done():
		}
	}
	return context.Cause(v.ctx)
}

func (v *volley) addSlot() *slot {
	s := v.client.newSlot(v.ctx, v.plan.Timeouts, v.readLag)
	v.slots = append(v.slots, s)
	return s
}

// build keeps v.shots full. It calls filled once it first is.
func (v *volley) build(from int, filled func()) {
	defer close(v.shots)
	defer filled()
	for i := from; (v.plan.Count == 0 || i < v.plan.Count) && v.sending.Err() == nil; i++ {
		if i-from == cap(v.shots) {
			filled()
		}
		shot, err := v.plan.Request(i)
		if err != nil {
			v.stopSending(err)
			return
		}
		v.shots <- shot
	}
}

// converse sends a shot and the turns that follow it. ready is when it could
// have been sent, and the result is when the slot was free again.
func (v *volley) converse(s *slot, shot *Request, due, ready wire.Instant) wire.Instant {
	for {
		f := v.fire(s, shot, due)
		if v.ctx.Err() != nil {
			return f.end
		}
		if v.score(f, s, ready) {
			v.stopSending(errHopeless)
		}
		if _, gone := errors.AsType[*Unreachable](f.err); gone {
			v.stopSending(f.err)
		}
		due, ready = 0, s.freeSince(f)
		if f.err != nil || shot.Next == nil || v.over() {
			return ready
		}
		var err error
		if shot, err = shot.Next(string(s.reply.Sequences[0].Text)); err != nil {
			v.stopSending(err)
			return ready
		}
	}
}

// fire shows the output of one request at a time, since several would mingle.
func (v *volley) fire(s *slot, shot *Request, due wire.Instant) flight {
	if shot.Show != nil && v.showing.TryLock() {
		defer v.showing.Unlock()
		defer fmt.Fprintln(shot.Show)
	} else {
		shot.Show = nil
	}
	return s.fire(v.ctx, shot, due)
}

// over reports that no new request should start.
func (v *volley) over() bool {
	return v.sending.Err() != nil || v.plan.Duration > 0 && wire.Now()-v.start >= v.plan.Duration
}
