package bench

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"screen/attack"
	"screen/prompt"
	"screen/result"
	"screen/targets"
)

// firstOfEachLoad returns the cells that stand for their loads in a warm-up.
func firstOfEachLoad(cells []result.Cell) (first []result.Cell) {
	for _, cell := range cells {
		if !slices.ContainsFunc(first, func(c result.Cell) bool { return c.Load == cell.Load }) {
			first = append(first, cell)
		}
	}
	return first
}

// warm sends one cheap wave at each load, so that the server has built its graphs and buffers for that batch size.
func (m *liveMeasurer) warm(ctx context.Context, cells []result.Cell) (waves []wave, err error) {
	if err := m.server.warmUp(ctx); err != nil {
		return nil, err
	}
	for _, cell := range cells {
		if _, known := m.workload.cells[cell]; !known {
			if err := m.addCell(ctx, cell); err != nil {
				return nil, err
			}
		}
	}
	if m.plan.warmup == 0 {
		return nil, nil
	}
	err = m.server.watched(func() error {
		for _, cell := range firstOfEachLoad(cells) {
			m.lab.Progress.Doing("warming up " + cell.Load.String())
			requests, err := m.askWave(ctx, cell, m.workload.warmUp(cell, m.plan.warmOutput(cell)))
			if isGone(ctx, err) {
				return m.server.explain(err)
			}
			// The user's own prompts stay out of a warm-up, so it says nothing of their times.
			if w, timed := waveOf(requests, min(cell.Input, cheapInput)); timed && cell.Input > 0 {
				waves = append(waves, w)
			}
		}
		return nil
	})
	return waves, err
}

// askWave sends one unmeasured request for each stream of a cell.
func (m *liveMeasurer) askWave(
	ctx context.Context, cell result.Cell, build func(int) (targets.Ask, error),
) (requests []result.Request, err error) {
	m.server.orderSlots(ctx, cell)
	streams := max(1, m.plan.share(shapeOf(cell).streams()))
	err = m.server.askMany(ctx, attack.Plan{
		Count: streams, Concurrency: streams, Lead: m.plan.lead(cell),
		OnRequest: func(r *result.Request) { requests = append(requests, *r) },
	}, build)
	return requests, err
}

// rehearse sends an unmeasured round of a cell, or its first seconds, with cheap prompts and whole replies.
// A limit on the server's rate may allow a burst, and so not show in anything shorter.
// It returns the mean TTFT and end-to-end time, unless a request failed.
func (m *liveMeasurer) rehearse(
	ctx context.Context, cell result.Cell, clock *attack.OwnClock,
) (times []time.Duration, err error) {
	const longest = 2 * time.Second
	m.server.orderSlots(ctx, cell)
	size := m.plan.size(cell)
	var ttft, e2e result.Ratio
	plan := attack.Plan{
		Count: size.requests, Duration: min(cmp.Or(size.duration, longest), longest),
		Concurrency: shapeOf(cell).streams(), Lead: m.plan.lead(cell), Clock: clock,
		OnRequest: func(r *result.Request) {
			ttft.Add(valueOr(r.TTFT, 0)/1000, 1)
			e2e.Add(r.Elapsed/1000, 1)
		},
	}
	err = m.server.askMany(ctx, plan, m.workload.warmUp(cell, cmp.Or(cell.Output, DefaultOutputTokens)))
	if isGone(ctx, err) {
		return nil, m.server.explain(err)
	}
	if err == nil { // other failures are for the rounds to count
		times = []time.Duration{seconds(ttft.Value()), seconds(e2e.Value())}
	}
	return times, nil
}

// timeWave sends generic prompts, whatever the plan's are.
func (m *liveMeasurer) timeWave(ctx context.Context, cell result.Cell) (wave, error) {
	m.lab.Progress.Doing("timing the server")
	var source prompt.Source
	err := m.server.sizePrompts(func() error {
		sizer, err := m.server.promptSizer(ctx)
		if err == nil {
			source, err = sizer.Generate(prompt.Spec{Kind: prompt.Synthetic, Seed: m.plan.seed, Tokens: cell.Input})
		}
		return err
	})
	if err != nil {
		return wave{}, m.server.explain(err)
	}
	requests, err := m.askWave(ctx, cell, func(i int) (targets.Ask, error) {
		p, err := source(i, freshTag())
		return askFor(p, cell.Output), err
	})
	w, timed := waveOf(requests, cell.Input)
	if err == nil && !timed {
		err = errors.New("the replies were too short to time")
	}
	return w, m.server.explain(err)
}
