//go:build linux && !portable

package wire

import (
	"context"
	"errors"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// A poller reads the sockets that are ready, or wakes their goroutines. Go's own would wake the process for every
// chunk. This one can pause and then drain many at once, which costs no accuracy because the kernel has stamped them.
type poller struct {
	epoll int
	// anyReady holds epoll, armed for one event at a time, so that Go's netpoller hears of it only when asked.
	anyReady *watchlist
	// urgent ends a pause. It holds the alarm, and the sockets that wait for a first chunk, since the second may
	// follow at any moment and overwrite its stamp.
	urgent   *watchlist
	alarm    *Alarm
	gatherer Gatherer

	mu      sync.Mutex
	sockets []*socket // by descriptor
	open    atomic.Int32
	inUse   sync.Cond
}

// A pollerPool spreads sockets over as many pollers as they need, and at most one for each core.
type pollerPool struct {
	mu  sync.Mutex
	all []*poller
}

var pollers pollerPool

// choose fills each poller up to its share before it starts the next, since a poller with few sockets gathers little.
func (pool *pollerPool) choose() (*poller, error) {
	const share = 128
	pool.mu.Lock()
	defer pool.mu.Unlock()
	for _, p := range pool.all {
		if p.open.Load() < share {
			return p, nil
		}
	}
	if len(pool.all) >= runtime.GOMAXPROCS(0) {
		return slices.MinFunc(pool.all, func(a, b *poller) int { return int(a.open.Load() - b.open.Load()) }), nil
	}
	p, err := startPoller()
	if err == nil {
		pool.all = append(pool.all, p)
	}
	return p, err
}

func startPoller() (*poller, error) {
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
	keepStamping()
	go p.run()
	return p, nil
}

// The kernel starts stamping some time after the first socket asks, and stops with the last. This one stays open.
var keepStamping = sync.OnceFunc(func() {
	if fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0); err == nil {
		_ = enableStamps(fd)
	}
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
	p.open.Add(1)
	p.inUse.Signal()
	return nil
}

func (p *poller) remove(s *socket) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// Closing is not enough while a child process is between fork and exec.
	_ = unix.EpollCtl(p.epoll, unix.EPOLL_CTL_DEL, s.fd, nil)
	p.sockets[s.fd] = nil
	p.open.Add(-1)
}

func (p *poller) run() {
	const mostAtOnce, bufferSize = 1024, 16 << 10
	events, buffer := make([]unix.EpollEvent, mostAtOnce), make([]byte, bufferSize)
	var sockets []*socket
	due := Now() // when the sockets should next be read; any later is a stall
	for {
		sockets = p.appendReady(sockets[:0], events, &due)
		polled := Now()
		p.serve(sockets, due, buffer)
		clear(sockets)
		n, now := len(sockets), Now()
		pause, heartbeat := p.gatherer.plan(now)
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
		due -= now - polled // what came during this batch has waited for it too
	}
}

// serve reads sockets in groups. Between two it looks for first chunks, so that those never wait for a long batch.
func (p *poller) serve(sockets []*socket, due Instant, buffer []byte) {
	const group = 32
	for i, s := range sockets {
		s.onReady(due, buffer)
		if i%group < group-1 {
			continue
		}
		for _, event := range p.urgent.events[:ready(p.urgent.fd, p.urgent.events[:])] {
			if waiting := p.socketOf(int(event.Fd)); waiting != nil {
				waiting.onReady(due, buffer)
			}
		}
		runtime.Gosched()
	}
}

// socketOf returns nil for the alarm, and for a socket that has been closed.
func (p *poller) socketOf(fd int) *socket {
	p.mu.Lock()
	defer p.mu.Unlock()
	if fd >= len(p.sockets) {
		return nil
	}
	return p.sockets[fd]
}

// appendReady appends the sockets that are ready. It holds the lock throughout, so that an event cannot reach a newer
// socket with the same descriptor.
func (p *poller) appendReady(sockets []*socket, events []unix.EpollEvent, due *Instant) []*socket {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.open.Load() == 0 {
		p.inUse.Wait()
		*due = Now()
	}
	for _, event := range events[:ready(p.epoll, events)] {
		s := p.sockets[event.Fd]
		if event.Events&(unix.EPOLLRDHUP|unix.EPOLLHUP|unix.EPOLLERR) != 0 {
			s.hungUp.Store(true)
		}
		sockets = append(sockets, s)
	}
	return sockets
}
