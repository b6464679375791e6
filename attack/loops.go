package attack

import (
	"slices"
	"sync"
	"time"

	"screen/attack/wire"
)

// closedLoop gives each slot its next request as soon as it has finished one.
func (r *runner) closedLoop(alarm *wire.Alarm) {
	// Go reads the network only when it has nothing else to run. So a large first wave goes out in groups,
	// or else the earliest first chunks would wait until all the rest had been sent.
	const group, betweenGroups = 32, 20 * time.Microsecond
	for i, s := range r.slots {
		ready := r.start
		if i > 0 {
			ready += r.plan.Lead
			r.plan.Clock.sleepUntil(alarm, ready, func() bool { return r.sending.Err() != nil })
		}
		if i > 0 && i%group == 0 {
			alarm.SleepUntil(wire.Now() + betweenGroups)
		}
		r.senders.Go(func() {
			for request := r.first[i]; request != nil; request = <-r.queue {
				ready = r.sendTurns(s, request, 0, ready)
				if r.sendingOver() {
					break
				}
			}
			r.scorer.endSteady(ready)
			s.hangUp() // llama.cpp keeps a thread for each open connection
		})
	}
}

// An offer is the load that a pacer offered.
type offer struct {
	seconds float64
	// unsent arrivals were still waiting for a slot when time ran out.
	unsent int
}

// openLoop sends each request when it is due, or as soon after as a slot is free. Arrivals that wait take no memory:
// they are those that the loop has not reached yet.
func (r *runner) openLoop(alarm *wire.Alarm) (offered offer) {
	pool := newSlotPool(r.slots, r.plan.Concurrency, r.addSlot)
	var offset time.Duration
	for i := range r.plan.count() {
		var stop bool
		offset, stop = nextArrival(r.plan.Pacer, i, offset, wire.Now()-r.start)
		if stop || r.sending.Err() != nil {
			break
		}
		if r.plan.Duration > 0 && offset >= r.plan.Duration {
			offered.seconds = r.plan.Duration.Seconds()
			break
		}
		offered.seconds = offeredSeconds(r.plan.Pacer, i+1, offset)
		if offered.unsent > 0 { // time has run out, and the rest are only counted
			offered.unsent++
			continue
		}
		var request *Request
		if i < len(r.first) {
			request = r.first[i]
		} else {
			request = <-r.queue
		}
		if request == nil {
			break
		}
		due := r.start + offset
		alarm.SleepUntil(due)
		s, freeSince := pool.take()
		if r.sending.Err() != nil || freeSince > due && r.sendingOver() {
			offered.unsent++
			continue
		}
		r.senders.Go(func() { pool.give(s, r.sendTurns(s, request, due, max(due, freeSince))) })
	}
	r.scorer.endSteady(wire.Now())
	return offered
}

// A slotPool lends up to a limit of slots: the one last used first, since its connection is the likeliest to be open.
type slotPool struct {
	// permits holds, for each slot that may be taken, when it became free.
	permits chan wire.Instant
	add     func() *slot

	mu   sync.Mutex
	idle []*slot
}

func newSlotPool(connected []*slot, limit int, add func() *slot) *slotPool {
	p := &slotPool{permits: make(chan wire.Instant, limit), add: add, idle: slices.Clone(connected)}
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
