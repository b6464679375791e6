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

	"screen/bench/launch"
	"screen/redact"
	"screen/report"
	"screen/store"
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
	store          store.Store
	secrets        redact.Secrets
	// line is that of a command that measures.
	line *commandLine
	// begun says that an experiment has taken over, and records its own failure.
	begun bool
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{
		name: strings.TrimSuffix(filepath.Base(args[0]), ".exe"), args: args[1:],
		stdin: stdin, stdout: stdout, stderr: stderr, store: store.Default(),
	}
	err := a.execute(ctx)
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
	return int(exitError)
}

func (a *app) execute(ctx context.Context) error {
	root := a.rootCommand()
	cmd, words, err := root.Find(a.args)
	completing := len(a.args) > 0 && strings.HasPrefix(a.args[0], cobra.ShellCompRequestCmd)
	if err != nil || completing || !measures(cmd) {
		return root.ExecuteContext(ctx)
	}
	a.line = readCommandLine(cmd, words)
	if err = a.line.err; err == nil {
		cmd.DisableFlagParsing, cmd.Args, root.PersistentPreRunE = true, cobra.ArbitraryArgs, nil
		err = root.ExecuteContext(ctx)
	}
	if err != nil && !a.begun && a.line.meantToMeasure() {
		a.forfeit(err)
	}
	return err
}

// tell prints one line on stderr.
func (a *app) tell(format string, args ...any) {
	fmt.Fprintf(a.stderr, "%s: %s\n", a.name, report.Plain(fmt.Sprintf(format, args...)))
}

func (a *app) complain(err error) {
	if failure, ok := errors.AsType[*launch.Failure](err); ok {
		for _, line := range failure.Tail {
			fmt.Fprintf(a.stderr, "  | %.300s\n", report.Plain(line))
		}
	}
	a.tell("%s", a.secrets.Message(err))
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
	root.SetFlagErrorFunc(explainFlagError)
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		line := commandLine{cmd: cmd}
		line.applyConfig()
		return line.err
	}
	root.SetUsageFunc(a.usage)
	root.SetArgs(append([]string{}, a.args...)) // cobra takes nil for os.Args
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd(a.args...)
	return root
}

func noOperands(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if similar := similarCommands(cmd, args[0]); len(similar) > 0 {
		return fmt.Errorf("there is no command %q; did you mean '%s %s'?", args[0], cmd.Name(), similar[0])
	}
	// The word itself is not shown: it may be the rest of an unquoted header.
	return fmt.Errorf("a word on the command line is neither a command nor a flag's value; write lists like 1,4,8, quote values with spaces, or see '%s --help'", cmd.CommandPath())
}

// similarCommands returns the names of the commands that word may be a slip for.
func similarCommands(cmd *cobra.Command, word string) []string {
	if len(word) <= 2 {
		return nil // anything so short is close to "ab"
	}
	return cmd.SuggestionsFor(word)
}
