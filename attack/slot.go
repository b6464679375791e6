package attack

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"screen/attack/wire"
	"screen/targets"
)

// ErrHungUp ends a request that asked to be abandoned.
var ErrHungUp = errors.New("abandoned on purpose")

// A slot sends one request after another on a connection that it keeps open.
type slot struct {
	client   *Client
	timeouts Timeouts
	clock    *OwnClock
	meter    *Meter
	conn     *wire.Conn
	watchdog watchdog
	unwatch  func() bool

	// These belong to the latest request. Their memory is used again for the next.
	show        io.Writer
	hangUpAfter int
	lastEvent   wire.Instant
	reply       targets.Reply
	timing      timing
	buffer      [1 << 10]byte
}

// An outcome is what became of one request. Its reply and timing are valid until the slot sends another.
type outcome struct {
	request *Request
	reply   *targets.Reply
	timing  *timing
	// origin is what latencies count from: when the request was sent or, in an open loop, due.
	origin, sent, end wire.Instant
	// connecting is the time spent on a new connection, which is no part of any latency.
	// sendLag is how much later than it could have, apart from that, the client sent the request.
	connecting, sendLag time.Duration
	status              int
	err                 error
}

func (c *Client) newSlot(ctx context.Context, plan *Plan, onReadLag func(time.Duration)) *slot {
	s := &slot{client: c, timeouts: plan.Timeouts, clock: plan.Clock, meter: plan.Meter}
	s.timing.onReadLag, s.watchdog.clock = onReadLag, plan.Clock
	s.reply.OnChunk = s.onChunk
	// The context is watched once for the slot, and read lags are recorded as they come. Work that is left to the
	// end of a request delays the reading of first chunks when a thousand streams end and restart together.
	s.unwatch = context.AfterFunc(ctx, s.watchdog.stop)
	return s
}

func (s *slot) close() {
	s.unwatch()
	s.hangUp()
}

func (s *slot) hangUp() {
	if s.conn != nil {
		s.conn.Close()
		s.conn = nil
	}
}

// connect makes sure of a usable connection, and returns how long that took.
func (s *slot) connect(ctx context.Context) (took time.Duration, err error) {
	if s.conn != nil && s.conn.Usable() {
		return 0, nil
	}
	s.hangUp()
	began := s.clock.Now()
	s.conn, err = s.client.dial(ctx)
	return s.clock.Now() - began, err
}

// send writes a request and reads its stream. Latencies count from due, if it is above 0.
func (s *slot) send(ctx context.Context, request *Request, due wire.Instant) outcome {
	const tries = 3 // only for a request that the server never took
	o := outcome{request: request, reply: &s.reply, timing: &s.timing}
	s.show = request.Show
	for try := 1; ; try++ {
		took, err := s.connect(ctx)
		o.connecting += took
		s.reply.Reset(&request.asked)
		s.timing.reset(request.asked.Sequences)
		if err != nil {
			now := s.clock.Now()
			o.origin, o.sent, o.end, o.err = now, now, now, err
			return o
		}
		s.watchdog.watch(s.conn, s.timeouts)
		o.err = s.exchange(&o, due)
		if timeout := s.watchdog.release(); timeout != nil {
			s.hangUp()
			if !s.reply.Over() {
				o.err = timeout
			}
		}
		if o.err != nil {
			o.end = s.clock.Now()
			s.hangUp()
		}
		if !errors.Is(o.err, wire.ErrNotTaken) || try == tries {
			s.timing.gatherer.ObserveRequest(o.end - o.sent)
			return o
		}
	}
}

// exchange makes one try at a request, on the slot's open connection.
func (s *slot) exchange(o *outcome, due wire.Instant) error {
	o.sent = s.clock.Now()
	o.origin, s.timing.sent, s.timing.gatherer = o.sent, o.sent, s.conn.Gatherer()
	if due > 0 {
		o.origin = min(o.sent, due+o.connecting)
	}
	response, err := s.conn.Send(o.request.encoded)
	if err != nil {
		return err
	}
	o.request.encoded = nil // a long prompt need not wait in memory for its answer
	o.status = response.Status
	if o.status != http.StatusOK {
		return refusal(response)
	}
	s.lastEvent, s.hangUpAfter = 0, o.request.HangUpAfter
	readErr := s.conn.Follow(response, s.buffer[:], s.consume, s.show != nil)
	if s.hasHadEnough() {
		return ErrHungUp
	}
	if errors.Is(readErr, wire.ErrShortBody) && !s.reply.Over() {
		s.reply.Fail(fmt.Errorf("stream truncated: %w", readErr))
	}
	if err := s.reply.Close(readErr); err != nil {
		return err
	}
	o.end = max(s.lastEvent, s.timing.lastChunk, o.sent)
	s.watchdog.abortAfter(250 * time.Millisecond) // some servers leave a response open after its last event
	s.conn.Drain(s.buffer[:])
	return nil
}

// consume decodes the next bytes of the reply. It may run on the poller's goroutine.
func (s *slot) consume(data []byte) (more bool) {
	events := s.reply.Events()
	s.timing.arrival = s.arrival()
	s.reply.Feed(data)
	if s.reply.Events() > events {
		s.lastEvent = s.timing.arrival.At
	}
	return !s.reply.Over() && !s.hasHadEnough()
}

func (s *slot) hasHadEnough() bool {
	return s.hangUpAfter > 0 && s.reply.Sequences[0].Chunks >= s.hangUpAfter
}

// arrival describes the latest read, on the slot's clock.
func (s *slot) arrival() wire.Arrival {
	arrival := s.conn.Arrival()
	arrival.At = s.clock.at(arrival.At)
	return arrival
}

func (s *slot) onChunk(seq *targets.Sequence, output []byte) {
	s.timing.addChunk(seq)
	s.meter.addChunk(seq.Chunks, &s.timing, s.timing.sequence(seq.Index))
	if s.timing.waiting <= 0 {
		s.conn.Streaming()
	}
	s.watchdog.lastChunk.Store(int64(s.timing.arrival.At))
	if s.show != nil && seq.Index == 0 {
		_, _ = s.show.Write(output) // a closed terminal must not fail the request
	}
}

// freeSince returns when the server was done with the slot's latest request, whose last event came at end.
func (s *slot) freeSince(end wire.Instant) wire.Instant {
	if s.conn == nil {
		return s.clock.Now()
	}
	return max(end, s.arrival().At)
}
