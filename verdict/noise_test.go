package verdict

import (
	"encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"
	"time"

	"screen/result"
)

// This file simulates rounds request by request: the noise of a machine, and the ways in which a B can be worse.

const replyTokens = 32

// times are a round's time per token overall, its ITL and its TTFT.
type times [3]float64

var nominal = times{1.0 / 300, 10, 60}

func (t times) by(factors times) times {
	return times{t[0] * factors[0], t[1] * factors[1], t[2] * factors[2]}
}

func all(factor float64) times { return times{factor, factor, factor} }

// A request has its times in milliseconds. pause is added to one gap, and late follows the last chunk.
type request struct {
	ttft, itl, pause, late float64
	failed, cut, collapsed bool
}

// played is a round before it is recorded. What happens to single requests leaves
// perToken alone, as under a fixed rate, so that throughput gives nothing away.
type played struct {
	cell     result.Cell
	perToken float64
	// gapTail is the ratio of the longest tenth of gaps to the ITL.
	gapTail  float64
	requests []request
}

// play has the default number of requests, which scatter a little around the round's times.
func play(random *rand.Rand, cell result.Cell, t times) played {
	p := played{cell, t[0], 1.1, make([]request, max(4, 2*int(cell.Load.LevelOf(result.ClosedLoop))))}
	for i := range p.requests {
		p.requests[i].ttft = t[2] * math.Exp(0.02*random.NormFloat64())
		p.requests[i].itl = t[1] * math.Exp(0.003*random.NormFloat64())
	}
	return p
}

func (p *played) slow(factor float64) {
	p.perToken *= factor
	for i := range p.requests {
		p.requests[i].ttft *= factor
		p.requests[i].itl *= factor
	}
}

func (p *played) recorded(repeat, launch int, slo result.SLO) result.Round {
	round := result.Round{Cell: p.cell, Repeat: repeat, Launch: launch, NRequests: len(p.requests)}
	for _, r := range p.requests {
		r.addTo(&round, p.gapTail)
		if slo.TTFT > 0 {
			round.Tally.SLO.Add(oneIf(!r.failed && r.ttft <= slo.TTFT), 1)
		}
	}
	round.Tally.WallS = p.perToken * float64(round.Tally.OutputTokens)
	round.Compute()
	return round
}

func milliseconds(ms float64) time.Duration { return time.Duration(ms * float64(time.Millisecond)) }

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func (r request) addTo(round *result.Round, gapTail float64) {
	if r.failed {
		round.NErrors++
		return
	}

	h, tally, tokens := &round.Histograms, &round.Tally, int64(replyTokens)
	h.TTFT.Record(milliseconds(r.ttft))
	if r.cut {
		tokens, r.itl = 1, 0
		tally.Short++
		tally.Halved++
	} else {
		h.ITL.Record(milliseconds(r.itl + r.pause/(replyTokens-1)))
		h.ChunkGap.Record(milliseconds(r.itl*gapTail + r.pause))
		for gap := 2; gap < replyTokens; gap++ {
			h.ChunkGap.Record(milliseconds(r.itl * (1 + (gapTail-1)*oneIf(gap <= 3))))
		}
	}
	h.E2E.Record(milliseconds(r.ttft + (replyTokens-1)*r.itl + r.pause + r.late))
	round.NOK++
	tally.OutputTokens += tokens
	tally.Chunks += tokens
	tally.TextBytes += 4 * tokens
	tally.AskedTokens += replyTokens
	tally.Prompt.Add(256, 1)
	tally.Collapsed.Add(oneIf(r.collapsed), 1)
}

// A machine starts a trial, and plays its consecutive rounds.
type machine func(*rand.Rand) func(result.Cell) played

// A traceRow has a real round's throughput, ITL, TTFT and p95 gap.
type traceRow [4]float64

// readTrace groups the rows of a file by what key makes of its second column.
func readTrace(t *testing.T, path string, key func(string) string) map[string][]traceRow {
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	records, err := csv.NewReader(file).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	rows := map[string][]traceRow{}
	for _, record := range records[1:] {
		var row traceRow
		for j, field := range record[2:6] {
			row[j], err = strconv.ParseFloat(field, 64)
			if err != nil {
				t.Fatal(err)
			}
		}
		rows[key(record[1])] = append(rows[key(record[1])], row)
	}
	return rows
}

