package result

import (
	"cmp"
	"slices"
	"strings"
)

// Summary returns one round per measured cell, as Summarise makes it.
func (r *Run) Summary() []Round {
	var summary []Round
	for _, cell := range r.Measured() {
		summary = append(summary, Summarise(r.RoundsOf(cell)))
	}
	return summary
}

// Sound returns the rounds that were not starved.
func Sound(rounds []Round) []Round {
	return slices.DeleteFunc(slices.Clone(rounds), func(r Round) bool { return r.Starved != "" })
}

// Summarise pools a cell's rounds. Times leave the starved ones out, unless
// there are no others; failures count in every round.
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

// A Pooler pools rounds as they come. Histograms and sums are added. Values with
// no sums behind them, which are the server's own and those of imported rounds,
// are averaged; of maxima, the highest is kept.
type Pooler struct {
	pooled    Round
	means     map[MetricName]Ratio
	rounds    int
	untallied bool
}

// Len returns how many rounds have been added.
func (p *Pooler) Len() int { return p.rounds }

// Add adds the next round.
func (p *Pooler) Add(r *Round) {
	pooled := &p.pooled
	if p.rounds == 0 {
		pooled.Cell, pooled.Repeat, pooled.Start, p.means = r.Cell, r.Repeat, r.Start, map[MetricName]Ratio{}
	}
	p.rounds++
	pooled.Values = nil
	pooled.NRequests += r.NRequests
	pooled.NOK += r.NOK
	pooled.NErrors += r.NErrors
	pooled.Errors = append(pooled.Errors, r.Errors[:min(len(r.Errors), KeptErrors-len(pooled.Errors))]...)
	pooled.Starved = cmp.Or(pooled.Starved, r.Starved)
	pooled.Buffered = pooled.Buffered || r.Buffered
	pooled.Overloaded = pooled.Overloaded || r.Overloaded
	pooled.LateS = max(pooled.LateS, r.LateS)
	for _, note := range r.Notes {
		if !slices.Contains(pooled.Notes, note) {
			pooled.Notes = append(pooled.Notes, note)
		}
	}
	pooled.Tally.add(r.Tally)
	theirs := r.Histograms.all()
	for i, h := range pooled.Histograms.all() {
		h.Add(*theirs[i])
	}
	for name, value := range r.Values {
		mean := p.means[name]
		if strings.HasSuffix(string(name), "_max") {
			mean = Ratio{max(mean.Sum, value), 1}
		} else {
			mean.Add(value, 1)
		}
		p.means[name] = mean
	}
	p.untallied = p.untallied || !r.Tallied()
}

// Round returns the rounds so far as one. Its histograms grow with the next Add.
func (p *Pooler) Round() Round {
	pooled := &p.pooled
	if pooled.Values != nil {
		return *pooled
	}
	pooled.Values = make(Values, len(p.means))
	for name, mean := range p.means {
		pooled.Values.Set(name, mean.Value())
	}
	if !p.untallied && p.rounds > 0 {
		pooled.Compute()
	}
	return *pooled
}
