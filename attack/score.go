package attack

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"screen/attack/wire"
	"screen/redact"
	"screen/result"
	"screen/targets"
)

// A scorer adds a round's flights up.
type scorer struct {
	plan    *Plan
	secrets redact.Secrets

	mu         sync.Mutex
	round      result.Round
	start, end wire.Instant
	// The steady window runs from the first finish until the load starts to drain.
	steadyFrom, steadyTo wire.Instant
	steadyTokens         float64
	// sends spans the first turns, to give the rate that was achieved.
	firstSend, lastSend wire.Instant
	sends               int
	harm                harm
	backlog             trend
	slowBacklog         backlog
}

func (s *scorer) readLag(lag time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.round.Histograms.ReadLag.Record(lag)
}

func (s *scorer) connected(took time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.round.Histograms.Connect.Record(took)
}

// draining marks the end of the steady window.
func (s *scorer) draining(at wire.Instant) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.steadyTo == 0 {
		s.steadyTo = at
	}
}

// score records a flight that could have been sent at ready. It reports
// whether the round has seen several timeouts and nothing else, so that more would waste as long.
func (s *scorer) score(f flight, from *slot, ready wire.Instant) (hopeless bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.end = max(s.end, f.end)
	if s.steadyFrom == 0 {
		s.steadyFrom = f.end
	}
	s.noteSend(f, ready)
	sequences := from.reply.Sequences
	if f.err == nil {
		s.creditStream(f, from)
	} else if errors.Is(f.err, ErrTimeout) {
		s.round.Tally.TimedOut += int64(len(sequences))
	}
	for i := range sequences {
		record := result.Request{
			Index: f.shot.Index + i, Turn: f.shot.Turn, Status: f.status, Chunks: sequences[i].Chunks,
			Start: result.Millis(f.origin - s.start), Elapsed: result.Millis(f.end - f.origin),
		}
		if f.err == nil {
			s.credit(&record, f, &sequences[i], from.timing.sequence(i))
		} else {
			s.debit(&record, f)
		}
		s.round.NRequests++
		s.round.Tally.InFlightS += (f.end - f.sent).Seconds()
		if s.plan.SLO != (result.SLO{}) {
			s.round.Tally.SLO.Add(oneIf(s.plan.SLO.MetBy(&record)), 1)
		}
		s.slowBacklog.add(&record)
		s.plan.OnRequest(&record)
	}
	const fewest = 3
	return s.round.Tally.TimedOut == int64(s.round.NRequests) && s.round.NRequests >= max(fewest, min(s.plan.Concurrency, lookahead)+1)
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func (s *scorer) noteSend(f flight, ready wire.Instant) {
	if f.connecting > 0 {
		s.round.Histograms.Connect.Record(f.connecting)
	}
	lag := max(0, f.sent-ready-f.connecting)
	s.round.Histograms.SendLag.Record(lag)
	s.harm.sendLag.Add(lag.Seconds(), 1)
	if f.shot.Turn > 0 {
		return
	}
	if s.sends++; s.sends == 1 || f.sent < s.firstSend {
		s.firstSend = f.sent
	}
	s.lastSend = max(s.lastSend, f.sent)
}

func (s *scorer) debit(record *result.Request, f flight) {
	secrets := s.secrets
	secrets.AddJSON(string(f.shot.request.Options))
	record.Error = secrets.Message(f.err)
	if s.round.NErrors++; len(s.round.Errors) < result.KeptErrors {
		s.round.Errors = append(s.round.Errors, record.Error)
	}
}

// creditStream adds what belongs to the whole response rather than to one sequence.
func (s *scorer) creditStream(f flight, from *slot) {
	tally, t := &s.round.Tally, &from.timing
	s.round.Histograms.ChunkGap.Add(t.gaps)
	tally.Coalesced += t.lumped
	tally.ReadLate += t.piled
	s.harm.lateFirst.Add(oneIf(t.lateFirst), 1)
	if s.plan.Batch && t.waiting == 0 {
		s.creditBatch(f, from)
	}
}

const wavesNote = "the batch ran in waves: one prompt was largely answered before another began, " +
	"so it has no input or output rate and no price; lower --batch, or raise --output-tokens or the server's slots"

func (s *scorer) creditBatch(f flight, from *slot) {
	t := &from.timing
	var batch result.Tally
	var prompt, late float64
	for i := range from.reply.Sequences {
		seq, times := &from.reply.Sequences[i], t.sequence(i)
		tokens, early := seq.Tokens(), float64(times.earlyTokens)
		if early == 0 { // the server gives no running count
			early = float64(tokens*times.earlyChunks) / float64(max(1, seq.Chunks))
		}
		prompt += float64(seq.Usage.Prompt)
		late += float64(tokens) - early
		if times.ranAhead(seq, t.lastFirst) {
			batch.BatchesInWaves, s.round.Notes = 1, []string{wavesNote}
		}
	}
	batch.BatchLatency.Add((f.end - f.origin).Seconds(), 1)
	batch.BatchPrefill.Add(prompt, (t.lastFirst - f.origin).Seconds())
	if t.lastChunk > t.lastFirst {
		batch.BatchDecode.Add(late, (t.lastChunk - t.lastFirst).Seconds())
	}
	s.round.Tally.AddBatches(batch)
}

func (s *scorer) credit(record *result.Request, f flight, seq *targets.Sequence, times *sequenceTiming) {
	tally, tokens := &s.round.Tally, seq.Tokens()
	s.round.NOK++
	tally.OutputTokens += int64(tokens)
	tally.Chunks += int64(seq.Chunks)
	tally.AskedTokens += int64(f.shot.request.MaxTokens)
	tally.TextBytes += int64(seq.Bytes())
	tally.Outputs += seq.Hash
	if collapsed, known := seq.Collapsed(); known {
		tally.Collapsed.Add(oneIf(collapsed), 1)
	}
	if looping, known := seq.Looping(); known {
		tally.Looping.Add(oneIf(looping), 1)
	}
	if seq.Chunks > 0 {
		tally.Unanswered.Add(oneIf(seq.AnswerChunks() == 0), 1)
	}
	if seq.Usage.Output == 0 {
		tally.Uncounted++
	}
	if tokens < f.shot.request.MaxTokens && !f.shot.request.Natural {
		tally.Short++
		if 2*tokens < f.shot.request.MaxTokens {
			tally.Halved++
		}
	}
	record.OutputTokens, record.Finish = &tokens, s.secrets.Hide(seq.Finish)
	record.Hash, record.Output, record.OutputIDs = fmt.Sprintf("%08x", seq.Hash), string(seq.Text), seq.IDs
	record.E2E = observe(&s.round.Histograms.E2E, f.end-f.origin)
	s.creditUsage(record, seq.Usage)
	if seq.Chunks > 0 {
		s.creditTimes(record, f, seq, times)
	}
}

func observe(h *result.Histogram, d time.Duration) *float64 {
	h.Record(d)
	return new(result.Millis(d))
}

func (s *scorer) creditTimes(record *result.Request, f flight, seq *targets.Sequence, times *sequenceTiming) {
	histograms, tokens := &s.round.Histograms, seq.Tokens()
	ttft, decoding := times.first-f.origin, times.last-times.first
	record.TTFT = observe(&histograms.TTFT, ttft)
	if f.shot.Turn == 0 {
		s.backlog.add((f.origin - s.start).Seconds(), ttft.Seconds())
	}
	if uncached := seq.Usage.Prompt - seq.Usage.Cached; uncached > 0 {
		histograms.Prefill.Record((times.first - f.sent) * 1000 / time.Duration(uncached))
	}
	span := decoding
	if seq.SummarisesReasoning() {
		span = times.last - times.firstAnswer
	}
	if inSpan := seq.SpanTokens(); inSpan > 0 {
		record.ITL = observe(&histograms.ITL, span/time.Duration(inSpan))
	}
	if seq.Chunks == 1 && seq.TokensInChunks() >= wholeAnswer {
		s.harm.inOnePiece++
	}

	// The window's end is either known or still to come, so the share inside it is final.
	to := times.last
	if s.steadyTo > 0 {
		to = min(to, s.steadyTo)
	}
	if inside := to - max(times.first, s.steadyFrom); decoding > 0 {
		s.steadyTokens += float64(tokens) * max(0, float64(inside)/float64(decoding))
	} else if inside == 0 {
		s.steadyTokens += float64(tokens)
	}
}

func (s *scorer) creditUsage(record *result.Request, usage targets.Usage) {
	tally := &s.round.Tally
	if usage.Prompt > 0 {
		record.PromptTokens = &usage.Prompt
		tally.Prompt.Add(float64(usage.Prompt), 1)
	}
	if usage.CachedKnown {
		record.CachedTokens = &usage.Cached
		tally.Cached.Add(float64(usage.Cached), float64(usage.Prompt))
	}
	if usage.AcceptLength > 0 {
		tally.AcceptLength.Add(usage.AcceptLength, 1)
	}
	tally.Drafts.Add(float64(usage.Accepted), float64(usage.Drafted))
	if usage.Prefill.Sum > 0 && usage.Prefill.Over > 0 {
		tally.ServerPrefill.Add(usage.Prefill.Sum, usage.Prefill.Over)
	}
	if usage.Decode.Sum > 0 && usage.Decode.Over > 0 {
		tally.ServerDecode.Add(usage.Decode.Sum, usage.Decode.Over)
	}
}

// finish completes the round's tally and marks. Its values are left to be computed.
func (s *scorer) finish(cpu, elapsed time.Duration, offer offer) result.Round {
	round, tally := &s.round, &s.round.Tally
	wall := max(s.end, s.start) - s.start
	tally.WallS = wall.Seconds()
	tally.ClientCPU.Add(cpu.Seconds(), elapsed.Seconds())
	tally.Unsent, tally.OfferedS = int64(offer.unsent), offer.seconds
	if s.plan.SLO != (result.SLO{}) {
		tally.SLO.Add(0, float64(offer.unsent))
	}
	if window := s.steadyTo - s.steadyFrom; s.steadyFrom > 0 && window > wall/5 && round.NOK > 0 {
		tally.Steady.Add(s.steadyTokens, window.Seconds())
	}
	if s.plan.Pacer != nil {
		tally.Arrivals.Add(float64(max(0, s.sends-1)), (s.lastSend - s.firstSend).Seconds())
		round.Overloaded = offer.unsent > max(1, round.NRequests/20) || s.backlog.rising()
	}
	if s.plan.BacklogFrom > 0 && round.NRequests >= s.plan.BacklogFrom {
		round.Overloaded = round.Overloaded || s.slowBacklog.grew()
	}
	round.Starved = s.harm.starved(round, s.plan.Pacer != nil)
	round.Buffered = round.Starved == "" && s.harm.buffered(round)
	return *round
}
