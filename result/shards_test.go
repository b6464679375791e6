package result

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// mergedWith merges two shards, of which change alters the second.
func mergedWith(change func(*Run)) *Run {
	var shards []*Run
	for index := range 2 {
		shards = append(shards, &Run{
			Shard: &Shard{Index: index, Count: 2}, Config: Config{BaseURL: "http://a", Model: "m"},
			Status: Complete,
			Rounds: []Round{{Tally: Tally{WallS: 3, OfferedS: 2 + float64(index)}}},
		})
	}
	change(shards[1])
	return MergeShards(shards)[0]
}

func TestShardsOfUnlikeSetUpsFail(t *testing.T) {
	for what, change := range map[string]func(*Run){
		"model":      func(r *Run) { r.Config.Model = "other" },
		"extra body": func(r *Run) { r.Config.ExtraBody = json.RawMessage(`{"a":1}`) },
		"SLO":        func(r *Run) { r.Config.SLO.TTFT = 1 },
		"sampling":   func(r *Run) { r.Config.TopP = new(0.5) },
	} {
		run, want := mergedWith(change), "shard 1/2 has another "+what
		if run.Status != Failed || !strings.Contains(run.Error, want) {
			t.Errorf("got a %s run (%s), want %q", run.Status, run.Error, want)
		}
	}
}

func TestShardsListTheirURLs(t *testing.T) {
	run := mergedWith(func(r *Run) { r.Config.BaseURL = "http://b" })
	const want = "http://a, http://b"
	if run.Status != Complete || run.Config.BaseURL != want || !strings.Contains(strings.Join(run.Notes, " "), want) {
		t.Errorf("got a %s run at %q with the notes %q, want %q in both",
			run.Status, run.Config.BaseURL, run.Notes, want)
	}
}

func TestShardsOfferAtTheSameTime(t *testing.T) {
	if got := mergedWith(func(*Run) {}).Rounds[0].Tally.OfferedS; got != 3 {
		t.Errorf("got %v s, want the longest, 3", got)
	}
}

// shardsOf makes a complete set of shards, with one of the rounds in each.
func shardsOf(rounds ...Round) (shards []*Run) {
	for i, round := range rounds {
		header := Header{Shard: &Shard{Index: i, Count: len(rounds)}}
		shards = append(shards, &Run{Header: header, Status: Complete, Rounds: []Round{round}})
	}
	return shards
}

func TestMergingShardsEqualsMeasuringTogether(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOfN(someTTFTs, 1, 5).Draw(t, "shards")
		var rounds []Round
		for _, ttfts := range parts {
			rounds = append(rounds, roundOf(ttfts...))
		}
		merged := MergeShards(rapid.Permutation(shardsOf(rounds...)).Draw(t, "order"))
		if len(merged) != 1 || merged[0].Status != Complete {
			t.Fatalf("got %d runs, the first %s; want one complete run", len(merged), merged[0].Status)
		}
		for name, want := range roundOf(slices.Concat(parts...)...).Values {
			if got := merged[0].Rounds[0].Values[name]; got != want {
				t.Fatalf("%s is %v, want %v", name, got, want)
			}
		}
	})
}

func TestLateShardIsReported(t *testing.T) {
	early, late := roundOf(1), roundOf(1)
	late.Start = late.Start.Add(time.Second)
	const want = "shard 1 began round 1 of c=4 1.00 s late"
	if run := MergeShards(shardsOf(early, late))[0]; run.Status != Failed || !strings.Contains(run.Error, want) {
		t.Errorf("got a %s run (%s), want one that failed with %q", run.Status, run.Error, want)
	}
}
