package verdict

import (
	"cmp"
	"fmt"
	"slices"

	"screen/result"
)

// starvedLimit is how many starved rounds of a cell it takes to give up, if most are.
const starvedLimit = 8

// Each function here returns why the data cannot be used, or nothing.

// incomparable finds the reasons for which not even a table makes sense.
func (s *study) incomparable() string {
	seen := map[string]bool{}
	for _, run := range slices.Concat(s.a, s.b) {
		if run.ID != "" && seen[run.ID] {
			return fmt.Sprintf("the same run (%q) is given twice; name two different runs", run.Label)
		}
		seen[run.ID] = true
	}
	// A run that broke off early may not even have recorded its workload.
	switch {
	case len(s.unlike) > 0 && !s.opts.Force && s.repeatedOneRound() != "":
		return cmp.Or(s.unfinished(), s.repeatedOneRound())
	case len(s.unlike) > 0 && !s.opts.Force:
		return cmp.Or(s.unfinished(), s.overrun(),
			"different workloads: "+listOf(s.unlike, Difference.phrase)+"; "+s.remedy())
	case len(s.cells) == 0:
		return cmp.Or(s.unfinished(), s.overrun(),
			fmt.Sprintf("no cell in common: A has %s; B has %s; %s", s.names(s.onlyA), s.names(s.onlyB), s.remedy()))
	}
	return ""
}

// repeatedOneRound names a side whose rounds did not walk through its data, though its flags are the other's.
func (s *study) repeatedOneRound() string {
	a, b := s.a[0], s.b[0]
	if a.Config.Rounds == b.Config.Rounds || len(s.onlyA) > 0 || (a.Config.Data == "") != (b.Config.Data == "") {
		return ""
	}
	return fmt.Sprintf("different workloads: %s sent the same rows or lengths in every round, as earlier versions did; "+
		"measure it again", which(a.Config.Rounds == "", b.Config.Rounds == ""))
}

func (s *study) remedy() string {
	if s.opts.Force {
		return "--force matches cells only one to one, at the same load"
	}
	return "measure both with the same flags, or use --force"
}

func (s *study) unfinished() string {
	if s.live {
		return ""
	}
	// A failure says more than the interruption that it caused on the other side.
	reason := ""
	for i, run := range slices.Concat(s.a, s.b) {
		if run.Status == result.Complete || reason != "" && run.Status != result.Failed {
			continue
		}
		name := "A"
		if i >= len(s.a) {
			name = "B"
		}
		reason = fmt.Sprintf("%s's run %q has the status %s%s; measure it again", name, run.Label, cmp.Or(run.Status, result.Unfinished), because(run.Error))
	}
	return reason
}

func (s *study) missingCell() string {
	for _, c := range s.onlyA {
		if skip, found := s.b.skipOf(c); found {
			return s.name(c) + " is missing from B, which skipped it" + because(skip.Reason)
		}
	}
	switch {
	case len(s.onlyA) == 0 || s.opts.Force:
	case len(s.onlyB) > 0:
		return fmt.Sprintf("different workloads: %s missing from B, which has %s instead; %s", s.names(s.onlyA), s.names(s.onlyB), s.remedy())
	default:
		return fmt.Sprintf("%s missing from B; %s", s.names(s.onlyA), s.remedy())
	}
	return s.inAnyCell(func(c *cell) string {
		if halfAPair := s.interleaved() && len(c.a.all) <= 1; len(c.b.all) > 0 || halfAPair {
			return ""
		}
		return "missing from B, which has no round of it"
	})
}

func (runs side) skipOf(c result.Cell) (result.Skip, bool) {
	for _, run := range runs {
		for _, skip := range run.Skipped {
			if skip.Cell == c {
				return skip, true
			}
		}
	}
	return result.Skip{}, false
}

// distorted finds times that are not what they seem.
func (s *study) distorted(c *cell) string {
	switch {
	case s.buffered(c):
		remedy := "turn off buffering in whatever stands between"
		if c.a.buffered && c.b.buffered {
			remedy += ", or use --force if the model makes its answers in blocks"
		}
		return "the stream of " + which(c.a.buffered, c.b.buffered) +
			" was buffered, so its times are not the server's; " + remedy
	case slices.ContainsFunc(c.decisive, func(r Row) bool { return r.Metric == result.Collapsed && r.Finding == Suspect }):
		// Collapsed output would explain the difference, and a few more rounds will show it.
	case c.flattersB && slices.ContainsFunc(c.decisive, func(r Row) bool { return r.Gated && r.Finding == Worse }):
		// A B that does less and is slower all the same is a regression.
	case c.plainlyUnequal:
		return s.unfit(c)
	}
	return ""
}

