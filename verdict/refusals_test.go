package verdict

import (
	"math"
	"testing"

	"screen/result"
)

func longer(run *result.Run) {
	changeCells(run, func(c *result.Cell) { c.Input = 512 })
	for _, round := range run.Rounds {
		round.Values[result.PromptTokens] = 512
	}
}

func TestWorkloads(t *testing.T) {
	long1, long4 := c1, c4
	long1.Input, long4.Input = 512, 512
	otherTool := []Difference{{"tool", "vllm", "screen"}}
	fromScreenPy := func(run *result.Run) {
		run.Tool = "screen.py"
		changeCells(run, func(c *result.Cell) {
			*c = result.Cell{Load: result.Concurrency(int(c.Load.LevelOf(result.ClosedLoop)))}
		})
	}
	runExamples(t, []example{
		{"the same run", func(a, b *result.Run, o *Options) {
			b.ID, o.Force = a.ID, true
		}, Unusable, GivenTwice{Label: "b"}},
		{"other flags", func(a, b *result.Run, _ *Options) {
			a.Config.API, b.Config.API, b.Config.NumRequests = "chat", "llama", 9
		}, Unusable, DifferentWorkloads{Differences: []Difference{
			{"api", "chat", "llama"}, {"num_requests", "0", "9"},
		}}},
		{"other flags, forced", func(_, b *result.Run, o *Options) {
			b.Config.Seed, o.Force = 3, true
		}, Pass, DifferentWorkloads{Forced: true, Differences: []Difference{{"seed", "0", "3"}}}},
		{"other lengths", func(_, b *result.Run, _ *Options) {
			longer(b)
		}, Unusable, NoCommonCell{A: []result.Cell{c1, c4}, B: []result.Cell{long1, long4}}},
		{"other lengths, forced", func(_, b *result.Run, o *Options) {
			longer(b)
			o.Force = true
		}, Pass, ForcedCells{A: c4, B: long4}},
		{"an ambiguous match", func(_, b *result.Run, o *Options) {
			changeCells(b, func(c *result.Cell) { c.Load, c.Input = result.Concurrency(1), 1000*int(c.Load.Level) })
			o.Force = true
		}, Unusable, NoCommonCell{Forced: true}},
		{"a cell missing from B", func(_, b *result.Run, _ *Options) {
			dropCell(b, c4)
		}, Unusable, MissingCells{Cells: []result.Cell{c4}}},
		{"a cell missing from B, forced", func(_, b *result.Run, o *Options) {
			dropCell(b, c4)
			o.Force = true
		}, Pass, NotCompared{In: onlyA, Cells: []result.Cell{c4}}},
		{"a cell that B planned and never ran", func(_, b *result.Run, o *Options) {
			dropCell(b, c4)
			b.Cells, o.Force = append(b.Cells, c4), true
		}, Unusable, inC4(NoRoundsInB{})},
		{"a cell that B skipped", func(_, b *result.Run, o *Options) {
			dropCell(b, c4)
			b.Skipped, o.Force = []result.Skip{{Cell: c4, Reason: "too long"}}, true
		}, Unusable, Skipped{Skip: result.Skip{Cell: c4, Reason: "too long"}}},
		{"a cell that both skipped", func(a, b *result.Run, _ *Options) {
			for _, run := range []*result.Run{a, b} {
				dropCell(run, c4)
				run.Skipped = []result.Skip{{Cell: c4, Reason: "too long"}}
			}
		}, Pass, Skipped{ByBoth: true, Skip: result.Skip{Cell: c4}}},
		{"an extra cell in B", func(a, _ *result.Run, _ *Options) {
			dropCell(a, c4)
		}, Pass, NotCompared{In: onlyB, Cells: []result.Cell{c4}}},
		{"a screen.py file", func(a, b *result.Run, _ *Options) {
			fromScreenPy(a)
			b.Config.API, b.Config.Seed, b.Config.NumRequests = "chat", 1, 8
		}, Pass, nil},
		{"a screen.py file of another length", func(a, _ *result.Run, _ *Options) {
			fromScreenPy(a)
			changeCells(a, func(c *result.Cell) { c.Output = 64 })
		}, Unusable, NoCommonCell{}},
		{"a screen.py file with more requests", func(a, _ *result.Run, _ *Options) {
			edit(a, func(r *result.Round) { r.NRequests, r.NOK = 64, 64 })
			fromScreenPy(a)
		}, Unusable, DifferentWorkloads{Differences: []Difference{{"requests a round at c=4", "64", "8"}}}},
		{"another tool", func(a, _ *result.Run, _ *Options) {
			a.Tool = "vllm"
		}, Unusable, DifferentWorkloads{Differences: otherTool}},
		{"another tool, forced", func(a, _ *result.Run, o *Options) {
			a.Tool, o.Force = "vllm", true
		}, Pass, DifferentWorkloads{Forced: true, Differences: otherTool}},
	})
}

