package verdict

import (
	"cmp"
	"slices"

	"screen/result"
)

// The checks in this file find that the runs cannot be compared.

// starvedLimit is how many starved rounds of a cell it takes to give up, if most are starved.
const starvedLimit = 8

// incomparable finds the reasons for which not even a table makes sense.
func incomparable(e *evidence) Statement {
	seen := map[string]bool{}
	for _, run := range slices.Concat(e.terms.a, e.terms.b) {
		if run.ID != "" && seen[run.ID] {
			return GivenTwice{Label: run.Label}
		}
		seen[run.ID] = true
	}
	// A run that broke off early may not even have recorded its workload, so that is the better reason.
	if len(e.differences) > 0 && !e.terms.force {
		different := DifferentWorkloads{Differences: e.differences}
		return cmp.Or[Statement](unfinished(e), repeatedRounds(e), cutOff(e), different)
	}
	if len(e.cells) == 0 {
		return cmp.Or[Statement](unfinished(e), cutOff(e), NoCommonCell{A: e.onlyA, B: e.onlyB, Forced: e.terms.force})
	}
	return nil
}

// repeatedRounds finds a side whose rounds did not walk through its data, though it has the other's cells and data.
func repeatedRounds(e *evidence) Statement {
	a, b := &e.terms.a[0].Config, &e.terms.b[0].Config
	if a.Rounds == b.Rounds || len(e.onlyA) > 0 || (a.Data == "") != (b.Data == "") {
		return nil
	}
	return RepeatedRounds{In: Sides{a.Rounds == "", b.Rounds == ""}}
}

// unfinished prefers a run that failed, which says more than the interruption that it caused on the other side.
func unfinished(e *evidence) (reason Statement) {
	if e.terms.live {
		return nil
	}
	for i, run := range slices.Concat(e.terms.a, e.terms.b) {
		if run.Status == result.Failed || run.Status != result.Complete && reason == nil {
			inA := i < len(e.terms.a)
			reason = Unfinished{In: Sides{inA, !inA}, Run: run}
		}
	}
	return reason
}

func missingCell(e *evidence) Statement {
	for _, c := range e.onlyA {
		if skip, found := skipOf(e.terms.b, c); found {
			return Skipped{Skip: skip}
		}
	}
	if len(e.onlyA) > 0 && !e.terms.force {
		return MissingCells{Cells: e.onlyA, Instead: e.onlyB}
	}
	return nil
}

func skipOf(runs side, c result.Cell) (result.Skip, bool) {
	for _, run := range runs {
		for _, skip := range run.Skipped {
			if skip.Cell == c {
				return skip, true
			}
		}
	}
	return result.Skip{}, false
}

func noRoundsInB(c *cell) Statement {
	inFirstPair := c.terms.design.interleaved() && len(c.a.all) <= 1
	if len(c.b.all) > 0 || inFirstPair {
		return nil
	}
	return NoRoundsInB{}
}

func brokenInA(c *cell) Statement {
	notReached := c.terms.design.interleaved() && len(c.a.all) == 0
	if c.a.works() || notReached {
		return nil
	}
	return NoSuccess{In: Sides{A: true, B: !c.b.works()}, Error: c.a.lastError()}
}

// distortedTimes finds times that are not the server's, or not those of the same work.
func distortedTimes(c *cell) Statement {
	if c.buffered() {
		return Buffered{In: Sides{c.a.buffered, c.b.buffered}}
	}
	// Collapsed output would explain unequal work, and a few more rounds will show it.
	mayHaveCollapsed := c.row(result.Collapsed).Finding == Suspect
	// A B that does less and is slower all the same is a regression.
	slower := slices.ContainsFunc(c.rows, func(r Row) bool { return r.Gated && r.Finding == Worse })
	if !c.unequal.certain || mayHaveCollapsed || c.unequal.flattersB && slower {
		return nil
	}
	return c.unequal.how
}

