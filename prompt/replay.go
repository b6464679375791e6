package prompt

import (
	"cmp"
	"encoding/json"
	"strings"
)

// blockTokens is the length of the text that one hash id of a trace stands for.
const blockTokens = 512

// A blockShape is the size of a block, and of the label and head within it.
type blockShape struct {
	extent
	tokens, overhead int
}

// Replay returns, for a round's tag, the Source of a trace's prompts. The tag
// opens every prompt, so blocks are shared within a round and not beyond it.
// Requests get no tag of their own, and indexes wrap around.
func (s *Sizer) Replay(t *Trace, seed uint64) (func(roundTag string) Source, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	sc, err := s.scale(&prose, seed)
	if err != nil {
		return nil, err
	}
	overhead, err := sc.passageOverhead(sampleTag)
	if err != nil {
		return nil, err
	}
	// The first block makes room for the template and the round's tag.
	first := blockShape{tokens: blockTokens - sc.empty, overhead: overhead}
	later := blockShape{tokens: blockTokens, overhead: overhead}
	var errs [2]error
	first.extent, errs[0] = sc.fit(first.tokens - overhead)
	later.extent, errs[1] = sc.fit(later.tokens - overhead)
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, err
	}
	return func(roundTag string) Source {
		return func(index int, _ string) (Prompt, error) {
			row := t.row(index)
			var text strings.Builder
			text.Grow(row.input * 5)
			text.WriteString(roundTag + sc.head)
			shape := first
			for block, left := 0, row.input-sc.empty; left > 0; block++ {
				id := mix(seed, uint64(index), uint64(block)) // What the row gives no id for is its own.
				if block < len(row.blocks) {
					id = row.blocks[block]
				}
				text.WriteString(shape.write(sc.writer, seed, id, left))
				left, shape = left-shape.tokens, later
			}
			p := userPrompt(text.String())
			p.InputTokens, p.OutputTokens = row.input, row.output
			if options := row.options.Value(); options != "" {
				p.Options = json.RawMessage(options)
			}
			return p, nil
		}
	}, nil
}

// write returns the block with that id, or its beginning if fewer tokens are left.
func (b blockShape) write(w *writer, seed, id uint64, left int) string {
	var block strings.Builder
	block.WriteString(passageBreak)
	w.passage(&block, Tag(mix(id)), b.extent, newRandom(seed, id))
	text, fixed := block.String(), len(passageBreak)+TagLength+len(w.head)
	switch {
	case left >= b.tokens:
		return text
	case left <= b.overhead:
		return text[:fixed*left/b.overhead]
	}
	end := fixed + (len(text)-fixed)*(left-b.overhead)/(b.tokens-b.overhead)
	return text[:end+max(strings.IndexByte(text[end:], ' '), 0)]
}
