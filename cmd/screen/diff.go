package main

import (
	"github.com/spf13/cobra"

	"screen/report"
)

func (a *app) diffCommand() *cobra.Command {
	var judge judgeFlags
	cmd := &cobra.Command{
		Use:   "diff [A B]",
		Short: "Compare two runs; the exit code is the verdict",
		Long: `Compare run B with the baseline A. Each is a label, a file, a folder of files,
or - for stdin. Exit 0 is a pass, 1 a regression, 2 runs that cannot be
compared, and 3 inconclusive.

It first waits for whatever is piped in to end. A label then means the last run
that was started under it, even one that failed or was refused.`,
		Example: `  $0 diff A B
  $0 --label B | $0 diff A -
  ($0 --label A; ./rebuild.sh >&2; $0 --label B) | $0 diff
  $0 diff base.json head.json --gate chunk_gap_ms_p99=20%
  $0 diff A B --format html > diff.html`,
		ValidArgsFunction: a.completeRuns,
		RunE: func(cmd *cobra.Command, operands []string) error {
			detail := detailFor(report.Format(judge.format), report.Options{})
			base, head, err := a.findSides(cmd.Context(), operands, detail)
			if err != nil {
				return err
			}
			return a.judge(&judge, base, head)
		},
	}
	judge.define(cmd)
	defineConfig(cmd)
	return cmd
}