// idleGate finds a gate that would let anything pass. Default gates are held to each cell, by unmeasuredGate.
func idleGate(e *evidence) Statement {
	s := e.terms.standards
	if len(s.gates) == 0 {
		return NoGates{}
	}
	for _, gate := range s.gates {
		if s.of[gate.Metric].role != gated {
			return InvalidGate{Gate: gate}
		}
		measured := slices.ContainsFunc(e.rows, func(r Row) bool { return r.Metric == gate.Metric })
		if !measured && metricNamed(gate.Metric).Margin == 0 {
			return IdleGate{Metric: gate.Metric}
		}
	}
	return nil
}

// mostlyStarved finds a cell in which the client is the limit so often that more rounds will not settle it.
func mostlyStarved(c *cell) Statement {
	return starvation(c, func(s *series) bool { return s.starved >= starvedLimit && s.starved > 2*s.kept })
}

// unresolved finds what more rounds might have mended, had there been any.
func unresolved(c *cell) Statement {
	tooFewLeft := func(s *series) bool { return s.starved > 0 && len(s.sound) < c.terms.design.fewest() }
	return cmp.Or(c.unequal.how, starvation(c, tooFewLeft))
}

// starvation objects to an unsettled cell if either side has lost too many rounds to a starved client.
func starvation(c *cell, tooMany func(*series) bool) Statement {
	if c.settled() || !tooMany(&c.a) && !tooMany(&c.b) {
		return nil
	}
	reason := Starved{Left: Counts{c.a.kept, c.b.kept}}
	for _, round := range slices.Concat(slices.Concat(c.a.all, c.b.all)...) {
		reason.How = cmp.Or(reason.How, round.Starved)
	}
	return reason
}

// nothingToCompare finds a gate that only one side measured, or a cell in which no gate on speed was measured.
func nothingToCompare(c *cell) Statement {
	if !c.a.timed() || !c.b.timed() {
		return nil
	}
	for _, row := range c.rows {
		if by := (Sides{row.A != nil, row.B != nil}); by.A != by.B {
			return UnmeasuredGate{Metric: row.Metric, Only: by}
		}
	}
	wanted := slices.ContainsFunc(c.terms.standards.gates, func(g result.Gate) bool {
		return g.Metric != result.ErrorRate
	})
	measured := slices.ContainsFunc(c.rows, func(r Row) bool { return r.Gated && r.Metric != result.ErrorRate })
	if wanted && !measured {
		return NoSpeedGate{}
	}
	return nil
}

// unmeasuredGate refuses to pass on the gates that are left. Another tool's file is held only to what it states.
func unmeasuredGate(c *cell) Statement {
	names := unmeasuredDefaults(c)
	mayStillCome := c.terms.live && len(c.b.sound) < c.terms.design.fewest()
	if len(names) == 0 || anyImported(c.terms) || mayStillCome {
		return nil
	}
	return UnmeasuredGate{Metric: names[0]}
}

// unmeasuredDefaults returns the default gates that neither side measured. Replies of one token need no ITL.
func unmeasuredDefaults(c *cell) (names []result.MetricName) {
	if !c.a.timed() || !c.b.timed() {
		return nil
	}
	oneToken := max(c.Output, c.OutputMax) == 1 || c.b.pooled.Tally.AskedTokens == int64(c.b.pooled.NOK)
	for _, m := range c.terms.standards.deciding {
		expected := m.Margin > 0 && (m.Name != result.ITLP50 || !oneToken)
		if expected && c.row(m.Name) == (Row{}) {
			names = append(names, m.Name)
		}
	}
	return names
}

// unverifiedGain finds a shorter TTFT that cutting prompts would explain as well as speed.
func unverifiedGain(c *cell) Statement {
	uncounted := uncountedPrompts(c)
	if c.row(result.TTFTP50).Finding != Better || c.terms.force || anyImported(c.terms) || uncounted == (Sides{}) {
		return nil
	}
	return UncountedPrompts{By: uncounted, StartsSooner: true}
}
