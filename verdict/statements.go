package verdict

import "screen/result"

// A Statement is a reason for a verdict, or a note on it. Its types are the ones in this file.
// Each is listed under its main use. To add one, declare it here and give it a case in report/wording.go.
type Statement interface{ isStatement() }

// Embedding statement makes a type a Statement.
type statement struct{}

func (statement) isStatement() {}

// InCell is a statement that holds for one cell.
type InCell struct {
	statement
	Cell result.Cell
	What Statement
}

// The reason for a Pass, and what a pass may not cover.
type (
	// WithinMargins says that every gate holds. Closest is the one nearest to its limit, if any has an interval.
	WithinMargins struct {
		statement
		Closest *Row
		Caveats []Statement
	}
	// Covers is the workload of which a pass speaks. Data is as in [result.Workload].
	Covers struct {
		statement
		Cells []result.Cell
		Data  string
	}
	// RareStalls says that a stall may have been missed if it is rarer than one in so many requests or rounds.
	// With several cells, one that strikes only the Smallest may have been missed up to one in RequestsThere.
	RareStalls struct {
		statement
		Requests, Rounds, RequestsThere int
		Smallest                        result.Cell
	}
	// ShortReplies says that replies were made too short to show whether they loop.
	ShortReplies struct{ statement }
	// StallsOff says that the guards against stalls were turned off.
	StallsOff struct{ statement }
	// StallsUnknown says that a file has no histograms in which to look for stalls.
	StallsUnknown struct{ statement }
	// UncountedPrompts names the sides that do not report how many prompt tokens they read.
	// If B StartsSooner, cut prompts would look the same, so the runs are Unusable.
	UncountedPrompts struct {
		statement
		By           Sides
		StartsSooner bool
	}
	// NotInFiles is a gated metric that imported files do not state.
	NotInFiles struct {
		statement
		Metric result.MetricName
	}
)

// The reasons for a Regression.
type (
	// WorseRows counts the gated and guarded rows that are worse, and gives the one that says most.
	WorseRows struct {
		statement
		Row   Row
		Count int
	}
	// NoSuccess names the sides on which every request failed. Unless that is B alone, the runs are Unusable.
	NoSuccess struct {
		statement
		In    Sides
		Error string
	}
	// FailedInB says that B's run ended in an error in a cell that works in A.
	FailedInB struct {
		statement
		Error string
	}
	// HungInB says that a round of B was cut off after far more seconds than A's longest took.
	HungInB struct {
		statement
		Seconds, LongestInA float64
	}
	// Failures counts the requests of a cell. LastError is B's. The Finding is Worse if more of B's fail,
	// Unsure if that may be chance, and empty in a note.
	Failures struct {
		statement
		Failed, Sent Counts
		LastError    string
		Finding      Finding
	}
	// CollapsedReplies says that more of B's replies end in a loop or in no words.
	CollapsedReplies struct {
		statement
		A, B result.Ratio
	}
	// FailedCheck is a check that B fails. Either it is a Required threshold, or A passes it.
	FailedCheck struct {
		statement
		Check    result.Check
		Required bool
	}
)

// The reasons for Inconclusive.
type (
	// Noisy is a gate whose interval straddles its limit. Smallest is the least loss that it could have shown.
	// Drift says that more samples would not help, and LooksWorse that noise is not the likely cause.
	Noisy struct {
		statement
		Row               Row
		Smallest          float64
		Drift, LooksWorse bool
	}
	// Suspicion is a guard that looks worse, but may do so by chance.
	Suspicion struct {
		statement
		Row Row
	}
	// HiddenWait is a row that would change by InFull, and so break its limit, if time slices hid half of a wait.
	HiddenWait struct {
		statement
		Row    Row
		InFull float64
		// Spins says that B was found polling.
		Spins bool
	}
	// UnlikeStarts names the side on which llama.cpp's slots were not put in order, as they were on the other.
	UnlikeStarts struct {
		statement
		Unordered Sides
	}
	// SlowedBaseline says that A's requests had min_tokens, and B's did not.
	SlowedBaseline struct{ statement }
	// TooFewSamples says that a side lacks the samples for any interval.
	TooFewSamples struct {
		statement
		Have, Need int
	}
	// NoInterval is a gate that lacks the samples for an interval of its own.
	NoInterval struct {
		statement
		Row Row
	}
	// UnprovenLimit is a threshold that B has too few samples to meet or miss.
	UnprovenLimit struct {
		statement
		Check result.Check
	}
	// CutOff is a round that the budget ended. The runs are Unusable if nothing else can be compared.
	CutOff struct {
		statement
		In      Sides
		Overrun result.Overrun
	}
	// Unconfirmed is why a candidate would fail if it were the only one. Among several, that may be chance.
	Unconfirmed struct {
		statement
		Alone Statement
	}
)

