package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"screen/bench"
	"screen/prompt"
	"screen/result"
	"screen/targets"
)

// workloadFlags are shared by every command that measures.
type workloadFlags struct {
	flags *pflag.FlagSet
	plan  bench.Plan

	concurrency, batch []int
	rates              []float64
	kinds              []prompt.Kind
	inputs, outputs    []span
	arrival            arrival
	duration           time.Duration
	topP               float64
	tokenizer          string
}

func (w *workloadFlags) define(cmd *cobra.Command, repeat, repeatUsage string) {
	p := &w.plan
	define(cmd, topicLoad, func(f *pflag.FlagSet) {
		f.VarP(parsed(&w.concurrency, "1,4,8", listOf(integer(1, maxConcurrency))), "concurrency", "c", "requests in flight: a `list` of levels")
		f.Var(parsed(&w.rates, "", listOf(rate)), "rate", "open-loop arrivals instead: a `list` like 5,10 or 300/m")
		f.Var(parsed(&w.batch, "", listOf(integer(1, targets.MaxSequences))), "batch", "prompts in one request instead: a `list` of sizes")
		f.VarP(parsed(&p.NumRequests, "", integer(0, maxCount)), "num-requests", "n", "`number` of requests a round (default twice the concurrency, at least 4)")
		f.Var(parsed(&w.duration, "", duration), "duration", "send for this `time` in each round")
		f.Var(parsed(&p.Repeat, repeat, integer(1, maxCount)), "repeat", repeatUsage)
		f.Var(parsed(&p.Warmup, "1", integer(0, maxCount)), "warmup", "`number` of unmeasured requests; 0 turns all warming off")
		f.Var(parsed(&w.arrival, "poisson", parseArrival), "arrival", "`spacing` under --rate: poisson, constant or gamma:K")
		f.Var(parsed(&p.MaxInflight, "", integer(0, maxConcurrency)), "max-inflight", "queue arrivals beyond this `number` in flight")
		f.Var(parsed(&p.SLO, "", parseSLO), "slo", "`limits` for goodput, like ttft:500ms,itl:50ms,e2e:10s")
	})
	define(cmd, topicPrompts, func(f *pflag.FlagSet) {
		f.Var(parsed(&w.kinds, "synthetic", listOf(oneOf(prompt.Kinds))), "prompt-kind", "a `list` of: "+listed(prompt.Kinds))
		f.Var(parsed(&w.inputs, "", listOf(tokenSpan)), "input-tokens", "whole prompt: a `list` like 512,8k or 256-2k (default 1024; doc 4096)")
		f.Var(parsed(&w.outputs, "", listOf(tokenSpan)), "output-tokens", "a `list` of lengths (default 256, or the dataset's)")
		f.StringVar(&p.Prompt, "prompt", "", "send this `text` instead")
		f.StringVar(&p.Dataset, "dataset", "", "take prompts from a `file`: ShareGPT, JSONL, CSV or text")
		f.Var(parsed(&p.Turns, "", integer(1, 10_000)), "turns", "replay this `number` of turns of each conversation")
		f.StringVar(&p.Trace, "trace", "", "replay a Mooncake trace from a `file`")
		f.Var(choose(&p.TraceUnit, "", prompt.TimeUnits), "trace-unit", "its timestamps' `unit`: s, ms (default), us or ns")
		f.StringSliceVar(&p.IgnoreFields, "ignore-fields", nil, "a `list` of fields to leave out of the file's rows")
		f.Var(parsed(&p.Speed, "", number(1e-3, 1e6)), "speed", "replay the trace faster by this `factor`")
		f.Var(parsed(&p.ImageSize, "", parseImage), "image", "attach a unique image of size `WxH`")
		f.StringVar(&w.tokenizer, "tokenizer", "", "any `name`; the server's own tokenizer is used")
	})
	define(cmd, topicCache, func(f *pflag.FlagSet) {
		f.Var(parsed(&p.CacheHitRate, "", share), "cache-hit-rate", "prime this `share` of each prompt")
		f.Var(parsed(&p.SharedPrefix, "", tokens), "shared-prefix", "open prompts with a shared system prompt of this many `tokens`")
		f.Var(parsed(&p.PrefixGroups, "", integer(1, maxConcurrency)), "prefix-groups", "`number` of different shared prefixes (default 1)")
		f.BoolVar(&p.FlushCache, "flush-cache", false, "empty the server's cache before each round")
	})
	w.defineGeneration(cmd)
	define(cmd, topicOutput, func(f *pflag.FlagSet) {
		f.Var(parsed(&p.CostPerHour, "", number(0, 1e9)), "cost-per-hour", "the whole server's cost in `dollars`, for a price per token")
	})
}

