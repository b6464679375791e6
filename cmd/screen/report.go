package main

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"screen/report"
	"screen/result"
	"screen/threshold"
)

func (a *app) reportCommand() *cobra.Command {
	var format string
	var requests bool
	var thresholds []threshold.Threshold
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
		RunE: func(cmd *cobra.Command, operands []string) error {
			style := a.style(a.stdout)
			style.Detail, style.Requests = true, requests
			if requests && report.Format(format) != report.CSV {
				return fmt.Errorf("--requests needs --format %s", report.CSV)
			}
			if len(operands) == 0 && !a.hasPipedInput() {
				return fmt.Errorf("name a run: a label or a file; '%s list' shows the labels", a.name)
			}
			if len(operands) == 0 {
				operands = []string{"-"}
			}
			f, err := a.newFinder(cmd.Context(), operands, detailFor(report.Format(format), style))
			if err != nil {
				return err
			}
			if thresholds != nil {
				if err := f.checkCurrent(operands...); err != nil {
					return err
				}
			}
			runs, err := f.findAll(operands...)
			if err != nil {
				return err
			}
			return a.report(runs, report.Format(format), style, thresholds)
		},
	}
	define(cmd, topicOutput, func(f *pflag.FlagSet) {
		f.Var(choose(&format, report.Table, report.RunFormats()), "format", "`format` of stdout: "+listed(report.RunFormats()))
		f.BoolVar(&requests, "requests", false, "give CSV a row per request rather than per round")
	})
	defineRequire(cmd, &thresholds)
	defineConfig(cmd)
	return cmd
}

func (a *app) report(runs []*result.Run, format report.Format, style report.Options, thresholds []threshold.Threshold) error {
	var outcome error
	for _, run := range runs {
		checked := result.Run{End: result.End{Checks: threshold.Require(run, thresholds)}}
		run.Checks = append(run.Checks, checked.Checks...)
		if run.Status != result.Complete && (thresholds != nil || run.Shards > 0) {
			outcome = fmt.Errorf("run %q is %s, so its figures are not the whole load's: %s", run.Label, run.Status, run.Error)
		} else if outcome == nil {
			outcome = checksOutcome(&checked)
		}
	}
	if err := unlessClosed(report.Runs(a.stdout, format, runs, style)); err != nil {
		return err
	}
	return outcome
}
