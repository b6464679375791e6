package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"screen/bench"
	"screen/bench/launch"
	"screen/report"
	"screen/result"
)

// An exitCode is an outcome that has been shown already.
type exitCode int

const (
	exitRegression   exitCode = 1
	exitError        exitCode = 2
	exitInconclusive exitCode = 3
	exitInterrupted  exitCode = 130
)

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

// version is set by release builds.
var version string

func programVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" && info.Main.Version != "(devel)" {
		return cmp.Or(info.Main.Version, "devel")
	}
	return cmp.Or(version, "devel")
}

// An app is one invocation of the program.
type app struct {
	// name is what the program was called by.
	name           string
	args           []string
	stdin          io.Reader
	stdout, stderr io.Writer
	store          result.Store
	secrets        result.Secrets
	// begun says that an experiment has taken over, and records its own failure.
	begun bool
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{
		name: strings.TrimSuffix(filepath.Base(args[0]), ".exe"), args: args[1:],
		stdin: stdin, stdout: stdout, stderr: stderr, store: result.DefaultStore(),
	}
	cmd, err := a.rootCommand().ExecuteContextC(ctx)
	code, shown := errors.AsType[exitCode](err)
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		fmt.Fprintf(stderr, "%s: interrupted; finished rounds are saved\n", a.name)
		return int(exitInterrupted)
	case shown:
		return int(code)
	}
	a.complain(err)
	if cmd.Flag("shard") != nil && !a.begun { // a sweep
		a.forfeit(err)
	}
	return int(exitError)
}

func (a *app) complain(err error) {
	if failure, ok := errors.AsType[*launch.Failure](err); ok {
		for _, line := range failure.Tail {
			fmt.Fprintf(a.stderr, "  | %.300s\n", report.Plain(line))
		}
	}
	fmt.Fprintf(a.stderr, "%s: %s\n", a.name, report.Plain(a.secrets.Message(err)))
}

// forfeit claims the label of a sweep whose flags were refused, or a script's
// next line would compare yesterday's run. The flags are read again, leniently.
func (a *app) forfeit(cause error) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.SetOutput(io.Discard)
	label := flags.StringP("label", "l", "", "")
	if _ = flags.Parse(a.args); *label != "" {
		_ = bench.Forfeit(a.store, *label, a.secrets.Message(cause)) // one error has been reported already
	}
}

func (a *app) rootCommand() *cobra.Command {
	root := a.sweepCommand()
	root.Use, root.Version = a.name, programVersion()
	root.Short = "Find out whether a change made an LLM inference server slower"
	root.Long = root.Short + ".\nWith no command, it sweeps a server, as 'run' does."
	root.Args, root.SuggestionsMinimumDistance = noOperands, 2
	root.SilenceErrors, root.SilenceUsage = true, true
	root.AddCommand(
		a.sweepCommand(), a.diffCommand(), a.abCommand(), a.reportCommand(), a.searchCommand(),
		a.checkCommand(), a.listCommand(), a.simCommand(), a.demoCommand(),
	)
	root.SetGlobalNormalizationFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.ReplaceAll(name, "_", "-"))
	})
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if _, explained := errors.AsType[*pflag.InvalidValueError](err); explained {
			return err
		}
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error { return applyConfig(cmd) }
	root.SetUsageFunc(a.usage)
	root.SetArgs(append([]string{}, a.args...)) // cobra takes nil for os.Args
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	return root
}

func noOperands(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if similar := cmd.SuggestionsFor(args[0]); len(similar) > 0 && len(args[0]) > 2 {
		return fmt.Errorf("there is no command %q; did you mean '%s %s'?", args[0], cmd.Name(), similar[0])
	}
	// The word itself is not shown: it may be the rest of an unquoted header.
	return fmt.Errorf("a word on the command line is neither a command nor a flag's value; write lists like 1,4,8, quote values with spaces, or see '%s --help'", cmd.CommandPath())
}
