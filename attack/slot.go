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

// A server has this long to end a response whose last event it has sent.
const lingering = 250 * time.Millisecond

// A slot sends one request after another on a connection that it keeps open.
type slot struct {
	client   *Client
	timeouts Timeouts
	conn     *wire.Conn
	watchdog watchdog
	unwatch  func() bool

	reply  targets.Reply
	timing timing
	buffer [1 << 10]byte
}

// A flight is what became of one shot. The rest is in its slot until the next.
type flight struct {
	shot *Request
	// origin is what latencies count from: the send, or the schedule.
	origin, sent, end wire.Instant
	// connecting is the time spent on a new connection, which is no part of any latency.
	connecting time.Duration
	status     int
	err        error
}

func (c *Client) newSlot(ctx context.Context, timeouts Timeouts, lags func(time.Duration)) *slot {
	s := &slot{client: c, timeouts: timeouts}
	s.timing.onLag = lags
	s.reply.OnChunk = s.chunk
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
	began := wire.Now()
	s.conn, err = s.client.dial(ctx)
	return wire.Now() - began, err
}

// fire sends a shot and reads its stream. Latencies count from due, if it is above 0.
func (s *slot) fire(ctx context.Context, shot *Request, due wire.Instant) flight {
	f := flight{shot: shot}
	const tries = 3 // only for a request that the server never took
	for try := 1; ; try++ {
		took, err := s.connect(ctx)
		f.connecting += took
		s.reply.Reset(&shot.request)
		s.timing.reset(shot)
		if err != nil {
			f.sent, f.err = wire.Now(), err
			f.origin, f.end = f.sent, f.sent
			return f
		}
		s.watchdog.watch(s.conn, s.timeouts)
		f.err = s.exchange(&f, due)
		if cause := s.watchdog.release(); cause != nil {
			s.hangUp()
			if !s.reply.Over() {
				f.err = cause
			}
		}
		if f.err != nil {
			f.end = wire.Now()
			s.hangUp()
		}
		if !errors.Is(f.err, wire.ErrNotTaken) || try == tries {
			wire.ObserveRequest(f.end - f.sent)
			return f
		}
	}
}

func (s *slot) exchange(f *flight, due wire.Instant) error {
	f.sent = wire.Now()
	if f.origin = f.sent; due > 0 {
		f.origin = min(f.sent, due+f.connecting)
	}
	s.timing.sent = f.sent
	response, err := s.conn.Send(f.shot.encoded)
	if err != nil {
		return err
	}
	f.shot.encoded = nil // a long prompt need not wait in memory for its answer
	if f.status = response.Status; f.status != http.StatusOK {
		return refusal(response)
	}
	var cut error
	for cut == nil && !s.reply.Over() {
		var n int
		n, cut = response.Body.Read(s.buffer[:])
		events := s.reply.Events()
		s.timing.arrival = s.conn.Arrival()
		if s.reply.Feed(s.buffer[:n]); s.reply.Events() > events {
			f.end = s.timing.arrival.At
		}
		if after := f.shot.HangUpAfter; after > 0 && s.reply.Sequences[0].Chunks >= after {
			return ErrHungUp
		}
	}
	if errors.Is(cut, io.EOF) {
		cut = nil
	}
	if errors.Is(cut, wire.ErrShortBody) && !s.reply.Over() {
		s.reply.Fail(fmt.Errorf("stream truncated: %w", cut))
	}
	if err := s.reply.Close(cut); err != nil {
		return err
	}
	f.end = max(f.end, s.timing.lastChunk, f.sent)
	s.watchdog.hurry(lingering)
	s.conn.Drain(s.buffer[:])
	return nil
}

// ErrHungUp ends a shot that asked to be abandoned.
var ErrHungUp = errors.New("abandoned on purpose")

func (s *slot) chunk(seq *targets.Sequence, output []byte) {
	if s.timing.chunk(seq); s.timing.waiting <= 0 {
		s.conn.Streaming()
	}
	s.watchdog.lastChunk.Store(int64(s.timing.arrival.At))
	if s.timing.show != nil && seq.Index == 0 {
		_, _ = s.timing.show.Write(output) // a closed terminal must not fail the request
	}
}

// An Answer is the outcome of a request that is not measured.
type Answer struct {
	Text   string
	Finish string
	Usage  targets.Usage
	// Model is the name that the server gave, if the request asked to keep the answer.
	Model string
	// Begun says that the server sent a response's head, if only to refuse.
	Begun bool
}

// Ask sends one unmeasured request.
func (c *Client) Ask(ctx context.Context, shot *Request, timeouts Timeouts) (Answer, error) {
	s := c.newSlot(ctx, timeouts, func(time.Duration) {})
	defer s.close()
	f := s.fire(ctx, shot, 0)
	if ctx.Err() != nil {
		return Answer{}, context.Cause(ctx)
	}
	seq := &s.reply.Sequences[0]
	return Answer{string(seq.Text), seq.Finish, seq.Usage, s.reply.Model, f.status != 0}, f.err
}

// freeSince returns when the server was done with the slot's last flight.
func (s *slot) freeSince(f flight) wire.Instant {
	if s.conn == nil {
		return wire.Now()
	}
	return max(f.end, s.conn.Arrival().At)
}
