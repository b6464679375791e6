package verdict

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/mathext"
)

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

// normalQuantile is the value that a standard normal exceeds with chance alpha.
func normalQuantile(alpha float64) float64 { return math.Sqrt2 * math.Erfcinv(2*alpha) }

// quantiles remembers Student's quantiles: one costs more than the rest of a
// row, and every row and look asks for the same few.
var quantiles = struct {
	sync.Mutex
	known map[[2]float64]float64
}{known: map[[2]float64]float64{}}

func studentQuantile(alpha, freedom float64) float64 {
	quantiles.Lock()
	defer quantiles.Unlock()
	key := [2]float64{alpha, freedom}
	t, ok := quantiles.known[key]
	if !ok {
		x := mathext.InvRegIncBeta(freedom/2, 0.5, 2*alpha)
		t = math.Sqrt(freedom * (1 - x) / x)
		quantiles.known[key] = t
	}
	return t
}

// finite returns nil for what JSON cannot hold.
func finite(v float64) *float64 {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return nil
	}
	return &v
}
