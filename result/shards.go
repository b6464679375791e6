package result

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
)

// lateShare of a round's length is how far apart its shards may start.
const lateShare = 0.05

// OnTime is a lateness that never counts.
const OnTime = 50 * time.Millisecond

// MergeShards replaces each set of shards by the one run that they measured
// together, and leaves other runs as they are. A set with a shard missing,
// doubled, unfinished, late or set up otherwise gives a Failed run that says so.
func MergeShards(runs []*Run) []*Run {
	var sets [][]*Run
	for _, run := range runs {
		i := slices.IndexFunc(sets, func(set []*Run) bool { return sameShardSet(&set[0].Header, &run.Header) })
		if i < 0 {
			i, sets = len(sets), append(sets, nil)
		}
		sets[i] = append(sets[i], run)
	}
	merged := make([]*Run, len(sets))
	for i, set := range sets {
		merged[i] = set[0]
		if set[0].Shard != nil {
			merged[i] = mergeSet(set)
		}
	}
	return merged
}

func sameShardSet(a, b *Header) bool {
	return a.Shard != nil && b.Shard != nil && a.Label == b.Label &&
		a.Shard.Count == b.Shard.Count && a.Shard.StartAt.Equal(b.Shard.StartAt)
}

func mergeSet(set []*Run) *Run {
	shards, problems := oneOfEach(set)
	whole := *shards[0]
	whole.Shard, whole.Shards, whole.Rounds, whole.Checks = nil, len(shards), nil, nil
	whole.Notes = append(slices.Clone(whole.Notes), fmt.Sprintf("merged from %d shards", len(shards)))
	var urls []string
	for _, shard := range shards {
		whole.Checks = append(whole.Checks, shard.Checks...)
		if !slices.Contains(urls, shard.Config.BaseURL) {
			urls = append(urls, shard.Config.BaseURL)
		}
	}
	// One service may have an address for each machine, so these are listed rather than refused.
	if whole.Config.BaseURL = strings.Join(urls, ", "); len(urls) > 1 {
		whole.Notes = append(whole.Notes, "the shards loaded different URLs, whose figures are pooled: "+whole.Config.BaseURL)
	}
	for _, first := range shards[0].Rounds {
		var parts []Round
		for _, shard := range shards {
			if i := slices.IndexFunc(shard.Rounds, func(r Round) bool { return r.Cell == first.Cell && r.Repeat == first.Repeat }); i >= 0 {
				parts = append(parts, shard.Rounds[i])
			}
		}
		if len(parts) < len(shards) {
			continue // only an unfinished shard lacks a round, and that is reported
		}
		round := together(parts)
		for i, part := range parts {
			if late := part.Start.Sub(round.Start).Seconds(); late > max(lateShare*part.Tally.WallS, OnTime.Seconds()) {
				problems = append(problems, fmt.Sprintf("shard %d began round %d of %s %.2f s late (give all shards one --start-at, far enough ahead, and synchronised clocks)",
					shards[i].Shard.Index, part.Repeat+1, part.Cell.Among(whole.Cells), late))
			}
		}
		whole.Rounds = append(whole.Rounds, round)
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
		found := slices.DeleteFunc(slices.Clone(set), func(r *Run) bool { return r.Shard.Index != index })
		var problem string
		switch {
		case len(found) == 0:
			problem = "is missing"
		case len(found) > 1:
			problem = "is doubled"
		case found[0].Status != Complete:
			problem = "is " + string(found[0].Status)
		case found[0].Fingerprint != set[0].Fingerprint:
			problem = "ran another workload"
		default:
			problem = otherSetUp(&found[0].Config, &set[0].Config)
		}
		if problem != "" {
			problems = append(problems, fmt.Sprintf("shard %d/%d %s", index, count, problem))
		}
		shards = append(shards, found[:min(len(found), 1)]...)
	}
	return shards, problems
}

// otherSetUp says why a shard's figures cannot be added to the first's, if that is so.
func otherSetUp(shard, first *Config) string {
	var other string
	switch {
	case shard.Model != first.Model:
		other = fmt.Sprintf("model (%q, not %q)", shard.Model, first.Model)
	case !jsonpatch.Equal(orEmpty(shard.ExtraBody), orEmpty(first.ExtraBody)):
		other = "extra body"
	case shard.SLO != first.SLO:
		other = "SLO"
	case shard.Temperature != first.Temperature || !reflect.DeepEqual(shard.TopP, first.TopP):
		other = "sampling"
	default:
		return ""
	}
	return "has another " + other + "; give all shards the same flags, or give unlike ones another --label"
}

func orEmpty(object []byte) []byte {
	if len(object) == 0 {
		return []byte("{}")
	}
	return object
}

// together makes one round of several that ran side by side.
func together(parts []Round) Round {
	round := Pool(parts)
	var end time.Time
	for _, part := range parts {
		if part.Start.Before(round.Start) {
			round.Start = part.Start
		}
		if partEnd := part.Start.Add(time.Duration(part.Tally.WallS * float64(time.Second))); partEnd.After(end) {
			end = partEnd
		}
	}
	for _, part := range parts {
		for _, request := range part.Requests {
			request.Start += Millis(part.Start.Sub(round.Start))
			round.Requests = append(round.Requests, request)
		}
	}
	round.Tally.WallS, round.Tally.OfferedS = end.Sub(round.Start).Seconds(), 0
	for _, part := range parts {
		round.Tally.OfferedS = max(round.Tally.OfferedS, part.Tally.OfferedS)
	}
	// Rates measured side by side add up, where Pool averaged them.
	round.Tally.Steady, round.Tally.Arrivals = Ratio{}, Ratio{}
	for _, sum := range []struct {
		ratio  *Ratio
		metric MetricName
	}{{&round.Tally.Steady, SteadyThroughput}, {&round.Tally.Arrivals, AchievedRate}} {
		if mean, ok := round.Values[sum.metric]; ok {
			sum.ratio.Add(mean*float64(len(parts))*round.Tally.WallS, round.Tally.WallS)
		}
	}
	round.Compute()
	return round
}
