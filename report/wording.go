package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	shellquote "github.com/kballard/go-shellquote"

	"screen/internal/lists"
	"screen/result"
	"screen/setting"
	"screen/verdict"
)

// Reason words why a comparison has its verdict, and what to run next. It is the rest of a diff's closing line.
func Reason(c verdict.Comparison, o Options) string {
	w := newWording(c, o)
	return join("; ", w.statement(c.Reason), w.statement(c.Warning))
}

// Notes words the notes of a comparison, one line for each.
func Notes(c verdict.Comparison, o Options) []string {
	return each(c.Notes, newWording(c, o).statement)
}

// A wording holds what the statements of one comparison are worded by.
type wording struct {
	method verdict.Method
	// cells decide how much of a cell's name it takes to tell it from the others.
	cells []result.Cell
	// ab is the command that interleaves two servers.
	ab string
	// like is the setting that repeats the baseline's workload.
	like  string
	sized bool
}

func newWording(c verdict.Comparison, o Options) wording {
	return wording{
		method: c.Method, cells: c.Cells, sized: c.Sized, ab: "`" + o.withDefaults().Program + " ab`",
		like: fmt.Sprintf("`%s %s`", setting.Like, shellquote.Join(cmp.Or(o.Baseline, "A"))),
	}
}

// statement has a case for each type in verdict/statements.go, in the same order. It words nil as nothing.
func (w wording) statement(s verdict.Statement) string {
	f := fmt.Sprintf
	switch s := s.(type) {
	case verdict.InCell:
		return w.cell(s.Cell) + ": " + w.statement(s.What)

	case verdict.WithinMargins:
		closest := ""
		if s.Closest != nil {
			closest = "closest is " + w.row(*s.Closest)
		}
		caveats := join("; ", each(s.Caveats, w.statement)...)
		return join("; ", "no gated metric is worse by more than its margin", closest, caveats)
	case verdict.Covers:
		return "this covers " + coverage(s)
	case verdict.RareStalls:
		return f("it could have missed a stall rarer than 1 in %d requests%s, or one that strikes whole rounds%s",
			s.Requests, when(s.RequestsThere > 0, f(" (1 in %d if only at %s)", s.RequestsThere, w.cell(s.Smallest))),
			when(s.Rounds > 1, f(" and is rarer than 1 in %d", s.Rounds)))
	case verdict.ShortReplies:
		return "replies were too short to show a loop of whole phrases"
	case verdict.StallsOff:
		return "stalls were not checked"
	case verdict.StallsUnknown:
		return "stalls could not be checked, since a file holds only summary figures"
	case verdict.UncountedPrompts:
		text := f("the work could not be checked, since %s a count of prompt tokens",
			either(s.By.A && s.By.B, "neither side gave", which(s.By)+" did not give"))
		if !s.StartsSooner {
			return text
		}
		return f("B starts sooner, but %s; have it send usage, or use %s if B surely reads whole prompts",
			text, setting.Force)
	case verdict.NotInFiles:
		return "the files hold no " + metric(s.Metric).Title

	case verdict.WorseRows:
		return w.row(s.Row) + when(s.Count > 1, f("; %d deciding rows are worse", s.Count))
	case verdict.NoSuccess:
		return noSuccess(s.In) + because(s.Error)
	case verdict.FailedInB:
		return "works in A, but B failed there" + because(s.Error)
	case verdict.HungInB:
		return f("B had not finished a round after %.0f s, and A takes at most %.1f s", s.Seconds, s.LongestInA)
	case verdict.Failures:
		return w.failures(s)
	case verdict.CollapsedReplies:
		return f("B's output has collapsed: %.0f of %.0f replies end in a loop or in no words, "+
			"against %.0f of %.0f in A", s.B.Sum, s.B.Over, s.A.Sum, s.A.Over)
	case verdict.FailedCheck:
		if s.Required {
			return f("B does not meet %s %s%s", setting.Require, s.Check.Name, because(s.Check.Detail))
		}
		return f("the check %q passes in A and fails in B%s", s.Check.Name, because(s.Check.Detail))

	case verdict.Noisy:
		advice := either(s.Drift, "drift between separate runs is the limit, so run "+w.ab, w.getMoreSamples())
		return f("%s%s; the smallest loss that these runs could have shown there is %.1f%%; %s",
			when(s.LooksWorse, "B looks worse: "), w.row(s.Row), 100*s.Smallest, advice)
	case verdict.Suspicion:
		return w.row(s.Row) + "; that may be chance, but it blocks a pass until it is settled; " + w.getMoreSamples()
	case verdict.HiddenWait:
		wait := either(s.Spins, "for which B spins, as it seems to", "during which the server computes")
		return f("%s; it may be %+.1f%%, since time slices count only half of a wait %s; %s measures it whole",
			w.row(s.Row), 100*s.InFull, wait, setting.InTurn)
	case verdict.UnlikeStarts:
		return f("the server's slots were not put in order for the rounds of %s, as they were for the other side's, "+
			"so their batches differ; %s", which(s.Unordered), w.makeAlike(false))
	case verdict.SlowedBaseline:
		return "A was measured with min_tokens, which slows this server, and B without; measure A again"
	case verdict.TooFewSamples:
		return f("no change of any size can be shown with fewer than %s a side (here %d); %s",
			w.samples(s.Need), s.Have, w.getMoreSamples())
	case verdict.NoInterval:
		return f("%s has too few samples%s; %s", w.row(s.Row), because(s.Row.Shortfall), w.getMoreSamples())
	case verdict.UnprovenLimit:
		if w.sized { // more rounds may be no remedy
			return f("%s %s cannot be shown: %s", setting.Require, s.Check.Name, s.Check.Detail)
		}
		return f("%s %s cannot be shown: %s; %s", setting.Require, s.Check.Name, s.Check.Shortfall, w.getMoreSamples())
	case verdict.CutOff:
		return f("%s had not finished a round of %s after %.0f s, when the budget ran out; check that it is not "+
			"stuck, or raise %s", which(s.In), w.cell(s.Overrun.Cell), s.Overrun.Seconds, setting.Budget)
	case verdict.Unconfirmed:
		return "among several candidates this may be chance, but alone it would not pass: " + w.statement(s.Alone)

	case verdict.NoRuns:
		return "a comparison needs a run on each side"
	case verdict.GivenTwice:
		return f("the same run (%q) is given twice; name two different runs", s.Label)
	case verdict.Unfinished:
		return f("%s's run %q has the status %s%s; measure it again",
			which(s.In), s.Run.Label, cmp.Or(s.Run.Status, result.Unfinished), because(s.Run.Error))
	case verdict.DifferentWorkloads:
		if s.Forced {
			return "compared by force: " + differences(s.Differences)
		}
		return f("different workloads: %s; %s", differences(s.Differences), w.makeAlike(false))
	case verdict.RepeatedRounds:
		return f("different workloads: %s sent the same rows or lengths in every round, as earlier versions did; "+
			"measure it again", which(s.In))
	case verdict.NoCommonCell:
		return f("no cell in common: A has %s; B has %s; %s", w.cellList(s.A), w.cellList(s.B), w.makeAlike(s.Forced))
	case verdict.MissingCells:
		if len(s.Instead) == 0 {
			return f("%s missing from B; %s", w.cellList(s.Cells), w.makeAlike(false))
		}
		return f("different workloads: %s missing from B, which has %s instead; %s",
			w.cellList(s.Cells), w.cellList(s.Instead), w.makeAlike(false))
	case verdict.Skipped:
		how := either(s.ByBoth, " was skipped on both sides", " is missing from B, which skipped it")
		return w.cell(s.Skip.Cell) + how + because(s.Skip.Reason)
	case verdict.NoRoundsInB:
		return "missing from B, which has no round of it"
	case verdict.Buffered:
		force := when(s.In.A && s.In.B, f(", or use %s if the model makes its answers in blocks", setting.Force))
		return f("the stream of %s was buffered, so its times are not the server's; "+
			"turn off buffering in whatever stands between%s", which(s.In), force)
	case verdict.Starved:
		return f("too few rounds are left (%d in A, %d in B) without those in which the client was starved%s; "+
			"give it a free core or less load", s.Left.A, s.Left.B, because(s.How))
	case verdict.UnequalReplies:
		return f("unequal work: replies averaged %s in A and %s in B",
			replyLength(s.A, s.InChunks.A), replyLength(s.B, s.InChunks.B))
	case verdict.UnequalPrompts:
		return f("unequal work: prompts averaged %.1f tokens in A and %.1f in B", s.A, s.B)
	case verdict.UnequalCaching:
		text := f("the cache served %.0f%% of prompt tokens in A and %.0f%% in B", 100*s.A, 100*s.B)
		return either(s.Tolerated, text,
			f("unequal work: %s (empty it between runs, or %s if that is the change under test)", text, setting.Force))
	case verdict.MissingText:
		return f("unequal work: B sent %.1f bytes of text for each token that it counted, and A %.1f "+
			"(%s if its tokens are really shorter)", s.B, s.A, setting.Force)
	case verdict.CutReplies:
		return f("unequal work: B ended %.0f of %.0f replies %s, and A none of %.0f",
			s.B.Sum, s.B.Over, either(s.Halved, "before half their length", "early"), s.A.Over)
	case verdict.NoGates:
		return "every gate is off, so nothing can be judged"
	case verdict.InvalidGate:
		return f("%s=%g is no gate: that takes a metric that gets better or worse, and a margin of 0 or more",
			s.Gate.Metric, s.Gate.Margin)
	case verdict.IdleGate:
		return f("%s is gated, but no cell measured it", s.Metric)
	case verdict.UnmeasuredGate:
		name, leaveOut := metric(s.Metric).Title, f("%s %s=off leaves it out", setting.Gate, s.Metric)
		if s.Only.A || s.Only.B {
			return f("only %s measured %s; %s", which(s.Only), name, leaveOut)
		}
		longer := f("no reply had two chunks; get longer replies with %s, or ", setting.OutputTokens)
		return f("neither side measured %s, so a loss there would go unseen; %s%s",
			name, when(s.Metric == result.ITLP50, longer), leaveOut)
	case verdict.NoSpeedGate:
		return "no gated measure of speed was recorded"

	case verdict.SameOnBothSides:
		return "A and B are the same " + s.What
	case verdict.BaselineLast:
		return f("the baseline %q was measured after %q", s.A, s.B)
	case verdict.ForcedCells:
		return f("compared by force: %s in A with %s in B", s.A, s.B)
	case verdict.ForcedBuffering:
		return "compared by force: both streams were buffered, so chunks did not arrive as they were made"
	case verdict.NotCompared:
		return f("only in %s, so not compared: %s", which(s.In), w.cellList(s.Cells))
	case verdict.LeftOut:
		why := either(s.Starved, "the client was starved; rounds left out",
			"rounds left out, since the other side never sent their prompts")
		return f("%s: %d of A, %d of B", why, s.Rounds.A, s.Rounds.B)
	case verdict.Overloaded:
		return which(s.In) + " fell ever further behind the arrivals, so latency depends on the length of a round"
	case verdict.OutputsDiffer:
		if s.OfRounds {
			return f("outputs differ between A and B in %d of %d pairs of rounds", s.Differing, s.Compared)
		}
		return f("%d of %d outputs differ between A and B", s.Differing, s.Compared)
	}
	return ""
}