// defineGeneration defines the flags that a check has too.
func (w *workloadFlags) defineGeneration(cmd *cobra.Command) {
	p := &w.plan
	w.flags = cmd.Flags()
	var dialects []string
	for _, d := range targets.Dialects {
		dialects = append(dialects, d.Traits().Name)
	}
	define(cmd, topicGeneration, func(f *pflag.FlagSet) {
		f.Var(choose(&p.API, "", dialects), "api", "the API's `name`: "+listed(dialects)+" (default chat)")
		f.Var(parsed(&p.Sampling.Temperature, "", number(0, 100)), "temperature", "sampling `temperature` (default 0)")
		f.Var(parsed(&w.topP, "", number(0, 1)), "top-p", "nucleus sampling `share`")
		f.Var(parsed(&p.Seed, "1", parseSeed), "seed", "a `number` that fixes prompts, arrivals and sampling")
		f.BoolVar(&p.NoTag, "no-tag", false, "leave out the unique tag, so that prompts can hit the cache")
		f.Var(parsed(&p.Timeouts.Total, "", duration), "timeout", "`time` for one request (default 10m; 1h at 128k input)")
		f.Var(parsed(&p.Timeouts.Idle, "", duration), "idle-timeout", "`time` between chunks, from the first on (default 2m; 1h at 128k)")
	})
}

func parseSeed(text string) (uint64, error) {
	seed, err := strconv.ParseUint(text, 10, 53) // JSON readers keep no more
	if err != nil {
		return 0, errors.New("give a whole number from 0 to 2^53")
	}
	return seed, nil
}

// Of each of these sets of flags, only one may be given.
var exclusive = [][]string{
	{"concurrency", "rate", "batch", "trace"},
	{"prompt", "dataset", "trace", "prompt-kind"},
	{"prompt", "dataset", "trace", "input-tokens"},
	{"prompt", "dataset", "trace", "cache-hit-rate", "shared-prefix"},
	{"batch", "num-requests"}, {"batch", "duration"}, {"batch", "turns"}, {"batch", "shard"},
}

// Each of these flags means nothing without one of the others.
var dependent = [][]string{
	{"turns", "dataset"}, {"speed", "trace"}, {"prefix-groups", "shared-prefix"},
	{"trace-unit", "trace"}, {"ignore-fields", "dataset", "trace"},
	{"arrival", "rate", "by"}, {"max-inflight", "rate", "trace", "by"},
	{"start-at", "duration"}, {"together", "a-cmd"}, {"together", "b-cmd"},
	{"profile-steps", "profile"}, {"profile-by-stage", "profile"}, {"profile-dir", "profile"}, {"profile-prefix", "profile"},
}

func (w *workloadFlags) checkCombination() error {
	given := func(names []string) (found []string) {
		for _, name := range names {
			if f := w.flags.Lookup(name); f != nil && f.Changed && f.Value.String() != "0" {
				found = append(found, name)
			}
		}
		return found
	}
	for _, names := range exclusive {
		if found := given(names); len(found) > 1 {
			return fmt.Errorf("--%s and --%s do not go together; leave one out", found[0], found[1])
		}
	}
	for _, names := range dependent {
		if len(given(names[:1])) > 0 && len(given(names[1:])) == 0 {
			return fmt.Errorf("--%s needs --%s", names[0], names[1])
		}
	}
	for _, name := range []string{"prompt", "dataset", "trace"} {
		if f := w.flags.Lookup(name); f != nil && f.Changed && f.Value.String() == "" {
			return fmt.Errorf("--%s is empty; give it a value, or leave it out", name)
		}
	}
	return nil
}

