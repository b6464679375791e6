package bench

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"screen/attack"
	"screen/result"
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

// cacheNotes say why a round that was meant to hit the cache shows no rate, or a lower one than was asked for.
func (m *liveMeasurer) cacheNotes(round *result.Round) []string {
	const tolerance = 0.05
	target, asked := m.server.target, m.plan.CacheHitRate
	reached, known := round.Values[result.CacheHitRate]
	switch {
	case round.NOK == 0 || asked == 0 && m.plan.SharedPrefix == 0:
		return nil
	case !known && target.HowToReportCache() != "":
		return []string{"the server reported no cached tokens; to see the hit rate, " + target.HowToReportCache()}
	case !known:
		return []string{"the server reports no cached tokens, so the hit rate is unknown"}
	case reached >= asked-tolerance:
		return nil
	}
	cause := "its cache may be off, or too small for all the prompts"
	if lost := (asked - reached) * round.Tally.Prompt.Value(); lost <= float64(target.CacheBlock) {
		cause = fmt.Sprintf("it caches whole blocks of %d tokens, so longer prompts come closer", target.CacheBlock)
	}
	return []string{fmt.Sprintf("the server's hit rate was %.0f%%, not %.0f%%: %s", 100*reached, 100*asked, cause)}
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
