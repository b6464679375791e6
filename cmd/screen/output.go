package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"screen/report"
	"screen/result"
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

func hasOutExtension(name string) bool {
	return slices.Contains([]string{".json", ".jsonl"}, filepath.Ext(name))
}

func defineOut(f *pflag.FlagSet, path *string) {
	f.VarP(parsed(path, "", func(text string) (string, error) {
		if !hasOutExtension(text) {
			return "", errors.New("name a .json file for the summary, or a .jsonl file for the full log")
		}
		return text, nil
	}), "out", "o", "also write a `file`: .json for the summary, .jsonl for the full log")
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
