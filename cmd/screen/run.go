package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"screen/bench"
	"screen/report"
	"screen/result"
	"screen/targets"
)

type sweepFlags struct {
	server   serverFlags
	workload workloadFlags
	output   runOutput
	options  bench.SweepOptions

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
		RunE: func(cmd *cobra.Command, _ []string) error { return a.sweep(cmd.Context(), &s) },
	}
	s.server.defineOne(cmd)
	s.output.define(cmd, "table, or jsonl into a pipe")
	s.workload.define(cmd, "5", "`number` of rounds of each cell; a verdict needs several")
	defineRequire(cmd, &s.options.Thresholds)
	define(cmd, topicOutput, func(f *pflag.FlagSet) {
		f.BoolVar(&s.showOutput, "show-output", false, "stream the generated text to stderr")
	})
	define(cmd, topicProfile, func(f *pflag.FlagSet) {
		f.BoolVar(&s.profiled, "profile", false, "add an unmeasured round under SGLang's or vLLM's profiler")
		f.Var(parsed(&s.profile.Steps, "", integer(1, maxCount)), "profile-steps", "stop after this `number` of steps")
		f.BoolVar(&s.profile.ByStage, "profile-by-stage", false, "profile prefill and decode apart")
		f.StringVar(&s.profile.Dir, "profile-dir", "", "`folder` on the server for the profiles")
		f.StringVar(&s.profile.Prefix, "profile-prefix", "", "`start` of the profiles' names")
	})
	define(cmd, topicShards, func(f *pflag.FlagSet) {
		f.Var(parsed(&s.workload.plan.Shard, "", parseShard), "shard", "carry share `I/N` of the load, from 0; N alone under Kubernetes or Slurm")
		f.Var(parsed(&s.startAt, "", parseMoment), "start-at", "the `time` at which all shards begin: Unix seconds or RFC 3339")
	})
	return cmd
}

func (a *app) sweep(ctx context.Context, s *sweepFlags) error {
	progress := a.newProgress()
	defer progress.stop()
	plan, err := s.workload.build(progress)
	if err == nil {
		err = s.checkShards(plan)
	}
	if err != nil {
		return err
	}
	if s.showOutput {
		plan.Show = progress.narrate(&a.secrets)
	}
	if s.profiled {
		s.options.Profile = &s.profile
	}
	if s.output == (runOutput{}) && terminalWidth(a.stdout) == 0 {
		s.output.format = string(report.JSONL)
	}
	run, err := a.measureOne(&s.server, s.output, progress, func(lab *bench.Lab, subject bench.Subject) (*result.Run, error) {
		return lab.Sweep(ctx, plan, subject, s.options)
	})
	if err != nil {
		return err
	}
	if err := bench.Unserved(run); err != nil {
		return err
	}
	return checksOutcome(run)
}

func (s *sweepFlags) checkShards(plan *bench.Plan) error {
	if plan.Shard == nil && !s.startAt.IsZero() {
		plan.Shard = &result.Shard{Count: 1}
	}
	if plan.Shard == nil {
		return nil
	}
	plan.Shard.StartAt = s.startAt
	if s.options.Thresholds != nil && plan.Shard.Count > 1 {
		return errors.New("a shard sees only its own share; give --require to the report that merges the shards")
	}
	if plan.FlushCache && plan.Shard.Count > 1 {
		return errors.New("one shard's --flush-cache would empty the cache under the others; leave it out")
	}
	for _, cell := range plan.Cells {
		for _, total := range []int{int(cell.Load.LevelOf(result.ClosedLoop)), plan.NumRequests, plan.MaxInflight} {
			if total > 0 && total < plan.Shard.Count {
				return fmt.Errorf("a concurrency or count of %d cannot be shared among %d shards; the flags give the whole load, so raise it", total, plan.Shard.Count)
			}
		}
	}
	return nil
}
