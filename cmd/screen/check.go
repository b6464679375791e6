package main

import (
	"errors"
	"slices"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"screen/bench"
	"screen/prompt"
	"screen/result"
)

type checkFlags struct {
	server     serverFlags
	workload   workloadFlags
	output     runOutput
	options    bench.CheckOptions
	cell       result.Cell
	only, skip []string
	casesFile  string
}

func (a *app) checkCommand() *cobra.Command {
	c := checkFlags{server: serverFlags{labelSuffix: "-check"}}
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Test a server's answers, its context limit and aborts",
		Args:  noOperands,
		Example: `  $0 check
  $0 check --only retrieval --input-tokens 32k
  $0 check --only cases --cases cases.jsonl --warmup 1 --repeat 20
  $0 check --serve 'llama-server -m m.gguf --port {port}' --out check.json`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			progress := a.newProgress()
			defer progress.stop()
			plan, err := c.plan(progress)
			if err != nil {
				return err
			}
			run, err := a.measureOne(&c.server, c.output, progress, func(lab *bench.Lab, subject bench.Subject) (*result.Run, error) {
				return lab.Check(cmd.Context(), plan, subject, c.options)
			})
			if err != nil {
				return err
			}
			return checksOutcome(run)
		},
	}
	define(cmd, topicCommand, func(f *pflag.FlagSet) {
		names, p := listOf(oneOf(bench.CheckNames)), &c.workload.plan
		f.Var(parsed(&c.only, "", names), "only", "a `list` of the checks to run: "+listed(bench.CheckNames))
		f.Var(parsed(&c.skip, "", names), "skip", "a `list` of checks to leave out")
		f.StringVar(&c.casesFile, "cases", "", "a JSONL `file` of your own prompt and expect, or contains")
		f.Var(parsed(&c.cell.Input, "", tokens), "input-tokens", "depth of the retrieval in `tokens` (default 120 items)")
		f.Var(parsed(&c.cell.Output, strconv.Itoa(bench.AnswerTokens), tokens), "output-tokens", "the most `tokens` in an answer")
		f.Var(parsed(&c.options.Context, "", tokens), "context", "the server's context in `tokens`, if it does not say")
		f.Var(parsed(&p.Repeat, "1", integer(1, maxCount)), "repeat", "ask each question this `number` of times, and time it")
		f.Var(parsed(&p.Warmup, "", integer(0, maxCount)), "warmup", "ask it this `number` of times before that")
	})
	c.server.defineOne(cmd)
	c.output.define(cmd, "table")
	c.workload.defineGeneration(cmd)
	return cmd
}

func (c *checkFlags) plan(progress bench.Progress) (*bench.Plan, error) {
	for _, name := range bench.CheckNames {
		if (c.only == nil || slices.Contains(c.only, name)) && !slices.Contains(c.skip, name) && (name != "cases" || c.casesFile != "") {
			c.options.Chosen = append(c.options.Chosen, name)
		}
	}
	if len(c.options.Chosen) == 0 || slices.Contains(c.only, "cases") && c.casesFile == "" {
		return nil, errors.New("that leaves nothing to check; change --only or --skip, and give cases with --cases FILE")
	}
	plan, err := c.workload.build(progress)
	if err == nil {
		err = checkCell(c.cell, false)
	}
	if err == nil && c.casesFile != "" {
		c.options.Cases, err = prompt.ReadCases(c.casesFile)
	}
	if err != nil {
		return nil, err
	}
	plan.Cells, plan.NumRequests = []result.Cell{c.cell}, 1
	return plan, nil
}
