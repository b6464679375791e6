package verdict

import (
	"cmp"
	"slices"

	"screen/result"
)

// Compare judges B against A. Each side is one or more runs, with shards merged.
func Compare(a, b []*result.Run, opts Options) Comparison {
	c := Comparison{Method: SeparateRounds, Rows: []Row{}, Setup: []Difference{}, Notes: []string{}}
	if len(a) == 0 || len(b) == 0 {
		c.Verdict, c.Reason = Unusable, "a comparison needs a run on each side"
		return c
	}
	s := newStudy(a, b, opts)
	c.Method = s.method
	c.Verdict, c.Reason = s.decide()
	c.Setup = append(c.Setup, setupDifferences(a, b)...)
	if s.incomparable() == "" {
		for _, cell := range s.cells {
			c.Rows = append(c.Rows, s.rows(cell, result.Metrics)...)
		}
		c.Notes = append(c.Notes, s.notes()...)
	}
	return c
}

// Open is the stop rule of an interleaved comparison. It returns the cells that
// need another pair of rounds, or of launches, and none once the verdict stands.
// A cell's rows rest on its own rounds alone, so a settled cell stays settled.
func Open(a, b *result.Run, opts Options) []result.Cell {
	s := newStudy(side{a}, side{b}, opts)
	s.live = true
	if verdict, _ := s.final(); verdict != "" {
		return nil
	}
	var open []result.Cell
	for _, c := range s.cells {
		if !c.settled() {
			open = append(open, c.Cell)
		}
	}
	return open
}

// Interim returns the gated rows of two runs that are still being measured.
func Interim(a, b *result.Run, opts Options) []Row {
	return newStudy(side{a}, side{b}, opts).gatedRows()
}

// FewestSamples returns the pairs per cell, or the launches a side, with which a
// quiet machine can reach either verdict. Nil gates are the default ones.
func FewestSamples(relaunched bool, cells int, gates []result.Gate) int {
	if gates == nil {
		gates = result.DefaultGates()
	}
	r := newRule(PairedRounds, cells, gates)
	if relaunched {
		r.method = Launches
	}
	return r.fewestWhenQuiet()
}

// A study is two sides laid out cell by cell.
type study struct {
	rule
	a, b  side
	opts  Options
	gates []result.Gate
	// gated are the metrics of the gates, in the order of their declaration.
	gated []result.Metric
	cells []*cell
	// onlyA and onlyB are the cells without a counterpart.
	onlyA, onlyB []result.Cell
	// unlike is how the workloads differ.
	unlike []Difference
	// live says that the runs are not meant to be finished yet.
	live bool
}

func newStudy(a, b side, opts Options) *study {
	opts.Program = cmp.Or(opts.Program, "screen")
	s := &study{a: a, b: b, opts: opts, gates: opts.Gates, unlike: workloadDifferences(a, b)}
	s.method = methodOf(a, b)
	if s.gates == nil && s.interleaved() {
		s.gates = a[0].Pair.Gates
	}
	if s.gates == nil {
		s.gates = result.DefaultGates()
	}
	for _, m := range result.Metrics {
		if _, gated := s.margin(m); gated {
			s.gated = append(s.gated, m)
		}
	}
	s.matchCells()
	s.rule = newRule(s.method, len(s.cells), s.gates)
	for _, c := range s.cells {
		c.unequal, c.plainlyUnequal = s.unequalWork(c)
		c.gated = s.rows(c, s.gated)
	}
	return s
}

func methodOf(a, b side) Method {
	pairA, pairB := a[0].Pair, b[0].Pair
	switch {
	case len(a) > 1 || len(b) > 1:
		return SeparateRuns
	case pairA == nil || pairB == nil || pairA.ID != pairB.ID:
		return SeparateRounds
	case pairA.Relaunched:
		return Launches
	}
	return PairedRounds
}

func (s *study) gatedRows() []Row {
	var rows []Row
	for _, c := range s.cells {
		rows = append(rows, c.gated...)
	}
	return rows
}

// decide gives the verdict of runs to which no round will be added.
func (s *study) decide() (Verdict, string) {
	if verdict, reason := s.final(); verdict != "" {
		return verdict, reason
	}
	if reason := s.inAnyCell(s.unfit); reason != "" {
		return Unusable, reason
	}
	if slices.ContainsFunc(s.cells, func(c *cell) bool { return !c.settled() }) {
		return Inconclusive, s.doubt()
	}
	return Pass, s.assurance()
}

// final gives the verdict that more rounds would not change, if there is one.
// What B breaks outright comes before whatever spoils only its times.
func (s *study) final() (Verdict, string) {
	for _, step := range []struct {
		verdict Verdict
		reason  func() string
	}{
		{Unusable, s.incomparable},
		{Regression, func() string { return s.inAnyCell(s.brokenInB) }},
		{Unusable, s.unfinished},
		{Regression, s.failedCheck},
		{Unusable, s.missingCell},
		{Unusable, func() string { return s.inAnyCell(s.brokenInA) }},
		{Regression, s.moreFailures},
		{Unusable, func() string { return s.inAnyCell(s.distorted) }},
		{Unusable, s.idleGate},
		{Regression, s.regression},
		{Unusable, func() string { return s.inAnyCell(s.hopeless) }},
	} {
		if reason := step.reason(); reason != "" {
			return step.verdict, reason
		}
	}
	return "", ""
}

// inAnyCell returns the first problem found, after the name of its cell.
func (s *study) inAnyCell(problem func(*cell) string) string {
	for _, c := range s.cells {
		if found := problem(c); found != "" {
			return s.name(c.Cell) + ": " + found
		}
	}
	return ""
}
