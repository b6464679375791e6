package verdict

import (
	"math"
	"slices"
)

// slicedPairs runs two launched servers in alternating slices of time, and launches both anew now and then.
// A sample is a round, with its partner. Pairs are then so precise that the difference between two launches shows.
type slicedPairs struct{ pairedRounds }

func (slicedPairs) method() Method { return SlicedPairs }

func (slicedPairs) bounds(a, b []float64, r rule) (low, high float64) {
	standardError, count := launchError(differences(a, b), r.launches)
	// Each launch is one more chance of luck, so it may take only a share of the risk.
	look := 0.8 / (1 + count)
	return r.pairedBounds(a, b, func(alpha float64) float64 { return normalQuantile(alpha*look) * standardError })
}

const (
	// usualLaunchDeviation is that of the change between two launches of one program.
	usualLaunchDeviation = 0.015
	// usualLaunchWeight is the number of launches that it counts as, beside those of the comparison.
	usualLaunchWeight = 4
)

// launchError returns what launches add to the standard error of the mean change, and how many there were.
// It takes the launch of each change.
func launchError(changes []float64, launches []int) (standardError, count float64) {
	var means []float64
	var squares, weights, inverseSizes float64
	for from := 0; from < len(changes); {
		n := slices.IndexFunc(launches[from:], func(l int) bool { return l != launches[from] })
		if n < 0 {
			n = len(changes) - from
		}
		inLaunch, share := changes[from:from+n], float64(n)/float64(len(changes))
		means = append(means, mean(inLaunch))
		squares += float64(n-1) * variance(inLaunch)
		weights += share * share
		inverseSizes += 1 / float64(n)
		from += n
	}
	count = float64(len(means))
	withinLaunches := squares / max(1, float64(len(changes))-count)
	seen := max(0, variance(means)-withinLaunches*inverseSizes/count)
	usual := usualLaunchDeviation * usualLaunchDeviation
	return math.Sqrt(weights * (usualLaunchWeight*usual + (count-1)*seen) / (usualLaunchWeight + count - 1)), count
}
