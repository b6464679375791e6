package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"screen/report"
	"screen/result"
	"screen/threshold"
)

type reportFlags struct {
	format     string
	requests   bool
	thresholds []threshold.Threshold
}

func (a *app) reportCommand() *cobra.Command {
	var r reportFlags
	cmd := &cobra.Command{
		Use:   "report RUN...",
		Short: "Show, convert or merge saved runs",
		Long:  "Show, convert or merge saved runs.\nEach is a label, a file, a folder of files, or - for stdin.",
		Example: `  $0 report A
  $0 report A B --format html > report.html
  $0 report A --format csv --requests
  $0 report A --format vegeta | vegeta report
  $0 report shard-*.jsonl --format json > whole.json`,
		ValidArgsFunction: a.completeRuns,
		RunE:              func(cmd *cobra.Command, args []string) error { return a.report(cmd.Context(), r, args) },
	}
	define(cmd, topicOutput, func(f *pflag.FlagSet) {
		formats := report.RunFormats()
		f.Var(choose(&r.format, report.Table, formats), "format", "`format` of stdout: "+listed(formats))
		f.BoolVar(&r.requests, "requests", false, "give CSV a row per request rather than per round")
	})
	defineRequire(cmd, &r.thresholds)
	defineConfig(cmd)
	return cmd
}

func (a *app) report(ctx context.Context, r reportFlags, operands []string) error {
	format, style := report.Format(r.format), a.style(a.stdout)
	style.Detail, style.Requests = true, r.requests
	switch {
	case r.requests && format != report.CSV:
		return fmt.Errorf("--requests needs --format %s", report.CSV)
	case len(operands) == 0 && a.hasPipedInput():
		operands = []string{"-"}
	case len(operands) == 0:
		return fmt.Errorf("name a run: a label or a file; '%s list' shows the labels", a.name)
	}
	f, err := a.newFinder(ctx, operands, detailFor(format, style))
	if err == nil && r.thresholds != nil {
		err = f.checkCurrent(operands...)
	}
	if err != nil {
		return err
	}
	runs, err := f.findAll(operands...)
	if err != nil {
		return err
	}
	outcome := addChecks(runs, r.thresholds)
	err = unlessClosed(report.Runs(a.stdout, format, runs, style))
	return cmp.Or(err, outcome)
}

// addChecks holds the runs to the thresholds. Checks that a run had already do not count toward the outcome.
func addChecks(runs []*result.Run, thresholds []threshold.Threshold) error {
	var added result.Run
	var incomplete error
	for _, run := range runs {
		checks := threshold.Require(run, thresholds)
		run.Checks, added.Checks = append(run.Checks, checks...), append(added.Checks, checks...)
		if run.Status != result.Complete && (thresholds != nil || run.Shards > 0) {
			incomplete = fmt.Errorf("run %q is %s, so its figures are not the whole load's: %s",
				run.Label, run.Status, run.Error)
		}
	}
	return cmp.Or(incomplete, checksOutcome(&added))
}
