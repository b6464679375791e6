package result

import (
	"encoding/json"
	"strings"
	"testing"
)

// mergedWith merges two shards, of which change alters the second.
func mergedWith(change func(*Run)) *Run {
	var shards []*Run
	for index := range 2 {
		shards = append(shards, &Run{
			Header: Header{Shard: &Shard{Index: index, Count: 2}, Config: Config{BaseURL: "http://a", Model: "m"}},
			End:    End{Status: Complete}, Rounds: []Round{{Stats: Stats{Tally: Tally{WallS: 3, OfferedS: 2 + float64(index)}}}},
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
		t.Errorf("got a %s run at %q with the notes %q, want %q in both", run.Status, run.Config.BaseURL, run.Notes, want)
	}
}

func TestShardsOfferSideBySide(t *testing.T) {
	if got := mergedWith(func(*Run) {}).Rounds[0].Tally.OfferedS; got != 3 {
		t.Errorf("got %v s, want the longest, 3", got)
	}
}
