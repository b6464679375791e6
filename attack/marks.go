package attack

import (
	"fmt"
	"math"
	"time"

	"screen/result"
)

// wholeAnswer is more tokens than a speculative step puts in one chunk.
const wholeAnswer = 16

// harm is the evidence, beyond the tally, that a round's numbers are not the server's.
type harm struct {
	sendLag    result.Ratio // seconds over requests
	lateFirst  result.Ratio // over requests
	inOnePiece int
	paused     time.Duration
}

// starved says how the client spoiled the round, if it did. A busy machine is
// no reason: kernel stamps are right however late they are read, as long as
// each chunk is read before the next arrives.
func (h harm) starved(round *result.Round, paced bool) string {
	const (
		tolerablePiled     = 0.10 // of chunks; more moves the gap percentiles that people read
		tolerableLateFirst = 0.25 // of requests; more moves the median TTFT
		tolerableIdle      = 0.03 // of the slots' time, which throughput loses
		tolerableDelay     = 0.10 // of the median TTFT, which counts from the schedule
		noticeableLag      = 0.001
		noticeablePause    = 0.5 // seconds
		saturated          = 0.8 // of a core
	)
	tally := round.Tally
	lag, idle := h.sendLag.Value(), h.sendLag.Sum/(h.sendLag.Sum+tally.InFlightS)
	switch piled := float64(tally.ReadLate) / float64(tally.Chunks); {
	case h.paused.Seconds() > max(noticeablePause, tolerableIdle*tally.WallS):
		return fmt.Sprintf("the client was paused for %.1f s", h.paused.Seconds())
	case piled > tolerablePiled:
		return fmt.Sprintf("%.0f%% of chunks were read too late to time", 100*piled)
	case h.lateFirst.Value() > tolerableLateFirst:
		return fmt.Sprintf("%.0f%% of first chunks were read too late to time", 100*h.lateFirst.Value())
	case round.NOK == 0:
	case paced && lag > max(noticeableLag, tolerableDelay*round.Histograms.TTFT.Percentile(50).Seconds()):
		return fmt.Sprintf("requests were sent %.1f ms late on average", 1000*lag)
	case !paced && idle > tolerableIdle && (lag > noticeableLag || tally.ClientCPU.Value() > saturated && tally.WallS > 0.25):
		return fmt.Sprintf("slots spent %.0f%% of their time waiting for the client", 100*idle)
	}
	return ""
}

// buffered reports that most chunks came in lumps. llama.cpp sends the tokens
// of one speculative step as a lump, so its drafts are not held against it.
func (h harm) buffered(round *result.Round) bool {
	const tolerableLumped, enoughGaps = 0.6, 8
	gaps := float64(round.Histograms.ChunkGap.Count())
	unexplained := float64(round.Tally.Coalesced)
	if round.Tally.Chunks > round.Tally.OutputTokens*9/10 {
		unexplained -= round.Tally.Drafts.Sum
		gaps -= round.Tally.Drafts.Sum
	}
	return gaps >= enoughGaps && unexplained > tolerableLumped*gaps || h.inOnePiece > round.NOK/2
}

// A trend fits a line to TTFT against the time of arrival, in constant memory.
type trend struct{ n, x, y, xx, xy, yy float64 }

func (t *trend) add(x, y float64) {
	*t = trend{t.n + 1, t.x + x, t.y + y, t.xx + x*x, t.xy + x*y, t.yy + y*y}
}

// rising reports a backlog: each second of arrivals adds clearly to the wait.
func (t trend) rising() bool {
	const fewest, slope, correlation = 8, 0.1, 0.8
	xx, xy, yy := t.xx-t.x*t.x/t.n, t.xy-t.x*t.y/t.n, t.yy-t.y*t.y/t.n
	return t.n >= fewest && xy/xx > slope && xy/math.Sqrt(xx*yy) > correlation
}
