package verdict

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

const (
	// risk is the chance that one row passes a loss of its margin.
	risk = 0.05
	// guardAlarms is the chance that any row without a gate calls an unchanged server worse.
	guardAlarms = 0.01
	// leaning is the number of standard errors, about 10% by chance, at which a guarded row becomes suspect.
	leaning = 1.3
	// resolution is the relative precision of a histogram. Samples that agree better than this do so by rounding.
	resolution = 0.001
	// quietDrift is how far even a quiet machine moves between two runs, and
	// driftShare is the further drift as a share of the deviation between samples.
	quietDrift, driftShare = 0.01, 0.5
	// outlying is how many median deviations from the median make an outlier.
	outlying = 6
)

// A rule turns the samples of one row into an interval.
type rule struct {
	design design
	// margin is the tolerated loss, on the scale of the samples.
	margin float64
	// alarm is the row's chance of a false alarm.
	alarm float64
	// launches says in which launch of B each sample was taken, if the samples are pairs.
	launches []int
}

// bounds returns an interval for mean(b) - mean(a), unless samples are too few.
func (r rule) bounds(a, b []float64) (low, high float64, ok bool) {
	if min(len(a), len(b)) < r.design.fewest() || len(a)+len(b) < 3 {
		return 0, 0, false
	}
	low, high = r.design.bounds(a, b, r)
	return low, high, true
}

// reach returns how far an interval extends from its estimate, given how far it would at any one risk.
// It is widened until clearing the margin also means clearing zero at the row's chance of a false alarm.
func (r rule) reach(at func(alpha float64) float64) float64 {
	return max(at(risk), at(r.alarm)-r.margin)
}

// unpairedBounds is Student's interval for two means, widened for drift, which no number of samples averages out.
// The drift is a share of the deviation between samples, and a fixed amount besides.
func (r rule) unpairedBounds(a, b []float64, share, fixed float64) (low, high float64) {
	varA, varB, freedom := variances(r.design, a, b)
	varA, varB = max(varA, resolution*resolution), max(varB, resolution*resolution)
	deviation := math.Sqrt(varA/float64(len(a)) + varB/float64(len(b)) + share*share*(varA+varB)/2)
	look := r.design.lookShare(min(len(a), len(b)))
	reach := r.reach(func(alpha float64) float64 {
		return math.Hypot(studentQuantile(alpha*look, freedom)*deviation, normalQuantile(alpha)*fixed)
	})
	change := mean(b) - mean(a)
	return change - reach, change + reach
}

// pairedBounds is Student's interval for the differences of pairs. The upper bound is also computed with unusually
// low differences raised to a fence, and the tighter result is used. Raising them can only raise the mean, so the
// bound still holds for all pairs. The lower bound mirrors this. So a stall in A does not hold up a pass, and a
// stall in B is never trimmed in favour of one. lasting is the reach, at a risk, of noise that the pairs do not show.
func (r rule) pairedBounds(a, b []float64, lasting func(alpha float64) float64) (low, high float64) {
	n := len(a)
	changes, scratch := differences(a, b), make([]float64, n)
	middle := sortedMedian(changes)
	for i, change := range changes {
		scratch[i] = math.Abs(change - middle)
	}
	fence := max(outlying*sortedMedian(scratch), r.margin)
	look := r.design.lookShare(n)

	const lower, upper = -1, 1
	bound := func(sign, fence float64) float64 {
		for i, change := range changes {
			scratch[i] = max(sign*change, sign*middle-fence)
		}
		standardError := max(math.Sqrt(variance(scratch)), resolution) / math.Sqrt(float64(n))
		reach := r.reach(func(alpha float64) float64 {
			return math.Hypot(studentQuantile(alpha*look, float64(n-1))*standardError, lasting(alpha))
		})
		return sign * (mean(scratch) + reach)
	}
	low, high = bound(lower, math.Inf(1)), bound(upper, math.Inf(1))
	if changes[n-1] > middle+fence {
		low = max(low, bound(lower, fence))
	}
	if changes[0] < middle-fence {
		high = min(high, bound(upper, fence))
	}
	return low, high
}

func differences(a, b []float64) []float64 { return floats.SubTo(make([]float64, len(a)), b, a) }

// variances returns those of the two sides, and their degrees of freedom. A lone sample is taken to vary as the
// other side's do. Where samples have partners, what the partners have in common is not noise.
func variances(d design, a, b []float64) (varA, varB, freedom float64) {
	n := min(len(a), len(b))
	switch {
	case n == 1:
		both := variance(a) + variance(b)
		return both, both, float64(len(a) + len(b) - 2)
	case d.linedUp() && len(a) == len(b):
		half := variance(differences(a, b)) / 2
		return half, half, float64(n - 1)
	}
	return variance(a), variance(b), float64(2 * (n - 1))
}

// standardError is that of mean(b) - mean(a), with no allowance for drift.
func standardError(d design, a, b []float64) float64 {
	varA, varB, _ := variances(d, a, b)
	return math.Sqrt(varA/float64(len(a)) + varB/float64(len(b)))
}
