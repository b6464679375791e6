package prompt

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// A Kind is a sort of generated prompt.
type Kind string

// The kinds of generated prompts.
const (
	Synthetic Kind = "synthetic" // prose to continue
	Code      Kind = "code"      // a programming task
	Doc       Kind = "doc"       // a document to summarise
)

// Kinds lists every Kind.
var Kinds = []Kind{Synthetic, Code, Doc}

var corpora = map[Kind]*corpus{Synthetic: &prose, Code: &source, Doc: &report}

const (
	// maxPromptTokens bounds generated and replayed prompts.
	maxPromptTokens = 16 << 20
	passageBreak    = "\n\n"
	// labelLength digits open a passage that is meant to be cached.
	labelLength = 6
)

// A Spec describes generated prompts.
type Spec struct {
	Kind Kind
	Seed uint64
	// Tokens is the size of the whole prompt, tag and template included; 0 is
	// Code's task alone. A greater MaxTokens makes it the low end of a range.
	Tokens, MaxTokens int
	// CachedShare is the share of each prompt that precedes the tag.
	CachedShare float64
	// SharedPrefix is the size of a system message, counted within Tokens, of
	// which there are PrefixGroups different ones.
	SharedPrefix, PrefixGroups int
}

func (spec Spec) validate() error {
	switch {
	case corpora[spec.Kind] == nil:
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

// A layout holds the extents of a prompt's passages: the system message, the
// cached opening, and the body that starts with the tag.
type layout struct{ system, opening, body extent }

// A generator makes the prompts of one Spec.
type generator struct {
	Spec
	*writer
	// What a prompt, its primer and its system message take when their passages are empty.
	emptyPrompt, emptyPrimer, emptySystem int
}

// Generate returns a Source of the prompts that spec describes. It does all the
// counting; the Source does none.
func (s *Sizer) Generate(spec Spec) (Source, error) {
	if err := spec.validate(); err != nil {
		return nil, err
	}
	if spec == (Spec{Kind: Code, Seed: spec.Seed, PrefixGroups: spec.PrefixGroups}) {
		return Literal(codeTask), nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	sc, err := s.scale(corpora[spec.Kind], spec.Seed)
	if err != nil {
		return nil, err
	}
	g := &generator{Spec: spec, writer: sc.writer}
	if err := g.measureOverheads(sc); err != nil {
		return nil, err
	}
	if spec.MaxTokens > spec.Tokens {
		return g.rangeSource(sc)
	}
	return g.fixedSource(sc)
}

func (g *generator) measureOverheads(sc *scale) (err error) {
	empty := g.prompt(0, sampleTag, layout{})
	if g.emptyPrompt, err = sc.sizer.count(empty); err != nil {
		return err
	}
	if g.CachedShare > 0 {
		if g.emptyPrimer, err = sc.sizer.count(Prompt{Messages: empty.Primer}); err != nil {
			return err
		}
	}
	if g.SharedPrefix > 0 {
		if g.emptySystem, err = sc.passageOverhead(label(0)); err != nil {
			return err
		}
	}
	if smallest := g.emptyPrompt + g.systemTokens(); g.Tokens < smallest {
		return fmt.Errorf("%d input tokens are too few: with its tag, the chat template and any shared prefix, "+
			"the smallest %s prompt has %d", g.Tokens, g.Kind, smallest)
	}
	return nil
}

func (g *generator) systemTokens() int { return max(g.SharedPrefix-g.emptySystem, 0) }

// split shares the tokens of a prompt, less its overhead, between opening and body.
func (g *generator) split(tokens int) (opening, body int) {
	free := tokens - g.emptyPrompt - g.systemTokens()
	cached := int(math.Round(g.CachedShare*float64(tokens))) - g.emptyPrimer - g.systemTokens()
	opening = max(min(cached, free), 0)
	return opening, free - opening
}

func (g *generator) fixedSource(sc *scale) (Source, error) {
	var l layout
	var errs [3]error
	opening, body := g.split(g.Tokens)
	l.system, errs[0] = sc.fit(g.systemTokens())
	l.opening, errs[1] = sc.fit(opening)
	l.body, errs[2] = sc.fit(body)
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, err
	}
	// A count of the whole catches what does not add up from the parts.
	for try := 0; try < 3 && sc.sizer.canCount(float64(g.Tokens)); try++ {
		tokens, err := sc.sizer.count(g.prompt(0, sampleTag, l))
		if err != nil {
			return nil, err
		}
		excess := tokens - g.Tokens
		if math.Abs(float64(excess)) <= max(1, sc.perKeyword/2) {
			break
		}
		if excess < -max(g.Tokens/10, 16) {
			return nil, fmt.Errorf("sizing prompts: the server counts %d tokens in a prompt of about %d, "+
				"so it seems to cut prompts; raise its context size or ask for fewer input tokens", tokens, g.Tokens)
		}
		body -= excess
		if l.body, err = sc.fit(body); err != nil {
			return nil, err
		}
	}
	return g.source(func(int) (int, layout) { return g.Tokens, l }), nil
}

func (g *generator) rangeSource(sc *scale) (Source, error) {
	system, err := sc.fit(g.systemTokens())
	if err != nil {
		return nil, err
	}
	r, err := sc.survey(g.MaxTokens - g.emptyPrompt)
	if err != nil {
		return nil, err
	}
	lengths := Lengths(g.Tokens, g.MaxTokens, g.Seed, 0)
	return g.source(func(index int) (int, layout) {
		tokens := lengths(index)
		opening, body := g.split(tokens)
		return tokens, layout{system, r.extent(opening), r.extent(body)}
	}), nil
}

func (g *generator) source(size func(index int) (tokens int, l layout)) Source {
	return func(index int, tag string) (Prompt, error) {
		tokens, l := size(index)
		p := g.prompt(index, tag, l)
		p.InputTokens = tokens
		return p, nil
	}
}

func (g *generator) prompt(index int, tag string, l layout) Prompt {
	var p Prompt
	if g.SharedPrefix > 0 {
		group := uint64(index) % uint64(max(g.PrefixGroups, 1))
		var system strings.Builder
		g.passage(&system, label(group), l.system, newRandom(g.Seed, group, 0))
		p.Messages = []Message{{Role: roleSystem, Text: system.String()}}
		// Some chat templates refuse a conversation without a user.
		p.Primer = []Message{p.Messages[0], {Role: roleUser, Text: "Hi"}}
	}
	var text strings.Builder
	random := newRandom(g.Seed, uint64(index), 1)
	if g.CachedShare > 0 {
		g.passage(&text, label(uint64(index)), l.opening, random)
		p.Primer = append(slices.Clone(p.Messages), Message{Role: roleUser, Text: text.String()})
		text.WriteString(passageBreak)
	}
	g.passage(&text, tag, l.body, random)
	text.WriteString(g.tail)
	p.Messages = append(p.Messages, Message{Role: roleUser, Text: text.String()})
	return p
}

// label tells cached passages apart from their first token on.
func label(n uint64) string { return Tag(n + 582_741)[:labelLength] }
