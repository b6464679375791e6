package main

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"screen/report"
	"screen/result"
	"screen/threshold"
	"screen/verdict"
)

// judgeFlags are shared by the commands that give a verdict.
type judgeFlags struct {
	format string
	margin float64
	gates  []result.Gate
	// thresholds are limits on B alone.
	thresholds []threshold.Threshold

	force, allowInconclusive, everyMetric, noGitHubSummary bool
}

func (j *judgeFlags) define(cmd *cobra.Command) {
	define(cmd, topicVerdict, func(f *pflag.FlagSet) {
		f.Var(parsed(&j.margin, "", parseMargin), "margin",
			"tolerated loss in throughput, ITL and TTFT, as a `percentage` (default 5%; TTFT 10%)")
		f.Var(repeated[result.Gate]{&j.gates, parseGate}, "gate",
			"add or change a gate, `METRIC=20%`, or remove one, METRIC=off; repeatable")
		f.BoolVar(&j.allowInconclusive, "allow-inconclusive", false,
			"exit 0 rather than 3 when only noise hides the answer")
		f.BoolVar(&j.force, "force", false, "compare different workloads, or work that cannot be checked")
	})
	defineRequire(cmd, &j.thresholds)
	define(cmd, topicOutput, func(f *pflag.FlagSet) {
		formats := report.DiffFormats()
		f.Var(choose(&j.format, report.Table, formats), "format", "`format` of stdout: "+listed(formats))
		f.BoolVar(&j.everyMetric, "all", false, "show every metric")
		f.BoolVar(&j.noGitHubSummary, "no-github-summary", false, "do not append the verdict to $GITHUB_STEP_SUMMARY")
	})
}

// chosenGates returns gates as --margin and --gate change them.
func (j *judgeFlags) chosenGates(gates []result.Gate) ([]result.Gate, error) {
	gates = slices.Clone(gates)
	for i, gate := range gates {
		metric, _ := result.Lookup(string(gate.Metric))
		onSpeed := metric.Margin > 0 && gate.Metric != result.ErrorRate
		if j.margin > 0 && onSpeed {
			gates[i].Margin = j.margin
		}
	}
	for _, gate := range j.gates {
		gates = append(slices.DeleteFunc(gates, func(g result.Gate) bool { return g.Metric == gate.Metric }), gate)
	}
	if !slices.ContainsFunc(gates, func(g result.Gate) bool { return !g.Off }) {
		return nil, errors.New("with every gate off, anything would pass; keep one")
	}
	return gates, nil
}

// compare judges head by the flags. It first adds to head the outcomes of --require.
func (j *judgeFlags) compare(base, head []*result.Run) (c verdict.Comparison, err error) {
	options := verdict.Options{Force: j.force}
	if j.margin > 0 || j.gates != nil {
		options.Gates, err = j.chosenGates(verdict.UsualGates(base, head))
		if err != nil {
			return c, err
		}
	}
	for _, run := range head {
		for _, check := range threshold.Require(run, j.thresholds) {
			if !slices.Contains(run.Checks, check) {
				run.Checks = append(run.Checks, check)
			}
		}
	}
	return verdict.Compare(base, [][]*result.Run{head}, options)[0], nil
}

// judge prints the comparison and returns its verdict as an exit code.
func (a *app) judge(j *judgeFlags, base, head []*result.Run) error {
	c, err := j.compare(base, head)
	if err != nil {
		return err
	}
	style := a.style(a.stdout)
	style.Detail, style.Baseline = j.everyMetric, a.nameOf(base[0])
	if err := unlessClosed(report.Diff(a.stdout, report.Format(j.format), base, head, c, style)); err != nil {
		return err
	}
	if path := os.Getenv("GITHUB_STEP_SUMMARY"); path != "" && !j.noGitHubSummary {
		if err := a.appendSummary(path, base, head, c); err != nil {
			fmt.Fprintf(a.stderr, "%s: cannot write the step summary: %v\n", a.name, err) // the verdict stands
		}
	}
	switch {
	case c.Verdict == verdict.Pass, c.OnlyNoise && j.allowInconclusive:
		return nil
	case c.Verdict == verdict.Regression:
		return exitRegression
	case c.Verdict == verdict.Inconclusive:
		if j.allowInconclusive {
			a.tell("--allow-inconclusive forgives noise, but not too little evidence or a sign of a loss")
		}
		return exitInconclusive
	}
	if terminalWidth(a.stdout) == 0 { // stdout may be going where nobody looks
		fmt.Fprintf(a.stderr, "%s: %s\n", a.name, report.Plain(report.Reason(c, style)))
	}
	return exitError
}

func (a *app) appendSummary(path string, base, head []*result.Run, c verdict.Comparison) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	options := report.Options{Program: a.name, Baseline: a.nameOf(base[0])}
	err = report.Diff(file, report.Markdown, base, head, c, options)
	return errors.Join(err, file.Close())
}
