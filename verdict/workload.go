package verdict

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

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

func toolOf(run *result.Run) string { return cmp.Or(run.Tool, "screen") }

func imported(run *result.Run) bool { return toolOf(run) != "screen" }

// workloadDifferences holds every run against the first of the other side.
func workloadDifferences(a, b side) []Difference {
	var found []Difference
	add := func(x, y *result.Run) {
		for _, d := range differencesOf(x, y) {
			if !slices.Contains(found, d) {
				found = append(found, d)
			}
		}
	}
	for _, run := range b {
		add(a[0], run)
	}
	for _, run := range a[1:] {
		add(run, b[0])
	}
	return found
}

// differencesOf names fields as their flags. It reflects, so that a new field cannot be forgotten.
func differencesOf(a, b *result.Run) []Difference {
	var found []Difference
	if strings.TrimSuffix(toolOf(a), ".py") != strings.TrimSuffix(toolOf(b), ".py") {
		found = append(found, Difference{"tool", toolOf(a), toolOf(b)})
	}
	inA, inB := a.Config.Workload, b.Config.Workload
	if imported(a) || imported(b) {
		inA.NumRequests, inB.NumRequests = 0, 0 // see compareRoundSizes
	}
	if inA == inB {
		return found
	}
	for field, x := range reflect.ValueOf(inA).Fields() {
		y := reflect.ValueOf(inB).FieldByIndex(field.Index)
		if x.Equal(y) || imported(a) && x.IsZero() || imported(b) && y.IsZero() {
			continue
		}
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		found = append(found, Difference{strings.ReplaceAll(name, "_", "-"), fmt.Sprint(x), fmt.Sprint(y)})
	}
	return found
}

// unequalWork says how the work that the servers did in a cell differs, unless
// the user has forced a comparison of what was not meant to be equal.
func (s *study) unequalWork(c *cell) (how string, plain bool) {
	if s.opts.Force && (len(s.unlike) > 0 || c.a.Cell != c.b.Cell || toolOf(s.a[0]) != toolOf(s.b[0])) {
		return "", false
	}
	if output := s.gapIn(c, result.OutputTokens); output.exceeds(workTolerance * output.larger()) {
		return fmt.Sprintf("replies averaged %.1f %s in A and %.1f %s in B", output.a, c.a.outputUnit(), output.b, c.b.outputUnit()),
			output.plain(workTolerance * output.larger())
	}
	prompt := s.gapIn(c, result.PromptTokens)
	if tolerance := max(workTolerance*prompt.larger(), tagTokens); prompt.exceeds(tolerance) {
		return fmt.Sprintf("prompts averaged %.1f tokens in A and %.1f in B", prompt.a, prompt.b), prompt.plain(tolerance)
	}
	if how, plain = s.unequalCaching(c, prompt.larger()); how != "" && !s.testsCache() && !s.opts.Force {
		return how + " (empty it between runs, or --force if that is the change under test)", plain
	}
	return "", false
}

func (s *study) unequalCaching(c *cell, promptTokens float64) (how string, plain bool) {
	tolerance := cacheTolerance
	if promptTokens > 0 {
		tolerance = max(tolerance, templateTokens/promptTokens)
	}
	if cached := s.gapIn(c, result.CacheHitRate); cached.exceeds(tolerance) {
		return fmt.Sprintf("the cache served %.0f%% of prompt tokens in A and %.0f%% in B", 100*cached.a, 100*cached.b), cached.plain(tolerance)
	}
	return "", false
}

// testsCache reports whether cache hits are the server's merit, not an earlier run's leavings.
func (s *study) testsCache() bool {
	w := s.a[0].Config.Workload
	return w.CacheHitRate > 0 || w.SharedPrefix > 0 || w.Turns > 1 || w.FlushCache
}

// A gap is two means, NaN if not measured, and the standard error of their difference.
type gap struct{ a, b, standardError float64 }

func (s *study) gapIn(c *cell, name result.MetricName) gap {
	a, b := s.valuesOf(c, name)
	if min(len(a), len(b)) < 3 {
		return gap{mean(a), mean(b), math.Inf(1)}
	}
	return gap{mean(a), mean(b), math.Sqrt(variance(a)/float64(len(a)) + variance(b)/float64(len(b)))}
}

func (g gap) larger() float64                { return max(g.a, g.b) }
func (g gap) exceeds(tolerance float64) bool { return math.Abs(g.b-g.a) > tolerance }
func (g gap) plain(tolerance float64) bool   { return g.exceeds(max(tolerance, plainly*g.standardError)) }

func (s *series) outputUnit() string {
	if slices.ContainsFunc(slices.Concat(s.sound...), func(r *result.Round) bool { return r.Tally.Uncounted > 0 }) {
		return "chunks (the server counts no tokens)"
	}
	return "tokens"
}