func (w wording) cell(c result.Cell) string           { return c.Among(w.cells) }
func (w wording) cellList(cells []result.Cell) string { return shortList(each(cells, w.cell)) }

func (w wording) row(r verdict.Row) string {
	m := metric(r.Metric)
	text := join(" ", w.cell(r.Cell), m.Title, rowFigures(r, m))
	if r.Stalls != nil {
		text += fmt.Sprintf(": B stalled in %s and A in %d", w.samples(r.Stalls.B), r.Stalls.A)
	}
	return text
}

func rowFigures(r verdict.Row, m result.Metric) string {
	switch {
	case r.A == nil || r.B == nil:
		return ""
	case m.Unit == share:
		return fmt.Sprintf("from %.3g%% to %.3g%%", 100**r.A, 100**r.B)
	case r.Low != nil:
		return fmt.Sprintf("%+.1f%% (%+.1f%% to %+.1f%%, limit %+.4g%%)",
			100**r.Change, 100**r.Low, 100**r.High, 100*r.Limit)
	}
	return join(" ", fmt.Sprintf("from %.4g to %.4g", *r.A, *r.B), m.Unit)
}

// samples words a count of what the method takes for a sample.
func (w wording) samples(n int) string {
	switch w.method {
	case verdict.Launches:
		return fmt.Sprintf("%d launch%s", n, when(n != 1, "es"))
	case verdict.SeparateRuns:
		return count(n, "run")
	}
	return count(n, "round")
}

