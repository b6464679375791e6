package main

import (
	"strconv"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"screen/bench"
	"screen/prompt"
	"screen/result"
)

type checkFlags struct {
	check     bench.Check
	single    singleFlags
	casesFile string
}

func (a *app) checkCommand() *cobra.Command {
	var c checkFlags
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Test a server's answers, its context limit and aborts",
		Args:  noOperands,
		Example: `  $0 check
  $0 check --only retrieval --input-tokens 32k
  $0 check --only cases --cases cases.jsonl --warmup 1 --repeat 20
  $0 check --serve 'llama-server -m m.gguf --port {port}' --out check.json`,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.check(cmd, &c) },
	}
	define(cmd, topicCommand, func(f *pflag.FlagSet) {
		names, check := listOf(oneOf(bench.CheckNames)), &c.check
		f.Var(parsed(&check.Only, "", names), "only", "a `list` of the checks to run: "+listed(bench.CheckNames))
		f.Var(parsed(&check.Skip, "", names), "skip", "a `list` of checks to leave out")
		f.StringVar(&c.casesFile, "cases", "", "a JSONL `file` of your own prompt and expect, or contains")
		f.Var(parsed(&check.InputTokens, "", tokens),
			"input-tokens", "depth of the retrieval in `tokens` (default 120 items)")
		f.Var(parsed(&check.OutputTokens, strconv.Itoa(bench.DefaultAnswerTokens), positive(tokens)),
			"output-tokens", "the most `tokens` in an answer")
		f.Var(parsed(&check.Context, "", tokens), "context", "the server's context in `tokens`, if it does not say")
		f.Var(parsed(&check.Repeat, "1", positive(integer)),
			"repeat", "ask each question this `number` of times, and time it")
		f.Var(parsed(&check.Warmup, "", integer),
			"warmup", "ask it this `number` of times before that")
		mark(f, holdsInputFile, "cases")
	})
	c.single.define(cmd, "the git branch, with -check", "table")
	defineGeneration(cmd, &c.check.Generation)
	return cmd
}

func (a *app) check(cmd *cobra.Command, c *checkFlags) (err error) {
	if c.casesFile != "" {
		c.check.Cases, err = prompt.ReadCases(c.casesFile)
		if err != nil {
			return err
		}
	}
	run, err := a.measureSingle(&c.single, &c.check, &c.check.Subject, func(lab bench.Lab) (*result.Run, error) {
		return lab.Check(cmd.Context(), c.check)
	})
	if err != nil {
		return err
	}
	return checksOutcome(run)
}
