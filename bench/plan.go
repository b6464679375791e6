package bench

import (
	"cmp"
	"fmt"
	"image"
	"slices"
	"time"

	"screen/attack"
	"screen/prompt"
	"screen/result"
	"screen/targets"
)

// The defaults of a Plan.
const (
	DefaultOutputTokens = prompt.DefaultOutputTokens
	DefaultWarmup       = 1
	DefaultSeed         = 1
)

// DefaultConcurrency is the load of a plan that gives none.
var DefaultConcurrency = []int{1, 4, 8}

// A Plan is the work to give a server. Its cells are every combination of its loads, kinds of prompt and lengths.
// The zero Plan sends generated prompts at DefaultConcurrency: of 1,024 tokens, or fewer if a sweep or a comparison
// would take too long. Each field is named after the flag that documents it.
type Plan struct {
	// Like, if set, gives the workload. If it had a prompt, a dataset or a trace, give that again.
	Like *result.Run

	// At most one of these gives the load.
	Concurrency []int
	Rate        []float64
	Batch       []int
	Trace       string

	// NumRequests and Duration end a round. Without either, its size suits its load.
	NumRequests int
	Duration    time.Duration
	// OneWave makes that size one request for each stream of a closed loop, and at least two in all.
	OneWave bool
	// Repeat is the number of rounds. Each experiment has its own default.
	Repeat int
	// Warmup is the number of unmeasured requests. An explicit 0 turns all warming off.
	Warmup      *int
	Arrival     Arrival
	MaxInflight int
	Speed       float64
	SLO         result.SLO
	CostPerHour float64

	// Prompts are generated, unless Prompt, Dataset or Trace gives them.
	PromptKind                []prompt.Kind
	InputTokens, OutputTokens []Length
	Prompt, Dataset           string
	Turns                     int
	TraceUnit                 string
	IgnoreFields              []string
	Image                     image.Point

	CacheHitRate               float64
	SharedPrefix, PrefixGroups int
	FlushCache                 bool

	Generation
}

// Generation is how to ask for an answer. A nil field has a default, and is not pressed on the server.
type Generation struct {
	// API may be empty, to suit the server.
	API               string
	Temperature, TopP *float64
	Seed              *uint64
	NoTag             bool
	// Timeout and IdleTimeout may be 0, to suit the length of the prompts.
	Timeout, IdleTimeout time.Duration
}

// A Length is a number of tokens or, with a Max, the low end of a range.
type Length struct{ Tokens, Max int }

// A checkedPlan is a valid plan with its defaults filled in.
type checkedPlan struct {
	Plan
	// given is the plan as the user left it.
	given Plan
	// sizable says that the experiment may choose a step of the ladder, once it has timed the server.
	sizable bool
	// timed says that a sweep's time counts for more than the usual number of rounds.
	timed bool
	// slotOrder is whether rounds are made repeatable on llama.cpp. It is nil until the first server has decided that.
	slotOrder *bool
	// decodeStep is that server's first ITL. It sets the lead on both sides.
	decodeStep time.Duration
	cells      []result.Cell
	warmup     int
	seed       uint64
	shard      *result.Shard
}

// check validates the plan and fills in its defaults.
func (p Plan) check(usualRepeat int) (_ *checkedPlan, err error) {
	given := p
	if p.Like != nil {
		if err := p.takeWorkload(); err != nil {
			return nil, err
		}
	}
	p.Repeat = cmp.Or(p.Repeat, usualRepeat)
	if err := cmp.Or(p.checkValues(), p.checkCombination()); err != nil {
		return nil, err
	}
	if len(p.Rate) > 0 {
		p.Arrival, err = cmp.Or(p.Arrival, Poisson).normal()
		if err != nil {
			return nil, err
		}
	}
	if p.Trace != "" {
		p.Speed = cmp.Or(p.Speed, 1)
	}
	if p.SharedPrefix > 0 {
		p.PrefixGroups = cmp.Or(p.PrefixGroups, 1)
	}
	cells, err := p.grid()
	if p.Like != nil && err == nil {
		cells = onlyLike(p.Like, cells)
	}
	return &checkedPlan{
		Plan: p, given: given, cells: cells, shard: wholeLoad,
		warmup: valueOr(p.Warmup, DefaultWarmup), seed: valueOr(p.Seed, DefaultSeed),
	}, err
}

func valueOr[T int | uint64 | float64](given *T, usual T) T {
	if given == nil {
		return usual
	}
	return *given
}

// workload returns what a run records of the plan, for a later comparison to check.
func (p *checkedPlan) workload() result.Workload {
	w := result.Workload{
		API: p.API, Seed: p.seed, NumRequests: p.NumRequests, DurationS: p.Duration.Seconds(),
		Arrival: string(p.Arrival), MaxInflight: p.MaxInflight, Turns: p.Turns, Speed: p.Speed, NoTag: p.NoTag,
		CacheHitRate: p.CacheHitRate, SharedPrefix: p.SharedPrefix, PrefixGroups: p.PrefixGroups,
		FlushCache: p.FlushCache, OneWave: p.OneWave,
	}
	if p.hasImage() {
		w.Image = fmt.Sprintf("%dx%d", p.Image.X, p.Image.Y)
	}
	hasRange := func(c result.Cell) bool { return c.InputMax > 0 || c.OutputMax > 0 }
	if p.Dataset != "" || slices.ContainsFunc(p.cells, hasRange) {
		w.Rounds = result.Walking
	}
	return w
}

func (p *checkedPlan) sampling() targets.Sampling {
	s := targets.Sampling{
		Temperature: valueOr(p.Temperature, 0), TopP: p.TopP,
		TemperatureGiven: p.Temperature != nil, SeedGiven: p.Seed != nil,
	}
	if s.SeedGiven || s.Temperature > 0 {
		s.Seed = &p.seed
	}
	return s
}

func (p *checkedPlan) hasImage() bool { return p.Image.X > 0 }

// withImage attaches the plan's image, which the tag makes unique.
func (p *checkedPlan) withImage(text prompt.Prompt, tag string) prompt.Prompt {
	if !p.hasImage() {
		return text
	}
	return text.WithImage(prompt.Image(p.Image.X, p.Image.Y, tag))
}

// A roundSize ends a round at a count of requests or after a time, whichever comes first. Zero is no limit.
type roundSize struct {
	requests int
	duration time.Duration
}

// size returns the size of a whole round of a cell, over all shards.
func (p *checkedPlan) size(cell result.Cell) roundSize {
	if p.NumRequests > 0 || p.Duration > 0 {
		return roundSize{p.NumRequests, p.Duration}
	}
	return roundSize{requests: shapeOf(cell).usualRequests(p.OneWave)}
}

// timeouts grow to an hour for each 128k of input. The idle one does too,
// since a stream can stand still while the server prefills its neighbours.
func (p *checkedPlan) timeouts(inputTokens int) attack.Timeouts {
	forDepth := (time.Hour / (128 << 10) * time.Duration(inputTokens)).Round(time.Second)
	return attack.Timeouts{
		Total: cmp.Or(p.Timeout, max(attack.DefaultTimeout, forDepth)),
		Idle:  cmp.Or(p.IdleTimeout, max(attack.DefaultIdleTimeout, forDepth)),
	}
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