func (w wording) getMoreSamples() string {
	switch w.method {
	case verdict.SeparateRounds:
		if w.sized { // a count of rounds would bring back the usual sizes
			return fmt.Sprintf("measure both again with %s and a higher %s, or run %s", w.like, setting.Repeat, w.ab)
		}
		return fmt.Sprintf("measure both with a higher %s, or run %s", setting.Repeat, w.ab)
	case verdict.SeparateRuns:
		return "add runs to both sides, or run " + w.ab
	}
	return fmt.Sprintf("run %s with a larger %s", w.ab, setting.Budget)
}

// makeAlike is the remedy for workloads that differ.
func (w wording) makeAlike(forced bool) string {
	if forced {
		return fmt.Sprintf("%s matches cells only one to one, at the same load", setting.Force)
	}
	return fmt.Sprintf("measure B again with %s, or use %s", w.like, setting.Force)
}

// coverage words some cells by their loads and their sizes, such as "c=1, c=4 at 128+32 tokens".
func coverage(s verdict.Covers) string {
	var loads, sizes []string
	for _, c := range s.Cells {
		loads = lists.AppendNew(loads, c.Load.String())
		sizes = lists.AppendNew(sizes, c.Sizes())
	}
	source, _, _ := strings.Cut(s.Data, ":")
	sizes = slices.DeleteFunc(sizes, func(size string) bool { return size == "" })
	return join(" ", shortList(loads), when(source != "", "on the "+source),
		when(len(sizes) > 0, "at "+shortList(sizes)))
}

