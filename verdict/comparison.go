// Package verdict turns two runs into intervals and a verdict. Its functions are pure.
package verdict

import "screen/result"

// A Verdict is the answer to "did B get slower?".
type Verdict string

// Unusable means that the runs cannot be compared.
const (
	Pass         Verdict = "pass"
	Regression   Verdict = "regression"
	Inconclusive Verdict = "inconclusive"
	Unusable     Verdict = "unusable"
)

// A Finding is what one row shows.
type Finding string

// Same means that a regression beyond the margin is ruled out. Suspect is a guarded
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
	Launches       Method = "launches"
)

// Options adjust a comparison.
type Options struct {
	// Gates, if nil, are those that a paired run recorded, or else the default ones.
	Gates []result.Gate
	// Force compares different workloads. It also applies if a paired run recorded it.
	Force bool
	// Program is the name by which hints call this program.
	Program string
}

// A Row compares one metric in one cell.
type Row struct {
	Cell   result.Cell       `json:"cell"`
	Metric result.MetricName `json:"metric"`
	// A and B are those of the pooled rounds, in the metric's unit; nil was not measured.
	A *float64 `json:"a"`
	B *float64 `json:"b"`
	// Change is B/A - 1, or B - A for a metric that is InPoints. Low and
	// High bound it; they are nil when samples are too few or times are spoiled,
	// and when a row is judged by counts alone.
	Change *float64 `json:"change"`
	Low    *float64 `json:"low"`
	High   *float64 `json:"high"`
	// Limit is the Change at which the row turns bad, so negative where higher is better.
	Limit float64 `json:"limit"`
	// A Gated row must be shown to be within its limit. A Guarded one blocks a pass only if it is worse or suspect.
	Gated    bool    `json:"gated"`
	Guarded  bool    `json:"guarded"`
	Finding  Finding `json:"finding,omitempty"` // empty for a metric that is neither good nor bad
	SamplesA int     `json:"n_a"`
	SamplesB int     `json:"n_b"`
	// Shortfall says that a percentile lacks the samples to be cleared.
	Shortfall string `json:"shortfall,omitempty"`
}

// A Difference is one respect in which the two set-ups differ.
type Difference struct {
	What string `json:"what"`
	A    string `json:"a"`
	B    string `json:"b"`
}

// A Comparison is all that is known of B against A.
type Comparison struct {
	Verdict Verdict `json:"verdict"`
	// Reason is the rest of the closing line: why, and what to run next.
	Reason string `json:"reason"`
	// OnlyNoise says that an inconclusive verdict has enough samples, and no sign of a loss.
	OnlyNoise bool         `json:"only_noise"`
	Method    Method       `json:"method"`
	Rows      []Row        `json:"rows"`
	Setup     []Difference `json:"setup"`
	Notes     []string     `json:"notes"`
	// Pooled holds, for A and for B, the rounds behind the rows, as one for each cell.
	Pooled [2][]result.Round `json:"-"`
}
