package sim

import (
	"context"
	"time"
)

// alarms lends the first sleepers an alarm each. With more sleepers than that,
// the runtime is awake often enough to be on time without.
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
