//go:build linux && !portable

package wire

import (
	"context"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// An Alarm sleeps to within microseconds, where Go's timers are up to a millisecond late.
type Alarm struct {
	timer *os.File
	fd    int
	fired [8]byte
}

// NewAlarm returns an alarm for one goroutine. It sleeps no more once ctx has ended.
func NewAlarm(ctx context.Context) (*Alarm, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("timerfd_create", err)
	}
	timer := os.NewFile(uintptr(fd), "timerfd")
	context.AfterFunc(ctx, func() { _ = timer.SetReadDeadline(epoch) })
	return &Alarm{timer: timer, fd: fd}, nil
}

// SleepUntil returns at the given time.
func (a *Alarm) SleepUntil(at Instant) {
	if wait := at - Now(); wait > 0 {
		a.set(wait)
		_, _ = a.timer.Read(a.fired[:])
	}
}

func (a *Alarm) set(wait time.Duration) {
	once := unix.ItimerSpec{Value: unix.NsecToTimespec(int64(wait))}
	_ = unix.TimerfdSettime(a.fd, 0, &once, nil) // the arguments are valid
}

// Close frees the alarm.
func (a *Alarm) Close() { a.timer.Close() }
