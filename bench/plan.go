// Package bench runs experiments: it turns a plan into rounds on one server or two.
package bench

import (
	"cmp"
	"encoding/json"
	"image"
	"io"
	"math"
	"time"

	"screen/attack"
	"screen/attack/wire"
	"screen/prompt"
	"screen/redact"
	"screen/result"
	"screen/store"
	"screen/targets"
)

// DefaultOutputTokens applies where neither a flag nor the data gives a length.
const DefaultOutputTokens = prompt.DefaultOutputTokens

// A Plan is the work to give a server. Sweeps, comparisons and searches share it.
type Plan struct {
	// Workload's API may be empty, to suit the server. Its Data is filled in from the files.
	result.Workload
	Cells []result.Cell
	// At most one of these replaces the generated prompts.
	Dataset, Trace, Prompt string
	// IgnoreFields are left out of the rows of either file. TraceUnit is that of prompt.TraceOptions.
	IgnoreFields []string
	TraceUnit    string
	ImageSize    image.Point
	// ArrivalShape is that of attack.Arrivals.
	ArrivalShape float64

	Warmup, Repeat int
	// Timeouts may be 0, to suit the depth of each cell.
	Timeouts    attack.Timeouts
	Sampling    targets.Sampling
	SLO         result.SLO
	CostPerHour float64
	Shard       *result.Shard
	// Show receives generated text as it comes.
	Show io.Writer
}

// A Subject is a server to measure, and the run to make of it.
type Subject struct {
	Label string
	// Address may be nil: the server is then launched on a free port, or looked for.
	Address        *targets.Address
	Command        string
	StartupTimeout time.Duration
	Model          string
	ExtraBody      json.RawMessage
	Wire           wire.Options

	// Copies receive the log, and SummaryPath the summary document.
	Copies      []io.Writer
	SummaryPath string
}

// A Lab is what surrounds an experiment.
type Lab struct {
	Store    store.Store
	Progress Progress
	// Secrets grows as more are found.
	Secrets *redact.Secrets
	// Ports are where to look for a server on loopback.
	Ports []int
	// Version and CommandLine are recorded in each run.
	Version, CommandLine string
	Provenance
}

// Progress hears how an experiment is going. Calls may come from any goroutine.
type Progress interface {
	// Note reports something that the user should know.
	Note(text string)
	// Doing says what is happening now.
	Doing(text string)
	// Expect gives a new estimate of the time left.
	Expect(left time.Duration)
	// Finished reports a measured round.
	Finished(run *result.Run, round result.Round)
}

// deep is the length from which one request per slot is enough.
const deep = 8 << 10

// requests returns how many requests a whole round of a cell sends, or 0 if its duration decides.
func (p *Plan) requests(cell result.Cell) int {
	const arrivalsFor, fewestArrivals = 10 * time.Second, 10
	switch {
	case int(cell.Load.LevelOf(result.Batched)) > 0:
		return 1
	case p.NumRequests > 0 || p.DurationS > 0 || p.Trace != "":
		return p.NumRequests
	case cell.Load.LevelOf(result.OpenLoop) > 0:
		return max(fewestArrivals, int(math.Ceil(cell.Load.LevelOf(result.OpenLoop)*arrivalsFor.Seconds())))
	case cell.Input >= deep:
		return int(cell.Load.LevelOf(result.ClosedLoop))
	}
	return max(4, 2*int(cell.Load.LevelOf(result.ClosedLoop)))
}

func (p *Plan) duration() time.Duration { return seconds(p.DurationS) }

// period is a round's place in the shards' timetable, or 0 if there is none: its
// duration, and half as long again for its last requests to finish.
func (p *Plan) period() time.Duration {
	const shortestDrain = 2 * time.Second
	if p.Shard == nil || p.Shard.StartAt.IsZero() {
		return 0
	}
	return p.duration() + max(shortestDrain, p.duration()/2)
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// timeouts grow to an hour for each 128k of input. The idle one does too,
// since a stream can stand still while the server prefills its neighbours.
func (p *Plan) timeouts(inputTokens int) attack.Timeouts {
	forDepth := (time.Hour / (128 << 10) * time.Duration(inputTokens)).Round(time.Second)
	return attack.Timeouts{
		Total: cmp.Or(p.Timeouts.Total, max(10*time.Minute, forDepth)),
		Idle:  cmp.Or(p.Timeouts.Idle, max(2*time.Minute, forDepth)),
	}
}

func (p *Plan) batched() bool { return int(p.Cells[0].Load.LevelOf(result.Batched)) > 0 }

// share returns this shard's part of a count.
func (p *Plan) share(total int) int {
	if p.Shard == nil {
		return total
	}
	return (total + p.Shard.Count - 1 - p.Shard.Index) / p.Shard.Count
}

// wholeIndex returns the place in the whole round of this shard's index-th request.
func (p *Plan) wholeIndex(index int) int {
	if p.Shard == nil {
		return index
	}
	return index*p.Shard.Count + p.Shard.Index
}