func (row traceRow) played(random *rand.Rand, cell result.Cell) played {
	throughput, itl, ttft, gapP95 := row[0], row[1], row[2], row[3]
	p := play(random, cell, times{1 / throughput, itl, ttft})
	p.gapTail = gapP95 / itl
	return p
}

// recordedSlices replays the pairs of two unchanged llama-servers in time slices: those of each cell from a random
// one on, and each with its sides in a random order.
func recordedSlices(t *testing.T, path string) machine {
	byLevel := readTrace(t, path, func(concurrency string) string { return concurrency })
	return func(random *rand.Rand) func(result.Cell) played {
		next, first := map[result.Cell]int{}, 0
		start := 2 * random.IntN(1<<20)
		return func(cell result.Cell) played {
			rows, n := byLevel[fmt.Sprint(cell.Load.Level)], next[cell]
			if n%2 == 0 {
				first = random.IntN(2)
			}
			next[cell]++
			return rows[((start+n)^first)%len(rows)].played(random, cell)
		}
	}
}

// recorded replays a real, unchanged llama-server from a random round on.
func recorded(t *testing.T) machine {
	trace := readTrace(t, "testdata/aa-rounds.csv", func(string) string { return "" })[""]
	return func(random *rand.Rand) func(result.Cell) played {
		at := random.IntN(len(trace))
		return func(cell result.Cell) played {
			at++
			return trace[at%len(trace)].played(random, cell)
		}
	}
}

// gaussian varies each metric on its own.
func gaussian(deviation float64) machine {
	return func(random *rand.Rand) func(result.Cell) played {
		return func(cell result.Cell) played {
			t := nominal
			for i := range t {
				t[i] *= math.Exp(deviation * random.NormFloat64())
			}
			return play(random, cell, t)
		}
	}
}

// wandering adds a random walk with the given step a round.
func (m machine) wandering(step float64) machine {
	return func(random *rand.Rand) func(result.Cell) played {
		level := 0.0
		return m.with(func(random *rand.Rand, p *played) {
			level += step * random.NormFloat64()
			p.slow(math.Exp(level))
		})(random)
	}
}

// with applies a change to the rounds of both sides.
func (m machine) with(c change) machine {
	return func(random *rand.Rand) func(result.Cell) played {
		next := m(random)
		return func(cell result.Cell) played {
			p := next(cell)
			c(random, &p)
			return p
		}
	}
}

// A change alters one round.
type change func(*rand.Rand, *played)

func loss(share float64) change { return func(_ *rand.Rand, p *played) { p.slow(1 / (1 - share)) } }

// itlAtMargin is the hardest case not to pass: one metric, worse by just its margin.
func itlAtMargin(random *rand.Rand, p *played) {
	oneIn(1, func(r *request) { r.itl *= 1.05 })(random, p)
}

func slowRounds(share, factor float64) change {
	return func(random *rand.Rand, p *played) {
		if random.Float64() < share {
			p.slow(factor)
		}
	}
}

func oneIn(n int, alter func(*request)) change {
	return func(random *rand.Rand, p *played) {
		for i := range p.requests {
			if random.IntN(n) == 0 {
				alter(&p.requests[i])
			}
		}
	}
}

// heavyTails gives every request a wait, and every round a freeze of all that is in
// flight, from Pareto distributions with no variance. One round in 30 has one over 50 ms.
func heavyTails(random *rand.Rand, p *played) {
	pareto := func(scale float64) float64 { return scale * (math.Pow(1-random.Float64(), -1/1.5) - 1) }
	freeze := pareto(4)
	for i := range p.requests {
		p.requests[i].ttft += pareto(0.7)
		if i < int(p.cell.Load.LevelOf(result.ClosedLoop)) {
			p.requests[i].pause += freeze
		}
	}
}

func (c change) inOneCell() change {
	return func(random *rand.Rand, p *played) {
		if p.cell == threeCells[1] {
			c(random, p)
		}
	}
}
