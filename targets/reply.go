package targets

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
)

// MaxSequences limits a batch, and the index that an event may carry.
const MaxSequences = 1 << 14

// A Reply decodes one response: call Reset, then Feed for each piece of the body, then Close. It can be used again.
type Reply struct {
	Sequences []Sequence
	// OnChunk is called for each event that carries output. The output is valid until it returns.
	OnChunk func(seq *Sequence, output []byte)
	// Model is the name that the server gives. It is filled only if the request asks to keep the answer.
	Model string

	// These come from the request and its dialect's traits.
	dialect            Dialect
	framing            framing
	repetitive, keep   bool
	prompts, maxTokens int

	framer
	template eventTemplate
	event    eventNotes
	// output is that of the current chunk, and answer is its part that is neither reasoning nor a tool call.
	output, answer []byte
	// total is the usage that the server gives for the request, rather than for one sequence.
	total Usage
	// done says that the server has marked the end of the reply, as with [DONE].
	done    bool
	failure error
}

// eventNotes are what is known of the event that is being decoded.
type eventNotes struct {
	// pieces counts the event's strings of output.
	pieces    int
	lastPiece string
	// sequence is the index of the sequence that the output went to.
	sequence                      int
	hasRole, hasReasoning, hasIDs bool
}

// Reset prepares r for the response to a request.
func (r *Reply) Reset(request *Request) {
	r.release()
	traits := request.dialect.Traits()
	*r = Reply{
		Sequences: r.Sequences[:0], OnChunk: r.OnChunk,
		dialect: request.dialect, framing: traits.framing, repetitive: traits.repetitive,
		keep: request.Keep, prompts: request.Sequences, maxTokens: request.MaxTokens,
		framer: framer{partial: r.partial, pending: r.pending}, template: eventTemplate{frame: r.template.frame[:0]},
		output: emptied(r.output, smallBuffer), answer: emptied(r.answer, smallBuffer),
	}
	r.sequence(request.Sequences - 1)
}

// Over reports that nothing more is to be learnt from the response.
func (r *Reply) Over() bool { return r.done || r.failure != nil }

// Fail fails the reply, unless it has failed already.
func (r *Reply) Fail(err error) {
	if r.failure == nil {
		r.failure = err
	}
}

// Close ends the response and returns why the request failed, if it did. readErr is the error that ended reading, or
// nil for a clean end.
func (r *Reply) Close(readErr error) error {
	defer r.release()
	if readErr == nil && !r.Over() {
		r.endBody()
	}
	r.event = eventNotes{} // lastPiece would keep a large event in memory
	if r.failure != nil {
		return r.failure
	}
	for i := range r.Sequences {
		seq := &r.Sequences[i]
		seq.parseIDs()
		if !r.hasEnded(seq) {
			return r.explainUnended(seq, readErr)
		}
	}
	r.shareUsage()
	if r.framing == wholeBody {
		return nil
	}
	return r.checkOutput()
}

func (r *Reply) hasEnded(seq *Sequence) bool {
	// A server that takes no batches answers the first prompt alone, and then says that it is done.
	answered := seq.Chunks > 0 || len(r.Sequences) == 1 || r.framing == wholeBody
	return seq.Finish != "" || r.done && answered
}

func (r *Reply) explainUnended(seq *Sequence, readErr error) error {
	switch {
	case readErr != nil:
		return fmt.Errorf("stream truncated: %w", readErr)
	case r.events == 0:
		return notAStreamError{explainNoEvents(string(bytes.TrimSpace(r.stray)))}
	case r.done:
		return fmt.Errorf("the server sent nothing for prompt %d of the batch; it may not take batches", seq.Index+1)
	}
	return errors.New("stream truncated: it ended with no finish reason and no [DONE]")
}

// shareUsage divides the counts of the whole request among the sequences that lack their own.
func (r *Reply) shareUsage() {
	if len(r.Sequences) == 1 {
		seq := &r.Sequences[0]
		seq.Usage.update(r.total)
		seq.Usage.Output = cmp.Or(seq.Usage.Output, seq.span.ids)
		return
	}
	// A cached count is left out: vLLM gives only one prompt's.
	n := len(r.Sequences)
	for i := range r.Sequences {
		usage := &r.Sequences[i].Usage
		usage.Prompt = cmp.Or(usage.Prompt, (r.total.Prompt+i%r.prompts)/r.prompts)
		usage.Output = cmp.Or(usage.Output, r.Sequences[i].span.ids, (r.total.Output+i)/n)
		usage.Reasoning = cmp.Or(usage.Reasoning, (r.total.Reasoning+i)/n)
	}
}

var (
	// failureReasons are the finish reasons by which a server says that it did not complete a reply.
	failureReasons = strings.Fields(`
		abort aborted error failed cancelled canceled timeout timed_out repetition insufficient_system_resource
		content_filter safety recitation blocklist prohibited_content spii malformed_function_call load unload`)
	toolCallReasons = []string{"tool_calls", "tool_call", "tool_use", "function_call"}
	// normalReasons are those of a reply that came to its own end, or to a limit.
	normalReasons = slices.Concat(toolCallReasons, strings.Fields(`
		stop stop_sequence stop_token word eos eos_token end end_turn endoftext complete completed finished
		length limit max_tokens max_output_tokens max_length model_length`))
)

