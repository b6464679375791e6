package bench

import (
	"context"
	"time"

	"screen/prompt"
	"screen/result"
)

// This file takes the chance out of how llama.cpp batches a wave. That depends on which requests it has parsed when
// it starts a batch, and on the slots that they get. Left to chance, or to the server's history, the TTFT of one cell
// differs by a factor of two between rounds that do the same work.

// tryOrdering finds out whether the rounds of a plan can be made repeatable on this server.
func (s *server) tryOrdering(ctx context.Context) {
	// Ordering the slots empties their caches, and takes requests that are not measured.
	allowed := !s.plan.workload().UsesCache() && s.plan.warmup > 0 && !s.plan.sharded()
	s.ordersSlots = allowed && s.target.BatchesByChance()
	for _, cell := range s.plan.cells {
		if s.repeatable(cell) {
			s.orderSlots(ctx, cell)
			return
		}
	}
	s.ordersSlots = false
}

// repeatable reports that the rounds of a cell get all that is in this file.
func (s *server) repeatable(cell result.Cell) bool {
	return s.ordersSlots && shapeOf(cell).streams() > 1
}

// orderSlots has each round find the slots in the same state. It is given up at the first failure,
// since a gateway may refuse it, and a broken server is for the round to report.
func (s *server) orderSlots(ctx context.Context, cell result.Cell) {
	if s.repeatable(cell) {
		ctx, cancel := context.WithTimeout(ctx, max(shortTimeout, s.probes.timeout))
		defer cancel()
		s.ordersSlots = s.target.OrderSlots(ctx) == nil
	}
}

// lead returns how long before the others the first request of a cell is sent. Then it is always alone in the first
// batch, and the rest always share the next. So it must outlast the parsing of a request, and end within its prefill.
func (s *server) lead(cell result.Cell) time.Duration {
	const perToken, longest = 50 * time.Microsecond, 20 * time.Millisecond
	if !s.repeatable(cell) {
		return 0
	}
	return min(longest, time.Duration(cell.Input)*perToken)
}

// tag returns that of the index-th prompt of the whole round. llama.cpp gives a short prompt the idle slot whose last
// one begins most like it. So the first digit is that of the wave, which no idle slot has, and the slots stay in order.
func (r *roundPrompts) tag(index int) string {
	serial := r.spec.firstTag + uint64(index)
	if r.workload.server.repeatable(r.spec.cell) {
		serial = 10*serial + uint64(index/r.shape.streams()%10)
	}
	return prompt.Tag(serial)
}
