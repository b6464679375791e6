package attack

import (
	"fmt"

	"screen/attack/wire"
	"screen/result"
	"screen/setting"
	"screen/targets"
)

// A lead is how far one sequence of a batch had got by the time that the last one began.
type lead struct {
	chunks, tokens int
	// A streak is a run of chunks during which other sequences waited and none of them began.
	// waiting is how many waited during the latest.
	streak, longestStreak, waiting int
}

func (l *lead) addChunk(seq *targets.Sequence, waiting int) {
	l.chunks, l.tokens = seq.Chunks, seq.Usage.Output
	if waiting <= 0 || seq.Chunks == 1 {
		return
	}
	if waiting != l.waiting {
		l.streak, l.waiting = 0, waiting
	}
	l.streak++
	l.longestStreak = max(l.longestStreak, l.streak)
}

// ranAhead reports that a sequence was in an earlier wave than the one that began at lastFirst.
// Under chunked prefill a sequence leads too, but others keep beginning while it makes its first tokens.
func (s *sequenceTiming) ranAhead(seq *targets.Sequence, lastFirst wire.Instant) bool {
	// A prompt may take a few steps to prefill, and a batch a few more.
	const stepsOfAPrompt, stepsOfABatch = 4, 16
	// A reply of one token is all prefill, whenever it ends.
	ended := seq.Tokens() > 1 && s.last < lastFirst
	keptOthersWaiting := s.lead.longestStreak > max(stepsOfAPrompt, seq.Chunks/3)
	nearlyEnded := s.lead.chunks > max(stepsOfABatch, seq.Chunks*3/4) && s.first < lastFirst
	return ended || keptOthersWaiting || nearlyEnded
}

// addBatch adds a batch to a round. Its prefill lasts until the last sequence begins, and the rest is its decode.
func addBatch(round *result.Round, o *outcome) {
	t := o.timing
	var batch result.Tally
	var prefilled, decoded float64
	for i := range o.reply.Sequences {
		seq, times := &o.reply.Sequences[i], t.sequence(i)
		early := float64(times.lead.tokens)
		if early == 0 { // the server gives no running count
			early = float64(seq.Tokens()*times.lead.chunks) / float64(max(1, seq.Chunks))
		}
		prefilled += float64(seq.Usage.Prompt)
		decoded += float64(seq.Tokens()) - early
		if times.ranAhead(seq, t.lastFirst) {
			batch.BatchesInWaves = 1
		}
	}
	batch.BatchLatency.Add((o.end - o.origin).Seconds(), 1)
	batch.BatchPrefill.Add(prefilled, (t.lastFirst - o.origin).Seconds())
	if t.lastChunk > t.lastFirst {
		batch.BatchDecode.Add(decoded, (t.lastChunk - t.lastFirst).Seconds())
	}
	round.Tally.AddBatches(batch)
	if batch.BatchesInWaves > 0 {
		round.Notes = []string{fmt.Sprintf("the batch ran in waves: one prompt was largely answered before another "+
			"began, so it has no input or output rate and no price; lower %s, or raise %s or the server's slots",
			setting.Batch, setting.OutputTokens)}
	}
}
