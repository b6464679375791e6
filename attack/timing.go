package attack

import (
	"io"
	"time"

	"screen/attack/wire"
	"screen/result"
	"screen/targets"
)

const (
	// No model decodes this fast, so chunks closer than this left the server, or a relay, together.
	lumpGap = 100 * time.Microsecond
	// A shorter stall is within the slack of the reader's own timers.
	noticeableStall = time.Millisecond
	// lagSampling is the number of chunks to one sample of the read lag.
	lagSampling = 16
)

// timing collects the times of one request. Nothing is credited to the round
// until the request has succeeded.
type timing struct {
	arrival   wire.Arrival // of the bytes being decoded
	sent      wire.Instant
	lastChunk wire.Instant
	sequences []sequenceTiming
	gaps      result.Histogram
	// waiting counts sequences with no chunk yet; lastFirst is when the latest got its first.
	waiting   int
	lastFirst wire.Instant

	lumped, piled int64
	// lateFirst says that a stall hid the true time of a first chunk.
	lateFirst bool

	show  io.Writer
	onLag func(time.Duration)
	seen  int // chunks of all requests so far
}

type sequenceTiming struct {
	first, last wire.Instant
	// firstAnswer is the time of the first chunk that held no reasoning.
	firstAnswer wire.Instant
	// earlyChunks and earlyTokens came no later than the batch's last first chunk.
	earlyChunks, earlyTokens int
	// A streak is a run of chunks during which other sequences waited and none of them began.
	// streakWaiting is how many waited during the latest.
	streak, longestStreak, streakWaiting int
}

func (s *sequenceTiming) extendStreak(waiting int) {
	if waiting != s.streakWaiting {
		s.streak, s.streakWaiting = 0, waiting
	}
	s.streak++
	s.longestStreak = max(s.longestStreak, s.streak)
}

// ranAhead reports that a sequence was in an earlier wave than the one that began at lastFirst.
// Under chunked prefill a sequence leads too, but others keep beginning while it makes its first tokens.
func (s *sequenceTiming) ranAhead(seq *targets.Sequence, lastFirst wire.Instant) bool {
	// A prompt may take a few steps to prefill, and a batch a few more.
	const stepsOfAPrompt, stepsOfABatch = 4, 16
	// A reply of one token is all prefill, whenever it ends.
	ended := seq.Tokens() > 1 && s.last < lastFirst
	keptOthersWaiting := s.longestStreak > max(stepsOfAPrompt, seq.Chunks/3)
	nearlyEnded := s.earlyChunks > max(stepsOfABatch, seq.Chunks*3/4) && s.first < lastFirst
	return ended || keptOthersWaiting || nearlyEnded
}

func (t *timing) reset(shot *Request) {
	t.gaps.Reset()
	*t = timing{
		sequences: t.sequences[:0], gaps: t.gaps, onLag: t.onLag, seen: t.seen,
		waiting: shot.request.Sequences, show: shot.Show,
	}
}

func (t *timing) sequence(index int) *sequenceTiming {
	for len(t.sequences) <= index {
		t.sequences = append(t.sequences, sequenceTiming{})
	}
	return &t.sequences[index]
}

func (t *timing) chunk(seq *targets.Sequence) {
	at := max(t.arrival.At, t.sent)
	times := t.sequence(seq.Index)
	if seq.Chunks == 1 {
		times.first, t.lastFirst = at, at
		t.waiting--
	} else {
		t.gap(at-times.last, times, seq.Chunks)
	}
	if times.firstAnswer == 0 && seq.AnswerChunks() == 1 {
		times.firstAnswer = at
	}
	if t.waiting > 0 && seq.Chunks > 1 {
		times.extendStreak(t.waiting)
	}
	times.last, t.lastChunk = at, at
	if t.waiting > 0 || at == t.lastFirst {
		times.earlyChunks, times.earlyTokens = seq.Chunks, seq.Usage.Output
	}
	if t.seen%lagSampling == 0 {
		t.onLag(t.arrival.Lag)
	}
	t.seen++
}

func (t *timing) gap(gap time.Duration, times *sequenceTiming, chunks int) {
	t.gaps.Record(gap)
	wire.ObserveGap(gap, times.last-t.sent)
	if gap >= lumpGap {
		return
	}
	// Chunks in one read share its stamp. That is our doing only if we stalled
	// for long enough to miss one.
	usual := (times.last - times.first) / time.Duration(chunks)
	if stall := t.arrival.Stall; gap == 0 && stall > max(noticeableStall, usual/2) {
		t.piled++
		t.lateFirst = t.lateFirst || times.last == times.first && stall > (times.first-t.sent)/10
	} else {
		t.lumped++
	}
}
