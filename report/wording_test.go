package report

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"screen/internal/lists"
	"screen/result"
	"screen/verdict"
)

// A named example is one of several uses of a type. The other examples go by the name of their type.
type named struct {
	name string
	verdict.Statement
}

// exampleStatements has every type of statement, and every way in which its wording branches.
func exampleStatements() []verdict.Statement {
	cells := levels(1, 2, 3, 4, 5, 6, 7, 8)
	c4, long := cells[3], result.Cell{Load: result.Concurrency(4), Prompts: "synthetic", Input: 2048, Output: 64}
	a, b, both := verdict.Sides{A: true}, verdict.Sides{B: true}, verdict.Sides{A: true, B: true}
	itl := verdict.Row{
		Cell: c4, Metric: result.ITLP50, A: new(10.0), B: new(12.5),
		Change: new(0.25), Low: new(0.2), High: new(0.3), Limit: 0.05,
	}
	stall := verdict.Row{Cell: c4, Metric: result.TTFTMax, A: new(62.0), B: new(1060.0), Stalls: &verdict.Counts{B: 1}}
	slo := verdict.Row{Cell: c4, Metric: result.Attainment, A: new(1.0), B: new(0.675)}
	tail := verdict.Row{Cell: c4, Metric: result.TTFTP99, Shortfall: "a p99 takes 299 requests, and there are 296"}
	const lastError = "HTTP 500:\nout of memory"
	failures := func(finding verdict.Finding) verdict.Failures {
		failed, sent := verdict.Counts{A: 1, B: 10}, verdict.Counts{A: 40, B: 48}
		return verdict.Failures{Failed: failed, Sent: sent, LastError: lastError, Finding: finding}
	}
	limit := result.Check{Name: "ttft_ms_p99<500", Detail: "it is 612", Shortfall: "a p99 takes 100 requests"}
	workload := []verdict.Difference{{What: "api", B: "llama"}, {What: "num_requests", A: "0", B: "9"}}
	skip, rounds := result.Skip{Cell: c4, Reason: "too long"}, verdict.Counts{A: 5, B: 1}
	none, some := result.Ratio{Over: 100}, result.Ratio{Sum: 5, Over: 104}
	return []verdict.Statement{
		verdict.InCell{Cell: c4, What: verdict.NoRoundsInB{}},
		verdict.WithinMargins{},
		verdict.WithinMargins{Closest: &itl, Caveats: []verdict.Statement{
			verdict.StallsUnknown{}, verdict.NotInFiles{Metric: result.TTFTP50},
		}},
		verdict.Covers{Cells: []result.Cell{
			{Load: result.Concurrency(1), Input: 128, Output: 32},
			{Load: result.Concurrency(4), Input: 128, Output: 32},
			{Load: result.Concurrency(4), Input: 1024, InputMax: 2048, Output: 32},
		}},
		verdict.Covers{Cells: []result.Cell{{Load: result.Rate(5)}}, Data: "dataset:0a1b"},
		verdict.Covers{Cells: []result.Cell{{Load: result.Batch(2), Output: 8}}, Data: "prompt:0a1b"},
		verdict.ShortReplies{},
		verdict.UnlikeStarts{Unordered: verdict.Sides{A: true}}, verdict.SlowedBaseline{},
		verdict.RareStalls{Requests: 24, Rounds: 1},
		verdict.RareStalls{Requests: 48, Rounds: 6, RequestsThere: 8, Smallest: c4},
		verdict.StallsOff{}, verdict.StallsUnknown{},
		verdict.UncountedPrompts{By: a}, verdict.UncountedPrompts{By: both},
		verdict.NotInFiles{Metric: result.TTFTP50},

		verdict.WorseRows{Row: itl, Count: 3}, verdict.WorseRows{Row: stall}, verdict.WorseRows{Row: slo},
		verdict.NoSuccess{In: a}, verdict.NoSuccess{In: b, Error: lastError}, verdict.NoSuccess{In: both},
		verdict.FailedInB{Error: "the server went away"},
		verdict.HungInB{Seconds: 60, LongestInA: 1.5},
		named{"MoreFailures", failures(verdict.Worse)},
		verdict.CollapsedReplies{A: none, B: some},
		named{"MissedLimit", verdict.FailedCheck{Check: limit, Required: true}},
		named{"BrokenCheck", verdict.FailedCheck{Check: result.Check{Name: "abort", Detail: "hung"}}},

		verdict.Noisy{Row: itl, Smallest: 0.094}, verdict.Noisy{Row: itl, Drift: true, LooksWorse: true},
		verdict.Suspicion{Row: stall},
		verdict.HiddenWait{Row: itl, InFull: 0.082},
		verdict.HiddenWait{Row: itl, InFull: 0.082, Spins: true},
		verdict.TooFewSamples{Have: 1, Need: 2},
		verdict.NoInterval{Row: tail},
		verdict.UnprovenLimit{Check: limit},
		named{"NewFailures", failures(verdict.Unsure)},
		verdict.CutOff{In: b, Overrun: result.Overrun{Cell: c4, Seconds: 9}},
		verdict.Unconfirmed{Alone: verdict.WorseRows{Row: stall}},

		verdict.NoRuns{},
		verdict.GivenTwice{Label: "main"},
		verdict.Unfinished{In: a, Run: &result.Run{Label: "main"}},
		verdict.Unfinished{In: b, Run: &result.Run{Status: result.Failed, Error: "disk full"}},
		verdict.DifferentWorkloads{Differences: workload},
		verdict.RepeatedRounds{In: a},
		verdict.NoCommonCell{A: cells, B: []result.Cell{long}}, verdict.NoCommonCell{A: cells[:1], Forced: true},
		verdict.MissingCells{Cells: cells[:2]}, verdict.MissingCells{Cells: cells[3:4], Instead: []result.Cell{long}},
		named{"SkippedByB", verdict.Skipped{Skip: skip}},
		verdict.NoRoundsInB{},
		verdict.Buffered{In: b}, verdict.Buffered{In: both},
		verdict.Starved{Left: rounds, How: "read 40 ms late"},
		verdict.UnequalReplies{A: 32, B: 16, InChunks: b},
		verdict.UnequalPrompts{A: 256, B: 128},
		verdict.UnequalCaching{A: 0.02, B: 0.95},
		verdict.MissingText{A: 4, B: 2},
		verdict.CutReplies{A: none, B: some}, verdict.CutReplies{A: none, B: some, Halved: true},
		named{"UnverifiedGain", verdict.UncountedPrompts{By: b, StartsSooner: true}},
		verdict.NoGates{},
		verdict.InvalidGate{Gate: result.Gate{Metric: result.OutputTokens, Margin: 0.1}},
		verdict.IdleGate{Metric: result.Goodput},
		named{"OneSidedGate", verdict.UnmeasuredGate{Metric: result.ITLP50, Only: a}},
		verdict.UnmeasuredGate{Metric: result.ITLP50}, verdict.UnmeasuredGate{Metric: result.TTFTP50},
		verdict.NoSpeedGate{},

		verdict.SameOnBothSides{What: "server"},
		verdict.BaselineLast{A: "after", B: "before"},
		named{"ForcedWorkloads", verdict.DifferentWorkloads{Differences: workload, Forced: true}},
		verdict.ForcedCells{A: c4, B: long},
		verdict.ForcedBuffering{},
		verdict.NotCompared{In: a, Cells: cells[:2]},
		named{"SkippedByBoth", verdict.Skipped{Skip: skip, ByBoth: true}},
		named{"StarvedRounds", verdict.LeftOut{Rounds: rounds, Starved: true}},
		named{"UnmatchedRounds", verdict.LeftOut{Rounds: rounds}},
		named{"SomeFailures", failures("")},
		named{"CacheDiffers", verdict.UnequalCaching{A: 0.02, B: 0.95, Tolerated: true}},
		verdict.Overloaded{In: both},
		verdict.OutputsDiffer{Differing: 1, Compared: 2},
		verdict.OutputsDiffer{Differing: 2, Compared: 6, OfRounds: true},
	}
}

