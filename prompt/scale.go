package prompt

import (
	"errors"
	"math"
	"slices"
	"strings"
)

// sampleTag stands for the tags of real requests while sizing.
const sampleTag = "738204915627"

var errFlatCount = errors.New("sizing prompts: the server's token count does not grow with the prompt; " +
	"send a literal prompt or a dataset, which need no sizing")

// A ruler converts tokens to extents from what has been measured so far.
type ruler struct {
	*writer
	perKeyword float64
	// marks are the measured points of the cycle in order, starting with {0, 0}.
	marks []mark
}

// A mark says how many tokens the first units of the cycle take.
type mark struct{ units, tokens int }

func (r ruler) find(units int) (at int, measured bool) {
	return slices.BinarySearchFunc(r.marks, units, func(m mark, units int) int { return m.units - units })
}

// tokens estimates the size of the first units of the cycle, by their bytes
// between marks. It is exact on a mark.
func (r ruler) tokens(units int) float64 {
	at, measured := r.find(units)
	if measured {
		return float64(r.marks[at].tokens)
	}
	if len(r.marks) == 1 {
		return float64(r.bytes[units]) // No tokenizer needs more than a token a byte.
	}
	low, high := r.marks[0], r.marks[len(r.marks)-1]
	if at < len(r.marks) {
		low, high = r.marks[at-1], r.marks[at]
	}
	share := float64(r.bytes[units]-r.bytes[low.units]) / float64(r.bytes[high.units]-r.bytes[low.units])
	return float64(low.tokens) + share*float64(high.tokens-low.tokens)
}

// extent returns the passage that adds that many tokens to an empty one.
func (r ruler) extent(tokens int) extent {
	left, cycle := float64(max(tokens, 0)), r.tokens(len(r.units))
	cycles := int(left / cycle)
	left -= float64(cycles) * cycle
	units := 0
	for units+1 < len(r.units) && r.tokens(units+1) <= left {
		units++
	}
	return extent{cycles*len(r.units) + units, int(math.Round((left - r.tokens(units)) / r.perKeyword))}
}

// A scale is a ruler that measures the marks that it lacks. Since every cycle
// has the same token count, no size needs a probe longer than one cycle.
type scale struct {
	ruler
	sizer *Sizer
	// empty is the size of a prompt that holds an empty passage.
	empty int
}

func newScale(s *Sizer, w *writer) (*scale, error) {
	sc := &scale{ruler: ruler{writer: w, marks: []mark{{}}}, sizer: s}
	var err error
	if sc.empty, err = sc.probe(0, 0, 0); err != nil {
		return nil, err
	}
	tokens, err := sc.probe(len(w.keywords), 0, 0)
	if err != nil {
		return nil, err
	}
	if tokens <= sc.empty {
		return nil, errFlatCount
	}
	sc.perKeyword = float64(tokens-sc.empty) / float64(len(w.keywords))
	return sc, nil
}

// probe counts a prompt with that many keywords and the units from to to-1.
func (sc *scale) probe(keywords, from, to int) (int, error) {
	var text strings.Builder
	random := newRandom()
	sc.passage(&text, sampleTag, extent{keywords: keywords}, random)
	sc.deal(&text, from, to, random)
	return sc.sizer.count(userPrompt(text.String() + sc.tail))
}

// measure puts a mark at units, in several steps if one probe would be too long.
func (sc *scale) measure(units int) error {
	fits := func(from mark, to int) bool {
		return sc.sizer.canCount(float64(sc.empty) + 1.1*(sc.tokens(to)-float64(from.tokens)))
	}
	for {
		at, measured := sc.find(units)
		if measured {
			return nil
		}
		from, to := sc.marks[at-1], units
		if fits(mark{}, to) {
			from = mark{} // Rounding errors would add up over steps.
		}
		for to > from.units+1 && !fits(from, to) {
			to--
		}
		tokens, err := sc.probe(0, from.units, to)
		if err != nil {
			return err
		}
		if tokens <= sc.empty {
			return errFlatCount
		}
		sc.marks = slices.Insert(sc.marks, at, mark{to, from.tokens + tokens - sc.empty})
	}
}

// fit is like extent, but measures until the answer lies between two adjacent
// marks. So it does not depend on what was measured before.
func (sc *scale) fit(tokens int) (extent, error) {
	for tokens > 0 {
		e, known, cycle := sc.extent(tokens), len(sc.marks), len(sc.units)
		for _, units := range []int{min(e.units, cycle), e.units % cycle, e.units%cycle + 1} {
			if err := sc.measure(units); err != nil {
				return e, err
			}
			if len(sc.marks) > known {
				break
			}
		}
		if len(sc.marks) == known {
			return e, nil
		}
	}
	return extent{}, nil
}

// survey returns a ruler that is good for every size up to tokens, and that
// later measurements leave alone.
func (sc *scale) survey(tokens int) (ruler, error) {
	longest, err := sc.fit(tokens)
	step := 1
	if sc.sizer.maxProbe > 0 {
		step = 3
	}
	for units := step; err == nil && units < min(longest.units, len(sc.units)); units += step {
		err = sc.measure(units)
	}
	r := sc.ruler
	r.marks = slices.Clone(r.marks)
	return r, err
}

// passageOverhead returns the tokens that one more empty passage adds to a prompt.
func (sc *scale) passageOverhead(mark string) (int, error) {
	tokens, err := sc.sizer.count(userPrompt(sampleTag + sc.head + passageBreak + mark + sc.head + sc.tail))
	return tokens - sc.empty, err
}