// build checks the flags against each other and returns the plan.
func (w *workloadFlags) build(progress bench.Progress) (*bench.Plan, error) {
	p := &w.plan
	if err := w.checkCombination(); err != nil {
		return nil, err
	}
	if w.flags.Changed("top-p") {
		p.Sampling.TopP = &w.topP
	}
	p.Sampling.TemperatureGiven, p.Sampling.SeedGiven = w.flags.Changed("temperature"), w.flags.Changed("seed")
	if p.Sampling.SeedGiven || p.Sampling.Temperature > 0 {
		p.Sampling.Seed = &p.Seed
	}
	if w.rates != nil {
		p.Arrival, p.ArrivalShape = w.arrival.name, w.arrival.shape
	}
	if p.Trace != "" {
		p.Speed = cmp.Or(p.Speed, 1)
	}
	if p.SharedPrefix > 0 {
		p.PrefixGroups = cmp.Or(p.PrefixGroups, 1)
	}
	if p.ImageSize.X > 0 {
		p.Image = fmt.Sprintf("%dx%d", p.ImageSize.X, p.ImageSize.Y)
	}
	if w.tokenizer != "" {
		progress.Note("--tokenizer is not needed: the server's own tokenizer is used")
	}
	p.DurationS = w.duration.Seconds()
	var err error
	p.Cells, err = w.grid()
	hasRange := func(c result.Cell) bool { return c.InputMax > 0 || c.OutputMax > 0 }
	if p.Dataset != "" || slices.ContainsFunc(p.Cells, hasRange) {
		p.Rounds = result.Walking
	}
	return p, err
}

func (w *workloadFlags) loads() (cells []result.Cell) {
	for _, size := range w.batch {
		cells = append(cells, result.Cell{Load: result.Batch(size)})
	}
	for _, perSecond := range w.rates {
		cells = append(cells, result.Cell{Load: result.Rate(perSecond)})
	}
	if w.plan.Trace != "" {
		cells = append(cells, result.Cell{})
	}
	if cells == nil {
		for _, level := range w.concurrency {
			cells = append(cells, result.Cell{Load: result.Concurrency(level)})
		}
	}
	return cells
}

// usualInput is 0 for code, which is a fixed task.
var usualInput = map[prompt.Kind]int{prompt.Synthetic: 1024, prompt.Doc: 4096}

func (w *workloadFlags) grid() (cells []result.Cell, err error) {
	p, loads := &w.plan, w.loads()
	kinds, inputs, outputs := w.kinds, w.inputs, w.outputs
	ownLengths := p.Dataset != "" || p.Trace != ""
	if ownLengths || p.Prompt != "" {
		kinds = []prompt.Kind{""}
	}
	if inputs == nil {
		inputs = []span{{}}
	}
	if outputs == nil && ownLengths {
		outputs = []span{{}}
	} else if outputs == nil {
		outputs = []span{{low: bench.DefaultOutputTokens}}
	}
	if n := len(kinds) * len(inputs) * len(outputs) * len(loads); n > maxCells {
		return nil, fmt.Errorf("the grid has %d cells, and the limit is %d; shorten the lists", n, maxCells)
	}
	seen := map[result.Cell]bool{}
	for _, kind := range kinds {
		for _, input := range inputs {
			for _, output := range outputs {
				for _, cell := range loads {
					cell.Prompts, cell.Input, cell.InputMax = string(kind), cmp.Or(input.low, usualInput[kind]), input.high
					cell.Output, cell.OutputMax = output.low, output.high
					if err := checkCell(cell, ownLengths); err != nil {
						return nil, err
					}
					if !seen[cell] {
						cells, seen[cell] = append(cells, cell), true
					}
				}
			}
		}
	}
	return cells, nil
}

func checkCell(cell result.Cell, ownLengths bool) error {
	switch {
	case cell.Output == 0 && !ownLengths:
		return errors.New("--output-tokens must be at least 1")
	case max(int(cell.Load.LevelOf(result.ClosedLoop)), int(cell.Load.LevelOf(result.Batched)))*max(cell.Input, cell.InputMax) > maxTokensInFlight:
		return fmt.Errorf("%s holds over %dm prompt tokens at once; lower the load or --input-tokens", cell, maxTokensInFlight>>20)
	}
	return nil
}
