package sim

import (
	"context"
	"time"
)

// alarms is a pool that lends an alarm to each of the first sleepers. With more sleepers than it can serve, the
// runtime wakes often enough to be on time without one.
type alarms chan *alarm

const alarmCount = 16

func newAlarms() alarms {
	pool := make(alarms, alarmCount)
	for range alarmCount {
		if a := newAlarm(); a != nil {
			pool <- a
		}
	}
	return pool
}

func (pool alarms) close() {
	for len(pool) > 0 {
		(<-pool).close()
	}
}

// A sleeper waits many times without allocating.
type sleeper struct {
	timer *time.Timer
	alarm *alarm
	pool  alarms
}

func (pool alarms) sleeper() sleeper {
	s := sleeper{timer: time.NewTimer(time.Hour), pool: pool}
	select {
	case s.alarm = <-pool:
	default:
	}
	return s
}

func (s sleeper) until(ctx context.Context, due time.Time) error {
	if wait := time.Until(due); wait > 0 {
		s.timer.Reset(wait)
		if s.alarm != nil {
			s.alarm.set(wait)
		}
		select {
		case <-s.timer.C:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

func (s sleeper) close() {
	s.timer.Stop()
	if s.alarm != nil {
		s.pool <- s.alarm
	}
}
