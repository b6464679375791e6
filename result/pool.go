package result

import (
	"cmp"
	"slices"
)

// Summary returns one round per measured cell: its rounds pooled, without the
// starved ones unless there are no others.
func (r *Run) Summary() []Round {
	var summary []Round
	for _, cell := range r.Measured() {
		rounds := r.RoundsOf(cell)
		if sound := slices.DeleteFunc(slices.Clone(rounds), func(r Round) bool { return r.Starved != "" }); len(sound) > 0 {
			rounds = sound
		}
		summary = append(summary, Pool(rounds))
	}
	return summary
}

// Pool makes one round of several that ran one after another. Histograms and
// sums are added. Values with no sums behind them, which are the server's own
// and those of imported rounds, are averaged.
func Pool(rounds []Round) Round {
	pooled := Round{Cell: rounds[0].Cell, Repeat: rounds[0].Repeat, Start: rounds[0].Start, Values: Values{}}
	means := map[MetricName]Ratio{}
	tallied := true
	for _, r := range rounds {
		pooled.NRequests += r.NRequests
		pooled.NOK += r.NOK
		pooled.NErrors += r.NErrors
		pooled.Errors = append(pooled.Errors, r.Errors...)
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
			mean := means[name]
			mean.Add(value, 1)
			means[name] = mean
		}
		tallied = tallied && r.Tally != Tally{}
	}
	pooled.Errors = pooled.Errors[:min(len(pooled.Errors), KeptErrors)]
	for name, mean := range means {
		pooled.Values.Set(name, mean.Value())
	}
	if tallied {
		pooled.Compute()
	}
	return pooled
}
