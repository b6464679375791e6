//go:build linux && !portable

package wire

import (
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A watchlist is an epoll set that a goroutine can wait on without holding a thread.
type watchlist struct {
	fd      int
	file    *os.File
	raw     syscall.RawConn
	events  [64]unix.EpollEvent
	isReady func(uintptr) bool // made once, so that waiting does not allocate
}

func newWatchlist() (*watchlist, error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err == nil {
		err = unix.SetNonblock(fd, true) // which makes Go's netpoller take it
	}
	if err != nil {
		return nil, os.NewSyscallError("epoll_create", err)
	}
	w := &watchlist{fd: fd, file: os.NewFile(uintptr(fd), "epoll")}
	w.isReady = func(uintptr) bool { return ready(fd, w.events[:]) > 0 }
	w.raw, err = w.file.SyscallConn()
	return w, err
}

// change adds, rearms or removes a descriptor. Should that fail, waits end at their deadlines.
func (w *watchlist) change(op, fd int, trigger uint32) {
	_ = unix.EpollCtl(w.fd, op, fd, &unix.EpollEvent{Events: unix.EPOLLIN | trigger, Fd: int32(fd)})
}

// wait returns when a descriptor is readable, or at the deadline.
func (w *watchlist) wait(deadline Instant) {
	_ = w.file.SetReadDeadline(epoch.Add(deadline))
	_ = w.raw.Read(w.isReady)
}

// ready polls an epoll set without blocking.
func ready(epoll int, events []unix.EpollEvent) int {
	n, _, _ := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(epoll), uintptr(unsafe.Pointer(&events[0])),
		uintptr(len(events)), 0, 0, 0)
	return max(0, int(n))
}
