//go:build linux && !portable

package wire

import (
	"context"
	"errors"
	"os"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A poller wakes the goroutines of sockets that are ready. Go's own would wake the process for every chunk. This one
// can pause and then drain many at once, which costs no accuracy because the kernel has stamped them.
type poller struct {
	epoll int
	// anyReady holds epoll, armed for one event at a time, so that Go's netpoller hears of it only when asked.
	anyReady *watchlist
	// urgent ends a pause. It holds the alarm, and the sockets that wait for a first chunk, since the second may
	// follow at any moment and overwrite its stamp.
	urgent *watchlist
	alarm  *Alarm

	mu      sync.Mutex
	sockets []*socket // by descriptor
	open    int
	inUse   sync.Cond
}

var sharedPoller = sync.OnceValues(func() (*poller, error) {
	p := &poller{}
	p.inUse.L = &p.mu
	var errs [4]error
	p.epoll, errs[0] = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	p.anyReady, errs[1] = newWatchlist()
	p.urgent, errs[2] = newWatchlist()
	p.alarm, errs[3] = NewAlarm(context.Background())
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	p.anyReady.change(unix.EPOLL_CTL_ADD, p.epoll, unix.EPOLLONESHOT)
	p.urgent.change(unix.EPOLL_CTL_ADD, p.alarm.fd, unix.EPOLLET)
	// The kernel starts stamping some time after the first socket asks, and stops with the last. This one stays open.
	if fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0); err == nil {
		_ = enableStamps(fd)
	}
	go p.run()
	return p, nil
})

func (p *poller) add(s *socket) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	event := unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLOUT | unix.EPOLLRDHUP | unix.EPOLLET, Fd: int32(s.fd)}
	if err := unix.EpollCtl(p.epoll, unix.EPOLL_CTL_ADD, s.fd, &event); err != nil {
		return os.NewSyscallError("epoll_ctl", err)
	}
	for len(p.sockets) <= s.fd {
		p.sockets = append(p.sockets, nil)
	}
	p.sockets[s.fd] = s
	p.open++
	p.inUse.Signal()
	return nil
}

func (p *poller) remove(s *socket) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// Closing is not enough while a child process is between fork and exec.
	_ = unix.EpollCtl(p.epoll, unix.EPOLL_CTL_DEL, s.fd, nil)
	p.sockets[s.fd] = nil
	p.open--
}

func (p *poller) run() {
	events := make([]unix.EpollEvent, 1024)
	due := Now() // when the sockets should next be read; any later is a stall
	for {
		n := p.dispatch(events, &due)
		now := Now()
		gathering.update(now)
		pause, heartbeat := gathering.pause, gathering.heartbeat
		due = now + pause
		switch {
		case n == len(events):
			runtime.Gosched()
		case n > 0 && pause > 0:
			p.alarm.set(pause)
			p.urgent.wait(now + heartbeat + maxPause)
			due = min(due, Now())
		default:
			// The wait ends at each heartbeat, so that one which ends later shows that the process stalled.
			p.anyReady.change(unix.EPOLL_CTL_MOD, p.epoll, unix.EPOLLONESHOT)
			p.anyReady.wait(now + heartbeat)
			const timerSlack = time.Millisecond
			due = min(Now(), now+heartbeat+timerSlack)
		}
	}
}

// dispatch wakes the sockets that are ready, and returns how many. It holds the lock from asking to waking, so that an
// event cannot reach a newer socket with the same descriptor.
func (p *poller) dispatch(events []unix.EpollEvent, due *Instant) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.open == 0 {
		p.inUse.Wait()
		*due = Now()
	}
	n := ready(p.epoll, events)
	for _, event := range events[:n] {
		s := p.sockets[event.Fd]
		if event.Events&(unix.EPOLLRDHUP|unix.EPOLLHUP|unix.EPOLLERR) != 0 {
			s.hungUp.Store(true)
		}
		s.signal(*due)
	}
	return n
}
