package prompt

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

const (
	// maxPromptTokens bounds generated and replayed prompts.
	maxPromptTokens = 16 << 20
	passageBreak    = "\n\n"
)

// A Spec describes generated prompts.
type Spec struct {
	Kind Kind
	Seed uint64
	// Tokens is the size of the whole prompt, tag and template included; 0 is Code's task alone. A greater MaxTokens
	// makes it the low end of a range.
	Tokens, MaxTokens int
	// CachedShare is the share of each prompt that precedes the tag.
	CachedShare float64
	// SharedPrefix is the size of a system message, counted within Tokens. There are PrefixGroups different ones.
	SharedPrefix, PrefixGroups int
}

func (spec Spec) validate() error {
	switch {
	case !slices.Contains(Kinds, spec.Kind):
		return fmt.Errorf("unknown prompt kind %q: use one of %v", spec.Kind, Kinds)
	case max(spec.Tokens, spec.MaxTokens, spec.SharedPrefix) > maxPromptTokens:
		return fmt.Errorf("a prompt can have at most %d tokens", maxPromptTokens)
	case !(spec.CachedShare >= 0 && spec.CachedShare < 1):
		return fmt.Errorf("the cached share must be at least 0 and below 1, not %v", spec.CachedShare)
	case spec.SharedPrefix < 0 || spec.PrefixGroups < 0:
		return errors.New("the shared prefix and its number of groups cannot be negative")
	}
	return nil
}

// A layout holds the lengths of a prompt's passages: the system message, the cached opening, and the body that starts
// with the tag. They add up to tokens.
type layout struct {
	system, opening, body passageLength
	tokens                int
}

// A generator makes the prompts of one Spec.
type generator struct {
	Spec
	*writer
	// emptyPrompt and emptyPrimer are the sizes of a prompt and its primer when all passages are empty.
	emptyPrompt, emptyPrimer int
	// systemTokens is what the system message has more than an empty one.
	systemTokens int
}

// ErrTooFewTokens marks a length that leaves no room for any text.
var ErrTooFewTokens = errors.New("input tokens are too few")

// Generate returns a Source of the prompts that spec describes. It does all the counting; the Source does none.
func (s *Sizer) Generate(spec Spec) (Source, error) {
	if err := spec.validate(); err != nil {
		return nil, err
	}
	if spec == (Spec{Kind: Code, Seed: spec.Seed, PrefixGroups: spec.PrefixGroups}) {
		return Literal(loadCorpus(Code).Tail), nil
	}
	c, err := s.calibrate(spec.Kind, spec.Seed)
	if err != nil {
		return nil, err
	}
	g := &generator{Spec: spec, writer: c.writer}
	if err := g.measureOverheads(c); err != nil {
		return nil, err
	}
	if spec.MaxTokens > spec.Tokens {
		return g.rangeSource(c)
	}
	return g.fixedSource(c)
}

func (g *generator) measureOverheads(c *calibration) (err error) {
	empty := g.prompt(0, sampleTag, layout{})
	g.emptyPrompt, err = c.sizer.count(empty.Messages...)
	if err != nil {
		return err
	}
	if g.CachedShare > 0 {
		g.emptyPrimer, err = c.sizer.count(empty.Primer...)
		if err != nil {
			return err
		}
	}
	if g.SharedPrefix > 0 {
		emptySystem, err := c.passageOverhead(cachedLabel(0))
		if err != nil {
			return err
		}
		g.systemTokens = max(g.SharedPrefix-emptySystem, 0)
	}
	if smallest := g.emptyPrompt + g.systemTokens; g.Tokens < smallest {
		return fmt.Errorf("%d %w: with its tag, the chat template and any shared prefix, "+
			"the smallest %s prompt has %d", g.Tokens, ErrTooFewTokens, g.Kind, smallest)
	}
	return nil
}

// split shares the tokens of a prompt, less its overhead, between opening and body.
func (g *generator) split(tokens int) (opening, body int) {
	free := tokens - g.emptyPrompt - g.systemTokens
	cached := int(math.Round(g.CachedShare*float64(tokens))) - g.emptyPrimer - g.systemTokens
	opening = max(min(cached, free), 0)
	return opening, free - opening
}

func (g *generator) fixedSource(c *calibration) (Source, error) {
	openingTokens, bodyTokens := g.split(g.Tokens)
	system, systemErr := c.measureLength(g.systemTokens)
	opening, openingErr := c.measureLength(openingTokens)
	body, bodyErr := c.measureLength(bodyTokens)
	if err := cmp.Or(systemErr, openingErr, bodyErr); err != nil {
		return nil, err
	}
	l := layout{system, opening, body, g.Tokens}
	// A count of the whole catches what does not add up from the parts.
	for try := 0; try < 3 && c.sizer.canCount(float64(g.Tokens)); try++ {
		tokens, err := c.sizer.count(g.prompt(0, sampleTag, l).Messages...)
		if err != nil {
			return nil, err
		}
		excess := tokens - g.Tokens
		if math.Abs(float64(excess)) <= max(1, c.tokensPerKeyword/2) {
			break
		}
		if excess < -max(g.Tokens/10, 16) {
			return nil, fmt.Errorf("sizing prompts: the server counts %d tokens in a prompt of about %d, "+
				"so it seems to cut prompts; raise its context size or ask for fewer input tokens", tokens, g.Tokens)
		}
		bodyTokens -= excess
		l.body, err = c.measureLength(bodyTokens)
		if err != nil {
			return nil, err
		}
	}
	return func(index int, tag string) (Prompt, error) { return g.prompt(index, tag, l), nil }, nil
}

func (g *generator) rangeSource(c *calibration) (Source, error) {
	system, err := c.measureLength(g.systemTokens)
	if err != nil {
		return nil, err
	}
	lengthFor, err := c.measureUpTo(g.MaxTokens - g.emptyPrompt)
	if err != nil {
		return nil, err
	}
	sizes := Lengths(g.Tokens, g.MaxTokens, g.Seed, 0)
	return func(index int, tag string) (Prompt, error) {
		tokens := sizes(index)
		opening, body := g.split(tokens)
		return g.prompt(index, tag, layout{system, lengthFor(opening), lengthFor(body), tokens}), nil
	}, nil
}

func (g *generator) prompt(index int, tag string, l layout) Prompt {
	p := Prompt{InputTokens: l.tokens}
	if g.SharedPrefix > 0 {
		group := uint64(index) % uint64(max(g.PrefixGroups, 1))
		var system strings.Builder
		g.writePassage(&system, cachedLabel(group), l.system, newRandom(g.Seed, group, 0))
		p.Messages = []Message{{Role: roleSystem, Text: system.String()}}
		// Some chat templates refuse a conversation without a user.
		p.Primer = []Message{p.Messages[0], userMessage("Hi")}
	}
	var text strings.Builder
	random := newRandom(g.Seed, uint64(index), 1)
	if g.CachedShare > 0 {
		g.writePassage(&text, cachedLabel(uint64(index)), l.opening, random)
		p.Primer = append(slices.Clone(p.Messages), userMessage(text.String()))
		text.WriteString(passageBreak)
	}
	g.writePassage(&text, tag, l.body, random)
	text.WriteString(g.Tail)
	p.Messages = append(p.Messages, userMessage(text.String()))
	return p
}

// cachedLabel returns the six digits that tell cached passages apart from their first token on.
func cachedLabel(n uint64) string { return Tag(n + 582_741)[:6] }
