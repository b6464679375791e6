//go:build !linux || portable

package wire

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"time"
)

// Clock names the source of arrival times.
const Clock = "read"

// A socket is a TCP connection whose reads are stamped as they return.
type socket struct {
	*net.TCPConn
	arrival Arrival
}

func adopt(conn *net.TCPConn) (*socket, error) { return &socket{TCPConn: conn}, nil }

func (s *socket) Read(p []byte) (int, error) {
	n, err := s.TCPConn.Read(p)
	s.arrival.At = Now()
	return n, err
}

func (s *socket) follow(body io.Reader, buffer []byte, consume Consumer) error {
	return readInto(body, buffer, consume)
}

// gatherer returns none: reading never pauses.
func (s *socket) gatherer() *Gatherer { return nil }

// setUrgent has nothing to do: reading never pauses.
func (s *socket) setUrgent(bool) {}

func (s *socket) abort() { s.Close() }

// closedByPeer checks only a connection that has been idle, because checking takes a moment. Nothing can arrive on it
// but its end or TLS's session tickets, and a connection that is replaced because of those is little loss.
func (s *socket) closedByPeer() bool {
	const idle, moment = 20 * time.Millisecond, 100 * time.Microsecond
	if s.arrival.At == 0 || Now()-s.arrival.At < idle {
		return false
	}
	_ = s.SetReadDeadline(time.Now().Add(moment))
	_, err := s.TCPConn.Read(make([]byte, 1))
	_ = s.SetReadDeadline(time.Time{})
	return !errors.Is(err, os.ErrDeadlineExceeded)
}

// unacknowledged cannot be known here, so nothing is sent twice.
func (s *socket) unacknowledged() bool { return false }

// An Alarm sleeps until an Instant.
type Alarm struct{ ctx context.Context }

// NewAlarm returns an alarm for one goroutine. It sleeps no more once ctx has ended.
func NewAlarm(ctx context.Context) (*Alarm, error) { return &Alarm{ctx}, nil }

// SleepUntil returns at the given time.
func (a *Alarm) SleepUntil(at Instant) {
	select {
	case <-time.After(at - Now()):
	case <-a.ctx.Done():
	}
}

// Close has nothing to free here.
func (a *Alarm) Close() {}
