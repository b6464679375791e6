package verdict

import (
	"fmt"
	"math"
	"slices"

	"screen/result"
)

const (
	// workTolerance is the share by which mean token counts may differ.
	workTolerance = 0.02
	// tagTokens is how far the tags of two runs can move a prompt's length.
	tagTokens = 2
	// cacheTolerance is how far the shares of cached prompt tokens may differ,
	// and templateTokens how many a chat template alone can account for.
	cacheTolerance, templateTokens = 0.1, 32
	// plainly is the number of standard errors that noise does not explain.
	plainly = 5
)

// forcedUnlike reports that the user has forced a comparison of what was not meant to be equal.
func (s *study) forcedUnlike(c *cell) bool {
	return s.opts.Force && (len(s.unlike) > 0 || c.a.Cell != c.b.Cell || toolOf(s.a[0]) != toolOf(s.b[0]))
}

// checkWork finds how the work that the servers did in a cell differs.
func (s *study) checkWork(c *cell) {
	if s.forcedUnlike(c) {
		return
	}
	for _, check := range []struct {
		find      func(*cell) (how string, plain bool)
		flattersB bool
	}{{s.unequalTokens, false}, {s.unearnedHits, false}, {s.missingText, true}} {
		if how, plain := check.find(c); how != "" {
			c.unequal, c.plainlyUnequal, c.flattersB = how, plain, check.flattersB
			return
		}
	}
}

func (s *study) unequalTokens(c *cell) (how string, plain bool) {
	workload := s.a[0].Config.Workload
	differs, share := gap.exceeds, workTolerance
	// Means differ by the data alone when the faster side gets through more rows in a fixed time, and by
	// chance when replies stop by themselves. Then a small difference counts only if it is beyond noise.
	if s.walking && workload.DurationS > 0 || c.a.pooled.Tally.Short > 0 && c.b.pooled.Tally.Short > 0 {
		differs = gap.likely
	}
	// Rows that failed on one side are missing from its means, and may be far longer than the rest.
	if unequal := math.Abs(c.b.failedShare() - c.a.failedShare()); unequal > 0 && (s.walking || workload.Data != "") {
		const timesAsLong = 10
		share += timesAsLong * unequal
	}
	output, prompt := s.gapIn(c, result.OutputTokens), s.gapIn(c, result.PromptTokens)
	if tolerance := share * output.larger(); differs(output, tolerance) {
		return fmt.Sprintf("replies averaged %.1f %s in A and %.1f %s in B",
			output.a, c.a.outputUnit(), output.b, c.b.outputUnit()), output.plain(tolerance)
	}
	if tolerance := max(share*prompt.larger(), tagTokens); differs(prompt, tolerance) {
		return fmt.Sprintf("prompts averaged %.1f tokens in A and %.1f in B", prompt.a, prompt.b), prompt.plain(tolerance)
	}
	return "", false
}

// missingText finds tokens that B counts and does not send. Text alone differs between two
// healthy servers, and chunks alone under speculation, so either must fall far, or both.
func (s *study) missingText(c *cell) (how string, plain bool) {
	const withChunks, alone = 0.1, 0.4
	a, b := c.a.pooled.Tally, c.b.pooled.Tally
	perToken := func(amount int64, t result.Tally) float64 { return float64(amount) / float64(t.OutputTokens) }
	inA, inB := perToken(a.TextBytes, a), perToken(b.TextBytes, b)
	tolerance := alone * inA
	if fewerChunks := perToken(b.Chunks, b) < (1-withChunks/2)*perToken(a.Chunks, a); fewerChunks {
		tolerance = withChunks * inA
	}
	if a.TextBytes == 0 || b.TextBytes == 0 || s.opts.Force || inA-inB <= tolerance {
		return "", false
	}
	sizes := func(s *series) (sizes []float64) {
		for _, rounds := range s.sound {
			var size result.Ratio
			for _, round := range rounds {
				size.Add(float64(round.Tally.TextBytes), float64(round.Tally.OutputTokens))
			}
			sizes = append(sizes, size.Value())
		}
		return measured(sizes)
	}
	text := s.gapOf(sizes(&c.a), sizes(&c.b))
	if !text.likely(0) {
		return "", false
	}
	return fmt.Sprintf("B sent %.1f bytes of text for each token that it counted, and A %.1f "+
		"(--force if its tokens are really shorter)", inB, inA), text.plain(tolerance)
}

// unearnedHits finds cache hits that are an earlier run's leavings rather than the server's merit.
func (s *study) unearnedHits(c *cell) (how string, plain bool) {
	how, cached, tolerance := s.unequalCaching(c)
	w := s.a[0].Config.Workload
	// Without tags or a flush, whichever side ran later may find its prompts cached.
	leftOver := w.NoTag && !w.FlushCache && cached.b > cached.a
	if how == "" || s.opts.Force || w.UsesCache() && !leftOver {
		return "", false
	}
	return how + " (empty it between runs, or --force if that is the change under test)", cached.plain(tolerance)
}

