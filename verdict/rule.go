package verdict

import "math"

const (
	// risk is the chance that one row passes a loss of its margin.
	risk = 0.05
	// guardAlarms is the chance that any row without a gate calls an unchanged server worse.
	guardAlarms = 0.01
	// leaning is the number of standard errors, about 10% by chance, at which a guarded row becomes suspect.
	leaning = 1.3
	// resolution is the relative precision of a histogram. Samples that agree
	// better than this do so by rounding.
	resolution = 0.001
	// quietDrift is how far even a quiet machine moves between two runs, and
	// driftShare the further drift as a share of the deviation between samples.
	quietDrift, driftShare = 0.01, 0.5
	// fewestPairs gives a stall that comes now and then a chance to be seen.
	fewestPairs = 6
	// outlying is how many median deviations from the median make an outlier.
	outlying = 6
)

// A rule turns samples into an interval.
type rule struct {
	method Method
	// walking says that rounds differ in their work, so that only those of the same repeat compare.
	walking bool
	// alarm is one row's chance of a false alarm.
	alarm float64
}

// sharing divides a chance of a false alarm among so many rows.
func (r rule) sharing(alarms float64, rows int) rule {
	r.alarm = alarms / float64(max(1, rows))
	return r
}

// gateAlarms is the chance that any gate calls an unchanged server worse. Separate runs have a
// nominal one that is larger, since their allowance for drift already holds most alarms back.
func (r rule) gateAlarms() float64 {
	if r.interleaved() {
		return 0.01
	}
	return risk
}

// linedUp reports that each sample of B has its own partner in A.
func (r rule) linedUp() bool {
	return r.method == PairedRounds || r.walking && r.method != SeparateRuns
}

// variances returns those of the two sides, and their degrees of freedom. Where rounds
// differ in their work, only what is left after taking partners together is noise.
func (r rule) variances(a, b []float64) (varA, varB, freedom float64) {
	n := min(len(a), len(b))
	switch {
	case n == 1:
		both := variance(a) + variance(b)
		return both, both, float64(len(a) + len(b) - 2)
	case r.linedUp() && len(a) == len(b):
		half := variance(differences(a, b)) / 2
		return half, half, float64(n - 1)
	}
	return variance(a), variance(b), float64(2 * (n - 1))
}

// standardError is that of mean(b) - mean(a), with no allowance for drift.
func (r rule) standardError(a, b []float64) float64 {
	varA, varB, _ := r.variances(a, b)
	return math.Sqrt(varA/float64(len(a)) + varB/float64(len(b)))
}

// leansWorse reports that B's samples are higher than A's by more than usual chance, if not yet beyond doubt.
func (r rule) leansWorse(a, b []float64) bool { return mean(b)-mean(a) > leaning*r.standardError(a, b) }

func differences(a, b []float64) []float64 {
	changes := make([]float64, len(a))
	for i := range changes {
		changes[i] = b[i] - a[i]
	}
	return changes
}

func (r rule) interleaved() bool { return r.method == PairedRounds || r.method == Launches }

// fewest returns the samples a side below which there is no interval.
func (r rule) fewest() int {
	switch r.method {
	case PairedRounds:
		return fewestPairs
	case SeparateRuns:
		return 1 // the side with several runs shows how runs vary
	}
	return 2
}

// fewestWhenQuiet returns the samples that close an interval to within the
// margin when their deviation is a fifth of it, as 1% is of the default.
func (r rule) fewestWhenQuiet() int {
	const margin, deviation = 0.05, 0.01
	for n := r.fewest(); ; n++ {
		a, b := make([]float64, n), make([]float64, n)
		for i := range a {
			b[i] = deviation * float64(1-i%2*2)
		}
		if low, high, _ := r.bounds(a, b, margin); high-low < 2*margin {
			return n
		}
	}
}

// lookShare scales a risk down for the look at n samples, so that all the looks
// together keep to it. It is nearly level, as Pocock's boundary is, over the
// samples that a budget usually allows, and then falls so that looking can go on
// for ever. TestLooksTogetherKeepTheRisk checks the constants.
func (r rule) lookShare(n int) float64 {
	switch r.method {
	case PairedRounds:
		return 0.11 / (1 + float64(n)/100)
	case Launches:
		return 0.16 / (1 + float64(n)/10)
	}
	return 1
}

// reach returns how far an interval extends from its estimate. An interval that
// clears the margin must also clear zero at the risk that all rows share.
func (r rule) reach(margin float64, at func(alpha float64) float64) float64 {
	return max(at(risk), at(r.alarm)-margin)
}

// bounds returns an interval for mean(b) - mean(a), unless samples are too few.
func (r rule) bounds(a, b []float64, margin float64) (low, high float64, ok bool) {
	n := min(len(a), len(b))
	if n < r.fewest() || len(a)+len(b) < 3 {
		return 0, 0, false
	}
	// Pairing cancels drift, but halves the degrees of freedom, which a few launches cannot spare.
	if r.interleaved() && n >= fewestPairs && len(a) == len(b) {
		low, high = r.pairedBounds(a, b, margin)
		return low, high, true
	}
	varA, varB, freedom := r.variances(a, b)
	varA, varB = max(varA, resolution*resolution), max(varB, resolution*resolution)
	noise, drift := varA/float64(len(a))+varB/float64(len(b)), 0.0
	if !r.interleaved() {
		// Drift does not average out, however many samples each side has.
		noise, drift = noise+driftShare*driftShare*(varA+varB)/2, quietDrift
	}
	reach := r.reach(margin, func(alpha float64) float64 {
		return math.Hypot(studentQuantile(alpha*r.lookShare(n), freedom)*math.Sqrt(noise), normalQuantile(alpha)*drift)
	})
	change := mean(b) - mean(a)
	return change - reach, change + reach, true
}

// pairedBounds tightens each bound, if it can, by pulling in the outliers on the
// far side. That moves the mean towards the bound, so it holds for the mean of all
// pairs: a stall in A does not hold up a pass, and one in B is never trimmed away.
func (r rule) pairedBounds(a, b []float64, margin float64) (low, high float64) {
	n := len(a)
	changes, work := differences(a, b), make([]float64, n)
	middle := median(changes) // sorts them
	for i, change := range changes {
		work[i] = math.Abs(change - middle)
	}
	fence := max(outlying*median(work), margin)
	bound := func(sign, fence float64) float64 {
		for i, change := range changes {
			work[i] = max(sign*change, sign*middle-fence)
		}
		standardError := max(math.Sqrt(variance(work)), resolution) / math.Sqrt(float64(n))
		return sign * (mean(work) + r.reach(margin, func(alpha float64) float64 {
			return studentQuantile(alpha*r.lookShare(n), float64(n-1)) * standardError
		}))
	}
	low, high = bound(-1, math.Inf(1)), bound(1, math.Inf(1))
	if changes[n-1] > middle+fence {
		low = max(low, bound(-1, fence))
	}
	if changes[0] < middle-fence {
		high = min(high, bound(1, fence))
	}
	return low, high
}
