package main

import (
	"fmt"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"screen/bench"
	"screen/result"
)

type searchFlags struct {
	search bench.Search
	single singleFlags
	by     string
}

func (a *app) searchCommand() *cobra.Command {
	var s searchFlags
	cmd := &cobra.Command{
		Use:   "search",
		Short: "Find the highest load that meets an SLO",
		Long: `Find the highest load that meets an SLO: double it, bisect, then repeat both
sides of the edge. --concurrency or --rate gives the load to start from.
Exit 1 means that no load met the SLO.`,
		Args: noOperands,
		Example: `  $0 search --slo ttft:500ms,itl:50ms
  $0 search --slo ttft:1s --by rate --duration 30s --attainment 95%`,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.search(cmd, &s) },
	}
	define(cmd, topicCommand, func(f *pflag.FlagSet) {
		f.Var(choose(&s.by, "concurrency", []string{"concurrency", "rate"}),
			"by", "the `load` to raise: concurrency or rate")
		f.Var(optional(&s.search.Attainment, fmt.Sprint(100*bench.DefaultAttainment, "%"), share),
			"attainment", "`share` of requests that must meet the SLO")
		f.Var(parsed(&s.search.Max, strconv.Itoa(bench.DefaultSearchMax), positive(number)),
			"max", "the highest `load` to try")
	})
	s.single.define(cmd, "the git branch, with -search", "table")
	definePlan(cmd, &s.search.Plan, []int{1}, bench.DefaultSearchRepeat, "`number` of rounds on each side of the edge")
	return cmd
}

func (a *app) search(cmd *cobra.Command, s *searchFlags) error {
	// One config may serve both kinds of search, so --by sets the other kind's flags aside.
	if plan := &s.search.Plan; plan.Rate == nil && s.by == "rate" {
		plan.Rate, plan.Concurrency = []float64{1}, nil
	} else if plan.Rate == nil && cmd.Flags().Changed("by") {
		plan.Arrival, plan.MaxInflight = "", 0
	}
	run, err := a.measureSingle(&s.single, &s.search, &s.search.Subject, func(lab bench.Lab) (*result.Run, error) {
		return lab.Search(cmd.Context(), s.search)
	})
	if err == nil && run.Search.Highest == nil {
		return exitRegression
	}
	return err
}
