//go:build unix

package timeslice

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func (p *Process) suspend() { p.signal(syscall.SIGSTOP) }
func (p *Process) resume()  { p.signal(syscall.SIGCONT) }

// nap blocks the thread. Go's own sleep would end by waking a second one, which would count as other work.
func nap(d time.Duration) {
	timeout := unix.NsecToTimeval(d.Nanoseconds())
	_, _ = unix.Select(0, nil, nil, nil, &timeout) // a nap that a signal cuts short will do
}
