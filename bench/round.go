package bench

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"screen/attack"
	"screen/prompt"
	"screen/result"
	"screen/setting"
	"screen/targets"
)

func (m *liveMeasurer) measure(ctx context.Context, spec roundSpec) (result.Round, error) {
	m.server.orderSlots(ctx, spec.cell)
	prompts, target := m.workload.round(spec), m.server.target
	if err := m.setCache(ctx, prompts); err != nil {
		return result.Round{}, m.server.explain(err)
	}
	var audit requestAudit
	plan := m.attackPlan(ctx, prompts)
	plan.OnRequest = func(r *result.Request) {
		if spec.observe != nil {
			spec.observe(r)
		}
		audit.add(r)
		r.Output = m.lab.Secrets.Hide(r.Output)
		m.log.AddRequest(r)
	}

	watch, hadTokenizer := target.Watch(ctx), target.Tokenizes()
	sampling, stopSampling := context.WithCancel(ctx)
	var sampler sync.WaitGroup
	sampler.Go(func() { sampleGauges(sampling, watch) })
	sampler.Go(func() { m.showRunning(sampling, plan.Meter) })
	round, err := m.server.client.Round(ctx, plan)
	stopSampling()
	if spec.share != nil {
		spec.share.End()
	}
	sampler.Wait()
	err = m.server.explain(err)
	if err == nil && round.NErrors > 0 {
		err = m.server.stillAnswers(ctx)
	}
	if round.NRequests == 0 {
		empty := fmt.Errorf("no request fell in the round at %s; raise %s", spec.cell.Load, setting.Duration)
		return round, cmp.Or(err, empty)
	}

	round.Cell, round.Repeat, round.Launch = spec.cell, spec.repeat, len(m.recorded.Launches)
	round.Tally.CostPerHour = m.plan.CostPerHour
	if err == nil {
		watch.Finish(ctx, &round)
	}
	if m.recorded.Config.UsesCache() && audit.silentOnCache {
		round.Histograms.Prefill.Reset() // it would count cached tokens as prefilled
	}
	if spec.share != nil {
		round.Tally.Polling = spec.share.Polling
		// The server's own clock went on while it was suspended.
		round.Tally.ServerPrefill, round.Tally.ServerDecode = result.Ratio{}, result.Ratio{}
		delete(round.Values, result.ServerLastGen)
	}
	round.Compute()
	round.Notes = append(round.Notes, audit.notes(prompts, &round)...)
	round.Notes = append(round.Notes, m.cacheNotes(&round)...)
	if hadTokenizer && !target.Tokenizes() {
		round.Notes = append(round.Notes, "the server's tokenizer stopped answering, so prompts now go as plain text")
	}
	saveErr := m.log.AddRound(round)
	m.lab.Progress.Finished(m.recorded, round)
	return round, cmp.Or(saveErr, err)
}

// attackPlan says what this shard sends in a round, and when.
func (m *liveMeasurer) attackPlan(ctx context.Context, prompts *roundPrompts) attack.Plan {
	spec, shape := prompts.spec, prompts.shape
	plan := attack.Plan{
		Count: m.plan.share(spec.size.requests), Duration: spec.size.duration, StartAt: spec.startAt,
		Concurrency: max(1, m.plan.share(shape.streams())), Batch: shape.batch() > 0,
		Timeouts: m.plan.timeouts(longestInput(spec.cell)), SLO: m.plan.SLO,
		Lead: m.plan.lead(spec.cell), Meter: &attack.Meter{},
		Request: func(index int) (*attack.Request, error) {
			ask, err := prompts.ask(index)
			if err != nil {
				return nil, err
			}
			return m.turn(ctx, prompts, ask, index, 0)
		},
	}
	shape.pace(&plan, m.workload, spec.size)
	if spec.share != nil {
		plan.Clock, plan.Ready = &spec.share.Clock, spec.share.Begin
	}
	if spec.mustKeepUp {
		plan.BacklogFrom = min(plan.BacklogFrom, 1)
	}
	return plan
}

// turn builds one request of the index-th conversation, and arranges for the turn that follows it.
func (m *liveMeasurer) turn(
	ctx context.Context, prompts *roundPrompts, ask targets.Ask, index, turn int,
) (*attack.Request, error) {
	p := ask.Prompts[0]
	continues := len(p.FollowUps) > 0 && !ask.Batch
	ask.Keep = ask.Keep || continues
	request, err := m.server.encode(ctx, ask)
	if err != nil {
		return nil, err
	}
	request.Index, request.Turn, request.Show = m.plan.wholeIndex(index), turn, m.show
	if continues {
		request.Next = func(answer string) (*attack.Request, error) {
			ask.Prompts = []prompt.Prompt{p.Continued(answer)}
			ask.MaxTokens = prompts.outputTokens(ask.Prompts, index)
			return m.turn(ctx, prompts, ask, index, turn+1)
		}
	}
	return request, nil
}

// showRunning passes on a round's running figures until ctx ends.
func (m *liveMeasurer) showRunning(ctx context.Context, meter *attack.Meter) {
	for {
		select {
		case <-time.After(250 * time.Millisecond):
			m.lab.Progress.Running(m.recorded, meter.Read())
		case <-ctx.Done():
			return
		}
	}
}

// sampleGauges reads the server's gauges, slowly enough not to disturb it, until ctx ends.
func sampleGauges(ctx context.Context, watch *targets.Watch) {
	for wait := 250 * time.Millisecond; ; wait = min(2*wait, 2*time.Second) {
		select {
		case <-time.After(wait):
			watch.Sample(ctx)
		case <-ctx.Done():
			return
		}
	}
}

// A requestAudit checks that a round did the work that was asked of it.
type requestAudit struct{ miscounted, silentOnCache bool }

func (a *requestAudit) add(r *result.Request) {
	a.miscounted = a.miscounted || len(r.OutputIDs) > 0 && len(r.OutputIDs) != *r.OutputTokens
	a.silentOnCache = a.silentOnCache || r.Error == "" && r.CachedTokens == nil
}

func (a *requestAudit) notes(prompts *roundPrompts, round *result.Round) (notes []string) {
	if a.miscounted {
		notes = append(notes, "the number of token ids that the server sent differs from its own count of tokens")
	}
	const tolerance, slack = 0.02, 4
	intended, reported := prompts.intended.Value(), round.Tally.Prompt.Value()
	// Where lengths vary, the two means compare only if every prompt that was built was also answered.
	lengthsVary := round.Cell.InputMax > 0 || prompts.workload.data.trace != nil
	meansCompare := !lengthsVary || round.NOK == int(prompts.intended.Over)
	if meansCompare && math.Abs(reported-intended) > max(tolerance*intended, slack) {
		note := fmt.Sprintf("the server counted %.0f prompt tokens where %.0f were meant", reported, intended)
		if reported < intended {
			note += ": it seems to cut prompts short; raise its context"
		}
		notes = append(notes, note)
	}
	return notes
}
