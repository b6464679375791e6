package result

import "strconv"

// A LoadKind is a way of loading a server.
type LoadKind int

// The kinds of load.
const (
	// Replay sends requests at the times that a trace gives. It has no level.
	Replay LoadKind = iota
	// ClosedLoop keeps Level requests in flight.
	ClosedLoop
	// OpenLoop sends Level requests a second, however many are in flight.
	OpenLoop
	// Batched sends Level prompts in one request.
	Batched
)

// LevelNames names the level of each kind that has one, as a column of a table.
var LevelNames = [...]string{ClosedLoop: "concurrency", OpenLoop: "rate", Batched: "batch"}

// A Load is how hard a cell drives a server.
type Load struct {
	Kind  LoadKind
	Level float64
}

// Concurrency returns the closed loop with so many requests in flight.
func Concurrency(requests int) Load { return Load{ClosedLoop, float64(requests)} }

// Rate returns the open loop with so many arrivals a second.
func Rate(perSecond float64) Load { return Load{OpenLoop, perSecond} }

// Batch returns the load of one request with so many prompts.
func Batch(prompts int) Load { return Load{Batched, float64(prompts)} }

// LevelOf returns the level if the load is of the given kind, and otherwise 0.
func (l Load) LevelOf(kind LoadKind) float64 {
	if l.Kind != kind {
		return 0
	}
	return l.Level
}

// Paced reports whether requests are sent at set times, rather than when others end.
func (l Load) Paced() bool { return l.Kind == OpenLoop || l.Kind == Replay }

// String names the load, such as "c=4".
func (l Load) String() string {
	switch l.Kind {
	case ClosedLoop:
		return "c=" + strconv.Itoa(int(l.Level))
	case OpenLoop:
		return "rate=" + strconv.FormatFloat(l.Level, 'g', 6, 64) + "/s"
	case Batched:
		return "batch=" + strconv.Itoa(int(l.Level))
	}
	return "all"
}
