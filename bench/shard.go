package bench

import (
	"fmt"
	"slices"
	"time"

	"screen/result"
	"screen/setting"
)

// wholeLoad is the shard of a plan that one client carries alone.
var wholeLoad = &result.Shard{Count: 1}

func (p *checkedPlan) sharded() bool { return p.shard != wholeLoad }

// carry makes the plan one shard of a larger load.
func (p *checkedPlan) carry(shard *result.Shard) error {
	const maxShards = 4096
	switch {
	case shard.Index < 0 || shard.Index >= shard.Count || shard.Count > maxShards:
		return fmt.Errorf("the index of a %s must be from 0 to its count less 1, and the count at most %d",
			setting.Shard, maxShards)
	case !shard.StartAt.IsZero() && p.Duration == 0:
		return needs(setting.StartAt, setting.Duration)
	case len(p.Batch) > 0:
		return notTogether(setting.Batch, setting.Shard)
	case p.FlushCache && shard.Count > 1:
		return fmt.Errorf("one shard's %s would empty the cache under the others; leave it out", setting.FlushCache)
	}
	totals := []int{p.MaxInflight}
	for _, cell := range p.cells {
		totals = append(totals, int(cell.Load.LevelOf(result.ClosedLoop)), p.size(cell).requests)
	}
	for _, total := range totals {
		if total > 0 && total < shard.Count {
			return fmt.Errorf("a concurrency or count of %d cannot be shared among %d shards; "+
				"give the total for all shards", total, shard.Count)
		}
	}
	p.shard = shard
	return nil
}

// share returns this shard's part of a count.
func (p *checkedPlan) share(total int) int {
	return (total + p.shard.Count - 1 - p.shard.Index) / p.shard.Count
}

// wholeIndex returns the place in the whole round of this shard's index-th request.
func (p *checkedPlan) wholeIndex(index int) int { return index*p.shard.Count + p.shard.Index }

// period is the time that the shards' timetable gives each round, or 0 if there is no timetable.
// It is the round's duration, and half as long again for its last requests to finish.
func (p *checkedPlan) period() time.Duration {
	const shortestDrain = 2 * time.Second
	if p.shard.StartAt.IsZero() {
		return 0
	}
	return p.Duration + max(shortestDrain, p.Duration/2)
}

// onTimetable gives a round the start that every shard gives it.
func (p *checkedPlan) onTimetable(round roundSpec) roundSpec {
	if p.period() == 0 {
		return round
	}
	place := round.repeat*len(p.cells) + slices.Index(p.cells, round.cell)
	round.startAt = p.shard.StartAt.Add(time.Duration(place) * p.period())
	if p.Trace != "" {
		round.firstTag = uint64(round.startAt.UnixMilli()) // a trace's blocks must be the same in all shards
	}
	return round
}
