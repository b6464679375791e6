//go:build linux && !portable

package wire

import (
	"cmp"
	"errors"
	"io"
	"net"
	"os"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Clock names the source of arrival times that is asked for.
const Clock = "kernel"

// A socket is a TCP connection outside Go's netpoller, whose reads carry the kernel's receive stamp.
// One goroutine uses it at a time, or the poller does for that one. Any may abort it.
type socket struct {
	net.Conn // closed, and kept only so that crypto/tls takes the socket for a net.Conn
	fd       int
	poller   *poller
	// wake carries the time by which the poller meant the socket to be read, which is then kept in due.
	wake            chan Instant
	aborted, hungUp atomic.Bool

	follower follower
	// neverWait makes a call that would wait fail with EAGAIN.
	neverWait bool
	urgent    bool
	drained   bool // the latest read took all that there was, so the next waits for the poller
	due       Instant
	arrival   Arrival
	// wallOffset is the wall clock minus the monotonic one, as last seen.
	wallOffset time.Duration

	message unix.Msghdr
	vector  unix.Iovec
	control struct {
		header unix.Cmsghdr
		stamp  unix.Timespec
	}
}

// adopt takes over a connection and closes the original.
func adopt(conn *net.TCPConn) (*socket, error) {
	defer conn.Close()
	p, err := pollers.choose()
	if err != nil {
		return nil, err
	}
	s := &socket{Conn: conn, poller: p, wake: make(chan Instant, 1)}
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil, err
	}
	var dupErr error
	err = raw.Control(func(fd uintptr) { s.fd, dupErr = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) })
	if err != nil || dupErr != nil {
		return nil, cmp.Or(err, os.NewSyscallError("dup", dupErr))
	}
	s.message.Iov, s.message.Iovlen = &s.vector, 1
	s.message.Control = (*byte)(unsafe.Pointer(&s.control))
	err = enableStamps(s.fd)
	if err == nil {
		err = p.add(s)
	}
	if err != nil {
		unix.Close(s.fd)
		return nil, err
	}
	return s, nil
}

func enableStamps(fd int) error {
	return os.NewSyscallError("setsockopt", unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1))
}

func (s *socket) Read(p []byte) (int, error) {
	for {
		mustWait := s.drained && !s.hungUp.Load()
		if mustWait && !s.neverWait {
			s.due = <-s.wake
		}
		if s.aborted.Load() {
			return 0, net.ErrClosed
		}
		if mustWait && s.neverWait {
			return 0, unix.EAGAIN
		}
		s.vector.Base = &p[0]
		s.vector.SetLen(len(p))
		s.message.SetControllen(int(unsafe.Sizeof(s.control)))
		// The call cannot block, so the scheduler need not hear of it.
		n, _, errno := unix.RawSyscall(unix.SYS_RECVMSG, uintptr(s.fd), uintptr(unsafe.Pointer(&s.message)), 0)
		s.drained = int(n) < len(p)
		switch {
		case errno == unix.EAGAIN:
			continue
		case errno != 0:
			return 0, errno
		case n == 0:
			return 0, io.EOF
		}
		s.stamp()
		return int(n), nil
	}
}

// stamp records the arrival of the latest read, by moving the kernel's stamp from the wall clock to the monotonic one.
// If the wall clock has stepped since the socket last read it, the time of reading stands in.
func (s *socket) stamp() {
	const step = time.Millisecond
	before := s.wallOffset
	now, wall := s.readClocks()
	var lag time.Duration
	hasStamp := s.message.Controllen > 0 && s.control.header.Type == unix.SCM_TIMESTAMPNS
	if hasStamp && (s.wallOffset-before).Abs() < step {
		lag = max(0, wall-time.Duration(s.control.stamp.Nano()))
		if !stamped.Load() { // a store for each read would make the cores contend
			stamped.Store(true)
		}
	}
	s.arrival = Arrival{At: max(now-lag, s.arrival.At), Lag: lag, Stall: max(0, now-s.due)}
}

func (s *socket) readClocks() (now Instant, wall time.Duration) {
	t := time.Now()
	now, wall = t.Sub(epoch), time.Duration(t.UnixNano())
	s.wallOffset = wall - now
	return now, wall
}

func (s *socket) Write(p []byte) (written int, err error) {
	select {
	case <-s.wake: // left from before this request, so its time means nothing
		s.drained = false
	default:
	}
	s.due, _ = s.readClocks()
	for written < len(p) {
		if s.aborted.Load() {
			return written, net.ErrClosed
		}
		n, err := unix.SendmsgN(s.fd, p[written:], nil, nil, unix.MSG_NOSIGNAL)
		switch {
		case err == nil:
			written += n
		case errors.Is(err, unix.EAGAIN) && !s.neverWait:
			s.due, s.drained = <-s.wake, false
		default:
			return written, err
		}
	}
	// After a request the kernel tends to delay acknowledgements. A server with Nagle's algorithm would wait for them.
	_ = unix.SetsockoptInt(s.fd, unix.IPPROTO_TCP, unix.TCP_QUICKACK, 1) // only a closed socket refuses
	return written, nil
}

func (s *socket) gatherer() *Gatherer { return &s.poller.gatherer }

// setUrgent says whether data on this socket ends the poller's pause.
func (s *socket) setUrgent(urgent bool) {
	if urgent && !s.urgent {
		s.poller.urgent.change(unix.EPOLL_CTL_ADD, s.fd, unix.EPOLLET)
	} else if !urgent && s.urgent {
		s.poller.urgent.change(unix.EPOLL_CTL_DEL, s.fd, unix.EPOLLET)
	}
	s.urgent = urgent
}

func (s *socket) Close() error {
	s.setUrgent(false)
	s.poller.remove(s)
	return unix.Close(s.fd)
}

func (s *socket) abort() {
	s.aborted.Store(true)
	s.signal(0)
}

func (s *socket) signal(due Instant) {
	select {
	case s.wake <- due:
	default:
	}
}

// closedByPeer asks the kernel, since the poller may be pausing.
func (s *socket) closedByPeer() bool {
	n, _ := unix.Poll([]unix.PollFd{{Fd: int32(s.fd), Events: unix.POLLRDHUP}}, 0)
	return n > 0
}

// unacknowledged reports that the peer's kernel has not taken all that was written.
func (s *socket) unacknowledged() bool {
	n, err := unix.IoctlGetInt(s.fd, unix.SIOCOUTQ)
	return err == nil && n > 0
}
