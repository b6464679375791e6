package result

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"screen/internal/lists"
)

// FormatVersion is the version of the run files that this build writes.
const FormatVersion = 1

// A Run is one labelled measurement of one server. Its JSON is the summary document.
type Run struct {
	Header
	End
	Rounds []Round `json:"levels"`
	// File is where the run was read from.
	File string `json:"-"`
}

// A Header is all that is known of a run before its first round.
type Header struct {
	FormatVersion int       `json:"format_version"`
	ID            string    `json:"id"`
	Label         string    `json:"label"`
	Kind          RunKind   `json:"kind,omitempty"`
	Time          time.Time `json:"time"`
	Config        Config    `json:"config"`
	Fingerprint   string    `json:"fingerprint,omitempty"`
	// Cells are those planned, without the skipped ones.
	Cells   []Cell `json:"cells"`
	Skipped []Skip `json:"skipped,omitempty"`
	Server  Server `json:"server"`
	Host    Host   `json:"host"`
	Git     Git    `json:"git,omitzero"`
	// Tool is "screen", or the program whose file was imported.
	Tool    string `json:"tool"`
	Version string `json:"tool_version,omitempty"`
	// Clock is "kernel" when chunks carry the kernel's receive stamps, else "read".
	Clock string `json:"clock,omitempty"`
	// Command is the command line, quoted for a shell and without secrets.
	Command string `json:"command,omitempty"`
	Pins    []Pin  `json:"pins,omitempty"`
	Pair    *Pair  `json:"pair,omitempty"`
	Shard   *Shard `json:"shard,omitempty"`
	// Shards is how many were merged to make this run.
	Shards int      `json:"merged_shards,omitempty"`
	Notes  []string `json:"notes,omitempty"`
}

// A RunKind is the experiment that made a run.
type RunKind string

// The kinds of run. An imported one is a sweep. A file need not state its kind, but a run that was read has one.
const (
	SweepRun  RunKind = "sweep"
	ABRun     RunKind = "ab"
	SearchRun RunKind = "search"
	CheckRun  RunKind = "check"
)

// A Skip is a cell that was asked for and not run.
type Skip struct {
	Cell   Cell   `json:"cell"`
	Reason string `json:"reason"`
}

// Server is the allowlist of what a server says of itself. Zero means unknown.
type Server struct {
	Kind     string `json:"kind,omitempty"`
	Version  string `json:"version,omitempty"`
	Model    string `json:"model,omitempty"`
	Context  int    `json:"context,omitempty"`
	Slots    int    `json:"slots,omitempty"`
	KVTokens int    `json:"kv_tokens,omitempty"`
	// Frontend is "rust" or "router", or empty for the usual one.
	Frontend string `json:"frontend,omitempty"`
	// Workers counts the servers behind a router. The limits above are then those of one.
	Workers int `json:"workers,omitempty"`
}

// Simulator is the Kind of the built-in simulated server.
const Simulator = "simulator"

// Host is the machine that ran the client.
type Host struct {
	Name string   `json:"name,omitempty"`
	OS   string   `json:"os,omitempty"`
	CPUs int      `json:"cpus,omitempty"`
	GPUs []string `json:"gpus,omitempty"`
}

// Git is the state of the checkout in which the run started.
type Git struct {
	Commit string `json:"commit,omitempty"`
	Branch string `json:"branch,omitempty"`
	Dirty  bool   `json:"dirty"`
}

// A Pin is a file whose digest was checked before the run.
type Pin struct {
	Path   string `json:"path"`
	SHA256 string `json:"sha256"`
}

