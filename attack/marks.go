package attack

import (
	"fmt"
	"time"

	"screen/result"
)

// symptoms are the signs, beyond those in the tally, that a round's numbers are not the server's.
type symptoms struct {
	sendLag       result.Ratio // seconds over requests
	firstReadLate result.Ratio // over successful requests
	inOneChunk    int          // whole answers
	paused        time.Duration
}

func (s *symptoms) add(o *outcome) {
	const wholeAnswer = 16 // more tokens than a speculative step puts in one chunk
	s.sendLag.Add(o.sendLag.Seconds(), 1)
	if o.err != nil {
		return
	}
	s.firstReadLate.Add(oneIf(o.timing.firstReadLate), 1)
	for i := range o.reply.Sequences {
		if seq := &o.reply.Sequences[i]; seq.Chunks == 1 && seq.TokensInChunks() >= wholeAnswer {
			s.inOneChunk++
		}
	}
}

// starved says how the client spoiled the round, if it did. A busy machine is no reason: the kernel's stamps are right
// however late they are read, as long as each chunk is read before the next arrives.
func (s *symptoms) starved(stats *result.Stats, paced bool) string {
	const (
		tolerableLate      = 0.10 // of chunks; more moves the gap percentiles that people read
		tolerableLateFirst = 0.25 // of requests; more moves the median TTFT
		tolerableIdle      = 0.03 // of the slots' time, which throughput loses
		tolerableDelay     = 0.10 // of the median TTFT, which counts from the schedule
		saturatedCPU       = 0.8  // of a core
		// These are in seconds.
		noticeableLag, noticeablePause, longEnoughForCPU = 0.001, 0.5, 0.25
	)
	tally := &stats.Tally
	late, lateFirst := float64(tally.ReadLate)/float64(tally.Chunks), s.firstReadLate.Value()
	lag, idle := s.sendLag.Value(), s.sendLag.Sum/(s.sendLag.Sum+tally.InFlightS)
	saturated := tally.ClientCPU.Value() > saturatedCPU && tally.WallS > longEnoughForCPU
	switch {
	case s.paused.Seconds() > max(noticeablePause, tolerableIdle*tally.WallS):
		return fmt.Sprintf("the client was paused for %.1f s", s.paused.Seconds())
	case late > tolerableLate:
		return fmt.Sprintf("%.0f%% of chunks were read too late to time", 100*late)
	case lateFirst > tolerableLateFirst:
		return fmt.Sprintf("%.0f%% of first chunks were read too late to time", 100*lateFirst)
	case stats.NOK == 0:
		return ""
	case paced && lag > max(noticeableLag, tolerableDelay*stats.Histograms.TTFT.Percentile(50).Seconds()):
		return fmt.Sprintf("requests were sent %.1f ms late on average", 1000*lag)
	case !paced && idle > tolerableIdle && (lag > noticeableLag || saturated):
		return fmt.Sprintf("slots spent %.0f%% of their time waiting for the client", 100*idle)
	}
	return ""
}

// buffered reports that something held chunks back, so that most arrived together with the one before.
func (s *symptoms) buffered(stats *result.Stats) bool {
	const tolerableCoalesced, enoughGaps = 0.6, 8
	tally := &stats.Tally
	gaps, coalesced := float64(stats.Histograms.ChunkGap.Count()), float64(tally.Coalesced)
	// llama.cpp sends a chunk for each token, and those of one speculative step together. That is no buffering.
	if tally.Chunks > tally.OutputTokens*9/10 {
		coalesced -= tally.Drafts.Sum
		gaps -= tally.Drafts.Sum
	}
	return gaps >= enoughGaps && coalesced > tolerableCoalesced*gaps || s.inOneChunk > stats.NOK/2
}
