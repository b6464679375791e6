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

// sortedMedian sorts xs and returns their median.
func sortedMedian(xs []float64) float64 {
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

func differences(a, b []float64) []float64 {
	changes := make([]float64, len(a))
	for i := range changes {
		changes[i] = b[i] - a[i]
	}
	return changes
}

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