func (s *study) unequalCaching(c *cell) (how string, cached gap, tolerance float64) {
	tolerance = cacheTolerance
	promptTokens := max(c.a.pooled.Values[result.PromptTokens], c.b.pooled.Values[result.PromptTokens])
	if promptTokens > 0 {
		tolerance = max(tolerance, templateTokens/promptTokens)
	}
	if cached = s.gapIn(c, result.CacheHitRate); cached.exceeds(tolerance) {
		how = fmt.Sprintf("the cache served %.0f%% of prompt tokens in A and %.0f%% in B", 100*cached.a, 100*cached.b)
	}
	return how, cached, tolerance
}

// findCutReplies marks the cells in which B ends some replies early, too few to move the mean, while A ends none.
func (s *study) findCutReplies() {
	s.findRepliesThatEnd("early", func(t result.Tally) int64 { return t.Short })
	// An A that often stops a little short may still never stop at once.
	if !slices.ContainsFunc(s.cells, func(c *cell) bool { return c.a.timed() && c.a.pooled.Tally.AskedTokens == 0 }) {
		s.findRepliesThatEnd("before half their length", func(t result.Tally) int64 { return t.Halved })
	}
}

func (s *study) findRepliesThatEnd(how string, count func(result.Tally) int64) {
	const (
		// An A with so many full replies and no other does not stop by itself, so fewer votes against B suffice.
		surelyFull, fewVotes = 200, 3
		rare                 = 1.0 / 500
	)
	var inA, inB result.Ratio
	p := s.poll(func(c *cell) []vote {
		if count(c.a.pooled.Tally) > 0 || s.forcedUnlike(c) {
			return nil
		}
		inA.Add(0, float64(c.a.pooled.NOK))
		inB.Add(float64(count(c.b.pooled.Tally)), float64(c.b.pooled.NOK))
		return s.votesIn(c, c.a.sound, c.b.sound, func(_, b sample) int {
			return slices.IndexFunc(b, func(r *result.Round) bool { return count(r.Tally) > 0 }) + 1
		})
	})
	stopsByItself := slices.ContainsFunc(s.cells, func(c *cell) bool { return count(c.a.pooled.Tally) > 0 })
	if stopsByItself && p.overall.b < fewVotes || (score{b: int(inB.Sum)}).excess() < rare*inB.Over {
		return
	}
	for c := range p.byCell {
		if c.unequal == "" {
			c.unequal = fmt.Sprintf("B ended %.0f of %.0f replies %s, and A none of %.0f", inB.Sum, inB.Over, how, inA.Over)
			c.plainlyUnequal = s.proves(p, c) || inA.Over >= surelyFull && p.overall.b >= fewVotes
			c.flattersB, s.needsRequests = true, true
		}
	}
}

// uncounted names the sides that do not report how much of a prompt they read, if there are any.
func (c *cell) uncounted() string {
	silent := func(s *series) bool { return s.timed() && s.pooled.Values[result.PromptTokens] == 0 }
	const unchecked = "the work could not be checked, since %s a count of prompt tokens"
	switch a, b := silent(&c.a), silent(&c.b); {
	case a && b:
		return fmt.Sprintf(unchecked, "neither side gave")
	case a || b:
		return fmt.Sprintf(unchecked, which(a, b)+" did not give")
	}
	return ""
}

// unvouchedGain finds a shorter TTFT that cutting prompts would explain as well as speed.
func (s *study) unvouchedGain(c *cell) string {
	faster := slices.ContainsFunc(c.decisive, func(r Row) bool {
		return r.Metric == result.TTFTP50 && r.Finding == Better
	})
	if !faster || s.opts.Force || imported(s.a[0]) || imported(s.b[0]) || c.uncounted() == "" {
		return ""
	}
	return "B starts sooner, but " + c.uncounted() + "; have it send usage, or use --force if B surely reads whole prompts"
}

// A gap is two means, NaN if not measured, and the standard error of their difference.
type gap struct{ a, b, standardError float64 }

func (s *study) gapIn(c *cell, name result.MetricName) gap { return s.gapOf(s.valuesOf(c, name)) }

func (s *study) gapOf(a, b []float64) gap {
	if min(len(a), len(b)) < 3 {
		return gap{mean(a), mean(b), math.Inf(1)}
	}
	return gap{mean(a), mean(b), s.standardError(a, b)}
}

func (g gap) larger() float64                { return max(g.a, g.b) }
func (g gap) exceeds(tolerance float64) bool { return math.Abs(g.b-g.a) > tolerance }
func (g gap) plain(tolerance float64) bool   { return g.exceeds(max(tolerance, plainly*g.standardError)) }

// likely lets noise excuse a difference, unless it is a large one.
func (g gap) likely(tolerance float64) bool {
	const errors, large = 3, 0.2
	return g.exceeds(max(tolerance, min(errors*g.standardError, large*g.larger())))
}

func (s *series) outputUnit() string {
	if s.pooled.Tally.Uncounted > 0 {
		return "chunks (the server counts no tokens)"
	}
	return "tokens"
}
