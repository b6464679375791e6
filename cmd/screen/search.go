package main

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"screen/bench"
	"screen/result"
)

type searchFlags struct {
	server   serverFlags
	workload workloadFlags
	output   runOutput
	options  bench.SearchOptions
	by       string
}

func (a *app) searchCommand() *cobra.Command {
	s := searchFlags{server: serverFlags{labelSuffix: "-search"}}
	cmd := &cobra.Command{
		Use:   "search",
		Short: "Find the highest load that meets an SLO",
		Long: `Find the highest load that meets an SLO: double it, bisect, then repeat both
sides of the edge. --concurrency or --rate gives the load to start from.
Exit 1 means that no load met the SLO.`,
		Args: noOperands,
		Example: `  $0 search --slo ttft:500ms,itl:50ms
  $0 search --slo ttft:1s --by rate --duration 30s --attainment 95%`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			progress := a.newProgress()
			defer progress.stop()
			plan, err := s.plan(progress)
			if err != nil {
				return err
			}
			run, err := a.measureOne(&s.server, s.output, progress, func(lab *bench.Lab, subject bench.Subject) (*result.Run, error) {
				return lab.Search(cmd.Context(), plan, subject, s.options)
			})
			if err == nil && run.Search.Highest == nil {
				return exitRegression
			}
			return err
		},
	}
	define(cmd, topicCommand, func(f *pflag.FlagSet) {
		f.Var(choose(&s.by, "concurrency", []string{"concurrency", "rate"}), "by", "the `load` to raise: concurrency or rate")
		f.Var(parsed(&s.options.Attainment, "99%", share), "attainment", "`share` of requests that must meet the SLO")
		f.Var(parsed(&s.options.Max, "4096", number(1, maxConcurrency)), "max", "the highest `load` to try")
	})
	s.server.defineOne(cmd)
	s.output.define(cmd, "table")
	s.workload.define(cmd, "3", "`number` of rounds on each side of the edge")
	s.workload.concurrency, cmd.Flag("concurrency").DefValue = []int{1}, "1"
	return cmd
}

func (s *searchFlags) plan(progress bench.Progress) (*bench.Plan, error) {
	w := &s.workload
	if s.by == "rate" && w.rates == nil {
		w.rates = []float64{1}
	}
	plan, err := w.build(progress)
	switch {
	case err != nil:
		return nil, err
	case plan.SLO == result.SLO{}:
		return nil, errors.New("a search needs --slo, like --slo ttft:500ms,itl:50ms")
	case len(plan.Cells) > 1 || cmp.Or(float64(int(plan.Cells[0].Load.LevelOf(result.ClosedLoop))), plan.Cells[0].Load.LevelOf(result.OpenLoop)) == 0:
		return nil, errors.New("a search starts from one concurrency or rate, with one kind and length of prompt; shorten the lists")
	case plan.NumRequests > 0 && w.rates == nil:
		s.options.Max = min(s.options.Max, float64(plan.NumRequests)) // no more can be in flight
	}
	return plan, nil
}
