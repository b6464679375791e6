package bench

import (
	"fmt"
	"image"
	"math"
	"net/http"
	"testing"
	"time"

	"screen/prompt"
	"screen/result"
)

func TestPlanHasDefaults(t *testing.T) {
	for want, plan := range map[string]Plan{
		"[c=1 synthetic in=1k out=256 c=4 synthetic in=1k out=256 c=8 synthetic in=1k out=256]": {},
		"[rate=5/s doc in=4k out=256 rate=5/s code out=256]": {
			Rate: []float64{5}, PromptKind: []prompt.Kind{prompt.Doc, prompt.Code},
		},
		"[batch=2 out=8-16]": {Batch: []int{2, 2}, Prompt: "hi", OutputTokens: []Length{{8, 16}}},
		"[all]":              {Trace: "trace.jsonl"},
	} {
		if got := fmt.Sprint(newFakeLab(t, plan).plan.cells); got != want {
			t.Errorf("got the cells %s, want %s", got, want)
		}
	}
	got := newFakeLab(t, Plan{Rate: []float64{1}, SharedPrefix: 64, InputTokens: []Length{{128, 256}}}).plan.workload()
	want := result.Workload{Seed: 1, Arrival: "poisson", SharedPrefix: 64, PrefixGroups: 1, Rounds: result.Walking}
	if got != want {
		t.Errorf("got the workload %+v, want %+v", got, want)
	}
}

func TestBadExperimentsAreRefusedInTheLibrarysTerms(t *testing.T) {
	type experiment interface{ Validate() error }
	planned := func(p Plan) experiment { return Sweep{Plan: p} }
	served := func(s Subject) experiment { return Sweep{Subject: s} }
	negative := []result.Gate{{Metric: result.Throughput, Margin: -1}}
	named := Subject{BaseURL: "127.0.0.1:1"}
	slo, two := result.SLO{TTFT: 1}, &result.Shard{Count: 2}
	for want, e := range map[string]experiment{
		"":                                Sweep{},
		"Concurrency must be from 1":      planned(Plan{Concurrency: []int{0}}),
		"Rate must be":                    planned(Plan{Rate: []float64{math.NaN()}}),
		"NumRequests must be":             planned(Plan{NumRequests: -1}),
		"Warmup must be":                  planned(Plan{Warmup: new(-1)}),
		"Speed must be":                   planned(Plan{Trace: "t", Speed: 1e-300}),
		"SLO must be":                     planned(Plan{SLO: result.SLO{ITL: -1}}),
		"CostPerHour must be":             planned(Plan{CostPerHour: math.Inf(1)}),
		"Temperature must be":             planned(Plan{Temperature: new(math.NaN())}),
		"Image must be":                   planned(Plan{Image: image.Pt(8, 0)}),
		"InputTokens must be":             planned(Plan{InputTokens: []Length{{9, 3}}}),
		"OutputTokens must be at least 1": planned(Plan{OutputTokens: []Length{{}}}),
		"API must be one of":              planned(Plan{API: "soap"}),
		"Arrival must be":                 planned(Plan{Rate: []float64{1}, Arrival: "gamma:0"}),
		"Rate and Batch do not go":        planned(Plan{Rate: []float64{1}, Batch: []int{1}}),
		"Turns needs Dataset":             planned(Plan{Turns: 2}),
		"prompt tokens at once":           planned(Plan{Concurrency: []int{9999}, InputTokens: []Length{{1 << 20, 0}}}),

		"BaseURL is not a server's":   served(Subject{BaseURL: "ftp://x"}),
		"has no {port}":               served(Subject{Command: "server"}),
		"a key holds":                 served(Subject{APIKey: "a\nb"}),
		"a Header is not one line":    served(Subject{Header: http.Header{"a b": {"c"}}}),
		"not a JSON object":           served(Subject{ExtraBody: []byte("[]")}),
		`cannot set "stream"`:         served(Subject{ExtraBody: []byte(`{"stream": false}`)}),
		"B.BaseURL is not a server's": AB{A: named, B: Subject{BaseURL: "ftp://x"}},
		"name the server of each":     AB{A: named},
		`no metric "speed"`:           AB{A: named, B: named, Gates: []result.Gate{{Metric: "speed"}}},
		"Gate must be from 0":         AB{A: named, B: named, Gates: negative},

		"among 2 shards":         Sweep{Shard: two},
		"FlushCache would empty": Sweep{Shard: two, Plan: Plan{FlushCache: true}},
		"Batch and Shard":        Sweep{Shard: two, Plan: Plan{Batch: []int{2}}},
		"the index of a Shard":   Sweep{Shard: &result.Shard{}},
		"StartAt needs Duration": Sweep{Shard: &result.Shard{Count: 1, StartAt: time.Now()}},

		"a search needs SLO":    Search{},
		"starts from one":       Search{Plan: Plan{SLO: slo, Batch: []int{1}}},
		"Attainment must be":    Search{Plan: Plan{SLO: slo}, Attainment: new(99.0)},
		"any answer would pass": Check{Cases: []prompt.Case{{Prompt: "a", Contains: true}}},
		"nothing to check":      Check{Only: []string{"cases"}},
		"Skip must be one of ":  Check{Skip: []string{"all"}},
	} {
		wantError(t, fmt.Sprintf("%T", e), e.Validate(), want)
	}
}

func TestRoundsBeginWhereOthersHaveNotBeen(t *testing.T) {
	const duration = 3 * time.Second
	for _, c := range []struct {
		plan Plan
		want []int
	}{
		{Plan{Concurrency: []int{8}}, []int{0, 16, 32, 48}},
		{Plan{Batch: []int{5}}, []int{0, 5, 10, 15}},
		{Plan{Rate: []float64{2.5}, Duration: duration}, []int{0, 8, 16, 24}},
		{Plan{Rate: []float64{2}, Duration: duration, NumRequests: 1000}, []int{0, 6, 12, 18}},
		{Plan{Concurrency: []int{1}, Duration: duration, NumRequests: 10}, []int{0, 10, 20, 30}},
		{Plan{Concurrency: []int{1}, Duration: duration}, []int{0, 618, 236, 854}},
		{Plan{Concurrency: []int{1}, Duration: duration, NumRequests: 500}, []int{0, 500, 618, 118}},
	} {
		plan := newFakeLab(t, c.plan).plan
		var got []int
		for repeat := range c.want {
			prompts := roundPrompts{spec: plan.newRound(plan.cells[0], repeat), shape: shapeOf(plan.cells[0])}
			got = append(got, prompts.start(1000, prompts.promptsPerRequest())%1000)
		}
		wantEqual(t, fmt.Sprintf("%s with %+v", plan.cells[0].Load, plan.size(plan.cells[0])), got, c.want)
	}
}

func TestArrivalsHaveOneSpelling(t *testing.T) {
	for given, want := range map[Arrival]Arrival{"gamma:0.50": "gamma:0.5", "Poisson": Poisson} {
		if got := newFakeLab(t, Plan{Rate: []float64{1}, Arrival: given}).plan.Arrival; got != want {
			t.Errorf("%s: got %s, want %s", given, got, want)
		}
	}
}
