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

// A calibration converts between the length of a writer's passages and one server's tokens. Since every cycle has the
// same token count, no size needs a probe longer than one cycle.
type calibration struct {
	*writer
	sizer *Sizer
	// emptyTokens is the size of a prompt that holds an empty passage.
	emptyTokens      int
	tokensPerKeyword float64
	// points are in order, and start with {0, 0}.
	points []point
}

// A point is the measured size of the cycle's first templates.
type point struct{ templates, tokens int }

// calibrate returns the Sizer's calibration for a kind and seed, which it starts on first use.
func (s *Sizer) calibrate(kind Kind, seed uint64) (*calibration, error) {
	if c, ok := s.calibrations[writerKey{kind, seed}]; ok {
		return c, nil
	}
	c := &calibration{writer: newWriter(kind, seed), sizer: s, points: []point{{}}}
	var err error
	c.emptyTokens, err = c.probe(0, 0, 0)
	if err != nil {
		return nil, err
	}
	keywordTokens, err := c.probeGrowth(len(c.Keywords), 0, 0)
	if err != nil {
		return nil, err
	}
	c.tokensPerKeyword = float64(keywordTokens) / float64(len(c.Keywords))
	s.calibrations[writerKey{kind, seed}] = c
	return c, nil
}

// probe counts a prompt with that many keywords and the templates cycle[from:to].
func (c *calibration) probe(keywords, from, to int) (int, error) {
	var text strings.Builder
	random := newRandom()
	c.writePassage(&text, sampleTag, passageLength{keywords: keywords}, random)
	c.writeTemplates(&text, from, to, random)
	return c.sizer.count(userMessage(text.String() + c.Tail))
}

// probeGrowth returns the tokens that such a probe has more than an empty one.
func (c *calibration) probeGrowth(keywords, from, to int) (int, error) {
	tokens, err := c.probe(keywords, from, to)
	if err == nil && tokens <= c.emptyTokens {
		return 0, errFlatCount
	}
	return tokens - c.emptyTokens, err
}

// passageOverhead returns the tokens that one more empty passage adds to a prompt.
func (c *calibration) passageOverhead(label string) (int, error) {
	tokens, err := c.sizer.count(userMessage(sampleTag + c.Head + passageBreak + label + c.Head + c.Tail))
	return tokens - c.emptyTokens, err
}

func (c *calibration) findPoint(templates int) (at int, measured bool) {
	return slices.BinarySearchFunc(c.points, templates, func(p point, n int) int { return p.templates - n })
}

// estimateTokens returns the size of the cycle's first templates. Between points it goes by their bytes.
func (c *calibration) estimateTokens(templates int) float64 {
	at, measured := c.findPoint(templates)
	if measured {
		return float64(c.points[at].tokens)
	}
	bytes := c.bytesBefore
	if len(c.points) == 1 {
		return float64(bytes[templates]) // No tokenizer needs more than a token a byte.
	}
	low, high := c.points[0], c.points[len(c.points)-1]
	if at < len(c.points) {
		low, high = c.points[at-1], c.points[at]
	}
	share := float64(bytes[templates]-bytes[low.templates]) / float64(bytes[high.templates]-bytes[low.templates])
	return float64(low.tokens) + share*float64(high.tokens-low.tokens)
}

// estimateLength returns the passage that has that many tokens more than an empty one.
func (c *calibration) estimateLength(tokens int) passageLength {
	left, cycleTokens := float64(max(tokens, 0)), c.estimateTokens(len(c.cycle))
	cycles := int(left / cycleTokens)
	left -= float64(cycles) * cycleTokens
	templates := 0
	for templates+1 < len(c.cycle) && c.estimateTokens(templates+1) <= left {
		templates++
	}
	keywords := math.Round((left - c.estimateTokens(templates)) / c.tokensPerKeyword)
	return passageLength{cycles*len(c.cycle) + templates, int(keywords)}
}

// measureLength is like estimateLength, but measures until the answer lies between two adjacent points. So it does
// not depend on what was measured before.
func (c *calibration) measureLength(tokens int) (passageLength, error) {
	if tokens <= 0 {
		return passageLength{}, nil
	}
	for {
		length, cycle := c.estimateLength(tokens), len(c.cycle)
		needed := []int{min(length.templates, cycle), length.templates % cycle, length.templates%cycle + 1}
		needed = slices.DeleteFunc(needed, c.hasPoint)
		if len(needed) == 0 {
			return length, nil
		}
		if err := c.measurePoint(needed[0]); err != nil {
			return length, err
		}
	}
}

func (c *calibration) hasPoint(templates int) bool {
	_, measured := c.findPoint(templates)
	return measured
}

// measurePoint adds a point, by way of earlier ones if a single probe would be too long.
func (c *calibration) measurePoint(templates int) error {
	canProbe := func(from point, to int) bool {
		return c.sizer.canCount(float64(c.emptyTokens) + 1.1*(c.estimateTokens(to)-float64(from.tokens)))
	}
	for !c.hasPoint(templates) {
		at, _ := c.findPoint(templates)
		from, to := c.points[at-1], templates
		if canProbe(point{}, to) {
			from = point{} // Rounding errors would add up over steps.
		}
		for to > from.templates+1 && !canProbe(from, to) {
			to--
		}
		tokens, err := c.probeGrowth(0, from.templates, to)
		if err != nil {
			return err
		}
		c.points = slices.Insert(c.points, at, point{to, from.tokens + tokens})
	}
	return nil
}

// measureUpTo returns an estimateLength that is good for every size up to tokens. It has its own copy of the points,
// so any goroutine may call it, and later measurements do not change its answers.
func (c *calibration) measureUpTo(tokens int) (func(tokens int) passageLength, error) {
	longest, err := c.measureLength(tokens)
	step := 1
	if c.sizer.maxProbe > 0 { // Each count is a request.
		step = 3
	}
	for templates := step; err == nil && templates < min(longest.templates, len(c.cycle)); templates += step {
		err = c.measurePoint(templates)
	}
	frozen := *c
	frozen.points = slices.Clone(c.points)
	return frozen.estimateLength, err
}
