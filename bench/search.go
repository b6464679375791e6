package bench

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"screen/attack"
	"screen/result"
)

// SearchOptions are what a search has beyond its plan, whose one cell is where it starts.
type SearchOptions struct {
	// Attainment is the share of requests that must meet the plan's SLO.
	Attainment float64
	// Max is the highest load to try.
	Max float64
}

// Search finds the highest load that meets the SLO. It returns the run, if there is one, also with an error.
func (l *Lab) Search(ctx context.Context, plan *Plan, subject Subject, options SearchOptions) (*result.Run, error) {
	return l.conductOne(ctx, plan, subject, func(s *side) error {
		if err := s.prepare(ctx); err != nil {
			return err
		}
		s.run.Cells = nil // they are not known ahead
		if err := s.begin(); err != nil {
			return err
		}
		first := plan.Cells[0]
		e := edge{whole: first.Load.LevelOf(result.OpenLoop) == 0, start: first.Load.LevelOf(result.OpenLoop) + float64(int(first.Load.LevelOf(result.ClosedLoop))), max: options.Max, repeats: plan.Repeat, levels: map[float64]level{}}
		for next, more := e.next(); more; next, more = e.next() {
			cell, requests := e.cell(first, next.load), 0
			if next.long {
				requests = plan.confirmingRequests(cell, options.Attainment, e.requestSeconds())
			}
			tried, err := s.tryLoad(ctx, cell, options.Attainment, requests)
			if err != nil {
				return err
			}
			e.levels[next.load] = tried
		}
		s.run.Search = &result.Search{Attainment: options.Attainment}
		highest, missed := e.bracket()
		if highest > 0 {
			s.run.Search.Highest = new(e.cell(first, highest))
		}
		if missed > 0 {
			s.run.Search.Missed = new(e.cell(first, missed))
		}
		return nil
	})
}

// confirmingRequests returns the size of a round that can confirm a load, whose requests take so long.
func (p *Plan) confirmingRequests(cell result.Cell, attainment, requestSeconds float64) int {
	const (
		timesUsual = 3
		// An attainment shows only in a round that has room for this many misses. One of 100% has none.
		misses, forNoMiss = 2, 1000
		// A backlog shows only among many arrivals, and long after the first requests have ended.
		arrivalSeconds, lifetimes = 30, 10
	)
	usual := float64(p.requests(cell))
	if usual == 0 && cell.Load.LevelOf(result.OpenLoop) > 0 {
		usual = cell.Load.LevelOf(result.OpenLoop) * p.DurationS
	} else if usual == 0 && requestSeconds > 0 {
		usual = float64(int(cell.Load.LevelOf(result.ClosedLoop))) * max(1, p.DurationS/requestSeconds)
	}
	forAttainment := float64(forNoMiss)
	if attainment < 1 {
		forAttainment = misses / (1 - attainment)
	}
	forBacklog := max(min(attack.ArrivalsForBacklog, cell.Load.LevelOf(result.OpenLoop)*arrivalSeconds), cell.Load.LevelOf(result.OpenLoop)*requestSeconds*lifetimes)
	return int(math.Round(max(timesUsual*usual, forAttainment, forBacklog)))
}

// tryLoad measures one more round of a cell. A usual one is judged with the cell's
// other rounds; a long one, of so many requests, is judged alone.
func (s *side) tryLoad(ctx context.Context, cell result.Cell, attainment float64, requests int) (level, error) {
	if !slices.Contains(s.run.Cells, cell) {
		s.run.Cells = append(s.run.Cells, cell)
		if err := s.addCell(ctx, cell); err != nil {
			return level{}, err
		}
		if err := s.warm(ctx, []result.Cell{cell}); err != nil {
			return level{}, s.explain(err)
		}
	}
	const triesWhenStarved = 3
	for try := 1; ; try++ {
		round, err := s.searchRound(ctx, cell, requests)
		switch {
		case err != nil:
			return level{}, err
		case round.NOK == 0 && len(s.run.Rounds) == 1:
			return level{}, Unserved(s.run.Run)
		case round.Buffered:
			return level{}, errors.New("the stream is buffered, so its times are not the server's; turn buffering off in the proxy")
		case round.Starved == "":
			rounds := s.run.RoundsOf(cell)
			if requests == 0 {
				round = result.Summarise(rounds)
			}
			return level{
				rounds: len(result.Sound(rounds)), long: requests > 0, requestSeconds: round.Values[result.E2EP50] / 1000,
				meets: round.Values[result.Attainment] >= attainment && !round.Overloaded,
			}, nil
		case try == triesWhenStarved:
			return level{}, fmt.Errorf("the client is the limit at %s (%s); give it more CPU, or lower --max", cell.Load.String(), round.Starved)
		}
	}
}

func (s *side) searchRound(ctx context.Context, cell result.Cell, requests int) (result.Round, error) {
	t := newTurn(cell, len(s.run.RoundsOf(cell)))
	if requests == 0 {
		s.Progress.Doing("trying " + cell.Load.String())
		return s.measure(ctx, t)
	}
	usual, long := s.plan, *s.plan
	long.NumRequests, long.DurationS = requests, 0
	s.plan = &long
	defer func() { s.plan = usual }()
	t.confirming = true
	s.Progress.Doing(fmt.Sprintf("confirming %s with %d requests", cell.Load.String(), requests))
	return s.measure(ctx, t)
}
