package bench

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"screen/attack"
	"screen/result"
	"screen/targets"
)

// defaultMaxInflight bounds memory when a server falls behind an open loop.
const defaultMaxInflight = 10_000

// A turn says which round to measure.
type turn struct {
	cell    result.Cell
	repeat  int
	tags    uint64
	startAt time.Time
	// observe, if set, sees each request as it ends.
	observe func(*result.Request)
	// confirming says that the round must show that the server keeps up, however few its requests.
	confirming bool
}

func newTurn(cell result.Cell, repeat int) turn {
	return turn{cell: cell, repeat: repeat, tags: rand.Uint64N(1e12)}
}

// measure runs one round and saves it.
func (s *side) measure(ctx context.Context, t turn) (result.Round, error) {
	sc := s.speakers[t.cell].script(t.tags)
	sc.repeat = t.repeat
	if err := s.setCache(ctx, sc); err != nil {
		return result.Round{}, s.explain(err)
	}
	var audit requestAudit
	plan := s.attackPlan(ctx, sc)
	plan.StartAt = t.startAt
	if t.confirming && t.cell.Load.LevelOf(result.OpenLoop) > 0 {
		plan.BacklogFrom = 1
	} else if t.cell.Load.LevelOf(result.OpenLoop) > 0 {
		plan.BacklogFrom = attack.ArrivalsForBacklog
	}
	plan.OnRequest = func(r *result.Request) {
		if t.observe != nil {
			t.observe(r)
		}
		audit.add(r)
		r.Output = s.Secrets.Hide(r.Output)
		s.run.AddRequest(r)
	}

	watch, tokenized := s.target.Watch(ctx), s.target.Tokenizes()
	stopSampling := sample(ctx, watch)
	round, err := s.client.Round(ctx, plan)
	stopSampling()
	if err = s.explain(err); round.NErrors > 0 && err == nil {
		if silence := s.stillAnswers(ctx); silence != nil {
			err = s.wentAway(silence)
		}
	}
	if round.NRequests == 0 {
		return round, cmp.Or(err, fmt.Errorf("no request fell in the round at %s; raise --duration", t.cell.Load.String()))
	}
	round.Cell, round.Repeat, round.Launch = t.cell, t.repeat, len(s.run.Launches)
	round.Tally.CostPerHour = s.plan.CostPerHour
	if err == nil {
		watch.Finish(ctx, &round)
	}
	if s.plan.UsesCache() && audit.silentOnCache > 0 {
		round.Histograms.Prefill.Reset() // it would count cached tokens as prefilled
	}
	round.Compute()
	round.Notes = append(round.Notes, audit.notes(sc, &round)...)
	if tokenized && !s.target.Tokenizes() {
		round.Notes = append(round.Notes, "the server's tokenizer stopped answering, so prompts now go as plain text")
	}
	saveErr := s.run.AddRound(round)
	s.Progress.Finished(s.run.Run, round)
	s.costs.learn(t.cell, seconds(round.Tally.WallS))
	return round, cmp.Or(saveErr, err)
}

func (s *side) attackPlan(ctx context.Context, sc *script) attack.Plan {
	cell, shards := sc.cell, 1.0
	if s.plan.Shard != nil {
		shards = float64(s.plan.Shard.Count)
	}
	whole, deepest := s.plan.requests(cell), max(cell.Input, cell.InputMax)
	plan := attack.Plan{
		Request:  func(i int) (*attack.Request, error) { return sc.shot(ctx, i) },
		Duration: s.plan.duration(), Concurrency: max(1, s.plan.share(int(cell.Load.LevelOf(result.ClosedLoop)))), Batch: int(cell.Load.LevelOf(result.Batched)) > 0, SLO: s.plan.SLO,
	}
	var schedule attack.Schedule
	switch trace := s.data.trace; {
	case trace != nil:
		whole, deepest = min(cmp.Or(whole, trace.Len()), trace.Len()), trace.Longest()
		schedule.Due = func(i int) time.Duration { return time.Duration(float64(trace.Offset(i)) / s.plan.Speed) }
		schedule.PerSecond = float64(max(1, whole-1)) / schedule.Due(whole-1).Seconds()
	case cell.Load.LevelOf(result.OpenLoop) > 0:
		schedule = attack.Arrivals(cell.Load.LevelOf(result.OpenLoop), s.plan.ArrivalShape, s.plan.Seed, cmp.Or(whole, int(math.Round(cell.Load.LevelOf(result.OpenLoop)*s.plan.DurationS))+1))
	}
	if schedule.Due != nil {
		// Shards deal one schedule among them, so together they offer exactly what one client would.
		plan.Pacer = attack.Schedule{Due: func(i int) time.Duration { return schedule.Due(s.plan.wholeIndex(i)) }, PerSecond: schedule.PerSecond / shards}
		plan.Concurrency = max(1, cmp.Or(s.plan.share(s.plan.MaxInflight), min(defaultMaxInflight, attack.OpenFileLimit()-reservedFiles)))
	}
	plan.Count, plan.Timeouts = s.plan.share(whole), s.plan.timeouts(deepest)
	return plan
}

// sample reads the server's gauges, slowly enough not to disturb it, until stopped.
func sample(ctx context.Context, watch *targets.Watch) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for wait := 250 * time.Millisecond; ; wait = min(2*wait, 2*time.Second) {
			select {
			case <-time.After(wait):
				watch.Sample(ctx)
			case <-ctx.Done():
				return
			}
		}
	}()
	return func() { cancel(); <-done }
}

// A requestAudit checks that a round did the work that was asked of it.
type requestAudit struct{ miscounted, silentOnCache int }

func (a *requestAudit) add(r *result.Request) {
	if len(r.OutputIDs) > 0 && len(r.OutputIDs) != *r.OutputTokens {
		a.miscounted++
	}
	if r.Error == "" && r.CachedTokens == nil {
		a.silentOnCache++
	}
}

func (a *requestAudit) notes(sc *script, round *result.Round) (notes []string) {
	if a.miscounted > 0 {
		notes = append(notes, "the number of token ids that the server sent differs from its own count of tokens")
	}
	const tolerance, slack = 0.02, 4
	intended, reported := sc.intended.Value(), round.Tally.Prompt.Value()
	sameSample := sc.cell.InputMax == 0 && sc.replay == nil || round.NOK == int(sc.intended.Over)
	if sameSample && math.Abs(reported-intended) > max(tolerance*intended, slack) {
		note := fmt.Sprintf("the server counted %.0f prompt tokens where %.0f were meant", reported, intended)
		if reported < intended {
			note += ": it seems to cut prompts short; raise its context"
		}
		notes = append(notes, note)
	}
	return notes
}