func noSuccess(in verdict.Sides) string {
	switch {
	case in.A && in.B:
		return "no request succeeded on either side"
	case in.A:
		return "no request succeeded in A, so there is no baseline"
	}
	return "works in A, but no request succeeded in B"
}

func (w wording) failures(s verdict.Failures) string {
	counts := fmt.Sprintf("%d of %d requests failed in B, against %d of %d in A",
		s.Failed.B, s.Sent.B, s.Failed.A, s.Sent.A)
	switch s.Finding {
	case verdict.Worse:
		return counts + because(s.LastError)
	case verdict.Unsure:
		return counts + because(s.LastError) + ", too few to tell from chance; " + w.getMoreSamples()
	}
	return counts + "; times are those of the successes, which flatters the side with more failures"
}

func replyLength(mean float64, inChunks bool) string {
	return fmt.Sprintf("%.1f %s", mean, either(inChunks, "chunks (the server counts no tokens)", "tokens"))
}

func differences(workload []verdict.Difference) string {
	return shortList(each(workload, func(d verdict.Difference) string {
		return fmt.Sprintf("%s is %s in A and %s in B",
			strings.ReplaceAll(d.What, "_", "-"), oneLine(cmp.Or(d.A, "unset")), oneLine(cmp.Or(d.B, "unset")))
	}))
}

// shortList names the first few items, and counts the rest.
func shortList(items []string) string {
	const named = 6
	if len(items) > named {
		items = append(items[:named:named], fmt.Sprintf("%d more", len(items)-named))
	}
	return cmp.Or(strings.Join(items, ", "), "none")
}

func which(s verdict.Sides) string {
	return when(s.A && s.B, "both ") + join(" and ", when(s.A, "A"), when(s.B || !s.A, "B"))
}

// because appends a message that came from elsewhere, if there is one.
func because(message string) string { return when(message != "", " ("+oneLine(message)+")") }

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
