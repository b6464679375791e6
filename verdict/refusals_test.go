package verdict

import (
	"math"
	"testing"

	"screen/result"
)

func longer(run *result.Run) {
	recast(run, func(c *result.Cell) { c.Input = 512 })
	for _, round := range run.Rounds {
		round.Values[result.PromptTokens] = 512
	}
}

func TestWorkloads(t *testing.T) {
	script := func(run *result.Run) {
		run.Tool = "screen.py"
		recast(run, func(c *result.Cell) {
			*c = result.Cell{Load: result.Concurrency(int(c.Load.LevelOf(result.ClosedLoop)))}
		})
	}
	runExamples(t, []example{
		{"the same run", func(a, b *result.Run, o *Options) { b.ID, o.Force = a.ID, true }, Unusable, "given twice"},
		{"other flags", func(a, b *result.Run, _ *Options) {
			a.Config.API, b.Config.API, b.Config.NumRequests = "chat", "llama", 9
		}, Unusable, "api is chat in A and llama in B, num-requests is 0 in A and 9 in B"},
		{"other flags, forced", func(_, b *result.Run, o *Options) { b.Config.Seed, o.Force = 3, true }, Pass, "compared by force: seed"},
		{"other lengths", func(_, b *result.Run, _ *Options) { longer(b) }, Unusable, "no cell in common: A has c=1 in=256, c=4 in=256; B has c=1 in=512, c=4 in=512"},
		{"other lengths, forced", func(_, b *result.Run, o *Options) {
			longer(b)
			o.Force = true
		}, Pass, "c=4 synthetic in=512 out=32 in B"},
		{"an ambiguous match", func(_, b *result.Run, o *Options) {
			recast(b, func(c *result.Cell) { c.Load, c.Input = result.Concurrency(1), 1000*int(c.Load.Level) })
			o.Force = true
		}, Unusable, "one to one"},
		{"a cell missing from B", func(_, b *result.Run, _ *Options) { dropCell(b, c4) }, Unusable, "c=4 missing from B"},
		{"a cell missing from B, forced", func(_, b *result.Run, o *Options) {
			dropCell(b, c4)
			o.Force = true
		}, Pass, "only in A, so not compared: c=4"},
		{"a cell that B planned and never ran", func(_, b *result.Run, o *Options) {
			dropCell(b, c4)
			b.Cells, o.Force = append(b.Cells, c4), true
		}, Unusable, "c=4: missing from B"},
		{"a cell that B skipped", func(_, b *result.Run, o *Options) {
			dropCell(b, c4)
			b.Skipped, o.Force = []result.Skip{{Cell: c4, Reason: "too long"}}, true
		}, Unusable, "skipped it (too long)"},
		{"a cell that both skipped", func(a, b *result.Run, _ *Options) {
			for _, run := range []*result.Run{a, b} {
				dropCell(run, c4)
				run.Skipped = []result.Skip{{Cell: c4, Reason: "too long"}}
			}
		}, Pass, "c=4 was skipped on both sides"},
		{"an extra cell in B", func(a, _ *result.Run, _ *Options) { dropCell(a, c4) }, Pass, "only in B, so not compared: c=4"},
		{"the script's file", func(a, b *result.Run, _ *Options) {
			script(a)
			b.Config.API, b.Config.Seed, b.Config.NumRequests = "chat", 1, 8
		}, Pass, ""},
		{"the script's file of another length", func(a, _ *result.Run, _ *Options) {
			script(a)
			recast(a, func(c *result.Cell) { c.Output = 64 })
		}, Unusable, "no cell in common"},
		{"the script's file with more requests", func(a, _ *result.Run, _ *Options) {
			edit(a, func(r *result.Round) { r.NRequests, r.NOK = 64, 64 })
			script(a)
		}, Unusable, "requests a round at c=4 is 64 in A and 8 in B"},
		{"another tool", func(a, _ *result.Run, _ *Options) { a.Tool = "vllm" }, Unusable, "tool is vllm in A and screen in B"},
		{"another tool, forced", func(a, _ *result.Run, o *Options) { a.Tool, o.Force = "vllm", true }, Pass, "compared by force: tool"},
	})
}

