package verdict

import (
	"cmp"
	"math"
	"slices"

	"screen/result"
)

// A server that does less work looks faster. This file finds such differences.

const (
	// workTolerance is the share by which mean token counts may differ.
	workTolerance = 0.02
	// tagTokens is how far the tags of two runs can move a prompt's length.
	tagTokens = 2
	// cacheTolerance is how far the shares of cached prompt tokens may differ,
	// and templateTokens is how many a chat template alone can account for.
	cacheTolerance, templateTokens = 0.1, 32
)

// A workDifference is how the work that the servers did in a cell differs. The zero value is no difference.
type workDifference struct {
	how Statement
	// certain says that noise cannot explain it.
	certain bool
	// flattersB says that it can only make B look faster, so that a loss still counts.
	flattersB bool
}

func unequalWork(c *cell) workDifference {
	if c.forced {
		return workDifference{}
	}
	return cmp.Or(unequalTokens(c), unearnedHits(c), missingText(c))
}

func unequalTokens(c *cell) workDifference {
	workload, walks := c.terms.a[0].Config.Workload, walking(c.terms.a, c.terms.b)
	differs, share := means.apart, workTolerance
	// Means differ by the data alone when the faster side gets through more rows in a fixed time, and by
	// chance when replies stop by themselves. Then a small difference counts only if it is beyond noise.
	if walks && workload.DurationS > 0 || c.a.pooled.Tally.Short > 0 && c.b.pooled.Tally.Short > 0 {
		differs = means.likelyApart
	}
	// Rows that failed on one side are missing from its means, and may be far longer than the rest.
	if unequal := math.Abs(c.b.failedShare() - c.a.failedShare()); unequal > 0 && (walks || workload.Data != "") {
		const timesAsLong = 10
		share += timesAsLong * unequal
	}
	output, prompt := meansIn(c, result.OutputTokens), meansIn(c, result.PromptTokens)
	if tolerance := share * max(output.a, output.b); differs(output, tolerance) {
		inChunks := Sides{c.a.pooled.Tally.Uncounted > 0, c.b.pooled.Tally.Uncounted > 0}
		how := UnequalReplies{A: output.a, B: output.b, InChunks: inChunks}
		return workDifference{how: how, certain: output.surelyApart(tolerance)}
	}
	if tolerance := max(share*max(prompt.a, prompt.b), tagTokens); differs(prompt, tolerance) {
		return workDifference{how: UnequalPrompts{A: prompt.a, B: prompt.b}, certain: prompt.surelyApart(tolerance)}
	}
	return workDifference{}
}

// unearnedHits finds cache hits that an earlier run left behind, rather than ones that the workload tests.
func unearnedHits(c *cell) workDifference {
	cached, tolerance := cachedShares(c)
	w := c.terms.a[0].Config.Workload
	// Without tags or a flush, whichever side ran later may find its prompts cached.
	leftOver := w.NoTag && !w.FlushCache && cached.b > cached.a
	if !cached.apart(tolerance) || c.terms.force || w.UsesCache() && !leftOver {
		return workDifference{}
	}
	return workDifference{how: UnequalCaching{A: cached.a, B: cached.b}, certain: cached.surelyApart(tolerance)}
}

// cachedShares returns the shares of prompt tokens that were cached, and how far they may differ.
func cachedShares(c *cell) (cached means, tolerance float64) {
	tolerance = cacheTolerance
	promptTokens := max(c.a.pooled.Values[result.PromptTokens], c.b.pooled.Values[result.PromptTokens])
	if promptTokens > 0 {
		tolerance = max(tolerance, templateTokens/promptTokens)
	}
	return meansIn(c, result.CacheHitRate), tolerance
}

// missingText finds tokens that B counts and does not send. Text alone differs between two
// healthy servers, and chunks alone under speculation, so the text must fall far, or both must fall.
func missingText(c *cell) workDifference {
	const withChunks, alone = 0.1, 0.4
	a, b := c.a.pooled.Tally, c.b.pooled.Tally
	perToken := func(amount int64, t result.Tally) float64 { return float64(amount) / float64(t.OutputTokens) }
	inA, inB := perToken(a.TextBytes, a), perToken(b.TextBytes, b)
	tolerance := alone * inA
	if perToken(b.Chunks, b) < (1-withChunks/2)*perToken(a.Chunks, a) {
		tolerance = withChunks * inA
	}
	if a.TextBytes == 0 || b.TextBytes == 0 || c.terms.force || inA-inB <= tolerance {
		return workDifference{}
	}
	text := meansOf(c.terms.design, bytesPerToken(&c.a), bytesPerToken(&c.b))
	if !text.likelyApart(0) {
		return workDifference{}
	}
	return workDifference{how: MissingText{A: inA, B: inB}, certain: text.surelyApart(tolerance), flattersB: true}
}

