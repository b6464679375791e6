package verdict

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// mean is NaN if there are no samples.
func mean(xs []float64) float64 { return stat.Mean(xs, nil) }

// variance is 0 for a single sample.
func variance(xs []float64) float64 {
	if len(xs) < 2 {
		return 0
	}
	return stat.Variance(xs, nil)
}

// typical is the geometric mean, or the plain one if there is a zero. A single value stays exactly as it is.
func typical(xs []float64) float64 {
	if len(xs) < 2 || slices.Contains(xs, 0) {
		return mean(xs)
	}
	return stat.GeometricMean(xs, nil)
}

// sortedMedian sorts xs and returns their median.
func sortedMedian(xs []float64) float64 {
	slices.Sort(xs)
	return stat.Quantile(0.5, stat.Linear, xs, nil)
}

// normalQuantile is the value that a standard normal exceeds with chance alpha.
func normalQuantile(alpha float64) float64 { return -distuv.UnitNormal.Quantile(alpha) }

// quantiles remembers Student's quantiles: one costs more than the rest of a
// row, and every row and look asks for the same few.
var quantiles = struct {
	sync.Mutex
	known map[[2]float64]float64
}{known: map[[2]float64]float64{}}

// studentQuantile is the value that Student's t exceeds with chance alpha.
func studentQuantile(alpha, freedom float64) float64 {
	quantiles.Lock()
	defer quantiles.Unlock()
	key := [2]float64{alpha, freedom}
	t, ok := quantiles.known[key]
	if !ok {
		t = -distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile(alpha)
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