// idleGate finds a gate that would let anything pass. Default gates are held to each cell, by unmeasuredGate.
func (s *study) idleGate() string {
	if len(s.gates) == 0 {
		return "every gate is off, so nothing can be judged"
	}
	for _, gate := range s.gates {
		if s.standards[gate.Metric].role != gated {
			return fmt.Sprintf("%s=%g is no gate: that takes a metric that gets better or worse, and a margin of 0 or more", gate.Metric, gate.Margin)
		}
		measured := slices.ContainsFunc(s.decisiveRows(), func(r Row) bool { return r.Metric == gate.Metric })
		if metricNamed(gate.Metric).Margin == 0 && !measured {
			return fmt.Sprintf("%s is gated, but no cell measured it", gate.Metric)
		}
	}
	return ""
}

// hopeless finds a cell that more rounds will not settle.
func (s *study) hopeless(c *cell) string {
	mostlyStarved := func(s *series) bool { return s.starved >= starvedLimit && s.starved > 2*s.kept }
	if !c.settled() && (mostlyStarved(&c.a) || mostlyStarved(&c.b)) {
		return c.starvation()
	}
	if !c.a.timed() || !c.b.timed() {
		return ""
	}
	for _, row := range c.decisive {
		if (row.A == nil) != (row.B == nil) {
			return fmt.Sprintf("only %s measured %s; --gate %s=off leaves it out", which(row.A != nil, row.B != nil), title(row.Metric), row.Metric)
		}
	}
	if slices.ContainsFunc(s.gates, func(g result.Gate) bool { return g.Metric != result.ErrorRate }) &&
		!slices.ContainsFunc(c.decisive, func(r Row) bool { return r.Gated && r.Metric != result.ErrorRate }) {
		return "no gated measure of speed was recorded"
	}
	return ""
}

// unmeasured returns the default gates that neither side measured in a cell, but for ITL if one token was asked for.
func (s *study) unmeasured(c *cell) (names []result.MetricName) {
	if !c.a.timed() || !c.b.timed() {
		return nil
	}
	oneToken := max(c.Output, c.OutputMax) == 1 || c.b.pooled.Tally.AskedTokens == int64(c.b.pooled.NOK)
	for _, m := range s.decisive {
		hasRow := slices.ContainsFunc(c.decisive, func(r Row) bool { return r.Metric == m.Name })
		if m.Margin > 0 && !hasRow && (m.Name != result.ITLP50 || !oneToken) {
			names = append(names, m.Name)
		}
	}
	return names
}

// unmeasuredGate refuses to pass on what is left. Another tool's file is held only to what it states.
func (s *study) unmeasuredGate(c *cell) string {
	names := s.unmeasured(c)
	if len(names) == 0 || imported(s.a[0]) || imported(s.b[0]) || s.live && len(c.b.sound) < s.fewest() {
		return ""
	}
	remedy := fmt.Sprintf("--gate %s=off leaves it out", names[0])
	if names[0] == result.ITLP50 {
		remedy = "no reply had two chunks; get longer replies with --output-tokens, or " + remedy
	}
	return fmt.Sprintf("neither side measured %s, so a loss there would go unseen; %s", title(names[0]), remedy)
}

// timed reports whether a sound round had a success.
func (s *series) timed() bool {
	return slices.ContainsFunc(s.sound, func(rounds sample) bool {
		return slices.ContainsFunc(rounds, func(r *result.Round) bool { return r.NOK > 0 })
	})
}

// unfit finds what more rounds might have mended, had there been any.
func (s *study) unfit(c *cell) string {
	short := func(side *series) bool { return side.starved > 0 && len(side.sound) < s.fewest() }
	switch {
	case c.unequal != "":
		return "unequal work: " + c.unequal
	case !c.settled() && (short(&c.a) || short(&c.b)):
		return c.starvation()
	}
	return ""
}

func (c *cell) starvation() string {
	how := ""
	for _, round := range slices.Concat(slices.Concat(c.a.all, c.b.all)...) {
		how = cmp.Or(how, round.Starved)
	}
	return fmt.Sprintf("too few rounds are left (%d in A, %d in B) without those in which the client was starved%s; give it a free core or less load",
		c.a.kept, c.b.kept, because(how))
}
