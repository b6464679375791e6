//go:build !linux

package sim

import (
	"net"
	"syscall"
	"time"
)

// Other systems have finer timers than Linux's poller, and no TCP receive stamps.

type alarm struct{}

func newAlarm() *alarm           { return nil }
func (*alarm) set(time.Duration) {}
func (*alarm) close()            {}

func askForStamps(_, _ string, _ syscall.RawConn) error { return nil }
func stamped(c *net.TCPConn) net.Conn                   { return c }
func arrival(net.Conn) time.Time                        { return time.Now() }
