package bench

import (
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
	MaxConcurrency = 100_000
	MaxRate        = 1_000_000
	MaxTokens      = 4 << 20
	MaxCells       = 1000
	MaxCount       = 1_000_000_000
	MaxImageSide   = 8192
	MaxDuration    = 7 * 24 * time.Hour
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

// A field is what validation needs to know of one setting.
type field struct {
	name  setting.Name
	given bool
	// invalid says what the setting must be, if it is not.
	invalid string
}

// number is a setting whose zero stands for its default.
func number[T int | float64 | time.Duration](name setting.Name, value, highest T) field {
	f := numbers(name, []T{value}, 0, highest)
	f.given = value != 0
	return f
}

func numbers[T int | float64 | time.Duration](name setting.Name, values []T, lowest, highest T) field {
	f := field{name: name, given: len(values) > 0}
	if slices.ContainsFunc(values, func(v T) bool { return !(v >= lowest && v <= highest) }) {
		f.invalid = fmt.Sprintf("from %v to %v", lowest, highest)
	}
	return f
}

func lengths(name setting.Name, values []Length) field {
	f := field{name: name}
	for _, l := range values {
		f.given = f.given || l != Length{}
		badRange := l.Max != 0 && (l.Tokens == 0 || l.Max <= l.Tokens)
		if l.Tokens < 0 || badRange || max(l.Tokens, l.Max) > MaxTokens {
			f.invalid = fmt.Sprintf("lengths up to %d, or ranges from a lower to a higher", MaxTokens)
		}
	}
	return f
}

// words is a setting that takes known words, where the empty one stands for its default.
func words[T ~string](name setting.Name, known []T, values ...T) field {
	f := field{name: name}
	for _, word := range values {
		f.given = f.given || word != ""
		if word != "" && !slices.Contains(known, word) {
			f.invalid = fmt.Sprintf("one of %q", known)
		}
	}
	return f
}

// APIs returns the names that Generation.API takes.
func APIs() (names []string) {
	for _, dialect := range targets.Dialects {
		names = append(names, dialect.Traits().Name)
	}
	return names
}

func (p *Plan) fields() []field {
	arrival := field{name: setting.Arrival, given: p.Arrival != ""}
	if _, err := ParseArrival(string(p.Arrival)); arrival.given && err != nil {
		arrival.invalid = arrivalChoices
	}
	var imageSides []int
	if p.Image != (image.Point{}) {
		imageSides = []int{p.Image.X, p.Image.Y}
	}
	return []field{
		numbers(setting.Concurrency, p.Concurrency, 1, MaxConcurrency),
		numbers(setting.Rate, p.Rate, 1e-4, MaxRate),
		numbers(setting.Batch, p.Batch, 1, targets.MaxSequences),
		numbers(setting.Image, imageSides, 1, MaxImageSide),
		number(setting.NumRequests, p.NumRequests, MaxCount),
		number(setting.Duration, p.Duration, MaxDuration),
		number(setting.Repeat, p.Repeat, MaxCount),
		number(setting.Warmup, valueOr(p.Warmup, 0), MaxCount),
		number(setting.MaxInflight, p.MaxInflight, MaxConcurrency),
		number(setting.Speed, p.Speed, 1e6),
		number(setting.Turns, p.Turns, MaxCount),
		number(setting.CacheHitRate, p.CacheHitRate, 1),
		number(setting.SharedPrefix, p.SharedPrefix, MaxTokens),
		number(setting.PrefixGroups, p.PrefixGroups, MaxConcurrency),
		number(setting.Timeout, p.Timeout, MaxDuration),
		number(setting.IdleTimeout, p.IdleTimeout, MaxDuration),
		lengths(setting.InputTokens, p.InputTokens),
		lengths(setting.OutputTokens, p.OutputTokens),
		words(setting.PromptKind, prompt.Kinds, p.PromptKind...),
		words(setting.TraceUnit, prompt.TimeUnits, p.TraceUnit),
		words(setting.API, APIs(), p.API),
		arrival,
		{name: setting.Prompt, given: p.Prompt != ""},
		{name: setting.Dataset, given: p.Dataset != ""},
		{name: setting.Trace, given: p.Trace != ""},
		{name: setting.IgnoreFields, given: len(p.IgnoreFields) > 0},
	}
}

func checkFields(fields ...field) error {
	for _, f := range fields {
		if f.invalid != "" {
			return fmt.Errorf("%s must be %s", f.name, f.invalid)
		}
	}
	return nil
}

func (p *Plan) validate() error {
	fields := p.fields()
	if err := checkFields(fields...); err != nil {
		return err
	}
	given := func(names ...setting.Name) []setting.Name {
		return slices.DeleteFunc(slices.Clone(names), func(name setting.Name) bool {
			return !slices.Contains(fields, field{name: name, given: true})
		})
	}
	for _, names := range Exclusive {
		if found := given(names...); len(found) > 1 {
			return notTogether(found[0], found[1])
		}
	}
	for _, names := range dependent {
		if len(given(names[0])) > 0 && len(given(names[1:]...)) == 0 {
			return needs(names[0], names[1])
		}
	}
	return nil
}

func notTogether(a, b setting.Name) error {
	return fmt.Errorf("%s and %s do not go together; leave one out", a, b)
}

func needs(a, b setting.Name) error { return fmt.Errorf("%s needs %s", a, b) }
