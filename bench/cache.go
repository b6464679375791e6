package bench

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"screen/prompt"
	"screen/result"
	"screen/targets"
)

// setCache flushes and primes the server's prefix cache as the plan asks.
func (s *side) setCache(ctx context.Context, sc *script) error {
	if s.plan.FlushCache {
		if err := s.flush(ctx); err != nil {
			return fmt.Errorf("cannot flush the cache: %w", err)
		}
	}
	const primedPerSlot, fewestPrimed = 2, 32
	slots := max(1, s.plan.share(max(int(sc.cell.Load.LevelOf(result.ClosedLoop)), int(sc.cell.Load.LevelOf(result.Batched)))))
	count := max(slots, s.plan.PrefixGroups) // each of llama.cpp's slots has a cache of its own
	switch {
	case s.plan.CacheHitRate > 0:
		count = cmp.Or(int(sc.cell.Load.LevelOf(result.Batched)), s.plan.share(s.plan.requests(sc.cell)), max(primedPerSlot*slots, fewestPrimed))
		sc.primed = count
	case s.plan.SharedPrefix == 0:
		return nil
	}
	var err error
	for _, limit := range s.outputLimits(1) {
		err = s.unmeasured(ctx, count, min(slots, count), func(i int) (targets.Ask, error) {
			p, err := sc.prompt(i)
			p.Messages = p.Primer
			return targets.Ask{Prompts: []prompt.Prompt{p}, MaxTokens: limit}, err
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

// flush tries again because a server may still be clearing up after the last round.
func (s *side) flush(ctx context.Context) error {
	for wait := 100 * time.Millisecond; ; wait *= 4 {
		err := s.target.FlushCache(ctx)
		if err == nil || wait > 2*time.Second || ctx.Err() != nil {
			return err
		}
		time.Sleep(wait)
	}
}
