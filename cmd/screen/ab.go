package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"screen/bench"
	"screen/internal/lists"
	"screen/report"
	"screen/result"
	"screen/runfile"
	"screen/targets"
	"screen/verdict"
)

type abFlags struct {
	ab     bench.AB
	sides  [2]subjectFlags
	server serverFlags
	judge  judgeFlags
	out    string
	like   string
}

var sideNames = [2]string{"a", "b"}

func (a *app) abCommand() *cobra.Command {
	var flags abFlags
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
		RunE: func(cmd *cobra.Command, _ []string) error { return a.ab(cmd, &flags) },
	}
	define(cmd, topicCommand, func(f *pflag.FlagSet) {
		for i, name := range sideNames {
			flags.sides[i].defineSide(f, name)
		}
		f.BoolVar(&flags.ab.Together, "together", false, "keep both launched servers up, also when they take turns")
		f.BoolVar(&flags.ab.InTurn, "in-turn", false, "never run launched servers in alternating time slices")
		f.Var(parsed(&flags.ab.Budget, "", duration),
			"budget", "measuring `time`, after which it is inconclusive (default 10m, or what a verdict needs)")
	})
	define(cmd, topicServer, func(f *pflag.FlagSet) {
		f.StringVar(&flags.server.url, "base-url", "", "the `URL` of one server that plays both sides")
		mark(f, holdsURL, "base-url")
	})
	define(cmd, topicOutput, func(f *pflag.FlagSet) {
		f.StringP("label", "l", "", "label the runs `NAME`-A and NAME-B")
		mark(f, holdsLabel, "label")
	})
	flags.server.define(cmd)
	definePlan(cmd, &flags.ab.Plan, bench.DefaultConcurrency, bench.DefaultABRepeat,
		"`number` of rounds of each cell in one launch; unless given, later launches go by the noise")
	defineLike(cmd, &flags.like)
	flags.judge.define(cmd)
	define(cmd, topicOutput, func(f *pflag.FlagSet) { defineOut(f, &flags.out) })
	return cmd
}

func (s *subjectFlags) defineSide(f *pflag.FlagSet, name string) {
	title := strings.ToUpper(name)
	f.StringVar(&s.url, name, "", "the `URL` of server "+title)
	f.StringVar(&s.command, name+"-cmd", "", "start "+title+" with this `command`, in which {port} is a free port")
	f.StringVar(&s.model, name+"-model", "", "`name` of "+title+"'s model")
	f.StringVar(&s.extraBody, name+"-extra-body", "", "`JSON` to merge into "+title+"'s requests")
	f.String(name+"-label", "", "`name` of "+title+"'s run (default "+title+")")
	mark(f, holdsURL, name)
	mark(f, holdsCommand, name+"-cmd")
	mark(f, holdsJSON, name+"-extra-body")
	mark(f, holdsLabel, name+"-label")
}

// subject returns side A for 0, and side B for 1.
func (f *abFlags) subject(i int) (subject bench.Subject, err error) {
	side, other, name := f.sides[i], f.sides[1-i], sideNames[i]
	if side.url == "" && side.command == "" {
		if side.model == other.model && side.extraBody == other.extraBody {
			return subject, fmt.Errorf("name server %s with --%s URL or --%[2]s-cmd 'COMMAND {port}'",
				strings.ToUpper(name), name)
		}
		// The requests tell the sides apart, so one server can play both.
		side.url = cmp.Or(f.server.url, other.url, os.Getenv("SCREEN_BASE_URL"))
	}
	common, own := jsonOrNil(f.server.extraBody), jsonOrNil(side.extraBody)
	if err := cmp.Or(bench.ValidateExtraBody(common), bench.ValidateExtraBody(own)); err != nil {
		return subject, err
	}
	subject = f.server.subject(side)
	subject.ExtraBody, err = targets.MergeBodies(common, own)
	return subject, err
}

// experiment completes the comparison from the flags that do not go straight into it.
func (f *abFlags) experiment(line *commandLine) (bench.AB, error) {
	ab, flags, labels := f.ab, line.cmd.Flags(), line.labels()
	ab.Force, ab.Require = f.judge.force, f.judge.thresholds
	var errA, errB, errGates error
	ab.A, errA = f.subject(0)
	ab.B, errB = f.subject(1)
	ab.A.Label, ab.B.Label = labels[0], labels[1]
	ab.Gates, errGates = f.judge.chosenGates(result.DefaultGates())
	err := cmp.Or(checkNeeded(flags, "a-cmd", "together"), checkNeeded(flags, "b-cmd", "together"),
		errA, errB, errGates, ab.Validate())
	if err == nil && ab.A.Label == ab.B.Label {
		err = errors.New("the two runs have one label, so one would hide the other; change --a-label or --b-label")
	}
	return ab, err
}

func (a *app) ab(cmd *cobra.Command, f *abFlags) error {
	if err := a.findLike(cmd, f.like, &f.ab.Plan); err != nil {
		return err
	}
	ab, err := f.experiment(a.line)
	if err != nil {
		return err
	}
	out, err := a.openOut(f.out)
	if err != nil {
		return err
	}
	defer out.close()
	monitor := &verdict.Monitor{Thresholds: ab.Require}
	monitor.OnLook = func(rows []verdict.Row) { a.progress.stand(report.Closing(rows)) }
	measured, measureErr := a.lab(&f.server).AB(cmd.Context(), ab, monitor)
	a.progress.stop()

	// Judging the saved files gives the very verdict that a later diff will.
	var runs []*result.Run
	for _, run := range measured {
		saved, err := runfile.ReadFile(run.File, runfile.WithRequests)
		if err != nil {
			return cmp.Or(measureErr, err)
		}
		runs = append(runs, saved...)
	}
	writeErr := out.writeRuns(runs)
	measureErr = cmp.Or(measureErr, writeErr)
	out.succeeded = measureErr == nil
	if measureErr != nil && (len(runs) < 2 || len(runs[1].Rounds) == 0) {
		return errors.Join(measureErr, a.showAlone(runs))
	}
	// A B that dies under a load that A carries is a regression, here as in a later diff.
	outcome := a.judge(&f.judge, runs[:1], runs[1:])
	if measureErr == nil {
		return outcome
	}
	if cmd.Context().Err() == nil && errors.Is(outcome, exitRegression) {
		a.complain(measureErr)
		return outcome
	}
	return measureErr
}

// showAlone shows the rounds of a comparison that ended before it had a pair. They go to
// stderr, since stdout is for a diff.
func (a *app) showAlone(runs []*result.Run) error {
	runs = lists.Filter(runs, func(r *result.Run) bool { return len(r.Rounds) > 0 })
	if len(runs) == 0 {
		return nil
	}
	return report.Runs(a.stderr, report.Table, runs, a.style(a.stderr))
}
