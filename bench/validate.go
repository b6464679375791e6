package bench

import (
	"cmp"
	"fmt"
	"image"
	"slices"
	"time"

	"screen/prompt"
	"screen/setting"
	"screen/targets"
)

// Limits, far above real use, keep a slip of the finger from exhausting the machine.
const (
	maxConcurrency = 100_000
	maxRate        = 1_000_000
	maxLength      = 4 << 20
	maxCells       = 1000
	maxCount       = 1_000_000_000
	maxDuration    = 7 * 24 * time.Hour
)

// Exclusive lists sets of settings, of each of which only one may be given.
var Exclusive = [][]setting.Name{
	{setting.Concurrency, setting.Rate, setting.Batch, setting.Trace},
	{setting.Prompt, setting.Dataset, setting.Trace, setting.PromptKind},
	{setting.Prompt, setting.Dataset, setting.Trace, setting.InputTokens},
	{setting.Prompt, setting.Dataset, setting.Trace, setting.CacheHitRate, setting.SharedPrefix},
	{setting.Batch, setting.NumRequests}, {setting.Batch, setting.Duration},
	{setting.Batch, setting.Turns}, {setting.Batch, setting.Shard},
}

// The first of each of these lists means nothing without one of the others.
var dependent = [][]setting.Name{
	{setting.Turns, setting.Dataset}, {setting.Speed, setting.Trace}, {setting.PrefixGroups, setting.SharedPrefix},
	{setting.TraceUnit, setting.Trace}, {setting.IgnoreFields, setting.Dataset, setting.Trace},
	{setting.Arrival, setting.Rate}, {setting.MaxInflight, setting.Rate, setting.Trace},
}

// APIs returns the names that Generation.API takes.
func APIs() (names []string) {
	for _, dialect := range targets.Dialects {
		names = append(names, dialect.Traits().Name)
	}
	return names
}

// checkValues looks at each setting by itself.
func (p *Plan) checkValues() error {
	const maxImageSide, maxSeed = 8192, 1<<53 - 1 // JSON readers keep no larger number exactly
	var imageErr error
	if p.Image != (image.Point{}) {
		imageErr = inRange(setting.Image, 1, maxImageSide, p.Image.X, p.Image.Y)
	}
	return cmp.Or(
		inRange(setting.Concurrency, 1, maxConcurrency, p.Concurrency...),
		inRange(setting.Rate, 1e-4, maxRate, p.Rate...),
		inRange(setting.Batch, 1, targets.MaxSequences, p.Batch...),
		inRange(setting.NumRequests, 0, maxCount, p.NumRequests),
		inRange(setting.Duration, 0, maxDuration, p.Duration),
		inRange(setting.Repeat, 1, maxCount, p.Repeat),
		inRange(setting.Warmup, 0, maxCount, valueOr(p.Warmup, 0)),
		inRange(setting.MaxInflight, 0, maxConcurrency, p.MaxInflight),
		inRange(setting.Speed, 1e-3, 1e6, cmp.Or(p.Speed, 1)),
		inRange(setting.SLO, 0, 1e12, p.SLO.TTFT, p.SLO.ITL, p.SLO.E2E),
		inRange(setting.CostPerHour, 0, 1e9, p.CostPerHour),
		checkLengths(setting.InputTokens, p.InputTokens),
		checkLengths(setting.OutputTokens, p.OutputTokens),
		among(setting.PromptKind, prompt.Kinds, p.PromptKind...),
		inRange(setting.Turns, 1, 10_000, cmp.Or(p.Turns, 1)),
		among(setting.TraceUnit, prompt.TimeUnits, p.TraceUnit),
		imageErr,
		inRange(setting.CacheHitRate, 0, 1, p.CacheHitRate),
		inRange(setting.SharedPrefix, 0, maxLength, p.SharedPrefix),
		inRange(setting.PrefixGroups, 1, maxConcurrency, cmp.Or(p.PrefixGroups, 1)),
		among(setting.API, APIs(), p.API),
		inRange(setting.Temperature, 0, 100, valueOr(p.Temperature, 0)),
		inRange(setting.TopP, 0, 1, valueOr(p.TopP, 0)),
		inRange(setting.Seed, 0, maxSeed, valueOr(p.Seed, 0)),
		inRange(setting.Timeout, 0, maxDuration, p.Timeout),
		inRange(setting.IdleTimeout, 0, maxDuration, p.IdleTimeout),
	)
}

func inRange[T int | uint64 | float64 | time.Duration](name setting.Name, lowest, highest T, values ...T) error {
	for _, value := range values {
		if cmp.Less(value, lowest) || value > highest { // to cmp.Less, NaN is less than any number
			return fmt.Errorf("%s must be from %v to %v", name, lowest, highest)
		}
	}
	return nil
}

func checkLengths(name setting.Name, lengths []Length) error {
	for _, l := range lengths {
		badRange := l.Max != 0 && (l.Tokens == 0 || l.Max <= l.Tokens)
		if l.Tokens < 0 || badRange || max(l.Tokens, l.Max) > maxLength {
			return fmt.Errorf("%s must be lengths up to %dm, or ranges from a lower to a higher", name, maxLength>>20)
		}
	}
	return nil
}

// among takes the empty word too, which stands for a default.
func among[T ~string](name setting.Name, known []T, words ...T) error {
	for _, word := range words {
		if word != "" && !slices.Contains(known, word) {
			return fmt.Errorf("%s must be one of %q", name, known)
		}
	}
	return nil
}

func (p *Plan) givenSettings() map[setting.Name]bool {
	return map[setting.Name]bool{
		setting.Concurrency: len(p.Concurrency) > 0, setting.Rate: len(p.Rate) > 0, setting.Batch: len(p.Batch) > 0,
		setting.NumRequests: p.NumRequests > 0, setting.Duration: p.Duration > 0,
		setting.Arrival: p.Arrival != "", setting.MaxInflight: p.MaxInflight > 0,
		setting.Trace: p.Trace != "", setting.TraceUnit: p.TraceUnit != "", setting.Speed: p.Speed > 0,
		setting.Dataset: p.Dataset != "", setting.Turns: p.Turns > 0, setting.IgnoreFields: len(p.IgnoreFields) > 0,
		setting.Prompt: p.Prompt != "", setting.PromptKind: cmp.Or(p.PromptKind...) != "",
		setting.InputTokens: cmp.Or(p.InputTokens...) != Length{}, setting.CacheHitRate: p.CacheHitRate > 0,
		setting.SharedPrefix: p.SharedPrefix > 0, setting.PrefixGroups: p.PrefixGroups > 0,
		setting.OutputTokens: len(p.OutputTokens) > 0, setting.Image: p.Image.X > 0, setting.API: p.API != "",
		setting.FlushCache: p.FlushCache, setting.NoTag: p.NoTag,
	}
}

// checkCombination looks at which settings are given together.
func (p *Plan) checkCombination() error {
	isGiven := p.givenSettings()
	given := func(names []setting.Name) []setting.Name {
		return slices.DeleteFunc(slices.Clone(names), func(name setting.Name) bool { return !isGiven[name] })
	}
	for _, names := range Exclusive {
		if found := given(names); len(found) > 1 {
			return notTogether(found[0], found[1])
		}
	}
	for _, names := range dependent {
		if isGiven[names[0]] && len(given(names[1:])) == 0 {
			return needs(names[0], names[1])
		}
	}
	return nil
}

func notTogether(a, b setting.Name) error {
	return fmt.Errorf("%s and %s do not go together; leave one out", a, b)
}

func needs(a, b setting.Name) error { return fmt.Errorf("%s needs %s", a, b) }