// statementTypes reads the names of the types that embed verdict's statement from its source.
func statementTypes(t *testing.T) (names []string) {
	paths, _ := filepath.Glob("../verdict/*.go")
	isMarker := func(f *ast.Field) bool { return f.Names == nil && fmt.Sprint(f.Type) == "statement" }
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.TypeSpec); ok {
				if fields, ok := spec.Type.(*ast.StructType); ok && slices.ContainsFunc(fields.Fields.List, isMarker) {
					names = append(names, spec.Name.Name)
				}
			}
		}
	}
	slices.Sort(names)
	return names
}

func TestEveryStatementHasItsWording(t *testing.T) {
	var worded []string
	var sentences strings.Builder
	for _, s := range exampleStatements() {
		name := reflect.TypeOf(s).Name()
		if use, ok := s.(named); ok {
			name, s = use.name, use.Statement
		}
		got := Reason(verdict.Comparison{Reason: s, Method: verdict.SeparateRounds, Cells: levels(1, 4)}, Options{})
		if got == "" || strings.Contains(got, "\n") || strings.Contains(got, "--") {
			t.Errorf("%s is worded as %q, want one line that names no flag", name, got)
		}
		worded = lists.AppendNew(worded, reflect.TypeOf(s).Name())
		fmt.Fprintf(&sentences, "%s: %s\n", name, got)
	}
	slices.Sort(worded)
	if want := statementTypes(t); !slices.Equal(worded, want) {
		t.Errorf("got examples of\n%v\nwant one of each of\n%v", worded, want)
	}
	golden(t, "wording.txt", sentences.String())
}

func TestAdviceFollowsTheMethod(t *testing.T) {
	for method, want := range map[verdict.Method]string{
		verdict.SeparateRounds: "2 rounds a side (here 1); measure both with a higher Repeat, or run `llmscreen ab`",
		verdict.SeparateRuns:   "2 runs a side (here 1); add runs to both sides, or run `llmscreen ab`",
		verdict.PairedRounds:   "2 rounds a side (here 1); run `llmscreen ab` with a larger Budget",
		verdict.Launches:       "2 launches a side (here 1); run `llmscreen ab` with a larger Budget",
	} {
		c := verdict.Comparison{Reason: verdict.TooFewSamples{Have: 1, Need: 2}, Method: method}
		if got := Reason(c, Options{Program: "llmscreen"}); !strings.HasSuffix(got, want) {
			t.Errorf("%s: got %q, want it to end in %q", method, got, want)
		}
	}
}

func TestAWarningEndsTheReason(t *testing.T) {
	c := verdict.Comparison{Reason: verdict.StallsOff{}, Warning: verdict.SameOnBothSides{What: "command"}}
	if got, want := Reason(c, Options{}), "stalls were not checked; A and B are the same command"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
