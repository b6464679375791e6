package result

import (
	"cmp"
	"slices"

	"screen/internal/lists"
)

// Summary returns one round per measured cell, as Summarise makes it.
func (r *Run) Summary() []Round {
	var summary []Round
	for _, cell := range r.Measured() {
		summary = append(summary, Summarise(r.RoundsOf(cell)))
	}
	return summary
}

// Sound returns the rounds in which the client was not the limit.
func Sound(rounds []Round) []Round {
	return slices.DeleteFunc(slices.Clone(rounds), func(r Round) bool { return r.Starved != "" })
}

// Summarise pools a cell's rounds. Its times leave the starved rounds out, unless there are no others.
// Failures count in every round.
func Summarise(rounds []Round) Round {
	all, sound := Pool(rounds), Sound(rounds)
	if len(sound) == 0 || len(sound) == len(rounds) {
		return all
	}
	pooled := Pool(sound)
	pooled.NRequests, pooled.NOK, pooled.NErrors, pooled.Errors = all.NRequests, all.NOK, all.NErrors, all.Errors
	pooled.Values.Set(ErrorRate, all.Values[ErrorRate])
	return pooled
}

// Pool makes one round of several that ran one after another.
func Pool(rounds []Round) Round {
	var p Pooler
	for i := range rounds {
		p.Add(&rounds[i])
	}
	return p.Round()
}

// A Pooler pools rounds as they come. It adds their Stats and derives the metrics anew. Values with no sums behind
// them, which are the server's own and those of imported rounds, are averaged; of a peak, the highest is kept.
type Pooler struct {
	pooled    Round // its Values are nil while they are out of date
	means     map[MetricName]Ratio
	rounds    int
	untallied bool
}

// Len returns how many rounds have been added.
func (p *Pooler) Len() int { return p.rounds }

// Add adds the next round.
func (p *Pooler) Add(r *Round) {
	if p.rounds == 0 {
		p.pooled = Round{Cell: r.Cell, Repeat: r.Repeat, Start: r.Start}
		p.means = map[MetricName]Ratio{}
	}
	p.rounds++
	p.untallied = p.untallied || !r.Tallied()
	p.pooled.Values = nil
	p.pooled.Add(&r.Stats)
	p.pooled.addMarks(r)
	for name, value := range r.Values {
		mean := p.means[name]
		if metricsByName[name].peak {
			mean = Ratio{Sum: max(mean.Sum, value), Over: 1}
		} else {
			mean.Add(value, 1)
		}
		p.means[name] = mean
	}
}

func (r *Round) addMarks(other *Round) {
	r.Starved = cmp.Or(r.Starved, other.Starved)
	r.Buffered = r.Buffered || other.Buffered
	r.Overloaded = r.Overloaded || other.Overloaded
	r.LateS = max(r.LateS, other.LateS)
	r.Notes = lists.AppendNew(r.Notes, other.Notes...)
}

// Round returns the rounds so far as one. The next Add changes the histograms of what it returned.
func (p *Pooler) Round() Round {
	if p.pooled.Values != nil {
		return p.pooled
	}
	p.pooled.Values = make(Values, len(p.means))
	for name, mean := range p.means {
		p.pooled.Values.Set(name, mean.Value())
	}
	if !p.untallied && p.rounds > 0 {
		p.pooled.Compute()
	}
	return p.pooled
}
