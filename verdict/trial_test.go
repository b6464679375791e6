package verdict

import (
	"math"
	"math/rand/v2"
	"slices"

	"screen/result"
)

// This file simulates comparisons on the machines of noise_test.go; calibration_test.go holds them to their rates.

const (
	maxPairs        = 60
	roundsPerLaunch = 3
	defaultRepeat   = 5
)

var threeCells = []result.Cell{
	{Load: result.Concurrency(1)}, {Load: result.Concurrency(4)}, {Load: result.Concurrency(8)},
}

// A trial is one simulated comparison.
type trial struct {
	random *rand.Rand
	next   func(result.Cell) played
	change change
	gates  []result.Gate
	a, b   *result.Run
}

func (t *trial) measure(run *result.Run, cell result.Cell, repeat, launch int, factor float64) {
	round := t.next(cell)
	if run.Config.OneWave {
		round.requests = round.requests[:len(round.requests)/2]
	}
	round.slow(factor)
	if run == t.b {
		t.change(t.random, &round)
	}
	run.Rounds = append(run.Rounds, round.recorded(repeat, launch, run.Config.SLO))
}

func (t *trial) inRandomOrder() [2]*result.Run {
	if t.random.IntN(2) == 0 {
		return [2]*result.Run{t.a, t.b}
	}
	return [2]*result.Run{t.b, t.a}
}

// A protocol measures both sides, and returns the samples that its longest cell took.
type protocol func(*trial) int

func separately(t *trial) int { return inSweepsOf(defaultRepeat)(t) }

func inSweepsOf(rounds int) protocol {
	return func(t *trial) int {
		for _, run := range t.inRandomOrder() {
			for repeat := range rounds {
				for _, cell := range run.Cells {
					t.measure(run, cell, repeat, 0, 1)
				}
			}
		}
		return rounds
	}
}

// inPairs looks after every pair, as ab does.
func inPairs(t *trial) int {
	markPaired(t.a, t.b, false)
	return t.measurePairs(func(cell result.Cell, repeat int) {
		for _, run := range t.inRandomOrder() {
			t.measure(run, cell, repeat, 0, 1)
		}
	})
}

// inSlices has rounds of one wave, and launches both sides anew after so many pairs.
// Each launch has a speed of its own, with the given deviation.
func inSlices(deviation float64, pairsPerLaunch int) protocol {
	return func(t *trial) int {
		markPaired(t.a, t.b, false)
		runs, measured := []*result.Run{t.a, t.b}, 0
		for _, run := range runs {
			run.Pair.Sliced, run.Config.OneWave = true, true
		}
		var factors [2]float64
		return t.measurePairs(func(cell result.Cell, repeat int) {
			for i, run := range runs {
				if measured%pairsPerLaunch == 0 {
					factors[i] = math.Exp(deviation * t.random.NormFloat64())
				}
				t.measure(run, cell, repeat, measured/pairsPerLaunch, factors[i])
			}
			measured++
		})
	}
}

func (t *trial) measurePairs(measurePair func(cell result.Cell, repeat int)) int {
	monitor := Monitor{Gates: t.gates}
	pairs, most := map[result.Cell]int{}, 0
	for open, next := t.a.Cells, 0; len(open) > 0; next++ {
		cell := t.a.Cells[next%len(t.a.Cells)]
		if !slices.Contains(open, cell) {
			continue
		}
		if pairs[cell] == maxPairs {
			break
		}
		measurePair(cell, pairs[cell])
		pairs[cell]++
		most, open = max(most, pairs[cell]), openCells(&monitor, t.a, t.b)
	}
	return most
}

// inLaunches gives each launch a speed of its own, with the given deviation.
func inLaunches(deviation float64) protocol {
	return func(t *trial) int {
		markPaired(t.a, t.b, true)
		launches := 0
		monitor := Monitor{Gates: t.gates}
		for open := t.a.Cells; len(open) > 0 && launches < maxPairs/roundsPerLaunch; launches++ {
			for _, run := range t.inRandomOrder() {
				factor := math.Exp(deviation * t.random.NormFloat64())
				for i := range roundsPerLaunch {
					for _, cell := range open {
						t.measure(run, cell, launches*roundsPerLaunch+i, launches, factor)
					}
				}
			}
			open = openCells(&monitor, t.a, t.b)
		}
		return launches
	}
}

func markPaired(a, b *result.Run, relaunched bool) {
	a.Pair = &result.Pair{ID: "pair", Side: "A", Relaunched: relaunched}
	b.Pair = &result.Pair{ID: "pair", Side: "B", Relaunched: relaunched}
}

func emptyRun(id string, cells ...result.Cell) *result.Run {
	header := result.Header{ID: id, Label: id, Tool: "screen", Cells: cells}
	return &result.Run{Header: header, Status: result.Complete}
}

// An outcome is what a trial came to, and the samples that it took.
type outcome struct {
	verdict Verdict
	// worse says that any row was called so, also one that decides nothing.
	worse, onlyNoise bool
	samples          int
}

type outcomes []outcome

func simulate(trials int, measure protocol, s scenario) outcomes {
	ended := make(outcomes, trials)
	for i := range ended {
		a, b := emptyRun("a", s.cells...), emptyRun("b", s.cells...)
		a.Config.SLO, b.Config.SLO = s.slo, s.slo
		random := rand.New(rand.NewPCG(*seed, uint64(i)))
		samples := measure(&trial{random, s.machine(random), s.change, s.gates, a, b})
		c := compareSides(side{a}, side{b}, Options{Gates: s.gates})
		worse := slices.ContainsFunc(c.Rows, func(r Row) bool { return r.Finding == Worse })
		ended[i] = outcome{c.Verdict, worse || c.Verdict == Regression, c.OnlyNoise, samples}
	}
	return ended
}

// percent is how many trials came to something within so many samples.
func (ended outcomes) percent(cameTo func(outcome) bool, within int) float64 {
	reached := 0
	for _, o := range ended {
		if cameTo(o) && o.samples <= within {
			reached++
		}
	}
	return 100 * float64(reached) / float64(len(ended))
}

func (ended outcomes) medianSamples() int {
	slices.SortFunc(ended, func(x, y outcome) int { return x.samples - y.samples })
	return ended[len(ended)/2].samples
}
