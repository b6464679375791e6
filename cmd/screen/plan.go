package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"screen/bench"
	"screen/prompt"
)

// definePlan defines the flags of a plan. The plan has their defaults and limits, and knows which go together.
func definePlan(cmd *cobra.Command, p *bench.Plan, usualConcurrency []int, usualRepeat int, repeatUsage string) {
	cmd.PreRunE = checkPlanFlags
	levels := strings.ReplaceAll(listed(usualConcurrency), " ", "")
	define(cmd, topicLoad, func(f *pflag.FlagSet) {
		f.VarP(parsed(&p.Concurrency, levels, listOf(integer)),
			"concurrency", "c", "requests in flight: a `list` of levels")
		f.Var(parsed(&p.Rate, "", listOf(rate)), "rate", "open-loop arrivals instead: a `list` like 5,10 or 300/m")
		f.Var(parsed(&p.Batch, "", listOf(integer)),
			"batch", "prompts in one request instead: a `list` of sizes")
		f.VarP(parsed(&p.NumRequests, "", integer),
			"num-requests", "n", "`number` of requests a round (default one or two for each stream)")
		f.Var(parsed(&p.Duration, "", duration), "duration", "send for this `time` in each round")
		f.Var(parsed(&p.Repeat, strconv.Itoa(usualRepeat), positive(integer)), "repeat", repeatUsage)
		f.Var(optional(&p.Warmup, strconv.Itoa(bench.DefaultWarmup), integer),
			"warmup", "`number` of unmeasured requests; 0 turns all warming off")
		f.Var(parsed(&p.Arrival, string(bench.Poisson), parseArrival),
			"arrival", "`spacing` under --rate: poisson, constant or gamma:K")
		f.Var(parsed(&p.MaxInflight, "", integer),
			"max-inflight", "queue arrivals beyond this `number` in flight")
		f.Var(parsed(&p.SLO, "", parseSLO), "slo", "`limits` for goodput, like ttft:500ms,itl:50ms,e2e:10s")
	})
	define(cmd, topicPrompts, func(f *pflag.FlagSet) {
		f.Var(parsed(&p.PromptKind, string(prompt.Synthetic), listOf(oneOf(prompt.Kinds))),
			"prompt-kind", "a `list` of: "+listed(prompt.Kinds))
		f.Var(parsed(&p.InputTokens, "", listOf(tokenLength)),
			"input-tokens", "whole prompt: a `list` like 512,8k or 256-2k (default up to 1024; doc 4096)")
		f.Var(parsed(&p.OutputTokens, "", listOf(tokenLength)),
			"output-tokens", "a `list` of lengths (default up to 256, or the dataset's)")
		f.StringVar(&p.Prompt, "prompt", "", "send this `text` instead")
		f.StringVar(&p.Dataset, "dataset", "", "take prompts from a `file`: ShareGPT, JSONL, CSV or text")
		f.Var(parsed(&p.Turns, "", positive(integer)), "turns", "replay this `number` of turns of each conversation")
		f.StringVar(&p.Trace, "trace", "", "replay a Mooncake trace from a `file`")
		f.Var(choose(&p.TraceUnit, "", prompt.TimeUnits),
			"trace-unit", "its timestamps' `unit`: s, ms (default), us or ns")
		f.StringSliceVar(&p.IgnoreFields, "ignore-fields", nil, "a `list` of fields to leave out of the file's rows")
		f.Var(parsed(&p.Speed, "", positive(number)), "speed", "replay the trace faster by this `factor`")
		f.Var(parsed(&p.Image, "", parseImage), "image", "attach a unique image of size `WxH`")
		f.String("tokenizer", "", "any `name`; the server's own tokenizer is used")
		mark(f, holdsInputFile, "dataset", "trace")
	})
	define(cmd, topicCache, func(f *pflag.FlagSet) {
		f.Var(parsed(&p.CacheHitRate, "", share), "cache-hit-rate", "prime this `share` of each prompt")
		f.Var(parsed(&p.SharedPrefix, "", tokens),
			"shared-prefix", "open prompts with a shared system prompt of this many `tokens`")
		f.Var(parsed(&p.PrefixGroups, "", positive(integer)),
			"prefix-groups", "`number` of different shared prefixes (default 1)")
		f.BoolVar(&p.FlushCache, "flush-cache", false, "empty the server's cache before each round")
	})
	defineGeneration(cmd, &p.Generation)
	define(cmd, topicOutput, func(f *pflag.FlagSet) {
		f.Var(parsed(&p.CostPerHour, "", number),
			"cost-per-hour", "the whole server's cost in `dollars`, for a price per token")
	})
}

func defineGeneration(cmd *cobra.Command, g *bench.Generation) {
	define(cmd, topicGeneration, func(f *pflag.FlagSet) {
		f.Var(choose(&g.API, "", bench.APIs()), "api", "the API's `name`: "+listed(bench.APIs())+" (default chat)")
		f.Var(optional(&g.Temperature, "", number), "temperature", "sampling `temperature` (default 0)")
		f.Var(optional(&g.TopP, "", number), "top-p", "nucleus sampling `share`")
		f.Var(optional(&g.Seed, strconv.Itoa(bench.DefaultSeed), parseSeed),
			"seed", "a `number` that fixes prompts, arrivals and sampling")
		f.BoolVar(&g.NoTag, "no-tag", false, "leave out the unique tag, so that prompts can hit the cache")
		f.Var(parsed(&g.Timeout, "", duration), "timeout", "`time` for one request (default 10m; 1h at 128k input)")
		f.Var(parsed(&g.IdleTimeout, "", duration),
			"idle-timeout", "`time` between chunks, from the first on (default 2m; 1h at 128k)")
	})
}

// checkPlanFlags looks at what a plan cannot see: an empty value, as from an unset variable, and a needless flag.
func checkPlanFlags(cmd *cobra.Command, _ []string) error {
	flags := cmd.Flags()
	for _, name := range []string{"prompt", "dataset", "trace"} {
		if flags.Changed(name) && flags.Lookup(name).Value.String() == "" {
			return fmt.Errorf("--%s is empty; give it a value, or leave it out", name)
		}
	}
	if flags.Lookup("tokenizer").Value.String() != "" {
		cmd.PrintErrln("--tokenizer is not needed: the server's own tokenizer is used")
	}
	return nil
}

// checkNeeded refuses flags that mean nothing without another.
func checkNeeded(flags *pflag.FlagSet, needed string, by ...string) error {
	for _, name := range by {
		if flags.Changed(name) && !flags.Changed(needed) {
			return fmt.Errorf("--%s needs --%s", name, needed)
		}
	}
	return nil
}
