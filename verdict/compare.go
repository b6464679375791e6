package verdict

import (
	"cmp"
	"slices"

	"screen/result"
)

// Compare judges each candidate against the baseline, and returns a Comparison for each, in their order.
// The baseline and every candidate are one or more runs, with shards merged.
func Compare(baseline []*result.Run, candidates [][]*result.Run, opts Options) []Comparison {
	comparisons := make([]Comparison, len(candidates))
	for i, candidate := range candidates {
		comparisons[i] = compareSides(baseline, candidate, opts)
	}
	return comparisons
}

func compareSides(a, b side, opts Options) Comparison {
	c := Comparison{Method: SeparateRounds, Rows: []Row{}, Setup: []Difference{}, Notes: []string{}}
	if len(a) == 0 || len(b) == 0 {
		c.Verdict, c.Reason = Unusable, "a comparison needs a run on each side"
		return c
	}
	s := newStudy(a, b, opts, nil)
	c.Method = s.method
	c.Verdict, c.Reason = s.decide()
	c.OnlyNoise = c.Verdict == Inconclusive && s.beyondNoise() == ""
	c.Reason += s.aboutTheSides()
	c.Setup = append(c.Setup, setupDifferences(a, b)...)
	if s.incomparable() == "" {
		for _, cell := range s.cells {
			c.Rows = append(c.Rows, s.rows(cell, result.Metrics)...)
			c.Pooled[0], c.Pooled[1] = append(c.Pooled[0], cell.a.pooled), append(c.Pooled[1], cell.b.pooled)
		}
		c.Notes = append(c.Notes, s.notes()...)
	}
	return c
}

// A study is two sides laid out cell by cell.
type study struct {
	rule
	a, b side
	opts Options
	// gates are those in force, and off the metrics that the user has taken out of the verdict.
	gates     []result.Gate
	off       []result.MetricName
	standards map[result.MetricName]standard
	// decisive are the gated and the guarded metrics, in the order of their declaration.
	decisive []result.Metric
	cells    []*cell
	// onlyA and onlyB are the cells without a counterpart.
	onlyA, onlyB []result.Cell
	// unlike is how the workloads differ.
	unlike []Difference
	// live says that the runs are not meant to be finished yet.
	live bool

	// polls are those of the shares, and stalls what was counted against B.
	polls  map[result.MetricName]poll
	stalls []stall
	// unseenStalls bounds how many more stalls B is to be expected to have than A.
	unseenStalls float64
	// needsRequests says that something rare is in doubt, which requests in any cell help to settle.
	needsRequests bool
}

// newStudy is of runs that are still being measured if it is given the pools of earlier looks.
func newStudy(a, b side, opts Options, earlier pools) *study {
	opts.Program = cmp.Or(opts.Program, "screen")
	s := &study{a: a, b: b, opts: opts, unlike: workloadDifferences(a, b), live: earlier != nil}
	s.method = methodOf(a, b)
	s.walking = a[0].Config.Rounds == result.Walking && b[0].Config.Rounds == result.Walking
	s.setStandards()
	s.matchCells()
	for _, c := range s.cells {
		earlier.fill(&c.a, false)
		earlier.fill(&c.b, true)
		s.checkWork(c)
	}
	s.findCutReplies()
	s.findPlainLosses()
	s.countStalls()
	s.polls = map[result.MetricName]poll{}
	for name, counted := range shares {
		s.polls[name] = s.pollShare(counted)
	}
	for _, c := range s.cells {
		c.decisive = s.rows(c, s.decisive)
	}
	return s
}

func (s *study) setStandards() {
	gates := s.opts.Gates
	if s.interleaved() {
		recorded := s.a[0].Pair
		s.opts.Force = s.opts.Force || recorded.Force
		if gates == nil {
			gates = recorded.Gates
		}
	}
	if gates == nil {
		gates = result.DefaultGates()
	}
	for _, gate := range gates {
		if gate.Off {
			s.off = append(s.off, gate.Metric)
		} else {
			s.gates = append(s.gates, gate)
		}
	}
	s.standards = make(map[result.MetricName]standard, len(result.Metrics))
	for _, m := range result.Metrics {
		s.standards[m.Name] = s.standardOf(m)
		if s.standards[m.Name].role != shown {
			s.decisive = append(s.decisive, m)
		}
	}
}

// ruleFor gives the gates a chance of a false alarm of their own, so that the many other rows do not slow them down.
func (s *study) ruleFor(r role) rule {
	if r == gated {
		return s.sharing(s.gateAlarms(), len(s.cells)*len(s.gates))
	}
	return s.sharing(guardAlarms, len(s.cells)*len(guards))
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

func (s *study) decisiveRows() []Row {
	var rows []Row
	for _, c := range s.cells {
		rows = append(rows, c.decisive...)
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
	if s.overrun()+s.unprovenLimit() != "" || slices.ContainsFunc(s.cells, func(c *cell) bool { return !c.settled() }) {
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
		{Regression, func() string { return s.inAnyCell(s.hungInB) }},
		{Unusable, s.unfinished},
		{Regression, s.failedCheck},
		{Unusable, s.missingCell},
		{Unusable, func() string { return s.inAnyCell(s.brokenInA) }},
		{Regression, func() string { return s.inAnyCell(s.moreBadReplies) }},
		{Unusable, func() string { return s.inAnyCell(s.distorted) }},
		{Unusable, s.idleGate},
		{Regression, s.regression},
		{Unusable, func() string { return s.inAnyCell(s.hopeless) }},
		{Unusable, func() string { return s.inAnyCell(s.unmeasuredGate) }},
		{Unusable, func() string { return s.inAnyCell(s.unvouchedGain) }},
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