func bytesPerToken(s *series) (sizes []float64) {
	size := func(r *result.Round) result.Ratio {
		return result.Ratio{Sum: float64(r.Tally.TextBytes), Over: float64(r.Tally.OutputTokens)}
	}
	for _, rounds := range s.sound {
		sizes = append(sizes, rounds.total(size).Value())
	}
	return slices.DeleteFunc(sizes, math.IsNaN)
}

// markCutReplies marks the cells in which B ends some replies early, too few
// to move the mean, while A ends none. It reports whether it marked any.
func markCutReplies(cells []*cell) bool {
	early := markCuts(cells, CutReplies{}, func(r *result.Round) int64 { return r.Tally.Short })
	lacksAskedLength := func(c *cell) bool { return c.a.timed() && c.a.pooled.Tally.AskedTokens == 0 }
	if slices.ContainsFunc(cells, lacksAskedLength) {
		return early
	}
	// An A that often stops a little short may still never stop halfway.
	halved := markCuts(cells, CutReplies{Halved: true}, func(r *result.Round) int64 { return r.Tally.Halved })
	return early || halved
}

// markCuts does so for the one kind of cut that count counts, and fills in the figures of how.
func markCuts(cells []*cell, how CutReplies, count func(*result.Round) int64) (marked bool) {
	const (
		// An A with so many full replies and no other does not stop by itself, so fewer votes against B suffice.
		surelyFull, fewVotes = 200, 3
		rare                 = 1.0 / 500
	)
	anyCut := func(r *result.Round) bool { return count(r) > 0 }
	test := newSignTest(cells, func(c *cell) votes {
		if anyCut(&c.a.pooled) || c.forced {
			return nil
		}
		how.A.Add(0, float64(c.a.pooled.NOK))
		how.B.Add(float64(count(&c.b.pooled)), float64(c.b.pooled.NOK))
		return castVotes(c, c.a.sound, c.b.sound, func(_, b sample) int {
			if slices.ContainsFunc(b, anyCut) {
				return 1
			}
			return 0
		})
	})
	stopsByItself := slices.ContainsFunc(cells, func(c *cell) bool { return anyCut(&c.a.pooled) })
	if stopsByItself && test.overall.B < fewVotes || excessBound(Counts{B: int(how.B.Sum)}) < rare*how.B.Over {
		return false
	}
	for c := range test.byCell {
		if c.unequal.how == nil {
			certain := test.provesWorse(c) || how.A.Over >= surelyFull && test.overall.B >= fewVotes
			c.unequal = workDifference{how: how, certain: certain, flattersB: true}
			marked = true
		}
	}
	return marked
}

// uncountedPrompts returns the sides that do not report how much of a prompt they read.
func uncountedPrompts(c *cell) Sides {
	silent := func(s *series) bool { return s.timed() && s.pooled.Values[result.PromptTokens] == 0 }
	return Sides{silent(&c.a), silent(&c.b)}
}

// means holds each side's mean, NaN if not measured, and the standard error of their difference.
type means struct{ a, b, standardError float64 }

func meansIn(c *cell, name result.MetricName) means {
	a, b := c.values(name)
	return meansOf(c.terms.design, a, b)
}

func meansOf(d design, a, b []float64) means {
	if min(len(a), len(b)) < 3 {
		return means{mean(a), mean(b), math.Inf(1)}
	}
	return means{mean(a), mean(b), standardError(d, a, b)}
}

func (m means) apart(tolerance float64) bool { return math.Abs(m.b-m.a) > tolerance }

// likelyApart lets noise excuse a difference, unless it is a large one.
func (m means) likelyApart(tolerance float64) bool {
	const errors, large = 3, 0.2
	return m.apart(max(tolerance, min(errors*m.standardError, large*max(m.a, m.b))))
}

// surelyApart reports a difference that noise does not explain.
func (m means) surelyApart(tolerance float64) bool {
	const errors = 5
	return m.apart(max(tolerance, errors*m.standardError))
}