func TestUnusableData(t *testing.T) {
	endedInB := func(status result.Status, message string) Statement {
		return Unfinished{In: onlyB, Run: &result.Run{Status: status, Error: message}}
	}
	cached := func(a, b *result.Run) {
		edit(a, set(result.CacheHitRate, 0.02))
		edit(b, set(result.CacheHitRate, 0.95))
	}
	runExamples(t, []example{
		{"unfinished", func(a, _ *result.Run, o *Options) {
			a.Status, o.Force = result.Unfinished, true
		}, Unusable, Unfinished{In: onlyA, Run: &result.Run{Label: "a"}}},
		{"interrupted amid failures", func(_, b *result.Run, _ *Options) {
			edit(b, fail(8))
			b.Status = result.Interrupted
		}, Unusable, endedInB(result.Interrupted, "")},
		{"failed before any round", func(_, b *result.Run, _ *Options) {
			b.Rounds, b.Cells, b.Status, b.Error = nil, nil, result.Failed, "connection refused"
		}, Unusable, endedInB(result.Failed, "connection refused")},
		{"failed before its API was known", func(a, b *result.Run, _ *Options) {
			a.Config.API = "chat"
			b.Rounds, b.Status, b.Error = nil, result.Failed, "connection refused"
		}, Unusable, endedInB(result.Failed, "connection refused")},
		{"failed with no failed request", func(_, b *result.Run, _ *Options) {
			b.Status, b.Error = result.Failed, "disk full"
		}, Unusable, endedInB(result.Failed, "disk full")},
		{"shorter replies", func(_, b *result.Run, o *Options) {
			edit(b, set(result.OutputTokens, 20))
			o.Force = true
		}, Unusable, UnequalReplies{A: 32, B: 20}},
		{"cut prompts", func(_, b *result.Run, _ *Options) {
			edit(b, set(result.PromptTokens, 128))
		}, Unusable, UnequalPrompts{A: 256, B: 128}},
		{"prompts a token apart", func(_, b *result.Run, _ *Options) {
			edit(b, set(result.PromptTokens, 257))
		}, Pass, nil},
		{"chunks that match tokens", func(_, b *result.Run, _ *Options) {
			edit(b, func(r *result.Round) { r.Tally.Uncounted = 8 })
		}, Pass, nil},
		{"chunks that do not", func(_, b *result.Run, _ *Options) {
			edit(b, func(r *result.Round) { r.Tally.Uncounted, r.Values[result.OutputTokens] = 8, 16 })
		}, Unusable, UnequalReplies{B: 16, InChunks: onlyB}},
		{"a warm cache", func(a, b *result.Run, _ *Options) {
			cached(a, b)
		}, Unusable, UnequalCaching{A: 0.02, B: 0.95}},
		{"a better cache, under test", func(a, b *result.Run, _ *Options) {
			cached(a, b)
			a.Config.Turns, b.Config.Turns = 3, 3
		}, Pass, UnequalCaching{Tolerated: true, A: 0.02, B: 0.95}},
		{"buffered", func(a, _ *result.Run, _ *Options) { edit(a, buffer, 1) }, Unusable, Buffered{In: onlyA}},
		{"one round not starved", func(_, b *result.Run, _ *Options) {
			edit(b, starve, 0, 1, 2, 3)
		}, Unusable, Starved{Left: Counts{5, 1}}},
		{"all starved", func(a, _ *result.Run, _ *Options) {
			edit(a, starve)
		}, Unusable, Starved{How: "read 40 ms late"}},
	})
}

func TestGatesWithNothingToJudge(t *testing.T) {
	runExamples(t, []example{
		{"added", func(_, _ *result.Run, o *Options) {
			o.Gates = gates(result.Gate{Metric: result.Goodput, Margin: 0.1})
		}, Unusable, IdleGate{Metric: result.Goodput}},
		{"without a direction", func(_, _ *result.Run, o *Options) {
			o.Gates = gates(result.Gate{Metric: result.OutputTokens})
		}, Unusable, InvalidGate{}},
		{"without a margin", func(_, _ *result.Run, o *Options) {
			o.Gates = []result.Gate{{Metric: result.ITLP50, Margin: math.NaN()}}
		}, Unusable, InvalidGate{}},
		{"none", func(_, _ *result.Run, o *Options) { o.Gates = []result.Gate{} }, Unusable, NoGates{}},
		{"a default on neither side", func(a, b *result.Run, _ *Options) {
			without(a, result.ITLP50)
			without(b, result.ITLP50)
		}, Unusable, UnmeasuredGate{Metric: result.ITLP50}},
		{"no ITL, as one token was asked for", func(a, b *result.Run, _ *Options) {
			for _, run := range []*result.Run{a, b} {
				without(run, result.ITLP50)
				changeCells(run, func(c *result.Cell) { c.Output = 1 })
			}
		}, Pass, nil},
		{"a default that another tool does not state", func(a, b *result.Run, _ *Options) {
			for _, run := range []*result.Run{a, b} {
				without(run, result.TTFTP50)
				run.Tool = "vllm"
			}
		}, Pass, NotInFiles{Metric: result.TTFTP50}},
		{"no default on either side", func(a, b *result.Run, _ *Options) {
			without(a, result.ITLP50, result.TTFTP50, result.Throughput)
			without(b, result.ITLP50, result.TTFTP50, result.Throughput)
		}, Unusable, NoSpeedGate{}},
		{"a default only in A", func(_, b *result.Run, _ *Options) {
			without(b, result.ITLP50)
		}, Unusable, UnmeasuredGate{Metric: result.ITLP50, Only: onlyA}},
		{"a default only in B", func(a, _ *result.Run, _ *Options) {
			without(a, result.ITLP50)
		}, Unusable, UnmeasuredGate{Metric: result.ITLP50, Only: onlyB}},
		{"not a number", func(_, b *result.Run, _ *Options) {
			edit(b, set(result.Throughput, math.Inf(1)))
		}, Unusable, UnmeasuredGate{Metric: result.Throughput, Only: onlyA}},
	})
}
