package bench

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"screen/attack"
	"screen/targets"
)

// setCache flushes and primes the server's prefix cache as the plan asks.
func (m *liveMeasurer) setCache(ctx context.Context, prompts *roundPrompts) error {
	if m.plan.FlushCache {
		if err := m.server.flushCache(ctx); err != nil {
			return fmt.Errorf("cannot flush the cache: %w", err)
		}
	}
	if m.plan.CacheHitRate == 0 && m.plan.SharedPrefix == 0 {
		return nil
	}
	const primedPerSlot, fewestPrimed = 2, 32
	slots := max(1, m.plan.share(promptsAtOnce(prompts.spec.cell)))
	count := max(slots, m.plan.PrefixGroups) // each of llama.cpp's slots has a cache of its own
	if m.plan.CacheHitRate > 0 {
		// Each prompt has a prefix of its own. A round of unknown length goes round the primed ones.
		inRound := m.plan.share(prompts.spec.size.requests) * prompts.promptsPerRequest()
		count = cmp.Or(inRound, max(primedPerSlot*slots, fewestPrimed))
		prompts.cycle = count
	}
	priming := attack.Plan{Count: count, Concurrency: min(slots, count)}
	var err error
	for _, limit := range m.server.outputLimits(1) {
		err = m.server.askMany(ctx, priming, func(i int) (targets.Ask, error) {
			p, err := prompts.prompt(i)
			p.Messages = p.Primer
			return askFor(p, limit), err
		})
		if err == nil {
			return nil
		}
		if isGone(ctx, err) {
			break
		}
	}
	return fmt.Errorf("cannot prime the cache: %w", err)
}

// flushCache tries again because a server may still be clearing up after the last round.
func (s *server) flushCache(ctx context.Context) error {
	for wait := 100 * time.Millisecond; ; wait *= 4 {
		err := s.target.FlushCache(ctx)
		if err == nil || wait > 2*time.Second || ctx.Err() != nil {
			return err
		}
		time.Sleep(wait)
	}
}
