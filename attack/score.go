package attack

import (
	"cmp"
	"sync"
	"time"

	"screen/attack/wire"
	"screen/redact"
	"screen/result"
)

// A scorer adds up a round: the statistics of its requests, and what only the round as a whole has.
type scorer struct {
	plan    *Plan
	secrets redact.Secrets
	// The process had used cpuBefore, and been paused for pausedBefore, at start.
	// realStart is the same moment in ordinary time.
	start, realStart        wire.Instant
	cpuBefore, pausedBefore time.Duration

	mu    sync.Mutex
	round result.Round
	end   wire.Instant
	// The steady window runs from the first finish until the load starts to drain.
	steadyFrom, steadyTo wire.Instant
	steadyTokens         float64
	// These count only first turns, to give the rate that was achieved.
	firstSend, lastSend wire.Instant
	sends               int
	symptoms            symptoms
	arrivals            arrivalSample

	// The poller records read lags, and must not wait while mu is held for writing the log.
	readLagMu sync.Mutex
	readLag   result.Histogram
}

// begin starts the round's clock.
func (s *scorer) begin() wire.Instant {
	s.cpuBefore, s.pausedBefore = cpuTime(), pausesSoFar().total
	s.round.Start, s.realStart = time.Now(), wire.Now()
	s.start = s.plan.Clock.at(s.realStart)
	if late := s.round.Start.Sub(s.plan.StartAt); !s.plan.StartAt.IsZero() && late > result.OnTime {
		s.round.LateS = late.Seconds()
	}
	return s.start
}

func (s *scorer) addReadLag(lag time.Duration) {
	s.readLagMu.Lock()
	defer s.readLagMu.Unlock()
	s.readLag.Record(lag)
}

func (s *scorer) addConnect(took time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.round.Histograms.Connect.Record(took)
}

// endSteady says that the load has started to drain. The first call counts.
func (s *scorer) endSteady(at wire.Instant) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.steadyTo = cmp.Or(s.steadyTo, at)
}

// add adds a request that has ended, well or badly.
func (s *scorer) add(o *outcome) {
	records := o.records(s.start, s.secrets)
	s.mu.Lock()
	defer s.mu.Unlock()
	o.addTo(&s.round.Stats, records, s.plan.SLO)
	s.symptoms.add(o)
	s.end, s.steadyFrom = max(s.end, o.end), cmp.Or(s.steadyFrom, o.end)
	if o.request.Turn == 0 {
		s.firstSend, s.lastSend = min(cmp.Or(s.firstSend, o.sent), o.sent), max(s.lastSend, o.sent)
		s.sends++
	}
	if s.plan.Batch && o.err == nil && o.timing.waiting == 0 {
		addBatch(&s.round, o)
	}
	for i := range records {
		record := &records[i]
		if record.TTFT != nil {
			s.steadyTokens += float64(*record.OutputTokens) * s.steadyShare(o.timing.sequence(i))
		}
		if s.plan.Pacer != nil {
			s.arrivals.add(record)
		}
		if s.plan.OnRequest != nil {
			s.plan.OnRequest(record)
		}
	}
}

// steadyShare returns how much of a finished sequence lies in the steady window. If the window's end is not known yet,
// it will come after the sequence's, so the share is final.
func (s *scorer) steadyShare(times *sequenceTiming) float64 {
	inside := min(times.last, cmp.Or(s.steadyTo, times.last)) - max(times.first, s.steadyFrom)
	if times.last <= times.first {
		return oneIf(inside == 0)
	}
	return max(0, float64(inside)/float64(times.last-times.first))
}

// onlyTimeouts reports that over a wave of requests have timed out, and none has ended otherwise.
func (s *scorer) onlyTimeouts() bool {
	const fewest = 3
	s.mu.Lock()
	defer s.mu.Unlock()
	ended, wave := s.round.NRequests, min(s.plan.Concurrency, lookahead)
	return s.round.Tally.TimedOut == int64(ended) && ended >= fewest && ended > wave
}

// finish completes the round's tally and marks, once every sender has ended.
func (s *scorer) finish(offered offer) result.Round {
	round, tally, paced := &s.round, &s.round.Tally, s.plan.Pacer != nil
	round.Histograms.ReadLag = s.readLag
	s.symptoms.paused = pausesSoFar().total - s.pausedBefore
	tally.ClientCPU.Add((cpuTime() - s.cpuBefore).Seconds(), (wire.Now() - s.realStart).Seconds())
	wall := max(0, s.end-s.start)
	tally.WallS, tally.OfferedS, tally.Unsent = wall.Seconds(), offered.seconds, int64(offered.unsent)
	if s.plan.SLO != (result.SLO{}) {
		tally.SLO.Add(0, float64(offered.unsent))
	}
	if window := s.steadyTo - s.steadyFrom; round.NOK > 0 && window > wall/5 {
		tally.Steady.Add(s.steadyTokens, window.Seconds())
	}
	if paced {
		tally.Arrivals.Add(float64(max(0, s.sends-1)), (s.lastSend - s.firstSend).Seconds())
		round.Overloaded = s.arrivals.overloaded(&round.Stats, s.plan.BacklogFrom)
	}
	round.Starved = s.symptoms.starved(&round.Stats, paced)
	round.Buffered = round.Starved == "" && s.symptoms.buffered(&round.Stats)
	return *round
}
