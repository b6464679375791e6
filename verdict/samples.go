package verdict

import (
	"cmp"
	"math"
	"slices"

	"screen/result"
)

// A sample is the rounds that count as one observation: a round, a launch or a run.
type sample []*result.Round

// A series is what one side measured in one cell.
type series struct {
	result.Cell
	// all has every sample. Starving the client spoils times, but fails no request.
	all []sample
	// sound has the samples whose times count. Those of pairs line up.
	sound []sample
	// pooled is the sound rounds as one.
	pooled result.Round
	// kept counts the rounds in sound. Those left out were starved, or are unmatched on the other side.
	kept, starved, unmatched    int
	requests, succeeded, failed int
	buffered, overloaded        bool
}

// newSeries takes the rounds of a cell, run by run.
func newSeries(cell result.Cell, runs []sample, method Method) series {
	s := series{Cell: cell}
	for _, rounds := range runs {
		if method == PairedRounds || method == SeparateRounds {
			slices.SortStableFunc(rounds, func(x, y *result.Round) int { return cmp.Compare(x.Repeat, y.Repeat) })
		}
		s.all = slices.Grow(s.all, len(rounds))
		start := 0
		for i, round := range rounds {
			s.requests += round.NRequests
			s.succeeded += round.NOK
			s.failed += round.NErrors
			s.buffered = s.buffered || round.Buffered && !isStarved(round)
			s.overloaded = s.overloaded || round.Overloaded
			if end := i + 1; end == len(rounds) || !sameSample(method, round, rounds[end]) {
				s.all, start = append(s.all, rounds[start:end]), end
			}
		}
	}
	s.sound = make([]sample, 0, len(s.all))
	return s
}

func sameSample(method Method, x, y *result.Round) bool {
	return method == SeparateRuns || method == Launches && x.Launch == y.Launch
}

func isStarved(r *result.Round) bool { return r.Starved != "" }

// keepUnstarved fills sound with the rounds that were not starved.
func (s *series) keepUnstarved() {
	s.keep(func(r *result.Round) (starved, matched bool) { return isStarved(r), true })
}

// keepMatching fills sound with the rounds whose repeat both sides have, and neither was starved in.
func (s *series) keepMatching(other *series) {
	soundInOther := make(map[int]bool, len(other.all))
	for _, rounds := range other.all {
		for _, r := range rounds {
			soundInOther[r.Repeat] = soundInOther[r.Repeat] || !isStarved(r)
		}
	}
	s.keep(func(r *result.Round) (starved, matched bool) {
		sound, matched := soundInOther[r.Repeat]
		return isStarved(r) || !sound, matched
	})
}

func (s *series) keep(standing func(*result.Round) (starved, matched bool)) {
	kept := make(sample, 0, len(s.all))
	for _, rounds := range s.all {
		from := len(kept)
		for _, r := range rounds {
			switch starved, matched := standing(r); {
			case !matched:
				s.unmatched++
			case starved:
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

func (s *series) works() bool { return s.succeeded > 0 }

// values returns a metric for each sound sample, NaN where it was not measured.
func (s *series) values(name result.MetricName) []float64 {
	values := make([]float64, len(s.sound))
	for i, rounds := range s.sound {
		values[i] = rounds.value(name)
	}
	return values
}

// value is the typical round's, or the highest if the metric is a maximum. It is NaN if not measured.
func (rounds sample) value(name result.MetricName) float64 {
	within := make([]float64, 0, 8)
	for _, round := range rounds {
		if v, ok := round.Values[name]; ok && v >= 0 && v <= math.MaxFloat64 {
			within = append(within, v)
		}
	}
	if len(within) > 1 && result.Percentiles[name].Percent == 100 {
		return slices.Max(within)
	}
	return typical(within)
}

// figure returns a metric of the pooled rounds, or nil if none of the samples measured it.
func (s *series) figure(name result.MetricName, samples []float64) *float64 {
	if v, ok := s.pooled.Values[name]; ok && v >= 0 && len(samples) > 0 {
		return &v
	}
	return nil
}

// measured returns the values that are numbers, in place.
func measured(values []float64) []float64 { return slices.DeleteFunc(values, math.IsNaN) }

// typical is the geometric mean, the plain one if there is a zero, or NaN of nothing.
func typical(values []float64) float64 {
	if len(values) < 2 || slices.Contains(values, 0) {
		return mean(values)
	}
	sum := 0.0
	for _, v := range values {
		sum += math.Log(v)
	}
	return math.Exp(sum / float64(len(values)))
}

// lastError returns a message of the last round that has one.
func (s *series) lastError() string {
	for _, rounds := range slices.Backward(s.all) {
		for _, round := range slices.Backward(rounds) {
			if len(round.Errors) > 0 {
				return round.Errors[0]
			}
		}
	}
	return ""
}
