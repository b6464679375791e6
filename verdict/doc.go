// Package verdict says whether a candidate is slower than a baseline, and how sure that is.
//
// [Compare] takes finished runs and returns a [Comparison] for each candidate. Within one comparison the baseline
// is side A and the candidate is side B. A [Monitor] applies the same rules to two runs that are still being
// measured, and says which cells need more rounds. docs/verdict.md explains the method and gives its error rates.
//
// A comparison takes these steps:
//
//  1. Fix the terms: the design by which the runs were sampled (design.go), and the margin that each metric is
//     held to (standards.go). A gated metric must be shown to be within its margin. A guarded one is too noisy
//     for that, so it blocks a pass only on evidence that it is worse.
//  2. Match each cell of A with one of B (cells.go), and group their rounds into samples (samples.go).
//  3. Check that both sides did the same work (work.go), and count what has no useful mean: stalls (stalls.go),
//     bad replies (shares.go) and losses too large to need an interval (plain.go).
//  4. Make a [Row] for each cell and metric, with an interval and a finding (rows.go, interval.go).
//  5. Decide (decide.go). The first check that objects gives the verdict and its reason: a regression
//     (regressions.go), a refusal (refusals.go) or a doubt (doubts.go). If none does, B passes (pass.go).
//
// Reasons and notes are values of the types in statements.go. They hold figures and no sentences; package report
// words them.
//
// Nothing here changes a run, does I/O or starts a goroutine. Compare may be called from any goroutine, and a
// Monitor belongs to one.
package verdict
