package bench

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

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
		e := edge{whole: first.Rate == 0, start: first.Rate + float64(first.Concurrency), max: options.Max, repeats: plan.Repeat, levels: map[float64]level{}}
		for load, more := e.next(); more; load, more = e.next() {
			tried, err := s.tryLoad(ctx, e.cell(first, load), options.Attainment)
			if err != nil {
				return err
			}
			e.levels[load] = tried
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

// tryLoad measures one more round of a cell, and judges all its rounds.
func (s *side) tryLoad(ctx context.Context, cell result.Cell, attainment float64) (level, error) {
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
		s.Progress.Doing("trying " + cell.Load())
		round, err := s.measure(ctx, newTurn(cell, len(s.run.RoundsOf(cell))))
		switch {
		case err != nil:
			return level{}, err
		case round.NOK == 0 && len(s.run.Rounds) == 1:
			return level{}, Unserved(&s.run.Run)
		case round.Buffered:
			return level{}, errors.New("the stream is buffered, so its times are not the server's; turn buffering off in the proxy")
		case round.Starved == "":
			rounds := s.run.RoundsOf(cell)
			pooled := result.Summarise(rounds)
			return level{len(result.Sound(rounds)), pooled.Values[result.Attainment] >= attainment && !pooled.Overloaded}, nil
		case try == triesWhenStarved:
			return level{}, fmt.Errorf("the client is the limit at %s (%s); give it more CPU, or lower --max", cell.Load(), round.Starved)
		}
	}
}

// A level is what is known of one load.
type level struct {
	rounds int
	meets  bool
}

// An edge is a search's state: it doubles, bisects, then repeats both sides of the edge.
type edge struct {
	whole      bool // loads are concurrencies
	start, max float64
	repeats    int
	levels     map[float64]level
}

func (e edge) cell(like result.Cell, load float64) result.Cell {
	if e.whole {
		like.Concurrency = int(load)
	} else {
		like.Rate = load
	}
	return like
}

// bracket returns the lowest load that missed and the highest below it that did not; 0 is none.
func (e edge) bracket() (highest, missed float64) {
	for load, l := range e.levels {
		if !l.meets && (missed == 0 || load < missed) {
			missed = load
		}
	}
	for load := range e.levels {
		if missed == 0 || load < missed {
			highest = max(highest, load)
		}
	}
	return highest, missed
}

func (e edge) next() (load float64, more bool) {
	const resolution, lowestShareOfStart = 0.05, 1.0 / 8
	highest, missed := e.bracket()
	middle := (highest + missed) / 2
	if e.whole {
		middle = math.Floor(middle)
	}
	switch {
	case len(e.levels) == 0:
		return e.start, true
	case missed == 0 && highest < e.max:
		return min(2*highest, e.max), true
	case middle > highest && missed-highest > resolution*highest && (e.whole || middle >= e.start*lowestShareOfStart):
		return middle, true
	}
	for _, load := range []float64{highest, missed} {
		if load > 0 && e.levels[load].rounds < e.repeats {
			return load, true
		}
	}
	return 0, false
}
