package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// A commandLine is what a command was given, in words and in its config. Reading
// carries on past an error, because even a refused run claims its label and its --out.
type commandLine struct {
	cmd *cobra.Command
	// err is the first reason to refuse it.
	err error
	// given holds every value that a flag was given, even a refused one.
	given []flagValue
	// typed holds those that are among the words.
	typed []flagValue
	// misspeltOut is the value of an unknown flag such as --output.
	misspeltOut string
	// unknownCommand is a word that stands for a command, and was not taken as one.
	unknownCommand string
	// typedLabel says that --label is among the words, not only in the config.
	typedLabel bool
	// garbled says that some value reached no flag. It may have been the label.
	garbled bool
	// asksForText says that --help or --version is among the words.
	asksForText bool
}

type flagValue struct{ flag, text string }

// measures reports that a command makes runs.
func measures(cmd *cobra.Command) bool { return cmd.Flags().Lookup("label") != nil }

func readCommandLine(cmd *cobra.Command, words []string) *commandLine {
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	l := &commandLine{cmd: cmd}
	startsWithWord := len(words) > 0 && !strings.HasPrefix(words[0], "-")
	var strays []string
	for len(words) > 0 {
		word, used := words[0], 1
		switch {
		case word == "--":
			strays, used = append(strays, words[1:]...), len(words)
		case word == "-" || !strings.HasPrefix(word, "-"):
			strays = append(strays, word)
		default:
			used = l.readFlag(words)
		}
		asks := slices.Contains([]string{"help", "h", "version", "v"}, strings.TrimLeft(word, "-"))
		l.asksForText = l.asksForText || asks && (cmd.Flags().Changed("help") || cmd.Flags().Changed("version"))
		words = words[used:]
	}
	// cobra takes the command of "--force diff A B" for that flag's value.
	isCommand := func(c *cobra.Command) bool { return c.Name() == strays[0] }
	if len(strays) > 0 && !cmd.HasParent() && (startsWithWord || slices.ContainsFunc(cmd.Commands(), isCommand)) {
		l.unknownCommand = strays[0]
	}
	l.typed, l.typedLabel = slices.Clone(l.given), cmd.Flags().Changed("label")
	if !l.asksForText {
		l.garbled = l.garbled || len(strays) > 0
		l.refuse(noOperands(cmd, strays))
		l.applyConfig()
	}
	return l
}

// readFlag hands pflag the flag that words start with, and returns how many of them that took.
// It goes one flag at a time because pflag stops at an error.
func (l *commandLine) readFlag(words []string) (used int) {
	flags, word := l.cmd.Flags(), words[0]
	name, _, hasValue := strings.Cut(word, "=")
	if len(name) > 2 && flags.Lookup(name[1:]) != nil { // pflag would take -label for "-l abel"
		l.refuse(fmt.Errorf("%s needs two dashes; write -%[1]s", name))
		word = "-" + word
	}
	used = 1
	err := flags.ParseAll([]string{word}, l.set)
	// A flag is never another's value, or an unset variable in "--model $M -o b.json" would swallow it.
	if errors.As(err, new(*pflag.ValueRequiredError)) && len(words) > 1 && !isFlagOf(l.cmd, words[1]) {
		used = 2
		err = flags.ParseAll([]string{word, words[1]}, l.set)
	}
	if err == nil {
		return used
	}
	l.refuse(explainFlagError(l.cmd, err))
	if errors.As(err, new(*pflag.NotExistError)) && strings.HasPrefix(name, "--out") {
		l.misspeltOut = strings.TrimPrefix(word, name+"=")
		if !hasValue && len(words) > 1 {
			l.misspeltOut = words[1]
		}
	}
	if !errors.As(err, new(*pflag.InvalidValueError)) {
		l.garbled = l.garbled || hasValue || errors.As(err, new(*pflag.ValueRequiredError))
	}
	return used
}

func (l *commandLine) set(flag *pflag.Flag, text string) error {
	l.given = append(l.given, flagValue{flag.Name, text})
	return l.cmd.Flags().Set(flag.Name, text)
}

func (l *commandLine) refuse(err error) { l.err = cmp.Or(l.err, err) }

// text returns the value of a flag, which is empty if the command has none by that name.
func (l *commandLine) text(name string) string {
	if flag := l.cmd.Flags().Lookup(name); flag != nil {
		return flag.Value.String()
	}
	return ""
}

// explainFlagError leaves out the rest of a word that is no flag, since it may be a key.
func explainFlagError(cmd *cobra.Command, err error) error {
	if errors.As(err, new(*pflag.InvalidValueError)) {
		return err
	}
	if missing, ok := errors.AsType[*pflag.ValueRequiredError](err); ok {
		err = fmt.Errorf("--%s needs a value", missing.GetFlag().Name)
	} else if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() != "" {
		err = fmt.Errorf("unknown flag: -%s", unknown.GetSpecifiedName())
	} else if ok {
		err = fmt.Errorf("unknown flag: --%s", nameOnly(unknown.GetSpecifiedName()))
	} else if errors.As(err, new(*pflag.InvalidSyntaxError)) {
		err = errors.New("a flag has no name, or too many dashes")
	}
	return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
}
