package sim

import (
	"crypto/tls"
	"io"
	"net"
	"os"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// An alarm wakes the runtime's poller when a timer is due. The poller's own timeout counts whole milliseconds.
type alarm struct {
	fd   int
	file *os.File // registers fd with the poller
}

func newAlarm() *alarm {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil
	}
	return &alarm{fd, os.NewFile(uintptr(fd), "alarm")}
}

func (a *alarm) set(wait time.Duration) {
	// Should this fail, the timer still fires, a little late.
	_ = unix.TimerfdSettime(a.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(wait))}, nil)
}

func (a *alarm) close() { a.file.Close() }

// askForStamps has the kernel note when it receives data. It runs on the listener, whose connections inherit the
// option, so that even bytes that arrive before Accept are stamped.
func askForStamps(_, _ string, raw syscall.RawConn) error {
	return raw.Control(func(fd uintptr) {
		_ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1) // Without it, arrival uses the clock.
	})
}

// A stampedConn knows when the kernel received the bytes that were read last.
type stampedConn struct {
	*net.TCPConn
	raw      syscall.RawConn
	unixNano atomic.Int64
	control  [64]byte
}

func stamped(c *net.TCPConn) net.Conn {
	raw, err := c.SyscallConn()
	if err != nil {
		return c
	}
	return &stampedConn{TCPConn: c, raw: raw}
}

func (c *stampedConn) Read(p []byte) (n int, err error) {
	var controlLength int
	waitErr := c.raw.Read(func(fd uintptr) bool {
		n, controlLength, _, _, err = unix.Recvmsg(int(fd), p, c.control[:], 0)
		return err != unix.EAGAIN
	})
	switch {
	case waitErr != nil:
		return 0, waitErr
	case err != nil:
		return 0, &net.OpError{Op: "read", Net: "tcp", Err: err}
	case n == 0 && len(p) > 0:
		return 0, io.EOF
	}
	var stamp unix.Timespec
	if size := int(unsafe.Sizeof(stamp)); controlLength >= unix.CmsgLen(size) {
		copy(unsafe.Slice((*byte)(unsafe.Pointer(&stamp)), size), c.control[unix.CmsgLen(0):])
	}
	c.unixNano.Store(stamp.Nano())
	return n, nil
}

// arrival returns when the request just read from c came, on the monotonic clock.
func arrival(c net.Conn) time.Time {
	now := time.Now()
	if secure, ok := c.(*tls.Conn); ok {
		c = secure.NetConn()
	}
	if c, ok := c.(*stampedConn); ok {
		// An age out of bounds means no stamp, or a step of the wall clock.
		if age := time.Duration(now.UnixNano() - c.unixNano.Load()); age > 0 && age < time.Minute {
			return now.Add(-age)
		}
	}
	return now
}
