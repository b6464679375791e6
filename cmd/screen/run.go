package main

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"screen/bench"
	"screen/report"
	"screen/result"
	"screen/targets"
	"screen/verdict"
)

type sweepFlags struct {
	sweep  bench.Sweep
	single singleFlags

	like                 string
	showOutput, profiled bool
	profile              targets.Profile
	startAt              time.Time
}

func (a *app) sweepCommand() *cobra.Command {
	var s sweepFlags
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Sweep one server and save the run under a label",
		Args:  noOperands,
		Example: `  $0 demo
  $0 --concurrency 1,4,8 --label A
  $0 --concurrency 1,4,8 --label B | $0 diff A -
  $0 --api llama --concurrency 1 --input-tokens 512,8k,32k --repeat 1
  $0 --rate 5,10 --duration 30s --dataset chats.json --slo ttft:500ms`,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.sweep(cmd, &s) },
	}
	s.single.define(cmd, "the git branch", "table, or jsonl into a pipe")
	definePlan(cmd, &s.sweep.Plan, bench.DefaultConcurrency, bench.DefaultSweepRepeat,
		"`number` of rounds of each cell; unless given, noisy cells get more")
	defineLike(cmd, &s.like)
	define(cmd, topicLoad, func(f *pflag.FlagSet) {
		f.Var(parsed(&s.sweep.Budget, "", duration), "budget", "fit what you leave open into this `time` (default 3m)")
	})
	defineRequire(cmd, &s.sweep.Require)
	define(cmd, topicOutput, func(f *pflag.FlagSet) {
		f.BoolVar(&s.showOutput, "show-output", false, "stream the generated text to stderr")
	})
	define(cmd, topicProfile, func(f *pflag.FlagSet) {
		f.BoolVar(&s.profiled, "profile", false, "add an unmeasured round under SGLang's or vLLM's profiler")
		f.Var(parsed(&s.profile.Steps, "", positive(integer)),
			"profile-steps", "stop after this `number` of steps")
		f.BoolVar(&s.profile.ByStage, "profile-by-stage", false, "profile prefill and decode apart")
		f.StringVar(&s.profile.Dir, "profile-dir", "", "`folder` on the server for the profiles")
		f.StringVar(&s.profile.Prefix, "profile-prefix", "", "`start` of the profiles' names")
	})
	define(cmd, topicShards, func(f *pflag.FlagSet) {
		f.Var(parsed(&s.sweep.Shard, "", parseShard),
			"shard", "carry share `I/N` of the load, from 0; N alone under Kubernetes or Slurm")
		f.Var(parsed(&s.startAt, "", parseMoment),
			"start-at", "the `time` at which all shards begin: Unix seconds or RFC 3339")
	})
	return cmd
}

func (a *app) sweep(cmd *cobra.Command, s *sweepFlags) error {
	err := checkNeeded(cmd.Flags(), "profile", "profile-steps", "profile-by-stage", "profile-dir", "profile-prefix")
	if err != nil {
		return err
	}
	if err := a.findLike(cmd, s.like, &s.sweep.Plan); err != nil {
		return err
	}
	s.sweep.Imprecise = verdict.Imprecise
	if !s.startAt.IsZero() {
		s.sweep.Shard = cmp.Or(s.sweep.Shard, &result.Shard{Count: 1})
		s.sweep.Shard.StartAt = s.startAt
	}
	if s.showOutput {
		s.sweep.ShowOutput = a.progress.narrate(&a.secrets)
	}
	if s.profiled {
		s.sweep.Profile = &s.profile
	}
	if s.single.format == "" && s.single.out == "" && terminalWidth(a.stdout) == 0 {
		s.single.format = string(report.JSONL)
	}
	run, err := a.measureSingle(&s.single, &s.sweep, &s.sweep.Subject, func(lab bench.Lab) (*result.Run, error) {
		return lab.Sweep(cmd.Context(), s.sweep)
	})
	if err != nil {
		return err
	}
	if err := bench.Unserved(run); err != nil {
		return err
	}
	return checksOutcome(run)
}
