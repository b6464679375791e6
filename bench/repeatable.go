package bench

import (
	"cmp"
	"context"
	"slices"
	"time"

	"screen/prompt"
	"screen/result"
)

// This file takes the chance out of how llama.cpp batches a wave. That depends on which requests it has parsed when
// it starts a batch, and on the slots that they get. Left to chance, or to the server's history, the TTFT of one cell
// differs by a factor of two between rounds that do the same work.

// tryOrdering finds out whether the plan's rounds can be made repeatable. They must be so on both sides of a comparison
// or on neither, so the decision is the plan's, and a later server keeps to it if it can.
func (s *server) tryOrdering(ctx context.Context) {
	const mostSlots = 32 // each takes a request before each round
	p := s.plan
	// Ordering the slots empties their caches, and takes requests that are not measured.
	allowed := !p.workload().UsesCache() && p.warmup > 0 && !p.sharded() && slices.ContainsFunc(p.cells, hasWaves)
	wanted := s.target.Server.Slots <= mostSlots
	if p.slotOrder != nil {
		wanted = *p.slotOrder
	} else if p.Like != nil && p.Like.Server.Kind == s.target.Server.Kind {
		wanted = p.Like.Config.OrderedSlots
	}
	p.decodeStep = cmp.Or(p.decodeStep, s.probes.first.itl)
	p.slotOrder = new(allowed && wanted && s.target.BatchesByChance() && s.askToOrderSlots(ctx) == nil)
}

func hasWaves(cell result.Cell) bool { return shapeOf(cell).streams() > 1 }

func (p *checkedPlan) ordersSlots() bool { return p.slotOrder != nil && *p.slotOrder }

// repeatable reports that the rounds of a cell get all that is in this file.
func (p *checkedPlan) repeatable(cell result.Cell) bool { return p.ordersSlots() && hasWaves(cell) }

// orderSlots has each round find the slots in the same state.
func (s *server) orderSlots(ctx context.Context, cell result.Cell) {
	if s.plan.repeatable(cell) {
		_ = s.askToOrderSlots(ctx) // it has worked before, so the server is broken, and the round will report that
	}
}

func (s *server) askToOrderSlots(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, max(shortTimeout, s.probes.timeout))
	defer cancel()
	return s.target.OrderSlots(ctx)
}

// lead returns how long before the others the first request of a cell is sent. Then it is always alone in the first
// batch, and the rest always share the next. So it must outlast the parsing of a request, and end within its prefill.
func (p *checkedPlan) lead(cell result.Cell) time.Duration {
	const perToken, longest, leadsPerStep = 50 * time.Microsecond, 20 * time.Millisecond, 4
	if !p.repeatable(cell) {
		return 0
	}
	return min(longest, max(time.Duration(cell.Input)*perToken, p.decodeStep/leadsPerStep))
}

// tag returns that of the index-th prompt of the whole round. llama.cpp gives a short prompt the idle slot whose last
// one begins most like it. So the first digit is that of the wave, which no idle slot has, and the slots stay in order.
func (r *roundPrompts) tag(index int) string {
	serial := r.spec.firstTag + uint64(index)
	if r.workload.plan.repeatable(r.spec.cell) {
		serial = 10*serial + uint64(index/r.shape.streams()%10)
	}
	return prompt.Tag(serial)
}
