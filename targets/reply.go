package targets

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/buger/jsonparser"

	"screen/result"
)

// MaxSequences limits a batch, and the index that an event may carry.
const MaxSequences = 1 << 14

// Usage is what a server says of a request or of one sequence. Zero is unknown.
type Usage struct {
	Prompt, Output int
	// Reasoning is the part of Output that was thought.
	Reasoning         int
	Cached            int
	CachedKnown       bool
	AcceptLength      float64
	Drafted, Accepted int
	// Prefill and Decode are tokens over seconds by the server's own clock.
	Prefill, Decode result.Ratio
}

func (u *Usage) setCached(value []byte) {
	if len(value) > 0 {
		u.Cached, u.CachedKnown = integer(value), true
	}
}

// fill takes from newer whatever it knows.
func (u *Usage) fill(newer Usage) {
	u.Prompt, u.Output = cmp.Or(newer.Prompt, u.Prompt), cmp.Or(newer.Output, u.Output)
	u.Drafted, u.Accepted = cmp.Or(newer.Drafted, u.Drafted), cmp.Or(newer.Accepted, u.Accepted)
	u.Prefill, u.Decode = cmp.Or(newer.Prefill, u.Prefill), cmp.Or(newer.Decode, u.Decode)
	u.AcceptLength, u.Reasoning = cmp.Or(newer.AcceptLength, u.AcceptLength), cmp.Or(newer.Reasoning, u.Reasoning)
	if newer.CachedKnown {
		u.Cached, u.CachedKnown = newer.Cached, true
	}
}

// A Sequence is one generated text of a reply.
type Sequence struct {
	Index  int
	Chunks int
	Usage  Usage
	// Finish is empty until the server gives a reason.
	Finish string
	// Hash covers all output, however it was cut into chunks.
	Hash uint32
	// Text is the answer without reasoning. It and IDs are filled only if the request asks.
	Text []byte
	IDs  []int

	tail    tail
	span    span
	history history
}

// A Reply decodes one streamed response. It can be used again after Reset.
type Reply struct {
	Sequences []Sequence
	// OnChunk is called for each event that carries output. The output is valid until it returns.
	OnChunk func(seq *Sequence, output []byte)
	// Model is the name that the server gives. It is filled only if the request asks to keep the answer.
	Model string

	framer
	dialect   *Dialect
	keep      bool
	prompts   int
	maxTokens int
	whole     Usage
	done      bool
	failure   error
	// output is that of the event being decoded; answer is its part that is not reasoning or a tool call.
	output, answer []byte
	// The event's output came in so many pieces, the last of them piece, for the sequence chunkOf.
	pieces, chunkOf int
	piece           []byte
	// The event named a role, held reasoning, or listed token ids.
	hasRole, hasReasoning, hasIDs bool
}

// Reset prepares r for the response to a request.
func (r *Reply) Reset(request *Request) {
	*r = Reply{
		Sequences: r.Sequences[:0], OnChunk: r.OnChunk, framer: r.emptied(),
		dialect: request.dialect, keep: request.Keep, prompts: request.Sequences, maxTokens: request.MaxTokens,
		output: reuse(r.output), answer: reuse(r.answer),
	}
	r.sequence(request.Sequences - 1)
}

// reuse keeps a buffer for the next request, unless one large event grew it.
func reuse(buffer []byte) []byte {
	if cap(buffer) > 16<<10 {
		return nil
	}
	return buffer[:0]
}

// Over reports that nothing more is to be learnt from the stream.
func (r *Reply) Over() bool { return r.done || r.failure != nil }

// Close ends the stream and returns why the request failed, if it did. cut is
// the error that ended reading, or nil for a clean end.
func (r *Reply) Close(cut error) error {
	defer r.release()
	if cut == nil && !r.Over() {
		r.flush()
	}
	if r.failure != nil {
		return r.failure
	}
	for i := range r.Sequences {
		seq := &r.Sequences[i]
		r.settleIDs(seq)
		switch {
		case seq.Finish != "", r.done && (seq.Chunks > 0 || len(r.Sequences) == 1):
		case cut != nil:
			return fmt.Errorf("stream truncated: %w", cut)
		case r.events == 0:
			return notAStreamError{r.notAStream()}
		case r.done:
			return fmt.Errorf("the server sent nothing for prompt %d of the batch; it may not take batches", i+1)
		default:
			return errors.New("stream truncated: it ended with no finish reason and no [DONE]")
		}
	}
	r.shareUsage()
	if !slices.ContainsFunc(r.Sequences, func(seq Sequence) bool { return seq.Chunks+seq.Usage.Output > 0 }) {
		return errors.New("the stream ended properly, but the server generated nothing")
	}
	for i := range r.Sequences {
		if err := r.shortfall(&r.Sequences[i]); err != nil {
			return err
		}
	}
	return nil
}

