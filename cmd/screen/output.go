package main

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"screen/bench"
	"screen/report"
	"screen/result"
	"screen/runfile"
	"screen/threshold"
)

// terminalWidth is 0 unless w is a terminal.
func terminalWidth(w io.Writer) int {
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return 0
	}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
		return width
	}
	return 80
}

func (a *app) style(w io.Writer) report.Options {
	width := terminalWidth(w)
	color := width > 0 && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return report.Options{Width: width, Color: color, Program: a.name}
}

// unlessClosed passes over a reader that has seen enough, as head does.
func unlessClosed(err error) error {
	if errors.Is(err, syscall.EPIPE) {
		return nil
	}
	return err
}

// runOutput says where a measured run goes, beside the store.
type runOutput struct{ format, path string }

func hasOutExtension(name string) bool {
	return slices.Contains([]string{".json", ".jsonl"}, filepath.Ext(name))
}

func defineOut(cmd *cobra.Command, path *string) {
	define(cmd, topicOutput, func(f *pflag.FlagSet) {
		f.VarP(parsed(path, "", func(text string) (string, error) {
			if !hasOutExtension(text) {
				return "", errors.New("name a .json file for the summary, or a .jsonl file for the full log")
			}
			return text, nil
		}), "out", "o", "also write a `file`: .json for the summary, .jsonl for the full log")
	})
}

func (o *runOutput) define(cmd *cobra.Command, formatDefault string) {
	defineOut(cmd, &o.path)
	define(cmd, topicOutput, func(f *pflag.FlagSet) {
		f.Var(choose(&o.format, "", report.RunFormats()),
			"format", "`format` of stdout: "+listed(report.RunFormats())+" (default "+formatDefault+")")
	})
}

// measureOne tells a subject where its run goes, has measure make the run, and shows it.
func (a *app) measureOne(
	subject *bench.Subject, out runOutput, measure func() (*result.Run, error),
) (*result.Run, error) {
	file, err := a.openOut(out.path)
	if err != nil {
		return nil, err
	}
	defer file.close()
	if file.format == report.JSONL {
		subject.Copies = append(subject.Copies, file)
	} else {
		subject.SummaryPath = file.path
	}
	format, shownOn := cmp.Or(report.Format(out.format), report.Table), a.stdout
	if format == report.JSONL {
		subject.Copies = append(subject.Copies, a.stdout)
		format, shownOn = report.Table, a.stderr
	}

	run, err := measure()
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

// checksOutcome is exit 1 if any run has a failed check.
func checksOutcome(runs ...*result.Run) error {
	for _, run := range runs {
		if slices.ContainsFunc(run.Checks, func(c result.Check) bool { return c.Outcome == result.CheckFailed }) {
			return exitRegression
		}
	}
	return nil
}

func defineRequire(cmd *cobra.Command, thresholds *[]threshold.Threshold) {
	define(cmd, topicVerdict, func(f *pflag.FlagSet) {
		f.Var(repeated[threshold.Threshold]{thresholds, threshold.Parse},
			"require", "exit 1 unless every cell meets a `limit` like 'ttft_ms_p95<500'; repeatable")
	})
}