func TestUnusableData(t *testing.T) {
	cached := func(a, b *result.Run) {
		edit(a, set(result.CacheHitRate, 0.02))
		edit(b, set(result.CacheHitRate, 0.95))
	}
	runExamples(t, []example{
		{"unfinished", func(a, _ *result.Run, o *Options) { a.Status, o.Force = result.Unfinished, true }, Unusable, `A's run "a" has the status unfinished`},
		{"interrupted amid failures", func(_, b *result.Run, _ *Options) {
			edit(b, fail(8))
			b.Status = result.Interrupted
		}, Unusable, "interrupted"},
		{"failed before any round", func(_, b *result.Run, _ *Options) {
			b.Rounds, b.Cells, b.Status, b.Error = nil, nil, result.Failed, "connection refused"
		}, Unusable, "failed (connection refused)"},
		{"failed before its API was known", func(a, b *result.Run, _ *Options) {
			a.Config.API = "chat"
			b.Rounds, b.Status, b.Error = nil, result.Failed, "connection refused"
		}, Unusable, "connection refused"},
		{"failed with no failed request", func(_, b *result.Run, _ *Options) { b.Status, b.Error = result.Failed, "disk full" }, Unusable, "disk full"},
		{"shorter replies", func(_, b *result.Run, o *Options) {
			edit(b, set(result.OutputTokens, 20))
			o.Force = true
		}, Unusable, "unequal work: replies averaged 32.0 tokens in A and 20.0 tokens in B"},
		{"cut prompts", func(_, b *result.Run, _ *Options) { edit(b, set(result.PromptTokens, 128)) }, Unusable, "prompts averaged 256.0"},
		{"prompts a token apart", func(_, b *result.Run, _ *Options) { edit(b, set(result.PromptTokens, 257)) }, Pass, ""},
		{"chunks that match tokens", func(_, b *result.Run, _ *Options) { edit(b, func(r *result.Round) { r.Tally.Uncounted = 8 }) }, Pass, ""},
		{"chunks that do not", func(_, b *result.Run, _ *Options) {
			edit(b, func(r *result.Round) { r.Tally.Uncounted, r.Values[result.OutputTokens] = 8, 16 })
		}, Unusable, "16.0 chunks"},
		{"a warm cache", func(a, b *result.Run, _ *Options) { cached(a, b) }, Unusable, "the cache served 2% of prompt tokens in A and 95% in B"},
		{"a better cache, under test", func(a, b *result.Run, _ *Options) {
			cached(a, b)
			a.Config.Turns, b.Config.Turns = 3, 3
		}, Pass, "the cache served"},
		{"buffered", func(a, _ *result.Run, _ *Options) { edit(a, func(r *result.Round) { r.Buffered = true }, 1) }, Unusable, "the stream of A was buffered"},
		{"one round not starved", func(_, b *result.Run, _ *Options) { edit(b, starve, 0, 1, 2, 3) }, Unusable, "too few rounds are left (5 in A, 1 in B)"},
		{"all starved", func(a, _ *result.Run, _ *Options) { edit(a, starve) }, Unusable, "read 40 ms late"},
	})
}

func TestGatesWithNothingToJudge(t *testing.T) {
	runExamples(t, []example{
		{"added", func(_, _ *result.Run, o *Options) { o.Gates = gates(result.Gate{Metric: result.Goodput, Margin: 0.1}) }, Unusable, "goodput_req_s is gated, but no cell measured it"},
		{"without a direction", func(_, _ *result.Run, o *Options) { o.Gates = gates(result.Gate{Metric: result.OutputTokens}) }, Unusable, "is no gate"},
		{"without a margin", func(_, _ *result.Run, o *Options) {
			o.Gates = []result.Gate{{Metric: result.ITLP50, Margin: math.NaN()}}
		}, Unusable, "is no gate"},
		{"none", func(_, _ *result.Run, o *Options) { o.Gates = []result.Gate{} }, Unusable, "every gate is off"},
		{"a default on neither side", func(a, b *result.Run, _ *Options) {
			without(a, result.ITLP50)
			without(b, result.ITLP50)
		}, Unusable, "neither side measured ITL p50"},
		{"no ITL, as one token was asked for", func(a, b *result.Run, _ *Options) {
			for _, run := range []*result.Run{a, b} {
				without(run, result.ITLP50)
				recast(run, func(c *result.Cell) { c.Output = 1 })
			}
		}, Pass, ""},
		{"a default that another tool does not state", func(a, b *result.Run, _ *Options) {
			for _, run := range []*result.Run{a, b} {
				without(run, result.TTFTP50)
				run.Tool = "vllm"
			}
		}, Pass, "the files hold no TTFT p50"},
		{"no default on either side", func(a, b *result.Run, _ *Options) {
			without(a, result.ITLP50, result.TTFTP50, result.Throughput)
			without(b, result.ITLP50, result.TTFTP50, result.Throughput)
		}, Unusable, "no gated measure of speed"},
		{"a default only in A", func(_, b *result.Run, _ *Options) { without(b, result.ITLP50) }, Unusable, "only A measured ITL p50"},
		{"a default only in B", func(a, _ *result.Run, _ *Options) { without(a, result.ITLP50) }, Unusable, "only B measured ITL p50"},
		{"not a number", func(_, b *result.Run, _ *Options) { edit(b, set(result.Throughput, math.Inf(1))) }, Unusable, "only A measured throughput"},
	})
}
