package verdict

import (
	"maps"
	"math"
	"slices"

	"screen/result"
)

// A cell is one point of the sweep on both sides. It goes by A's name.
type cell struct {
	result.Cell
	terms *terms
	a, b  series
	// forced says that the user has forced a comparison of work that was not meant to be equal.
	forced  bool
	unequal workDifference
	// byCounts holds the findings that rest on a count of samples rather than on an interval.
	byCounts map[result.MetricName]Finding
	// rows are the gated and the guarded ones.
	rows []Row
}

// newCell takes each side's rounds run by run, and makes samples of them.
func newCell(t *terms, inA, inB result.Cell, roundsA, roundsB []sample) *cell {
	useSameSpan(slices.Concat(roundsA, roundsB))
	c := &cell{Cell: inA, terms: t, byCounts: map[result.MetricName]Finding{}}
	c.a, c.b = newSeries(inA, roundsA, t.design), newSeries(inB, roundsB, t.design)
	var partnersOfA, partnersOfB map[int]bool
	if t.design.matchesRepeats() {
		partnersOfA, partnersOfB = c.b.soundRepeats(), c.a.soundRepeats()
	}
	c.a.keepSound(partnersOfA)
	c.b.keepSound(partnersOfB)
	return c
}

// useSameSpan makes rates comparable when some rounds did not record for how long load was offered.
// It replaces the others by copies whose rates are over their wall time too.
func useSameSpan(runs []sample) {
	lacksSpan := func(r *result.Round) bool { return r.Tally.OfferedS == 0 }
	if !anyRound(runs, lacksSpan) {
		return
	}
	for _, rounds := range runs {
		for i, round := range rounds {
			if round.Tally.OfferedS > 0 {
				copied := *round
				copied.Tally.OfferedS, copied.Values = 0, maps.Clone(round.Values)
				copied.Compute()
				rounds[i] = &copied
			}
		}
	}
}

// values returns the measured samples of a metric. Those with partners line up, unless no pair is whole.
func (c *cell) values(name result.MetricName) (a, b []float64) {
	a, b = c.a.values(name), c.b.values(name)
	if c.terms.design.linedUp() && len(a) == len(b) {
		pairs := 0
		for i := range a {
			if !math.IsNaN(a[i]) && !math.IsNaN(b[i]) {
				a[pairs], b[pairs] = a[i], b[i]
				pairs++
			}
		}
		if pairs > 0 {
			return a[:pairs], b[:pairs]
		}
	}
	return slices.DeleteFunc(a, math.IsNaN), slices.DeleteFunc(b, math.IsNaN)
}

// launches returns the launch of B for each pair that values returns.
func (c *cell) launches(name result.MetricName) (launches []int) {
	if _, sliced := c.terms.design.(slicedPairs); !sliced {
		return nil
	}
	for i, inB := range c.b.sound[:min(len(c.a.sound), len(c.b.sound))] {
		if !math.IsNaN(c.a.sound[i].value(name) + inB.value(name)) {
			launches = append(launches, inB[0].Launch)
		}
	}
	return launches
}

// buffered reports that buffering spoils the times. Force overlooks it if both sides
// buffer, as a model does that makes each answer in one block.
func (c *cell) buffered() bool {
	if c.a.buffered {
		return !c.b.buffered || !c.terms.force
	}
	return c.b.buffered && !burstsBySpeculation(c)
}

// trusted reports that a loss in B's times would be a real one.
func (c *cell) trusted() bool { return (c.unequal.how == nil || c.unequal.flattersB) && !c.buffered() }

// settled reports that the cell rules out a regression.
func (c *cell) settled() bool {
	return len(c.a.sound) > 0 && len(c.b.sound) > 0 && c.unequal.how == nil && !slices.ContainsFunc(c.rows, Row.blocks)
}

// row returns the gated or guarded row of a metric, or the zero Row.
func (c *cell) row(name result.MetricName) Row {
	if i := slices.IndexFunc(c.rows, func(r Row) bool { return r.Metric == name }); i >= 0 {
		return c.rows[i]
	}
	return Row{}
}

func (c *cell) failsMoreInB() bool { return c.b.failedShare() > c.a.failedShare() }

