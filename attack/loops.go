package attack

import (
	"sync"
	"time"

	"screen/attack/wire"
)

// closedLoop gives each slot its next request as soon as it has finished one.
func (v *volley) closedLoop(first []*Request, alarm *wire.Alarm) {
	// Go reads the network only when it has nothing else to run, so a large first
	// wave goes out in groups, lest the earliest first chunks wait behind the rest.
	const group, breath = 32, 20 * time.Microsecond
	for i, s := range v.slots {
		if i > 0 && i%group == 0 {
			alarm.SleepUntil(wire.Now() + breath)
		}
		v.flying.Go(func() {
			ready := v.start
			for shot := first[i]; shot != nil; shot = <-v.shots {
				if ready = v.converse(s, shot, 0, ready); v.over() {
					break
				}
			}
			v.draining(ready)
			s.hangUp() // llama.cpp keeps a thread for each open connection
		})
	}
}

// An offer is the load that a schedule offered.
type offer struct {
	// seconds includes the interval that follows the last arrival.
	seconds float64
	// unsent arrivals were still queued when time ran out.
	unsent int
}

// openLoop sends on the pacer's schedule. The queue is only the distance between
// the schedule and the clock, so it takes no memory.
func (v *volley) openLoop(first []*Request, alarm *wire.Alarm) (offered offer) {
	defer func() { v.draining(wire.Now()) }()
	pool := newSlotPool(v.slots, v.plan.Concurrency, v.addSlot)
	for i := 0; v.plan.Count == 0 || i < v.plan.Count; i++ {
		offset, stop := v.plan.Pacer.Pace(0, uint64(i))
		if stop || v.sending.Err() != nil {
			break
		}
		if v.plan.Duration > 0 && offset >= v.plan.Duration {
			offered.seconds = v.plan.Duration.Seconds()
			break
		}
		offered.seconds = float64(i+1) / v.plan.Pacer.Rate(0)
		if offered.unsent > 0 {
			offered.unsent++
			continue
		}
		var shot *Request
		if i < len(first) {
			shot = first[i]
		} else if shot = <-v.shots; shot == nil {
			break
		}
		due := v.start + offset
		alarm.SleepUntil(due)
		s, freeSince := pool.take()
		if v.sending.Err() != nil || freeSince > due && v.over() {
			offered.unsent++
			continue
		}
		v.flying.Go(func() { pool.give(s, v.converse(s, shot, due, max(due, freeSince))) })
	}
	return offered
}

// A slotPool lends a bounded number of slots, the most recently used first,
// since its connection is the likeliest to be open.
type slotPool struct {
	// permits holds, for each slot that may be taken, when it became free.
	permits chan wire.Instant
	add     func() *slot

	mu   sync.Mutex
	idle []*slot
}

func newSlotPool(connected []*slot, limit int, add func() *slot) *slotPool {
	p := &slotPool{permits: make(chan wire.Instant, limit), add: add, idle: append([]*slot(nil), connected...)}
	for range limit {
		p.permits <- 0
	}
	return p
}

func (p *slotPool) take() (s *slot, freeSince wire.Instant) {
	freeSince = <-p.permits
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return p.add(), freeSince
	}
	s, p.idle = p.idle[len(p.idle)-1], p.idle[:len(p.idle)-1]
	return s, freeSince
}

func (p *slotPool) give(s *slot, freeSince wire.Instant) {
	p.mu.Lock()
	p.idle = append(p.idle, s)
	p.mu.Unlock()
	p.permits <- freeSince
}