// shareUsage deals the counts of the whole request to sequences that lack their own.
func (r *Reply) shareUsage() {
	if len(r.Sequences) == 1 {
		seq := &r.Sequences[0]
		seq.Usage.fill(r.whole)
		seq.Usage.Output = cmp.Or(seq.Usage.Output, seq.span.ids)
		return
	}
	// A cached count is left out: vLLM gives only one prompt's.
	n := len(r.Sequences)
	for i := range r.Sequences {
		usage := &r.Sequences[i].Usage
		usage.Prompt = cmp.Or(usage.Prompt, (r.whole.Prompt+i%r.prompts)/r.prompts)
		usage.Output = cmp.Or(usage.Output, r.Sequences[i].span.ids, (r.whole.Output+i)/n)
		usage.Reasoning = cmp.Or(usage.Reasoning, (r.whole.Reasoning+i)/n)
	}
}

// sequence returns nil, and fails the reply, for an index beyond the limit.
func (r *Reply) sequence(index int) *Sequence {
	if index >= MaxSequences {
		r.Fail(fmt.Errorf("an event has index %d, over the limit of %d", index, MaxSequences))
		return nil
	}
	for len(r.Sequences) <= index {
		r.Sequences = append(r.Sequences, Sequence{Index: len(r.Sequences)})
	}
	return &r.Sequences[index]
}

// addText adds an escaped piece of the answer to the current chunk.
func (r *Reply) addText(escaped []byte) {
	from := len(r.output)
	r.addAside(escaped)
	if r.keep {
		r.answer = append(r.answer, r.output[from:]...)
	}
}

// addAside adds output that is not the answer: reasoning, or a tool call's arguments.
func (r *Reply) addAside(escaped []byte) {
	if len(escaped) == 0 {
		return
	}
	if len(escaped) > r.maxBytes() {
		r.Fail(errPastLimit)
		return
	}
	r.pieces, r.piece = r.pieces+1, escaped
	// Text is never longer than its escaped form, so it can be unescaped into the room that it will take.
	r.output = slices.Grow(r.output, len(escaped))
	text, err := jsonparser.Unescape(escaped, r.output[len(r.output):])
	if err != nil {
		text = escaped // half a surrogate pair is output all the same
	}
	r.output = append(r.output, text...)
}

// endChunk counts what was added since the last call as one chunk of seq.
func (r *Reply) endChunk(seq *Sequence) {
	if len(r.output) == 0 {
		seq.noteEmpty(r.hasRole)
		return
	}
	seq.Chunks++
	seq.noteChunk(len(r.output), r.hasReasoning)
	r.chunkOf = seq.Index
	seq.Hash = crc32.Update(seq.Hash, crc32.IEEETable, r.output)
	seq.tail.add(r.output)
	seq.Text = append(seq.Text, r.answer...)
	r.OnChunk(seq, r.output)
	r.output, r.answer = reuse(r.output), reuse(r.answer)
	r.setSinceChunk(0)
	if seq.Chunks > 4*r.maxTokens+4096 || len(seq.Text) > r.maxBytes() {
		r.Fail(errPastLimit)
	}
}

var errPastLimit = errors.New("the server keeps generating far past the output limit")

// maxBytes is far more than the tokens that were asked for can take.
func (r *Reply) maxBytes() int { return min(maxEvent, largeEvent+256*r.maxTokens) }

func (r *Reply) noteModel(name []byte) {
	if r.keep && r.Model == "" {
		r.Model, _ = jsonparser.ParseString(name) // a name that is no string is none
	}
}

func (r *Reply) addIDs(seq *Sequence, ids []byte) {
	if r.keep {
		eachItem(ids, func(id []byte) { seq.IDs = append(seq.IDs, integer(id)) })
	}
}

// settleIDs parses a cumulative list of ids that was put aside.
func (r *Reply) settleIDs(seq *Sequence) {
	r.addIDs(seq, seq.history.allIDs)
	seq.history.allIDs = seq.history.allIDs[:0]
}

// Fail fails the reply, unless it has failed already.
func (r *Reply) Fail(err error) {
	if r.failure == nil {
		r.failure = err
	}
}

// failWith fails the reply with the value of an event's error field.
func (r *Reply) failWith(value []byte, kind jsonparser.ValueType) {
	if kind == jsonparser.String {
		value, _ = jsonparser.Unescape(value, nil)
	}
	if len(value) > 0 && string(value) != "false" {
		r.Fail(reported(value))
	}
}
