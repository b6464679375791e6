package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"screen/report"
	"screen/result"
)

func (a *app) diffCommand() *cobra.Command {
	var judge judgeFlags
	cmd := &cobra.Command{
		Use:   "diff [A B]",
		Short: "Compare two runs; the exit code is the verdict",
		Long: `Compare run B with the baseline A. Each is a label, a file, a folder of files,
or - for stdin. Exit 0 is a pass, 1 a regression, 2 runs that cannot be
compared, and 3 inconclusive.`,
		Example: `  $0 diff A B
  $0 --label B | $0 diff A -
  ($0 --label A; ./rebuild.sh >&2; $0 --label B) | $0 diff
  $0 diff base.json head.json --gate chunk_gap_ms_p99=20%
  $0 diff A B --format html > diff.html`,
		ValidArgsFunction: a.completeRuns,
		RunE: func(cmd *cobra.Command, operands []string) error {
			f := &finder{app: a, detail: detailFor(report.Format(judge.format), report.Options{})}
			base, head, err := f.sides(cmd.Context(), operands)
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

// sides works out the baseline and the candidate from the operands and stdin.
func (f *finder) sides(ctx context.Context, operands []string) (base, head []*result.Run, err error) {
	if named := slices.Contains(operands, "-"); named || len(operands) < 2 && f.hasPipedInput() {
		err := f.readPipe(ctx)
		if errors.Is(err, result.ErrEmpty) && !named && len(operands) == 1 && f.holdsBothSides(operands[0]) {
			err = nil // an idle stdin, as under CI
		} else if !named {
			operands = append(operands, "-")
		}
		if err != nil {
			return nil, nil, err
		}
	} else if err := f.awaitFeeder(ctx, operands); err != nil {
		return nil, nil, err
	}
	if len(operands) == 2 && !f.pipeHoldsBothSides(operands) {
		if base, err = f.oneSide(operands[0]); err == nil {
			head, err = f.oneSide(operands[1])
		}
		return base, head, err
	}
	if len(operands) == 2 {
		groups := byLabel(result.MergeShards(f.piped))
		if groups[0][0].Label != operands[0] && groups[1][0].Label != operands[1] {
			slices.Reverse(groups)
		}
		return groups[0], groups[1], nil
	}
	runs, err := f.findAll(operands...)
	switch groups := byLabel(runs); {
	case err != nil:
		return nil, nil, err
	case len(groups) == 2:
		return groups[0], groups[1], nil
	case len(runs) == 2:
		return runs[:1], runs[1:], nil
	case len(runs) > 2:
		return nil, nil, fmt.Errorf("these runs have %d labels, and a comparison needs two; label the baseline's runs alike, and the others alike", len(groups))
	}
	return nil, nil, fmt.Errorf("a comparison needs two runs: '%[1]s diff A B', or '%[1]s --label B | %[1]s diff A -'", f.name)
}

func (f *finder) holdsBothSides(operand string) bool {
	runs, _ := f.findAll(operand) // an error is met again later
	return len(byLabel(runs)) == 2
}

// pipeHoldsBothSides reports that stdin has two labels, one of which is the other operand.
func (f *finder) pipeHoldsBothSides(operands []string) bool {
	groups := byLabel(f.piped)
	return len(groups) == 2 && (slices.Contains(operands, groups[0][0].Label) || slices.Contains(operands, groups[1][0].Label))
}

func (f *finder) oneSide(operand string) ([]*result.Run, error) {
	runs, err := f.findAll(operand)
	if groups := byLabel(runs); len(groups) > 1 {
		return nil, fmt.Errorf("%s holds runs of several labels (%q, %q), and a side has one; to compare those two, give it alone", operand, groups[0][0].Label, groups[1][0].Label)
	}
	return runs, err
}
