package targets

import (
	"cmp"
	"math"
	"strings"
)

// A span is the evidence of how many tokens came between a sequence's first chunk and its last.
type span struct {
	firstBytes int
	// firstCount and lastCount are the server's running counts at those two chunks, or 0.
	firstCount, lastCount int
	// ids counts the token ids so far, which are a running count too.
	ids int
	// Events without output came before the first chunk, between chunks, and after the last.
	emptyBefore, emptyBetween, emptyAfter int
	// opened says that the event which only announces the role has come.
	opened bool
	// The reasoning that was streamed came in so many chunks and bytes.
	reasoningChunks, reasoningBytes int
	firstAnswerBytes                int
}

func (s *Sequence) noteChunk(size int, isReasoning bool) {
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
	switch sp := &s.span; {
	case s.Finish != "":
	case s.Chunks > 0:
		sp.emptyAfter++
	case hasRole && !sp.opened:
		sp.opened = true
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
	likeTheAnswer := sp.reasoningBytes * (s.Tokens() - counted) / (s.Bytes() - sp.reasoningBytes)
	return counted > likeTheAnswer+likeTheAnswer/4
}

// answer returns the sequence as it would be without its reasoning.
func (s *Sequence) answer() Sequence {
	return Sequence{
		Chunks: s.AnswerChunks(), Finish: s.Finish,
		Usage: Usage{Output: max(s.AnswerChunks(), s.Tokens()-s.Usage.Reasoning)},
		tail:  tail{length: s.Bytes() - s.span.reasoningBytes},
		span:  span{firstBytes: s.span.firstAnswerBytes, emptyAfter: s.span.emptyAfter},
	}
}

// SpanTokens is the number of tokens made after the span's first chunk, up to the last.
func (s *Sequence) SpanTokens() int {
	if s.SummarisesReasoning() {
		answer := s.answer()
		return answer.SpanTokens()
	}
	if s.Chunks < 2 {
		return 0
	}
	sp := &s.span
	if counted := sp.lastCount - sp.firstCount; sp.firstCount > 0 && counted >= s.Chunks-1 {
		return counted
	}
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
