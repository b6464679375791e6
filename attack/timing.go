package attack

import (
	"time"

	"screen/attack/wire"
	"screen/result"
	"screen/targets"
)

// A timing collects the times of one request's chunks. None reaches the round unless the request succeeds.
type timing struct {
	arrival         wire.Arrival // of the bytes being decoded
	gatherer        *wire.Gatherer
	sent, lastChunk wire.Instant
	sequences       []sequenceTiming
	gaps            result.Histogram
	// waiting counts the sequences with no chunk yet, and lastFirst is when the latest got its first.
	waiting   int
	lastFirst wire.Instant
	// coalesced and readLate are as in result.Tally. firstReadLate says that a first chunk lost its true time.
	coalesced, readLate int64
	firstReadLate       bool

	// onReadLag is given a sample of the chunks of all the slot's requests, which allChunks counts.
	onReadLag func(time.Duration)
	allChunks int
}

type sequenceTiming struct {
	// firstAnswer is the time of the first chunk that held no reasoning.
	first, firstAnswer, last wire.Instant
	lead                     lead
}

func (t *timing) reset(sequences int) {
	t.gaps.Reset()
	*t = timing{
		sequences: t.sequences[:0], gaps: t.gaps, waiting: sequences, onReadLag: t.onReadLag, allChunks: t.allChunks,
	}
}

func (t *timing) sequence(index int) *sequenceTiming {
	for len(t.sequences) <= index {
		t.sequences = append(t.sequences, sequenceTiming{})
	}
	return &t.sequences[index]
}

// addChunk times the latest chunk of seq.
func (t *timing) addChunk(seq *targets.Sequence) {
	const chunksPerLagSample = 16
	at := max(t.arrival.At, t.sent)
	times := t.sequence(seq.Index)
	if seq.Chunks == 1 {
		times.first, t.lastFirst = at, at
		t.waiting--
	} else {
		t.addGap(at-times.last, times, seq.Chunks)
	}
	if times.firstAnswer == 0 && seq.AnswerChunks() == 1 {
		times.firstAnswer = at
	}
	times.last, t.lastChunk = at, at
	if t.waiting > 0 || at == t.lastFirst {
		times.lead.addChunk(seq, t.waiting)
	}
	if t.allChunks%chunksPerLagSample == 0 {
		t.onReadLag(t.arrival.Lag)
	}
	t.allChunks++
}

func (t *timing) addGap(gap time.Duration, times *sequenceTiming, chunks int) {
	// No model decodes this fast, so chunks that are closer left the server, or a relay, together.
	const shortestStep = 100 * time.Microsecond
	// A shorter stall is within the slack of the reader's own timers.
	const noticeableStall = time.Millisecond
	t.gaps.Record(gap)
	t.gatherer.ObserveGap(gap, times.last-t.sent)
	if gap >= shortestStep {
		return
	}
	// Chunks in one read share its stamp. That is the client's doing only if it stalled for long enough to miss one.
	usualGap, stall := (times.last-times.first)/time.Duration(chunks), t.arrival.Stall
	if gap != 0 || stall <= max(noticeableStall, usualGap/2) {
		t.coalesced++
		return
	}
	t.readLate++
	if times.last == times.first && stall > (times.first-t.sent)/10 {
		t.firstReadLate = true
	}
}