// Pair marks one side of an interleaved comparison. Rounds of the two sides
// with the same cell and Repeat were measured back to back.
type Pair struct {
	ID   string `json:"id"`
	Side string `json:"side"` // "A" or "B"
	// Relaunched says that only one server ran at a time, so that a launch is the sample.
	Relaunched bool `json:"relaunched,omitempty"`
	// Sliced says that both servers had their rounds at once, and ran in alternating slices of time.
	// A side's times then count only its own slices.
	Sliced bool `json:"sliced,omitempty"`
	// SameTags says that both sides got the very same prompts, so outputs compare.
	SameTags bool `json:"same_tags,omitempty"`
	// Shared is "server" or "command" if the user gave both sides the very same one.
	Shared string `json:"shared,omitempty"`
	// Gates and Force are the options of the verdict that told the comparison when to stop.
	Gates []Gate `json:"gates"`
	Force bool   `json:"force,omitempty"`
}

// Shard marks a run that carried one share of the load.
type Shard struct {
	Index int `json:"index"` // from 0
	Count int `json:"count"`
	// StartAt is the start of the shards' common timetable, if they had one.
	StartAt time.Time `json:"start_at,omitzero"`
}

// Status says how a run ended.
type Status string

// A run that was killed, or is still going, is Unfinished.
const (
	Complete    Status = "complete"
	Interrupted Status = "interrupted"
	Failed      Status = "failed"
	Unfinished  Status = "unfinished"
)

// An End is what is known of a run only once it is over.
type End struct {
	Status      Status                     `json:"status"`
	Error       string                     `json:"error,omitempty"`
	Launches    []Launch                   `json:"launches,omitempty"`
	Checks      []Check                    `json:"checks,omitempty"`
	Search      *Search                    `json:"search,omitempty"`
	Overrun     *Overrun                   `json:"overrun,omitempty"`
	Attachments map[string]json.RawMessage `json:"attachments,omitempty"`
}

// An Overrun is a round that was abandoned, so many seconds in, because the budget had run out.
type Overrun struct {
	Cell    Cell    `json:"cell"`
	Seconds float64 `json:"seconds"`
}

// A Launch is one start of a server.
type Launch struct {
	StartupS     float64  `json:"startup_s"`
	PeakMemoryMB *float64 `json:"peak_memory_mb"`
	Log          string   `json:"log"`
}

// A Check is the outcome of a test of the server, or of a threshold.
type Check struct {
	Name    string  `json:"name"`
	Outcome Outcome `json:"outcome"`
	Detail  string  `json:"detail"`
	// Shortfall, if set, says that a threshold failed only for lack of samples, and how many it needs.
	Shortfall string `json:"shortfall,omitempty"`
}

// Outcome says how a Check ended.
type Outcome string

// The outcomes of a Check.
const (
	CheckPassed  Outcome = "pass"
	CheckFailed  Outcome = "fail"
	CheckSkipped Outcome = "skip"
)

// Search is the outcome of a search for the highest load that meets an SLO.
type Search struct {
	Attainment float64 `json:"attainment"`
	// Highest met the SLO and Missed is the lowest load that did not; either may be absent.
	Highest *Cell `json:"highest"`
	Missed  *Cell `json:"missed"`
}

// Measured returns the cells that have rounds, in the order of their first.
func (r *Run) Measured() []Cell {
	var cells []Cell
	for i := range r.Rounds {
		cells = lists.AppendNew(cells, r.Rounds[i].Cell)
	}
	return cells
}

// RoundsOf returns the rounds of one cell, in order.
func (r *Run) RoundsOf(cell Cell) []Round {
	var rounds []Round
	for i := range r.Rounds {
		if r.Rounds[i].Cell == cell {
			rounds = append(rounds, r.Rounds[i])
		}
	}
	return rounds
}

// Fingerprint identifies a workload on a set of cells.
func Fingerprint(w Workload, cells []Cell) string {
	names := make([]string, len(cells))
	for i, c := range cells {
		names[i] = c.String()
	}
	slices.Sort(names)
	encoded, _ := json.Marshal(w) // plain fields always encode
	sum := sha256.Sum256(fmt.Appendf(encoded, "%q", names))
	return fmt.Sprintf("%x", sum[:8])
}
