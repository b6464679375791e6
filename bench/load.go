package bench

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"screen/attack"
	"screen/result"
	"screen/setting"
)

// A loadShape is all that differs between the kinds of load. Other code asks the shape, and never the kind.
type loadShape interface {
	// usualRequests returns the size of a round for which the plan gives none, or 0 for all that the data has.
	usualRequests(oneWave bool) int
	// streams returns how many requests are kept in flight. It is 1 where the load does not fix that.
	streams() int
	// batch returns how many prompts go as a list in one request, or 0 if each goes by itself.
	batch() int
	// perSecond returns the rate of arrivals, or 0 if it is not steady or depends on the server.
	perSecond() float64
	// fits returns an error if the server has no room for the load.
	fits(server result.Server) error
	// pace says when the requests of a round are sent. A shape that does not pace gets a closed loop.
	pace(round *attack.Plan, w *workload, size roundSize)
}

func shapeOf(cell result.Cell) loadShape {
	base := oneStream{cell}
	switch cell.Load.Kind {
	case result.ClosedLoop:
		return closedLoop{base}
	case result.OpenLoop:
		return openLoop{base}
	case result.Batched:
		return batched{base}
	}
	return replay{base}
}

// promptsAtOnce returns how many prompts a cell's load gives the server together.
func promptsAtOnce(cell result.Cell) int {
	shape := shapeOf(cell)
	return max(shape.streams(), shape.batch())
}

// oneStream sends one request after another. The shapes embed it, and say only how they differ.
type oneStream struct{ cell result.Cell }

func (oneStream) usualRequests(bool) int                  { return 0 }
func (oneStream) streams() int                            { return 1 }
func (oneStream) batch() int                              { return 0 }
func (oneStream) perSecond() float64                      { return 0 }
func (oneStream) fits(result.Server) error                { return nil }
func (oneStream) pace(*attack.Plan, *workload, roundSize) {}

type closedLoop struct{ oneStream }

func (l closedLoop) streams() int { return int(l.cell.Load.Level) }

func (l closedLoop) usualRequests(oneWave bool) int {
	const deep = 8 << 10 // from this length on, one request for each stream takes long enough
	if l.cell.Input >= deep {
		return l.streams()
	}
	if oneWave {
		return max(2, l.streams())
	}
	return max(4, 2*l.streams())
}

type batched struct{ oneStream }

func (batched) usualRequests(bool) int { return 1 }
func (l batched) batch() int           { return int(l.cell.Load.Level) }

func (l batched) fits(server result.Server) error {
	if server.Slots > 0 && l.batch() > server.Slots {
		return fmt.Errorf("a batch of %d is above the server's limit of %d running requests; lower %s",
			l.batch(), server.Slots, setting.Batch)
	}
	tokens := l.batch() * (longestInput(l.cell) + longestOutput(l.cell))
	if server.KVTokens > 0 && tokens > server.KVTokens {
		return fmt.Errorf("the batch needs %d tokens of KV cache, and the server has %d; lower %s or the lengths",
			tokens, server.KVTokens, setting.Batch)
	}
	return nil
}

type openLoop struct{ oneStream }

func (l openLoop) perSecond() float64 { return l.cell.Load.Level }

func (l openLoop) usualRequests(bool) int {
	const usualSeconds, fewest = 10, 10
	return max(fewest, int(math.Ceil(l.perSecond()*usualSeconds)))
}

func (l openLoop) pace(round *attack.Plan, w *workload, size roundSize) {
	arrivals := cmp.Or(size.requests, int(math.Round(l.perSecond()*size.duration.Seconds()))+1)
	w.plan.follow(round, attack.Arrivals(l.perSecond(), w.plan.Arrival.gammaShape(), w.plan.seed, arrivals))
	round.BacklogFrom = attack.ArrivalsForBacklog
}

type replay struct{ oneStream }

func (replay) pace(round *attack.Plan, w *workload, size roundSize) {
	trace := w.data.trace
	count := min(cmp.Or(size.requests, trace.Len()), trace.Len())
	due := func(i int) time.Duration { return time.Duration(float64(trace.Offset(i)) / w.plan.Speed) }
	w.plan.follow(round, attack.Schedule{Due: due, PerSecond: float64(max(1, count-1)) / due(count-1).Seconds()})
	round.Count, round.Timeouts = w.plan.share(count), w.plan.timeouts(trace.Longest())
}

// reservedFiles are for the store, the poller, probes and connections being opened.
const reservedFiles = 48

// follow has a round send on a schedule. Shards deal the one schedule among them,
// so together they offer exactly what one client would.
func (p *checkedPlan) follow(round *attack.Plan, whole attack.Schedule) {
	const usualMaxInflight = 10_000 // it bounds memory when the server falls behind
	round.Pacer = attack.Schedule{
		Due:       func(i int) time.Duration { return whole.Due(p.wholeIndex(i)) },
		PerSecond: whole.PerSecond / float64(p.shard.Count),
	}
	usual := min(usualMaxInflight, attack.OpenFileLimit()-reservedFiles)
	round.Concurrency = max(1, cmp.Or(p.share(p.MaxInflight), usual))
}
