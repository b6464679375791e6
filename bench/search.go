package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"screen/attack"
	"screen/result"
	"screen/setting"
)

// The defaults of a Search.
const (
	DefaultAttainment   = 0.99
	DefaultSearchMax    = 4096
	DefaultSearchRepeat = 3
)

// A Search finds the highest load at which a server meets the plan's SLO.
type Search struct {
	Subject Subject
	// Plan has one cell, whose concurrency or rate is where to start. The default is a concurrency of 1.
	Plan Plan
	// Attainment is the share of requests that must meet the SLO.
	Attainment *float64
	// Max is the highest concurrency or rate to try.
	Max float64
}

// Validate says why the search would be refused, if it would.
func (s Search) Validate() error {
	_, err := s.check()
	return err
}

func (s Search) check() (*checkedPlan, error) {
	if p := &s.Plan; len(p.Concurrency)+len(p.Rate)+len(p.Batch) == 0 && p.Trace == "" {
		p.Concurrency = []int{1}
	}
	plan, err := s.Plan.check(DefaultSearchRepeat)
	switch {
	case err != nil:
		return nil, err
	case plan.SLO == result.SLO{}:
		return nil, fmt.Errorf("a search needs %s, with limits like ttft:500ms,itl:50ms", setting.SLO)
	case len(plan.cells) > 1 || len(plan.Concurrency)+len(plan.Rate) == 0:
		return nil, errors.New("a search starts from one concurrency or rate, with one kind and length of prompt; " +
			"shorten the lists")
	}
	return plan, cmp.Or(s.Subject.validate(setting.BaseURL),
		inRange(setting.Attainment, 0, 1, valueOr(s.Attainment, 0)),
		inRange(setting.Max, 1, maxConcurrency, cmp.Or(s.Max, 1)))
}

// Search runs a search. It returns the run, if one was begun, also with an error.
func (l Lab) Search(ctx context.Context, s Search) (*result.Run, error) {
	plan, err := s.check()
	if err != nil {
		return nil, err
	}
	return l.conductOne(ctx, result.SearchRun, plan, s.Subject, func(m *liveMeasurer) error {
		search := searcher{m, plan, m.lab.Progress, valueOr(s.Attainment, DefaultAttainment)}
		return search.upTo(ctx, cmp.Or(s.Max, DefaultSearchMax))
	})
}

// A searcher measures the rounds that a bisection asks for.
type searcher struct {
	measurer   measurer
	plan       *checkedPlan
	progress   Progress
	attainment float64
}

func (s searcher) upTo(ctx context.Context, highestLevel float64) error {
	if err := startAndOpen(ctx, s.measurer); err != nil {
		return err
	}
	if err := s.measurer.prepare(ctx); err != nil {
		return err
	}
	run := s.measurer.run()
	run.Cells = nil // they are not known ahead
	if err := s.measurer.begin(); err != nil {
		return err
	}
	b := bisection{
		whole: len(s.plan.Concurrency) > 0, start: s.plan.cells[0].Load.Level, max: highestLevel,
		repeats: s.plan.Repeat, levels: map[float64]levelResult{},
	}
	if b.whole {
		b.max = math.Floor(b.max)
	}
	if b.whole && s.plan.NumRequests > 0 {
		b.max = min(b.max, float64(s.plan.NumRequests)) // no more can be in flight
	}
	b.start = min(b.start, b.max)
	for step, more := b.next(); more; step, more = b.next() {
		found, err := s.try(ctx, step, b.requestSeconds())
		if err != nil {
			return err
		}
		b.levels[step.level] = found
	}
	highest, missed := b.edge()
	run.Search = &result.Search{Attainment: s.attainment, Highest: s.cellAt(highest), Missed: s.cellAt(missed)}
	return nil
}

// cellAt returns the plan's cell at another level of load, or nil for level 0.
func (s searcher) cellAt(level float64) *result.Cell {
	if level == 0 {
		return nil
	}
	cell := s.plan.cells[0]
	cell.Load.Level = level
	return &cell
}

// try measures one more round at a level. A short one is judged with the level's other rounds, and a long one alone.
func (s searcher) try(ctx context.Context, step searchStep, requestSeconds float64) (levelResult, error) {
	run, cell := s.measurer.run(), *s.cellAt(step.level)
	if !slices.Contains(run.Cells, cell) {
		run.Cells = append(run.Cells, cell)
		if _, err := s.measurer.warm(ctx, []result.Cell{cell}); err != nil {
			return levelResult{}, err
		}
	}
	size, doing := s.plan.size(cell), "trying "+cell.Load.String()
	if step.long {
		size = roundSize{requests: s.confirmingRequests(cell, requestSeconds)}
		doing = fmt.Sprintf("confirming %s with %d requests", cell.Load, size.requests)
	}
	s.progress.Doing(doing)
	round, err := s.soundRound(ctx, cell, size, step.long)
	if err != nil {
		return levelResult{}, err
	}
	rounds := run.RoundsOf(cell)
	if !step.long {
		round = result.Summarise(rounds)
	}
	return levelResult{
		rounds: len(result.Sound(rounds)), long: step.long, requestSeconds: round.Values[result.E2EP50] / 1000,
		meets: round.Values[result.Attainment] >= s.attainment && !round.Overloaded,
	}, nil
}

// soundRound measures a round whose times are the server's, with a few tries if the client was the limit.
func (s searcher) soundRound(ctx context.Context, cell result.Cell, size roundSize, long bool) (result.Round, error) {
	const tries = 3
	run := s.measurer.run()
	for try := 1; ; try++ {
		spec := s.plan.newRound(cell, len(run.RoundsOf(cell)))
		spec.size, spec.mustKeepUp = size, long
		round, err := s.measurer.measure(ctx, spec)
		switch {
		case err != nil:
			return round, err
		case round.NOK == 0 && len(run.Rounds) == 1:
			return round, Unserved(run)
		case round.Buffered:
			return round, errors.New("the stream is buffered, so its times are not the server's; " +
				"turn buffering off in the proxy")
		case round.Starved == "":
			return round, nil
		case try == tries:
			return round, fmt.Errorf("the client is the limit at %s (%s); give it more CPU, or lower %s",
				cell.Load, round.Starved, setting.Max)
		}
	}
}

// confirmingRequests returns the size of a round that can confirm a load, whose requests take so long.
func (s searcher) confirmingRequests(cell result.Cell, requestSeconds float64) int {
	const (
		timesUsual = 3
		// An attainment shows only in a round that has room for this many misses. One of 100% has none.
		misses, forNoMiss = 2, 1000
		// A backlog shows only among many arrivals, and long after the first requests have ended.
		arrivalSeconds, lifetimes = 30, 10
	)
	shape, size := shapeOf(cell), s.plan.size(cell)
	rate, usual := shape.perSecond(), float64(size.requests)
	if usual == 0 && rate > 0 {
		usual = rate * size.duration.Seconds()
	} else if usual == 0 && requestSeconds > 0 {
		usual = float64(shape.streams()) * max(1, size.duration.Seconds()/requestSeconds)
	}
	forAttainment := float64(forNoMiss)
	if s.attainment < 1 {
		forAttainment = misses / (1 - s.attainment)
	}
	forBacklog := max(min(attack.ArrivalsForBacklog, rate*arrivalSeconds), rate*requestSeconds*lifetimes)
	return int(math.Round(max(timesUsual*usual, forAttainment, forBacklog)))
}
