package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"screen/bench"
	"screen/report"
	"screen/result"
	"screen/runfile"
	"screen/verdict"
)

type abFlags struct {
	sides    [2]subjectFlags
	server   serverFlags
	workload workloadFlags
	judge    judgeFlags
	options  bench.ABOptions
	out      string
}

var sideNames = [2]string{"a", "b"}

func (a *app) abCommand() *cobra.Command {
	var ab abFlags
	cmd := &cobra.Command{
		Use:   "ab",
		Short: "Alternate between two servers until there is a verdict",
		Long: `Measure the baseline A and the candidate B in pairs of rounds, and stop as soon
as the verdict is settled. Exit 0 is a pass, 1 a regression, 2 an error, and 3
inconclusive.`,
		Args: noOperands,
		Example: `  $0 ab --a http://127.0.0.1:8080 --b http://127.0.0.1:8081
  $0 ab --a-cmd 'main/llama-server -m m.gguf --port {port}' \
        --b-cmd 'pr/llama-server -m m.gguf --port {port}'
  $0 ab --a 127.0.0.1:11434 --a-model qwen3:8b-q8_0 --b-model qwen3:8b-q4_K_M`,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.ab(cmd.Context(), &ab) },
	}
	define(cmd, topicCommand, func(f *pflag.FlagSet) {
		for i, name := range sideNames {
			side, title := &ab.sides[i], strings.ToUpper(name)
			f.StringVar(&side.url, name, "", "the `URL` of server "+title)
			f.StringVar(&side.command, name+"-cmd", "", "start "+title+" with this `command`, in which {port} is a free port")
			f.StringVar(&side.model, name+"-model", "", "`name` of "+title+"'s model")
			f.StringVar(&side.extraBody, name+"-extra-body", "", "`JSON` to merge into "+title+"'s requests")
			f.StringVar(&side.label, name+"-label", "", "`name` of "+title+"'s run (default "+title+")")
		}
		f.BoolVar(&ab.options.Together, "together", false, "keep both launched servers up, rather than one at a time")
		f.Var(parsed(&ab.options.Budget, "", duration), "budget", "measuring `time`, after which it is inconclusive (default 10m, or what a verdict needs)")
	})
	define(cmd, topicServer, func(f *pflag.FlagSet) {
		f.StringVar(&ab.server.url, "base-url", "", "the `URL` of one server that plays both sides")
	})
	define(cmd, topicOutput, func(f *pflag.FlagSet) {
		f.StringVarP(&ab.server.label, "label", "l", "", "label the runs `NAME`-A and NAME-B")
	})
	ab.server.define(cmd)
	ab.workload.define(cmd, "3", "`number` of rounds of each cell in one launch")
	ab.judge.define(cmd)
	defineOut(cmd, &ab.out)
	return cmd
}

func (ab *abFlags) subjects(a *app) (subjects [2]bench.Subject, err error) {
	base, head := ab.sides[0], ab.sides[1]
	oneServer := base.model != head.model || base.extraBody != head.extraBody
	for i, side := range ab.sides {
		name := sideNames[i]
		if side.url == "" && side.command == "" && oneServer {
			side.url = cmp.Or(ab.server.url, ab.sides[1-i].url, os.Getenv("SCREEN_BASE_URL"))
		} else if side.url == "" && side.command == "" {
			return subjects, fmt.Errorf("name server %s with --%s URL or --%[2]s-cmd 'COMMAND {port}'", strings.ToUpper(name), name)
		}
		side.label = sideLabel(side.label, ab.server.label, name)
		if subjects[i], err = ab.server.subject(a, side, "--"+name); err != nil {
			return subjects, err
		}
	}
	if subjects[0].Label == subjects[1].Label {
		err = errors.New("the two runs have one label, so one would hide the other; change --a-label or --b-label")
	}
	return subjects, err
}

func (a *app) ab(ctx context.Context, ab *abFlags) error {
	progress := a.newProgress()
	defer progress.stop()
	plan, err := ab.workload.build(progress)
	if err != nil {
		return err
	}
	subjects, err := ab.subjects(a)
	if err != nil {
		return err
	}
	if ab.options.Gates, err = ab.judge.chosenGates(result.DefaultGates()); err != nil {
		return err
	}
	out, err := a.openOut(ab.out)
	if err != nil {
		return err
	}
	defer out.close()
	ab.options.Force, ab.options.Thresholds = ab.judge.force, ab.judge.thresholds
	monitor := verdict.Monitor{Thresholds: ab.judge.thresholds}
	monitor.OnLook = func(rows []verdict.Row) { progress.stand(report.Closing(rows)) }
	ab.options.Open, ab.options.Fewest = monitor.Open, monitor.FewestSamples

	measured, measureErr := a.lab(progress, ab.server.provenance).AB(ctx, plan, subjects[0], subjects[1], ab.options)
	progress.stop()
	// Judging the saved files gives the very verdict that a later diff will.
	var runs []*result.Run
	for _, run := range measured {
		saved, err := runfile.ReadFile(run.File, runfile.WithRequests)
		if err != nil {
			return cmp.Or(measureErr, err)
		}
		runs = append(runs, saved...)
	}
	measureErr = cmp.Or(measureErr, out.writeRuns(runs))
	out.succeeded = measureErr == nil
	if measureErr != nil && (len(runs) < 2 || len(runs[1].Rounds) == 0) {
		return measureErr
	}
	// A B that dies under a load that A carries is a regression, here as in a later diff.
	outcome := a.judge(&ab.judge, runs[:1], runs[1:])
	if measureErr == nil {
		return outcome
	}
	if ctx.Err() == nil && errors.Is(outcome, exitRegression) {
		a.complain(measureErr)
		return outcome
	}
	return measureErr
}
