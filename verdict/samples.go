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
	// starved and kept count the rounds left out of sound and in it.
	starved, kept               int
	requests, succeeded, failed int
	buffered, overloaded        bool
}

// newSeries takes the rounds of a cell, run by run.
func newSeries(cell result.Cell, runs []sample, method Method) series {
	s := series{Cell: cell}
	for _, rounds := range runs {
		if method == PairedRounds {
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

// dropStarved fills sound with whatever rounds of each sample were not starved.
func (s *series) dropStarved() {
	for _, rounds := range s.all {
		left := slices.DeleteFunc(slices.Clone(rounds), isStarved)
		s.starved += len(rounds) - len(left)
		s.keep(left)
	}
}

// pairUp fills sound with the pairs of which neither round was starved.
func pairUp(a, b *series) {
	for i, j := 0, 0; i < len(a.all) && j < len(b.all); {
		x, y := a.all[i][0], b.all[j][0]
		switch {
		case x.Repeat != y.Repeat:
		case isStarved(x) || isStarved(y):
			a.starved++
			b.starved++
		default:
			a.keep(a.all[i])
			b.keep(b.all[j])
		}
		if x.Repeat <= y.Repeat {
			i++
		}
		if y.Repeat <= x.Repeat {
			j++
		}
	}
}

func (s *series) keep(rounds sample) {
	if len(rounds) > 0 {
		s.sound = append(s.sound, rounds)
		s.kept += len(rounds)
	}
}

func (s *series) works() bool { return s.succeeded > 0 }

// values returns a metric for each sound sample, NaN where it was not measured.
func (s *series) values(name result.MetricName) []float64 {
	values := make([]float64, len(s.sound))
	var within []float64
	for i, rounds := range s.sound {
		within = within[:0]
		for _, round := range rounds {
			if v, ok := round.Values[name]; ok && v >= 0 && v <= math.MaxFloat64 {
				within = append(within, v)
			}
		}
		values[i] = typical(within)
	}
	return values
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
