package verdict

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"

	"screen/result"
)

const (
	// risk is the chance that one row passes a loss of its margin, and also the
	// chance that any row at all calls an unchanged server worse.
	risk = 0.05
	// resolution is the relative precision of a histogram. Samples that agree
	// better than this do so by rounding.
	resolution = 0.001
	// quietDrift is how far even a quiet machine moves between two runs, and
	// driftShare the further drift as a share of the deviation between samples.
	quietDrift, driftShare = 0.01, 0.5
	// mixture tunes at how many pairs the sequential bound is tightest.
	mixture = 2
	// fewestPairs gives a stall that comes now and then a chance to be seen.
	fewestPairs = 5
	// outlying is how many median deviations from the median make an outlier.
	outlying = 3
	// knownDeviation stands for infinite degrees of freedom.
	knownDeviation = 1e4
)

// A rule turns samples into an interval.
type rule struct {
	method Method
	// family is the number of rows that could raise a false alarm.
	family float64
}

func newRule(method Method, cells int, gates []result.Gate) rule {
	return rule{method, float64(max(1, cells*len(gates)))}
}

func (r rule) interleaved() bool { return r.method == PairedRounds || r.method == Launches }

// fewest returns the samples a side below which there is no interval.
func (r rule) fewest() int {
	switch r.method {
	case PairedRounds:
		n := fewestPairs
		for math.IsInf(r.critical(risk/r.family, n, float64(n-1)), 1) {
			n++
		}
		return n
	case SeparateRuns:
		return 1 // the side with several runs shows how runs vary
	}
	return 2
}

// critical returns the standard errors that a mean of n samples exceeds with
// chance alpha. For interleaved methods that chance covers every look together.
func (r rule) critical(alpha float64, n int, freedom float64) float64 {
	switch r.method {
	case PairedRounds:
		// Where the likelihood ratio of a normal mixture over effect sizes reaches 1/alpha.
		spread := 1 + mixture*float64(n)
		ratio := math.Pow(math.Sqrt(spread)/(2*alpha), 2/(freedom+1))
		if ratio >= spread {
			return math.Inf(1)
		}
		return math.Sqrt(freedom * (ratio - 1) / (1 - ratio/spread))
	case Launches:
		alpha *= launchShare(n)
	}
	x := mathext.InvRegIncBeta(freedom/2, 0.5, 2*alpha) // Student's quantile
	return math.Sqrt(freedom * (1 - x) / x)
}

// launchShare is the part of the risk spent on the look at n launches a side.
// The parts sum to 1, and come early because a launch can take minutes.
func launchShare(n int) float64 {
	if n <= 2 {
		return 0.2
	}
	return 0.8 / float64((n-2)*(n-1))
}

// reach returns how far an interval extends from its estimate. An interval that
// clears the margin must also clear zero at the risk that all rows share.
func (r rule) reach(margin float64, at func(alpha float64) float64) float64 {
	return max(at(risk), at(risk/r.family)-margin)
}

// bounds returns an interval for mean(b) - mean(a), unless samples are too few.
func (r rule) bounds(a, b []float64, margin float64) (low, high float64, ok bool) {
	n := min(len(a), len(b))
	if n < r.fewest() || len(a)+len(b) < 3 {
		return 0, 0, false
	}
	if r.method == PairedRounds {
		low, high = r.pairedBounds(a, b, margin)
		return low, high, true
	}
	varA, varB, freedom := variance(a), variance(b), float64(2*(n-1))
	if n == 1 {
		varA, varB, freedom = varA+varB, varA+varB, float64(len(a)+len(b)-2)
	}
	varA, varB = max(varA, resolution*resolution), max(varB, resolution*resolution)
	noise, drift := varA/float64(len(a))+varB/float64(len(b)), 0.0
	if !r.interleaved() {
		// Drift does not average out, however many samples each side has.
		noise, drift = noise+driftShare*driftShare*(varA+varB)/2, quietDrift
	}
	reach := r.reach(margin, func(alpha float64) float64 {
		return math.Hypot(r.critical(alpha, n, freedom)*math.Sqrt(noise), normalQuantile(alpha)*drift)
	})
	change := mean(b) - mean(a)
	return change - reach, change + reach, true
}

// pairedBounds pulls in, for each bound, only the outliers on the far side. That
// moves the mean towards the bound, so it holds for the mean of all the pairs:
// a stall in A does not hold up a pass, and a stall in B is never trimmed away.
func (r rule) pairedBounds(a, b []float64, margin float64) (low, high float64) {
	n := len(a)
	changes, work := make([]float64, n), make([]float64, n)
	for i := range changes {
		changes[i] = b[i] - a[i]
	}
	middle := median(changes)
	for i, change := range changes {
		work[i] = math.Abs(change - middle)
	}
	fence := max(outlying*median(work), margin)
	bound := func(sign float64) float64 {
		for i, change := range changes {
			work[i] = max(sign*change, sign*middle-fence)
		}
		standardError := max(math.Sqrt(variance(work)), resolution) / math.Sqrt(float64(n))
		return sign * (mean(work) + r.reach(margin, func(alpha float64) float64 {
			return r.critical(alpha, n, float64(n-1)) * standardError
		}))
	}
	return bound(-1), bound(1)
}

func mean(xs []float64) float64 {
	sum := 0.0
	for _, x := range xs {
		sum += x
	}
	return sum / float64(len(xs))
}

// variance is 0 for a single sample.
func variance(xs []float64) float64 {
	middle, sum := mean(xs), 0.0
	for _, x := range xs {
		sum += (x - middle) * (x - middle)
	}
	return sum / float64(max(1, len(xs)-1))
}

// median sorts xs.
func median(xs []float64) float64 {
	slices.Sort(xs)
	return (xs[(len(xs)-1)/2] + xs[len(xs)/2]) / 2
}

func normalQuantile(alpha float64) float64 { return math.Sqrt2 * math.Erfcinv(2*alpha) }
