package result

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"screen/internal/lists"
	"screen/setting"
)

// A shard may begin a round later than the others by OnTime, or by lateShare of the round's length.
const (
	OnTime    = 50 * time.Millisecond
	lateShare = 0.05
)

// SameShardSet reports that two runs are shards of one measurement.
func (h *Header) SameShardSet(other *Header) bool {
	return h.Shard != nil && other.Shard != nil && h.Label == other.Label &&
		h.Shard.Count == other.Shard.Count && h.Shard.StartAt.Equal(other.Shard.StartAt)
}

// MergeShards replaces each set of shards by the one run that they measured together, and leaves other runs as they
// are. A set with a shard missing, doubled, unfinished, late or set up otherwise gives a Failed run that says so.
func MergeShards(runs []*Run) []*Run {
	merged := make([]*Run, 0, len(runs))
	for i, run := range runs {
		inSet := func(other *Run) bool { return run.SameShardSet(&other.Header) }
		if run.Shard == nil {
			merged = append(merged, run)
		} else if !slices.ContainsFunc(runs[:i], inSet) {
			merged = append(merged, mergeSet(lists.Filter(runs, inSet)))
		}
	}
	return merged
}

func mergeSet(set []*Run) *Run {
	shards, problems := oneOfEach(set)
	whole := *shards[0]
	whole.Shard, whole.Shards, whole.Rounds, whole.Checks = nil, len(shards), nil, nil
	whole.Notes = append(slices.Clone(whole.Notes), fmt.Sprintf("merged from %d shards", len(shards)))
	var urls []string
	for _, shard := range shards {
		whole.Checks = append(whole.Checks, shard.Checks...)
		urls = lists.AppendNew(urls, shard.Config.BaseURL)
	}
	// One service may have an address for each machine, so these are listed rather than refused.
	whole.Config.BaseURL = strings.Join(urls, ", ")
	if len(urls) > 1 {
		note := "the shards loaded different URLs, whose figures are pooled: " + whole.Config.BaseURL
		whole.Notes = append(whole.Notes, note)
	}
	for _, first := range shards[0].Rounds {
		parts := partsOf(first, shards)
		if len(parts) < len(shards) {
			continue // only an unfinished shard lacks a round, and that is among the problems
		}
		round := poolConcurrent(parts)
		whole.Rounds = append(whole.Rounds, round)
		for i, part := range parts {
			if late := part.Start.Sub(round.Start).Seconds(); late > max(lateShare*part.Tally.WallS, OnTime.Seconds()) {
				problems = append(problems, fmt.Sprintf("shard %d began round %d of %s %.2f s late "+
					"(give all shards one %s, far enough ahead, and synchronised clocks)",
					shards[i].Shard.Index, part.Repeat+1, part.Cell.Among(whole.Cells), late, setting.StartAt))
			}
		}
	}
	if len(problems) > 0 {
		whole.Status, whole.Error = Failed, strings.Join(problems[:min(len(problems), KeptErrors)], "; ")
	}
	return &whole
}

// oneOfEach returns one run per shard present, in order, and what is wrong with the set.
func oneOfEach(set []*Run) (shards []*Run, problems []string) {
	count := set[0].Shard.Count
	for index := range count {
		found := lists.Filter(set, func(r *Run) bool { return r.Shard.Index == index })
		if problem := shardProblem(found, set[0]); problem != "" {
			problems = append(problems, fmt.Sprintf("shard %d/%d %s", index, count, problem))
		}
		if len(found) > 0 {
			shards = append(shards, found[0])
		}
	}
	return shards, problems
}

// shardProblem says why the runs found for one index cannot be added to the first of the set, if they cannot.
func shardProblem(found []*Run, first *Run) string {
	if len(found) == 0 {
		return "is missing"
	}
	another := func(what string) string {
		return fmt.Sprintf("has another %s; give all shards the same flags, or give unlike ones another %s",
			what, setting.Label)
	}
	shard, config, want := found[0], &found[0].Config, &first.Config
	switch {
	case len(found) > 1:
		return "is doubled"
	case shard.Status != Complete:
		return "is " + string(shard.Status)
	case shard.Fingerprint != first.Fingerprint:
		return "ran another workload"
	case config.Model != want.Model:
		return another(fmt.Sprintf("model (%q, not %q)", config.Model, want.Model))
	case !jsonpatch.Equal(orEmptyObject(config.ExtraBody), orEmptyObject(want.ExtraBody)):
		return another("extra body")
	case config.SLO != want.SLO:
		return another("SLO")
	case config.Temperature != want.Temperature || !reflect.DeepEqual(config.TopP, want.TopP):
		return another("sampling")
	}
	return ""
}

func orEmptyObject(object []byte) []byte {
	if len(object) == 0 {
		return []byte("{}")
	}
	return object
}

// partsOf returns each shard's part of a round.
func partsOf(round Round, shards []*Run) (parts []Round) {
	same := func(r Round) bool { return r.Cell == round.Cell && r.Repeat == round.Repeat }
	for _, shard := range shards {
		if i := slices.IndexFunc(shard.Rounds, same); i >= 0 {
			parts = append(parts, shard.Rounds[i])
		}
	}
	return parts
}

// poolConcurrent makes one round of several that ran at the same time.
func poolConcurrent(parts []Round) Round {
	round := Pool(parts)
	round.Start = slices.MinFunc(parts, func(a, b Round) int { return a.Start.Compare(b.Start) }).Start
	tally := &round.Tally
	tally.WallS, tally.OfferedS = 0, 0
	for _, part := range parts {
		end := part.Start.Add(time.Duration(part.Tally.WallS * float64(time.Second)))
		tally.WallS = max(tally.WallS, end.Sub(round.Start).Seconds())
		tally.OfferedS = max(tally.OfferedS, part.Tally.OfferedS)
		for _, request := range part.Requests {
			request.Start += Millis(part.Start.Sub(round.Start))
			round.Requests = append(round.Requests, request)
		}
	}
	// Rates that were measured at the same time add up, where Pool has averaged them.
	summed := func(rate MetricName) Ratio {
		mean, measured := round.Values[rate]
		if !measured {
			return Ratio{}
		}
		return Ratio{Sum: mean * float64(len(parts)) * tally.WallS, Over: tally.WallS}
	}
	tally.Steady, tally.Arrivals = summed(SteadyThroughput), summed(AchievedRate)
	round.Compute()
	return round
}