func (c *cell) failures(finding Finding) Failures {
	failed, sent := Counts{c.a.failed, c.b.failed}, Counts{c.a.requests, c.b.requests}
	return Failures{Failed: failed, Sent: sent, LastError: c.b.lastError(), Finding: finding}
}

// A series is what one side measured in one cell.
type series struct {
	result.Cell
	// all has every sample. Failures count in all of them, since a starved client spoils only times.
	all []sample
	// sound has the samples whose times count, and pooled is their rounds as one.
	sound  []sample
	pooled result.Round
	// kept counts the rounds in sound. The others were starved, or are unmatched on the other side.
	kept, starved, unmatched    int
	requests, succeeded, failed int
	buffered, overloaded        bool
}

func newSeries(cell result.Cell, runs []sample, d design) series {
	s := series{Cell: cell}
	for _, rounds := range runs {
		if len(rounds) > 0 {
			s.all = append(s.all, d.samples(rounds)...)
		}
		for _, round := range rounds {
			s.requests += round.NRequests
			s.succeeded += round.NOK
			s.failed += round.NErrors
			s.buffered = s.buffered || round.Buffered && round.Starved == ""
			s.overloaded = s.overloaded || round.Overloaded
		}
	}
	return s
}

// soundRepeats says for each Repeat that the series has whether it has a round that was not starved.
func (s *series) soundRepeats() map[int]bool {
	sound := make(map[int]bool, len(s.all))
	for _, rounds := range s.all {
		for _, r := range rounds {
			sound[r.Repeat] = sound[r.Repeat] || r.Starved == ""
		}
	}
	return sound
}

// keepSound fills sound with the rounds that were not starved. Unless partners is nil,
// it holds the other side's soundRepeats, and a round also needs a sound partner.
func (s *series) keepSound(partners map[int]bool) {
	s.sound = make([]sample, 0, len(s.all))
	kept := make(sample, 0, len(s.all))
	for _, rounds := range s.all {
		from := len(kept)
		for _, r := range rounds {
			partnerSound, hasPartner := partners[r.Repeat]
			switch {
			case partners != nil && !hasPartner:
				s.unmatched++
			case r.Starved != "" || hasPartner && !partnerSound:
				s.starved++
			default:
				kept = append(kept, r)
			}
		}
		if len(kept) > from {
			s.sound = append(s.sound, kept[from:])
		}
	}
	s.kept = len(kept)
}

func (s *series) works() bool          { return s.succeeded > 0 }
func (s *series) failedShare() float64 { return float64(s.failed) / float64(s.requests) }

// timed reports that a sound round had a success.
func (s *series) timed() bool {
	return anyRound(s.sound, func(r *result.Round) bool { return r.NOK > 0 })
}

// values returns a metric for each sound sample, NaN where it was not measured.
func (s *series) values(name result.MetricName) []float64 {
	values := make([]float64, len(s.sound))
	for i, rounds := range s.sound {
		values[i] = rounds.value(name)
	}
	return values
}

// lastError returns a message of the last round that has one.
func (s *series) lastError() string {
	for _, round := range slices.Backward(slices.Concat(s.all...)) {
		if len(round.Errors) > 0 {
			return round.Errors[0]
		}
	}
	return ""
}

// A sample is the rounds that count as one observation: a round, a launch or a run.
type sample []*result.Round

// value is the typical round's, or the highest if the metric is a maximum. It is NaN if not measured.
func (rounds sample) value(name result.MetricName) float64 {
	if len(rounds) == 1 { // the usual case, which every look asks for thousands of times
		return measuredValue(rounds[0], name)
	}
	values := make([]float64, len(rounds))
	for i, round := range rounds {
		values[i] = measuredValue(round, name)
	}
	values = slices.DeleteFunc(values, math.IsNaN)
	if len(values) > 1 && result.Percentiles[name].Percent == 100 {
		return slices.Max(values)
	}
	return typical(values)
}

// measuredValue is NaN if the round lacks the metric, or holds what no measurement could give.
func measuredValue(round *result.Round, name result.MetricName) float64 {
	if v, ok := round.Values[name]; ok && v >= 0 && v <= math.MaxFloat64 {
		return v
	}
	return math.NaN()
}

func anyRound(samples []sample, wanted func(*result.Round) bool) bool {
	return slices.ContainsFunc(samples, func(rounds sample) bool { return slices.ContainsFunc(rounds, wanted) })
}
