package verdict

import (
	"math"
	"math/rand/v2"
	"testing"
)

// With no true change, a bound may exclude zero at some look in at most the share risk of trials.
func TestLooksTogetherKeepTheRisk(t *testing.T) {
	if testing.Short() {
		t.Skip("thousands of trials on one goroutine")
	}
	const trials, looks = 20000, 1000
	for _, d := range []design{pairedRounds{}, launches{}} {
		r, method := rule{design: d, alarm: risk}, d.method()
		critical := make([]float64, looks+1)
		for n := fewestPairs; n <= looks; n++ {
			critical[n] = studentQuantile(risk*d.lookShare(n), float64(n-1))
		}
		random := rand.New(rand.NewPCG(*seed, 0))
		crosses := func() bool {
			var a, b []float64
			var sum, squares float64
			for n := 1; n <= looks; n++ {
				x, y := random.NormFloat64(), random.NormFloat64()
				sum, squares = sum+y-x, squares+(y-x)*(y-x)
				if n < fewestPairs {
					a, b = append(a, x), append(b, y)
					if low, _, ok := r.bounds(a, b); ok && low > 0 {
						return true
					}
				} else if count := float64(n); sum > critical[n]*math.Sqrt((count*squares-sum*sum)/(count-1)) {
					return true
				}
			}
			return false
		}
		crossed := 0
		for range trials {
			if crosses() {
				crossed++
			}
		}
		share := float64(crossed) / trials
		t.Logf("%s: %.2f%% within %d looks", method, 100*share, looks)
		if share > risk || share < risk/2 {
			t.Errorf("%s: crossed in %.2f%% of trials, want just under %g%%", method, 100*share, 100*risk)
		}
	}
}
