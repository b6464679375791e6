package verdict

import "screen/result"

// A Verdict is the answer to "did B get slower?".
type Verdict string

// The verdicts. Unusable means that the runs cannot be compared.
const (
	Pass         Verdict = "pass"
	Regression   Verdict = "regression"
	Inconclusive Verdict = "inconclusive"
	Unusable     Verdict = "unusable"
)

// A Finding is what one row shows.
type Finding string

// The findings. Same means that a loss beyond the margin is ruled out. Suspect is a guarded
// row that looks worse, and blocks a pass until more samples settle it.
const (
	Worse   Finding = "worse"
	Better  Finding = "better"
	Same    Finding = "same"
	Unsure  Finding = "unsure"
	Suspect Finding = "suspect"
)

// A Method is how the samples were taken, which decides the statistics.
type Method string

// The ways in which two sides can have been measured.
const (
	SeparateRounds Method = "separate rounds"
	SeparateRuns   Method = "separate runs"
	PairedRounds   Method = "paired rounds"
	SlicedPairs    Method = "time slices"
	Launches       Method = "launches"
)

// Options adjust a comparison. The zero value gives the defaults.
type Options struct {
	// Gates, if nil, are the UsualGates.
	Gates []result.Gate
	// Force compares different workloads. It also applies if an interleaved run recorded it.
	Force bool
}

// A Row compares one metric in one cell.
type Row struct {
	Cell   result.Cell       `json:"cell"`
	Metric result.MetricName `json:"metric"`
	// A and B are the figures of each side's pooled rounds, in the metric's unit, or nil if not measured.
	A *float64 `json:"a"`
	B *float64 `json:"b"`
	// Change is B/A - 1, or B - A for a metric that is InPoints. Low and High bound it. They are nil when
	// samples are too few or times cannot be trusted, and when the row is judged by counts alone.
	Change *float64 `json:"change"`
	Low    *float64 `json:"low"`
	High   *float64 `json:"high"`
	// Limit is the Change at which the row turns bad, so it is negative where higher is better.
	Limit float64 `json:"limit"`
	// A Gated row must be shown to be within its limit. A Guarded one blocks a pass only if it is worse or suspect.
	Gated    bool    `json:"gated"`
	Guarded  bool    `json:"guarded"`
	Finding  Finding `json:"finding,omitempty"` // empty for a metric that is neither good nor bad
	SamplesA int     `json:"n_a"`
	SamplesB int     `json:"n_b"`
	// Shortfall says which samples a percentile lacks, as [result.Percentile.Shortfall] puts it.
	Shortfall string `json:"shortfall,omitempty"`
	// Stalls, if the finding rests on them, are the samples of all cells in which each side stalled.
	Stalls *Counts `json:"-"`
}

// Counts are a number for each side.
type Counts struct{ A, B int }

// Sides says to which sides something applies.
type Sides struct{ A, B bool }

// A Difference is one respect in which the set-ups or the workloads of the two sides differ.
type Difference struct {
	What string `json:"what"`
	A    string `json:"a"`
	B    string `json:"b"`
}

// A Comparison is all that is known of one candidate, B, against the baseline, A.
type Comparison struct {
	Verdict Verdict `json:"verdict"`
	// Reason is why the verdict is what it is.
	Reason Statement `json:"-"`
	// Warning, unless nil, is a sign that the wrong runs were given, or in the wrong order.
	Warning Statement `json:"-"`
	// OnlyNoise says that an inconclusive verdict has enough samples, and no sign of a loss.
	OnlyNoise bool         `json:"only_noise"`
	Method    Method       `json:"method"`
	Rows      []Row        `json:"rows"`
	Setup     []Difference `json:"setup"`
	// Notes are what a reader should know beside the verdict.
	Notes []Statement `json:"-"`
	// Sized says that the baseline's sizes were fitted to its server.
	Sized bool `json:"-"`
	// Cells are those of both sides, whether or not they could be compared.
	Cells []result.Cell `json:"-"`
	// Pooled holds, for A and for B, the rounds behind the rows, pooled into one for each cell.
	Pooled [2][]result.Round `json:"-"`
}
