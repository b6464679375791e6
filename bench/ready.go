package bench

import (
	"context"
	"fmt"
	"slices"
	"time"

	"screen/result"
	"screen/setting"
)

func isPrepared(side measurer) bool { return len(side.run().Cells) > 0 }

// ready brings a side's server up and warms it for some cells, unless it is warm. The first time, it does so for all.
func (x *alternation) ready(ctx context.Context, side measurer, cells []result.Cell) error {
	if x.warmed[side] {
		return nil
	}
	began := x.budget.clock.now()
	err := side.start(ctx)
	startup := x.budget.clock.now().Sub(began)
	if err == nil {
		err = x.budget.limitWarming(ctx, func(ctx context.Context) error {
			if !isPrepared(side) {
				if err := x.prepare(ctx, side, startup); err != nil {
					return err
				}
				cells = side.run().Cells
			}
			return x.warm(ctx, side, cells, startup)
		})
	}
	if err != nil {
		return named(side, err)
	}
	return x.checkSameCells()
}

func (x *alternation) warm(ctx context.Context, side measurer, cells []result.Cell, startup time.Duration) error {
	began := x.budget.clock.now()
	waves, err := side.warm(ctx, cells)
	if err != nil {
		return err
	}
	if x.budget.spent == 0 {
		x.budget.estimate.learnWaves(waves...)
	}
	x.warmed[side], x.launching = true, 2*(startup+x.budget.clock.now().Sub(began))
	return nil
}

func (x *alternation) stop(side measurer) error {
	x.warmed[side] = false
	return side.stop()
}

func (x *alternation) prepare(ctx context.Context, side measurer, startup time.Duration) error {
	ready := x.budget.clock.now()
	first, err := side.open(ctx)
	if err != nil {
		return err
	}
	first.show(x.budget.progress, side.run().Label)
	if side == x.a && x.budget.plan.sizable {
		if err := x.size(ctx, ready.Add(first.loading()), startup); err != nil {
			return err
		}
	}
	if err := side.prepare(ctx); err != nil {
		return err
	}
	if x.methodSettled {
		return x.begin(side)
	}
	if cells := side.run().Cells; side == x.a && x.budget.estimate.of(cells...) > 0 {
		x.announceEarly(cells, startup)
	}
	return nil
}

// announceEarly gives an estimate before the servers are warm, which takes a slow one long.
// Whether launched servers will share the CPUs is not known yet, so it takes them to.
func (x *alternation) announceEarly(cells []result.Cell, startup time.Duration) {
	b, relaunched := x.budget, x.pair.Relaunched && x.slicer == nil
	samples := time.Duration(x.rule.FewestSamples(relaunched, len(cells), x.pair.Gates))
	pair, launching := 2*b.estimate.of(cells...), 2*(startup+b.estimate.warming(cells))
	whole := launching + samples*pair
	if relaunched {
		whole = samples * (launching + time.Duration(b.plan.Repeat)*pair)
	} else if b.plan.OneWave { // such rounds are made up for by more of them, while that is quick
		whole = max(whole, min(whole+samples*pair, b.aim()))
	}
	b.announced = true
	b.progress.Expect(whole)
	b.progress.Note(fmt.Sprintf("on a quiet machine, a pass takes about %v", roughly(whole)))
}

// begin records a prepared side's header, which says how the two are paired.
func (x *alternation) begin(side measurer) error {
	pair := x.pair
	pair.Side = side.run().Pair.Side
	side.run().Pair = &pair
	x.budget.fewest = x.rule.FewestSamples(pair.Relaunched, len(side.run().Cells), pair.Gates)
	return side.begin()
}

// size takes the step of the ladder at which A is quick enough for a verdict in time.
func (x *alternation) size(ctx context.Context, ready time.Time, startup time.Duration) error {
	// A quiet machine needs some 8 pairs of each cell. Servers that are launched here share its noise, and need more.
	const pairsByURL, pairsIfLaunched = 8, 20
	// Beside a slow launch, shorter rounds than this would save little.
	const passesPerStartup = 4
	b := x.budget
	pairs := time.Duration(pairsByURL)
	if x.bothLaunched() {
		pairs = pairsIfLaunched
	}
	longestPass := max(b.aim()/(2*pairs), startup/passesPerStartup)
	if b.given > 0 {
		longestPass = min(longestPass, b.given/(4*pairsByURL))
	}
	fits := func(e *estimator) bool {
		// The shortest requests are so much noisier on a busy server that they save time only on a very slow one.
		const lastResort = 3
		if e.plan.OneWave && x.bothLaunched() {
			return e.of(e.plan.cells...) <= lastResort*longestPass
		}
		return e.of(e.plan.cells...) <= longestPass
	}
	survey := newSurvey(x.a, b.estimate, b.clock, ready)
	if err := survey.run(ctx, func() int { return survey.largest(fits).longestInput() }); err != nil {
		return err
	}
	sized := survey.largest(fits)
	if !sized.sameSizes(b.plan) {
		b.progress.Note(fmt.Sprintf("sized to the server: %s; %s and %s set other sizes",
			sized.sizes(), setting.InputTokens, setting.OutputTokens))
	}
	*b.plan = *sized
	return nil
}

func (x *alternation) checkSameCells() error {
	a, b := x.a.run(), x.b.run()
	for _, run := range []*result.Run{a, b} {
		for _, skip := range run.Skipped {
			if slices.Contains(a.Cells, skip.Cell) || slices.Contains(b.Cells, skip.Cell) {
				return fmt.Errorf("%s cannot run %s, and the other side can: %s", run.Label, skip.Cell, skip.Reason)
			}
		}
	}
	return nil
}

// named says of which side an error is.
func named(side measurer, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", side.run().Label, err)
}
