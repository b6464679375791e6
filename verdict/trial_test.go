package verdict

import (
	"encoding/csv"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"

	"screen/result"
)

// This file simulates comparisons; calibration_test.go holds them to their rates.

const (
	maxPairs        = 60
	roundsPerLaunch = 3
	defaultRepeat   = 5
)

var threeCells = []result.Cell{{Concurrency: 1}, {Concurrency: 4}, {Concurrency: 8}}

// times are a round's time per token overall, its ITL and its TTFT.
type times [3]float64

var nominal = times{1.0 / 300, 10, 60}

func (t times) by(factors times) times {
	return times{t[0] * factors[0], t[1] * factors[1], t[2] * factors[2]}
}

func all(factor float64) times { return times{factor, factor, factor} }

// A machine starts a trial, and returns the times of its consecutive rounds.
type machine func(*rand.Rand) func() times

// recorded replays a real, unchanged llama-server from a random round on.
func recorded(t *testing.T) machine {
	file, err := os.Open("testdata/aa-rounds.csv")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	records, err := csv.NewReader(file).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	trace := make([]times, len(records)-1)
	for i, record := range records[1:] {
		for j, field := range record[2:5] {
			if trace[i][j], err = strconv.ParseFloat(field, 64); err != nil {
				t.Fatal(err)
			}
		}
		trace[i][0] = 1 / trace[i][0]
	}
	return func(random *rand.Rand) func() times {
		at := random.IntN(len(trace))
		return func() times {
			at++
			return trace[at%len(trace)]
		}
	}
}

// gaussian varies each metric on its own.
func gaussian(deviation float64) machine {
	return func(random *rand.Rand) func() times {
		return func() times {
			t := nominal
			for i := range t {
				t[i] *= math.Exp(deviation * random.NormFloat64())
			}
			return t
		}
	}
}

// wandering adds a random walk with the given step a round.
func (m machine) wandering(step float64) machine {
	return func(random *rand.Rand) func() times {
		next, level := m(random), 0.0
		return func() times {
			level += step * random.NormFloat64()
			return next().by(all(math.Exp(level)))
		}
	}
}

// stalling slows a share of the rounds, whichever side they belong to.
func (m machine) stalling(share, factor float64) machine {
	return func(random *rand.Rand) func() times {
		next, stall := m(random), stalls(share, factor)
		return func() times { return next().by(stall(random, result.Cell{})) }
	}
}

// A change gives the factors on the times of one round of B.
type change func(*rand.Rand, result.Cell) times

func loss(share float64) change {
	return func(*rand.Rand, result.Cell) times { return all(1 / (1 - share)) }
}

// itlAtMargin is the hardest case not to pass: one metric, worse by just its margin.
func itlAtMargin(*rand.Rand, result.Cell) times { return times{1, 1.05, 1} }

func stalls(share, factor float64) change {
	return func(random *rand.Rand, _ result.Cell) times {
		if random.Float64() < share {
			return all(factor)
		}
		return all(1)
	}
}

func (c change) inOneCell() change {
	return func(random *rand.Rand, cell result.Cell) times {
		if cell != threeCells[1] {
			return all(1)
		}
		return c(random, cell)
	}
}

// A trial is one simulated comparison.
type trial struct {
	random *rand.Rand
	next   func() times
	change change
	a, b   *result.Run
}

func (t *trial) measure(run *result.Run, cell result.Cell, repeat, launch int, factor float64) {
	measured := t.next().by(all(factor))
	if run == t.b {
		measured = measured.by(t.change(t.random, cell))
	}
	run.Rounds = append(run.Rounds, roundOf(cell, repeat, measured))
	run.Rounds[len(run.Rounds)-1].Launch = launch
}

func roundOf(cell result.Cell, repeat int, t times) result.Round {
	return result.Round{Cell: cell, Repeat: repeat, NRequests: 8, NOK: 8, Values: result.Values{
		result.Throughput: 1 / t[0], result.ITLP50: t[1], result.TTFTP50: t[2], result.OutputTokens: 32, result.PromptTokens: 256,
	}}
}

func (t *trial) inRandomOrder() [2]*result.Run {
	if t.random.IntN(2) == 0 {
		return [2]*result.Run{t.a, t.b}
	}
	return [2]*result.Run{t.b, t.a}
}

// A protocol measures both sides, and returns the samples that its longest cell took.
type protocol func(*trial) int

func separately(t *trial) int {
	for _, run := range t.inRandomOrder() {
		for repeat := range defaultRepeat {
			for _, cell := range threeCells {
				t.measure(run, cell, repeat, 0, 1)
			}
		}
	}
	return defaultRepeat
}

// inPairs looks once per pass over the open cells. Cells do not affect each
// other, so a look after every pair would decide the same, only sooner.
func inPairs(t *trial) int {
	markPaired(t.a, t.b, false)
	pairs := 0
	for open := threeCells; len(open) > 0 && pairs < maxPairs; pairs++ {
		for _, cell := range open {
			for _, run := range t.inRandomOrder() {
				t.measure(run, cell, pairs, 0, 1)
			}
		}
		open = Open(t.a, t.b, Options{})
	}
	return pairs
}

// inLaunches gives each launch a speed of its own, with the given deviation.
func inLaunches(deviation float64) protocol {
	return func(t *trial) int {
		markPaired(t.a, t.b, true)
		launches := 0
		for open := threeCells; len(open) > 0 && launches < maxPairs/roundsPerLaunch; launches++ {
			for _, run := range t.inRandomOrder() {
				factor := math.Exp(deviation * t.random.NormFloat64())
				for i := range roundsPerLaunch {
					for _, cell := range open {
						t.measure(run, cell, launches*roundsPerLaunch+i, launches, factor)
					}
				}
			}
			open = Open(t.a, t.b, Options{})
		}
		return launches
	}
}

func markPaired(a, b *result.Run, relaunched bool) {
	a.Pair = &result.Pair{ID: "pair", Side: "A", Relaunched: relaunched}
	b.Pair = &result.Pair{ID: "pair", Side: "B", Relaunched: relaunched}
}

func emptyRun(id string, cells ...result.Cell) *result.Run {
	return &result.Run{Header: result.Header{ID: id, Label: id, Tool: "screen", Cells: cells}, End: result.End{Status: result.Complete}}
}

// An outcome is a trial's verdict and the samples that it took.
type outcome struct {
	verdict Verdict
	samples int
}

type outcomes []outcome

func simulate(trials int, measure protocol, m machine, c change) outcomes {
	ended := make(outcomes, trials)
	a, b := emptyRun("a", threeCells...), emptyRun("b", threeCells...)
	for i := range ended {
		a.Rounds, b.Rounds = a.Rounds[:0], b.Rounds[:0]
		random := rand.New(rand.NewPCG(*seed, uint64(i)))
		ended[i].samples = measure(&trial{random, m(random), c, a, b})
		ended[i].verdict = Compare(side{a}, side{b}, Options{}).Verdict
	}
	return ended
}

// percent is how many trials reached a verdict within so many samples.
func (ended outcomes) percent(verdict Verdict, within int) float64 {
	reached := 0
	for _, o := range ended {
		if o.verdict == verdict && o.samples <= within {
			reached++
		}
	}
	return 100 * float64(reached) / float64(len(ended))
}

func (ended outcomes) medianSamples() int {
	slices.SortFunc(ended, func(x, y outcome) int { return x.samples - y.samples })
	return ended[len(ended)/2].samples
}
