package prompt

import (
	"cmp"
	"encoding/json"
	"strings"
)

// blockTokens is the length of the text that one hash id of a trace stands for.
const blockTokens = 512

// A replayer writes the prompts of a trace. Each is the round's tag, and then a passage for each block.
type replayer struct {
	*writer
	trace *Trace
	seed  uint64
	// emptyPrompt and emptyBlock are the sizes of a prompt without blocks, and of a block's label and head.
	emptyPrompt, emptyBlock int
	// The first block is shorter, to make room for the chat template and the round's tag.
	first, later blockSize
}

type blockSize struct {
	length passageLength
	tokens int
}

// Replay returns, for a round's tag, the Source of a trace's prompts. The tag opens every prompt, so blocks are shared
// within a round and not beyond it. Requests get no tag of their own, and indexes wrap around.
func (s *Sizer) Replay(t *Trace, seed uint64) (func(roundTag string) Source, error) {
	c, err := s.calibrate(Synthetic, seed)
	if err != nil {
		return nil, err
	}
	r := &replayer{writer: c.writer, trace: t, seed: seed, emptyPrompt: c.emptyTokens}
	r.emptyBlock, err = c.passageOverhead(sampleTag)
	if err != nil {
		return nil, err
	}
	first, firstErr := c.measureLength(blockTokens - r.emptyPrompt - r.emptyBlock)
	later, laterErr := c.measureLength(blockTokens - r.emptyBlock)
	if err := cmp.Or(firstErr, laterErr); err != nil {
		return nil, err
	}
	r.first, r.later = blockSize{first, blockTokens - r.emptyPrompt}, blockSize{later, blockTokens}
	return func(roundTag string) Source {
		return func(index int, _ string) (Prompt, error) { return r.prompt(index, roundTag), nil }
	}, nil
}

func (r *replayer) prompt(index int, roundTag string) Prompt {
	row := r.trace.row(index)
	var text strings.Builder
	text.Grow(row.input * 5)
	text.WriteString(roundTag + r.Head)
	size := r.first
	for block, left := 0, row.input-r.emptyPrompt; left > 0; block++ {
		id := mix(r.seed, uint64(index), uint64(block)) // A block without an id is shared with no other request.
		if block < len(row.blocks) {
			id = row.blocks[block]
		}
		text.WriteString(r.block(id, size, left))
		left, size = left-size.tokens, r.later
	}
	p := Prompt{Messages: []Message{userMessage(text.String())}, InputTokens: row.input, OutputTokens: row.output}
	if options := row.options.Value(); options != "" {
		p.Options = json.RawMessage(options)
	}
	return p
}

// block returns the text for an id, or as much of its start as the tokens that are left allow.
func (r *replayer) block(id uint64, size blockSize, left int) string {
	var block strings.Builder
	block.WriteString(passageBreak)
	r.writePassage(&block, Tag(mix(id)), size.length, newRandom(r.seed, id))
	text, emptyBytes := block.String(), len(passageBreak)+TagLength+len(r.Head)
	switch {
	case left >= size.tokens:
		return text
	case left <= r.emptyBlock:
		return text[:emptyBytes*left/r.emptyBlock]
	}
	end := emptyBytes + (len(text)-emptyBytes)*(left-r.emptyBlock)/(size.tokens-r.emptyBlock)
	restOfWord := max(strings.IndexByte(text[end:], ' '), 0)
	return text[:end+restOfWord]
}
