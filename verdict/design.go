package verdict

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/floats"

	"screen/result"
)

// A design is a way of sampling two servers, with the statistics that are sound for it.
// To add one, write its type and have designOf recognise its runs.
type design interface {
	method() Method
	// interleaved reports that the sides were measured alternately, so that the machine's drift cancels.
	interleaved() bool

	// samples groups the rounds that one run has of one cell. It may reorder them.
	samples(rounds sample) []sample
	// occasion identifies when a cell's nth sample was taken.
	occasion(n int, s sample) int
	// spansCells reports that the samples of one occasion share their luck, so that they count once in all cells.
	spansCells() bool
	// matchesRepeats reports that a round counts only if the other side has one with the same Repeat.
	matchesRepeats() bool
	// linedUp reports that the nth samples of the two sides are partners.
	linedUp() bool

	// fewest returns the samples a side below which there is no interval.
	fewest() int
	// gateAlarms is the chance that any gate calls an unchanged server worse.
	gateAlarms() float64
	// lookShare is the share of a risk that the look at n samples may spend, so that all looks together keep to it.
	lookShare(n int) float64
	// bounds returns an interval for mean(b) - mean(a). There are at least the fewest samples.
	bounds(a, b []float64, r rule) (low, high float64)
}

func designOf(a, b side) design {
	pairA, pairB, walks := a[0].Pair, b[0].Pair, walking(a, b)
	switch {
	case len(a) > 1 || len(b) > 1:
		return separateRuns{walking: walks}
	case pairA == nil || pairB == nil || pairA.ID != pairB.ID:
		return separateRounds{walking: walks}
	case pairA.Sliced:
		return slicedPairs{}
	case pairA.Relaunched:
		return launches{walking: walks}
	}
	return pairedRounds{}
}

// walking reports that the rounds of a cell differ in their work, so that only those of the same Repeat compare.
func walking(a, b side) bool {
	return a[0].Config.Rounds == result.Walking && b[0].Config.Rounds == result.Walking
}

// separateRounds is one run a side, one after the other. A sample is a round.
type separateRounds struct {
	separate
	eachRound
	walking bool
}

func (separateRounds) method() Method         { return SeparateRounds }
func (d separateRounds) matchesRepeats() bool { return d.walking }
func (d separateRounds) linedUp() bool        { return d.walking }
func (separateRounds) fewest() int            { return 2 }

// bounds takes the rounds of a long run in blocks. Noise that passes within a block then
// averages out, and only what lasts, as drift does, widens the allowance for drift.
func (d separateRounds) bounds(a, b []float64, r rule) (low, high float64) {
	if max(len(a), len(b)) > mostBlocks {
		r.alarm /= 5 // the narrower allowance holds fewer alarms back on a machine whose speed jumps
	}
	return d.separate.bounds(blockMeans(a), blockMeans(b), r)
}

const mostBlocks = 6

// blockMeans returns the means of a few runs of consecutive samples. They are as nearly equal in length as can be.
func blockMeans(samples []float64) []float64 {
	means := make([]float64, min(mostBlocks, len(samples)))
	for i := range means {
		means[i] = mean(samples[i*len(samples)/len(means) : (i+1)*len(samples)/len(means)])
	}
	// Blocks of unequal length would weigh the samples unequally.
	floats.AddConst(mean(samples)-mean(means), means)
	return means
}

// separateRuns has several runs on a side. A sample is a run. One side may have
// a single run, since the other shows how runs vary.
type separateRuns struct {
	separate
	walking bool
}

func (separateRuns) method() Method                 { return SeparateRuns }
func (separateRuns) samples(rounds sample) []sample { return []sample{rounds} }
func (separateRuns) occasion(n int, _ sample) int   { return n }
func (separateRuns) spansCells() bool               { return true }
func (d separateRuns) matchesRepeats() bool         { return d.walking }
func (separateRuns) linedUp() bool                  { return false }
func (separateRuns) fewest() int                    { return 1 }

// pairedRounds alternates between two running servers. A sample is a round, with its partner of the same Repeat.
type pairedRounds struct {
	alternating
	eachRound
}

// fewestPairs gives a stall that comes now and then a chance to be seen.
const fewestPairs = 6

func (pairedRounds) method() Method       { return PairedRounds }
func (pairedRounds) matchesRepeats() bool { return true }
func (pairedRounds) linedUp() bool        { return true }
func (pairedRounds) fewest() int          { return fewestPairs }

// lookShare is nearly level over the samples that a budget usually allows, as Pocock's boundary is, and then
// falls so that looking can go on for ever. TestLooksTogetherKeepTheRisk checks the constants, for launches too.
func (pairedRounds) lookShare(n int) float64 { return 0.11 / (1 + float64(n)/100) }

// launches starts one server at a time, alternately. A sample is the rounds of one launch.
type launches struct {
	alternating
	walking bool
}

func (launches) method() Method               { return Launches }
func (launches) occasion(_ int, s sample) int { return s[0].Launch }
func (launches) spansCells() bool             { return true }
func (d launches) matchesRepeats() bool       { return d.walking }
func (d launches) linedUp() bool              { return d.walking }
func (launches) fewest() int                  { return 2 }
func (launches) lookShare(n int) float64      { return 0.16 / (1 + float64(n)/10) }

func (launches) samples(rounds sample) (samples []sample) {
	start := 0
	for end := 1; end <= len(rounds); end++ {
		if end == len(rounds) || rounds[end].Launch != rounds[start].Launch {
			samples = append(samples, rounds[start:end])
			start = end
		}
	}
	return samples
}

// eachRound is the part of a design that makes every round a sample of its own.
type eachRound struct{}

func (eachRound) occasion(n int, _ sample) int { return n }
func (eachRound) spansCells() bool             { return false }

func (eachRound) samples(rounds sample) []sample {
	slices.SortStableFunc(rounds, func(x, y *result.Round) int { return cmp.Compare(x.Repeat, y.Repeat) })
	return slices.AppendSeq(make([]sample, 0, len(rounds)), slices.Chunk(rounds, 1))
}

// separate is the statistics of sides that were measured one after the other, and are looked at once.
// Its chance of a false alarm is nominally larger, since the allowance for drift holds most alarms back.
type separate struct{}

func (separate) interleaved() bool     { return false }
func (separate) gateAlarms() float64   { return risk }
func (separate) lookShare(int) float64 { return 1 }

func (separate) bounds(a, b []float64, r rule) (low, high float64) {
	return r.unpairedBounds(a, b, driftShare, quietDrift)
}

// alternating is the statistics of interleaved sides.
type alternating struct{}

func (alternating) interleaved() bool   { return true }
func (alternating) gateAlarms() float64 { return 0.01 }

func (alternating) bounds(a, b []float64, r rule) (low, high float64) {
	// Pairing cancels drift, but halves the degrees of freedom, which a few launches cannot spare.
	if len(a) == len(b) && len(a) >= fewestPairs {
		return r.pairedBounds(a, b, func(float64) float64 { return 0 })
	}
	return r.unpairedBounds(a, b, 0, 0)
}
