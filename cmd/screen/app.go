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

// An exitCode is an error that has been shown already, and only sets the status of the process.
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
	// line and progress are nil unless the command measures.
	line     *commandLine
	progress *progress
	// begun says that package bench has taken over, and will record a failure itself.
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

// execute leaves a command to cobra, unless it measures: the words of such a command are read past any error.
func (a *app) execute(ctx context.Context) error {
	root := a.rootCommand()
	cmd, words, err := root.Find(a.args)
	completing := len(a.args) > 0 && strings.HasPrefix(a.args[0], cobra.ShellCompRequestCmd)
	if err != nil || completing || !measures(cmd) {
		return root.ExecuteContext(ctx)
	}
	a.line, a.progress = readCommandLine(cmd, words), a.newProgress()
	err = a.line.err
	if err == nil {
		// The flags, the operands and the config are read, so cobra only has to run the command or show its help.
		cmd.DisableFlagParsing, cmd.Args, root.PersistentPreRunE = true, cobra.ArbitraryArgs, nil
		err = root.ExecuteContext(ctx)
	}
	if err != nil && !a.begun && a.line.meantToMeasure() {
		a.recordRefusal(err)
	}
	return err
}

// tell prints one line on stderr.
func (a *app) tell(format string, args ...any) {
	fmt.Fprintf(a.stderr, "%s: %s\n", a.name, report.Plain(fmt.Sprintf(format, args...)))
}

// complain shows an error, after the last lines of the server that caused it.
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
	root.SetArgs(append([]string{}, a.args...)) // given nil, cobra would read os.Args
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd(a.args...)
	return root
}