// The reasons for Unusable.
type (
	// NoRuns says that a side is empty.
	NoRuns struct{ statement }
	// GivenTwice is a run that appears more than once.
	GivenTwice struct {
		statement
		Label string
	}
	// Unfinished is a run that is not complete.
	Unfinished struct {
		statement
		In  Sides
		Run *result.Run
	}
	// DifferentWorkloads lists the differences by the names that run files have for them. If Forced, it is a note.
	DifferentWorkloads struct {
		statement
		Differences []Difference
		Forced      bool
	}
	// RepeatedRounds names the side that sent the same data in every round, while the other walked through it.
	RepeatedRounds struct {
		statement
		In Sides
	}
	// NoCommonCell lists the cells of each side. Forced says that they did not match even by load alone.
	NoCommonCell struct {
		statement
		A, B   []result.Cell
		Forced bool
	}
	// MissingCells are cells of A that B did not plan. Instead are those that only B has.
	MissingCells struct {
		statement
		Cells, Instead []result.Cell
	}
	// Skipped is a cell that B skipped. If A did too, it is a note.
	Skipped struct {
		statement
		Skip   result.Skip
		ByBoth bool
	}
	// NoRoundsInB says that B planned a cell and never measured it.
	NoRoundsInB struct{ statement }
	// Buffered names the sides whose chunks did not arrive as they were made.
	Buffered struct {
		statement
		In Sides
	}
	// Starved counts the rounds that are left without those in which the client was the limit.
	Starved struct {
		statement
		Left Counts
		How  string
	}
	// UnequalReplies holds the mean lengths of replies: in tokens, or in chunks where a server counts no tokens.
	UnequalReplies struct {
		statement
		A, B     float64
		InChunks Sides
	}
	// UnequalPrompts holds the mean tokens of a prompt.
	UnequalPrompts struct {
		statement
		A, B float64
	}
	// UnequalCaching holds the cached shares of prompt tokens. If the difference is Tolerated, it is a note.
	UnequalCaching struct {
		statement
		A, B      float64
		Tolerated bool
	}
	// MissingText holds the bytes of text that were sent for each token that was counted.
	MissingText struct {
		statement
		A, B float64
	}
	// CutReplies counts the replies that ended early, or if Halved before half their length. A has none.
	CutReplies struct {
		statement
		A, B   result.Ratio
		Halved bool
	}
	// NoGates says that every gate is off.
	NoGates struct{ statement }
	// InvalidGate has a metric with no better and worse, or a margin that is not a number from 0 up.
	InvalidGate struct {
		statement
		Gate result.Gate
	}
	// IdleGate is an added gate whose metric no cell measured.
	IdleGate struct {
		statement
		Metric result.MetricName
	}
	// UnmeasuredGate is a gate whose metric was measured Only by one side, or a default gate that neither measured.
	UnmeasuredGate struct {
		statement
		Metric result.MetricName
		Only   Sides
	}
	// NoSpeedGate says that of the gated metrics only the error rate was measured.
	NoSpeedGate struct{ statement }
)

// The warnings and the notes.
type (
	// SameOnBothSides says that A and B were given one server or one command, as in [result.Pair.Shared].
	SameOnBothSides struct {
		statement
		What string
	}
	// BaselineLast holds the labels of an A that was measured after its B.
	BaselineLast struct {
		statement
		A, B string
	}
	// ForcedCells are two different cells that Force matched.
	ForcedCells struct {
		statement
		A, B result.Cell
	}
	// ForcedBuffering says that Force overlooked that both streams were buffered.
	ForcedBuffering struct{ statement }
	// NotCompared are the cells that only one side has.
	NotCompared struct {
		statement
		In    Sides
		Cells []result.Cell
	}
	// LeftOut counts the rounds in which the client was Starved, or else whose prompts the other side never sent.
	LeftOut struct {
		statement
		Rounds  Counts
		Starved bool
	}
	// Overloaded names the sides that fell ever further behind the arrivals.
	Overloaded struct {
		statement
		In Sides
	}
	// OutputsDiffer counts the replies to the same prompts that differ or, if OfRounds, the pairs of rounds.
	OutputsDiffer struct {
		statement
		Differing, Compared int
		OfRounds            bool
	}
)
