package main

import (
	"cmp"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"screen/bench"
	"screen/report"
	"screen/result"
	"screen/runfile"
)

// singleFlags are those of a command that makes one run of one server.
type singleFlags struct {
	serverFlags
	format, out string
}

// define takes the defaults that help shows.
func (s *singleFlags) define(cmd *cobra.Command, usualLabel, usualFormat string) {
	define(cmd, topicServer, func(f *pflag.FlagSet) {
		f.StringVar(&s.url, "base-url", "",
			"the server's `URL` (default $SCREEN_BASE_URL, else the one found on this machine)")
		f.StringVar(&s.command, "serve", "", "start the server with this `command`, in which {port} is a free port")
		mark(f, holdsURL, "base-url")
		mark(f, holdsCommand, "serve")
	})
	s.serverFlags.define(cmd)
	define(cmd, topicOutput, func(f *pflag.FlagSet) {
		f.StringP("label", "l", "", "the run's `name` (default "+usualLabel+")")
		defineOut(f, &s.out)
		f.Var(choose(&s.format, "", report.RunFormats()),
			"format", "`format` of stdout: "+listed(report.RunFormats())+" (default "+usualFormat+")")
		mark(f, holdsLabel, "label")
	})
}

// measureSingle fills in the subject of an experiment, has measure make the run, and shows it.
func (a *app) measureSingle(
	s *singleFlags, experiment interface{ Validate() error }, subject *bench.Subject,
	measure func(bench.Lab) (*result.Run, error),
) (*result.Run, error) {
	if !strings.Contains(s.command, "{port}") {
		s.url = cmp.Or(s.url, os.Getenv("SCREEN_BASE_URL"))
	}
	*subject = s.subject(s.subjectFlags)
	subject.Label = a.line.labels()[0]
	if err := experiment.Validate(); err != nil {
		return nil, err
	}
	file, err := a.openOut(s.out)
	if err != nil {
		return nil, err
	}
	defer file.close()
	if file.format == report.JSONL {
		subject.Copies = append(subject.Copies, file)
	} else {
		subject.SummaryPath = file.path
	}
	format, shownOn := cmp.Or(report.Format(s.format), report.Table), a.stdout
	if format == report.JSONL {
		subject.Copies = append(subject.Copies, a.stdout)
		format, shownOn = report.Table, a.stderr
	}

	run, err := measure(a.lab(&s.serverFlags))
	a.progress.stop()
	if run != nil && file.format == report.JSON && file.path == "" { // a stream takes one summary, the last
		writeErr := file.writeRuns([]*result.Run{run})
		err = cmp.Or(err, writeErr)
	}
	file.succeeded = err == nil && bench.Unserved(run) == nil
	if run == nil || len(run.Rounds)+len(run.Checks) == 0 && format == report.Table {
		return run, err
	}
	style, runs := a.style(shownOn), []*result.Run{run}
	if format.NeedsRequests(style) && err == nil {
		runs, err = runfile.ReadFile(run.File, runfile.WithRequests)
	}
	return run, errors.Join(err, unlessClosed(report.Runs(shownOn, format, runs, style)))
}