func isAmong(reasons []string, reason string) bool {
	return slices.ContainsFunc(reasons, func(known string) bool { return strings.EqualFold(known, reason) })
}

// checkOutput fails a stream that ended properly, but without the output that it should have.
func (r *Reply) checkOutput() error {
	if !slices.ContainsFunc(r.Sequences, func(seq Sequence) bool { return seq.Chunks+seq.Usage.Output > 0 }) {
		return errors.New("the stream ended properly, but the server generated nothing")
	}
	// So many tokens can be the first bytes of one character, which servers hold back.
	const partialCharacter = 3
	for i := range r.Sequences {
		switch seq := &r.Sequences[i]; {
		case seq.Finish != "" && !isAmong(normalReasons, seq.Finish) && seq.Tokens() < r.maxTokens:
			what := fmt.Sprintf("finish reason %s after %d of %d tokens", seq.Finish, seq.Tokens(), r.maxTokens)
			return reportedError(what)
		case seq.Chunks == 0 && seq.streamedTokens() > partialCharacter && !isAmong(toolCallReasons, seq.Finish):
			return fmt.Errorf("the reply is blank: the server counted %d tokens, but sent no output", seq.Tokens())
		}
	}
	return nil
}

// The methods below are for a dialect's decode. It adds an event's output, and then calls endChunk.

// sequence returns the sequence with an index. One beyond the limit fails the reply, so any sequence will do for it.
func (r *Reply) sequence(index int) *Sequence {
	if index >= MaxSequences {
		r.Fail(fmt.Errorf("an event has index %d, over the limit of %d", index, MaxSequences))
		index = 0
	}
	for len(r.Sequences) <= index {
		r.Sequences = append(r.Sequences, Sequence{Index: len(r.Sequences)})
	}
	return &r.Sequences[index]
}

// addOutput adds an escaped string to the current chunk. Answers and reasoning have methods of their own.
func (r *Reply) addOutput(escaped string) {
	if len(escaped) > r.maxBytes() {
		r.Fail(errPastLimit)
	} else if escaped != "" {
		r.event.pieces, r.event.lastPiece = r.event.pieces+1, escaped
		r.output = appendUnescaped(r.output, escaped)
	}
}

func (r *Reply) addAnswer(escaped string) {
	from := len(r.output)
	r.addOutput(escaped)
	if r.keep {
		r.answer = append(r.answer, r.output[from:]...)
	}
}

func (r *Reply) addReasoning(escaped string) {
	r.addOutput(escaped)
	r.event.hasReasoning = r.event.hasReasoning || escaped != ""
}

// endChunk counts what was added since the last call as one chunk of seq.
func (r *Reply) endChunk(seq *Sequence) {
	if len(r.output) == 0 {
		seq.noteEmpty(r.event.hasRole)
		return
	}
	r.event.sequence = seq.Index
	seq.noteChunk(len(r.output), r.event.hasReasoning)
	seq.Hash = crc32.Update(seq.Hash, crc32.IEEETable, r.output)
	seq.tail.add(r.output)
	seq.Text = append(seq.Text, r.answer...)
	r.OnChunk(seq, r.output)
	r.output, r.answer = emptied(r.output, smallBuffer), emptied(r.answer, smallBuffer)
	r.setSinceChunk(0)
	if seq.Chunks > 4*r.maxTokens+4096 || len(seq.Text) > r.maxBytes() {
		r.Fail(errPastLimit)
	}
}

var errPastLimit = errors.New("the server keeps generating far past the output limit")

// maxBytes is far more than the tokens that were asked for can take.
func (r *Reply) maxBytes() int { return min(maxEvent, largeEvent+256*r.maxTokens) }

func (r *Reply) finish(seq *Sequence, reason string) {
	seq.Finish = cmp.Or(strings.Clone(reason), "stop")
	if isAmong(failureReasons, reason) {
		r.Fail(reportedError("finish reason " + reason))
	}
}

func (r *Reply) noteModel(name jsonValue) {
	if r.keep && r.Model == "" {
		r.Model = name.text()
	}
}

// addIDs keeps an array of token ids as text. A stream may repeat all its ids in each event, so only Close parses them.
func (r *Reply) addIDs(seq *Sequence, ids jsonValue) {
	if r.keep && ids.startsWith('[') {
		seq.idLists = append(seq.idLists, ids...)
	}
}

func (s *Sequence) parseIDs() {
	for list := range strings.SplitAfterSeq(string(s.idLists), "]") {
		for id := range jsonValue(list).items {
			s.IDs = append(s.IDs, id.integer())
		}
	}
	s.idLists = nil
}

// failWith fails the reply with the value of an event's error field.
func (r *Reply) failWith(value jsonValue) {
	if value.startsWith('"') {
		r.failWithText(value.text())
	} else {
		r.failWithText(string(value))
	}
}

func (r *Reply) failWithText(text string) {
	if text != "" && text != "false" {
		r.Fail(reportedError(text))
	}
}
