package targets

import (
	"cmp"
	"math"
	"strings"

	"screen/result"
)

// Usage is what a server says of a request or of one sequence. Zero is unknown.
type Usage struct {
	Prompt, Output int
	// Reasoning is the part of Output that was reasoning.
	Reasoning         int
	Cached            int
	CachedKnown       bool
	AcceptLength      float64
	Drafted, Accepted int
	// Prefill and Decode are tokens over seconds by the server's own clock.
	Prefill, Decode result.Ratio
}

func (u *Usage) setCached(count jsonValue) {
	if count.escaped() != "" {
		u.Cached, u.CachedKnown = count.integer(), true
	}
}

// update takes from newer whatever it knows.
func (u *Usage) update(newer Usage) {
	u.Prompt, u.Output = cmp.Or(newer.Prompt, u.Prompt), cmp.Or(newer.Output, u.Output)
	u.Drafted, u.Accepted = cmp.Or(newer.Drafted, u.Drafted), cmp.Or(newer.Accepted, u.Accepted)
	u.Prefill, u.Decode = cmp.Or(newer.Prefill, u.Prefill), cmp.Or(newer.Decode, u.Decode)
	u.AcceptLength, u.Reasoning = cmp.Or(newer.AcceptLength, u.AcceptLength), cmp.Or(newer.Reasoning, u.Reasoning)
	if newer.CachedKnown {
		u.Cached, u.CachedKnown = newer.Cached, true
	}
}

// A Sequence is the reply to one prompt.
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

	idLists   []byte // the JSON arrays that IDs will be parsed from
	tail      outputTail
	span      span
	textSoFar cumulativeText
}

// A span is the time from a sequence's first chunk to its last, over which the time per token is taken. A chunk may
// hold several tokens and a token may have no text, so this is the evidence of how many tokens the span holds.
type span struct {
	// firstBytes is the size of the first chunk, and firstAnswerBytes that of the first without reasoning.
	firstBytes, firstAnswerBytes int
	// firstCount and lastCount are the server's running counts of tokens at the first and last chunks, or 0.
	firstCount, lastCount int
	// ids counts the token ids so far, which are a running count too.
	ids int
	// These count the events without output before the first chunk, between chunks, and after the last.
	emptyBefore, emptyBetween, emptyAfter int
	// sawRole says that the event which only announces the role has come. It stands for no token.
	sawRole bool
	// These measure the reasoning that was streamed.
	reasoningChunks, reasoningBytes int
}

func (s *Sequence) noteChunk(size int, isReasoning bool) {
	s.Chunks++
	sp := &s.span
	sp.lastCount = cmp.Or(sp.ids, s.Usage.Output)
	if s.Chunks == 1 {
		sp.firstBytes, sp.firstCount = size, sp.lastCount
	}
	if isReasoning {
		sp.reasoningChunks++
		sp.reasoningBytes += size
	} else if s.AnswerChunks() == 1 {
		sp.firstAnswerBytes = size
	}
	sp.emptyBetween, sp.emptyAfter = sp.emptyBetween+sp.emptyAfter, 0
}

func (s *Sequence) noteEmpty(hasRole bool) {
	if s.Finish != "" {
		return
	}
	switch sp := &s.span; {
	case s.Chunks > 0:
		sp.emptyAfter++
	case hasRole && !sp.sawRole:
		sp.sawRole = true
	default:
		sp.emptyBefore++
	}
}

// Tokens is the server's count of the output or, where it gives none, that of the chunks.
func (s *Sequence) Tokens() int { return cmp.Or(s.Usage.Output, s.Chunks) }

// AnswerChunks counts the chunks that hold no reasoning.
func (s *Sequence) AnswerChunks() int { return s.Chunks - s.span.reasoningChunks }

// SummarisesReasoning reports that the reasoning which was streamed is too short for the tokens counted for it.
// Nothing tells when the rest was made, so the span then starts at the answer's first chunk.
func (s *Sequence) SummarisesReasoning() bool {
	sp, counted := &s.span, s.Usage.Reasoning
	if sp.reasoningChunks == 0 || counted <= sp.reasoningChunks {
		return false
	}
	if s.AnswerChunks() < 2 {
		return counted > sp.reasoningBytes // a token has at least one byte
	}
	// The reasoning would have this many tokens if they were as long as the answer's.
	expected := sp.reasoningBytes * (s.Tokens() - counted) / (s.Bytes() - sp.reasoningBytes)
	return counted > expected+expected/4
}

func (s *Sequence) withoutReasoning() *Sequence {
	return &Sequence{
		Chunks: s.AnswerChunks(), Finish: s.Finish,
		Usage: Usage{Output: max(s.AnswerChunks(), s.Tokens()-s.Usage.Reasoning)},
		tail:  outputTail{length: s.Bytes() - s.span.reasoningBytes},
		span:  span{firstBytes: s.span.firstAnswerBytes, emptyAfter: s.span.emptyAfter},
	}
}

// SpanTokens is the number of tokens made after the span's first chunk, up to the last.
func (s *Sequence) SpanTokens() int {
	if s.SummarisesReasoning() {
		return s.withoutReasoning().SpanTokens()
	}
	if s.Chunks < 2 {
		return 0
	}
	sp := &s.span
	if counted := sp.lastCount - sp.firstCount; sp.firstCount > 0 && counted >= s.Chunks-1 {
		return counted
	}
	// With no running count, the first chunk has its share of the tokens by size, and each later event at least one.
	tokens := s.TokensInChunks()
	byText := int(math.Round(float64(tokens) * float64(sp.firstBytes) / float64(max(1, s.Bytes()))))
	laterEvents := s.Chunks - 1 + sp.emptyBetween
	inFirstChunk := max(1, min(byText, tokens-laterEvents))
	return tokens - inFirstChunk
}

// TokensInChunks leaves out the tokens that came without text before the first chunk or after the last.
func (s *Sequence) TokensInChunks() int {
	tokens, sp := s.streamedTokens(), &s.span
	inside := s.Chunks + sp.emptyBetween
	unexplained := max(0, tokens-inside)
	before, after := sp.emptyBefore, min(sp.emptyAfter, unexplained)
	// Empty events also keep a connection alive while the server prefills. They
	// are taken for tokens only if the count then comes to about one an event.
	if before > unexplained-after+1 || !aboutOneEach(tokens, before+inside+after) {
		before = 0
	}
	events := before + inside + after
	switch {
	case tokens == events+1 && strings.EqualFold(s.Finish, "stop"):
		return inside // the one left is the end token
	case aboutOneEach(tokens, events):
		return tokens - min(before+after, unexplained)
	case after > 1:
		return tokens * inside / events
	}
	return tokens
}

func aboutOneEach(tokens, events int) bool { return tokens <= events+events/4 }

// streamedTokens leaves out reasoning that the server counted and kept to itself.
func (s *Sequence) streamedTokens() int {
	answer := s.Tokens() - s.Usage.Reasoning
	if s.span.reasoningChunks > 0 || answer < s.Chunks { // some servers stream it as part of the text
		return s.Tokens()
	}
	return answer
}
