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

// A commandLine is what a command was given, in words and in its config. Unlike cobra, it reads
// on past an error, because a refused command still needs its label and its --out (see refused.go).
type commandLine struct {
	cmd *cobra.Command
	// err is the first reason to refuse the command.
	err error
	// given holds every value that a flag was given, even a refused one. typed holds those that are not the config's.
	given, typed []flagValue
	// misspeltOut is the value of an unknown flag such as --output.
	misspeltOut string
	// unknownCommand is a word that stands where a command would, and was not taken as one.
	unknownCommand string
	// lostValue says that some value reached no flag. It may have been the label.
	lostValue bool
	// asksForHelp says that --help or --version is among the words.
	asksForHelp bool
}

type flagValue struct {
	flag *pflag.Flag
	text string
}

// measures reports that a command makes runs.
func measures(cmd *cobra.Command) bool { return cmd.Flag("label") != nil }

func readCommandLine(cmd *cobra.Command, words []string) *commandLine {
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	l := &commandLine{cmd: cmd}
	operands := l.readWords(words)
	l.typed = slices.Clone(l.given)
	if len(operands) > 0 && !cmd.HasParent() {
		// A real command gets here too, from "--force diff A B": cobra takes it for that flag's value.
		isCommand := slices.ContainsFunc(cmd.Commands(), func(c *cobra.Command) bool { return c.Name() == operands[0] })
		if isCommand || !strings.HasPrefix(words[0], "-") {
			l.unknownCommand = operands[0]
		}
	}
	if !l.asksForHelp {
		l.lostValue = l.lostValue || len(operands) > 0
		l.refuse(noOperands(cmd, operands))
		l.applyConfig()
	}
	return l
}

// readWords sets the flags among the words, and returns the other words.
func (l *commandLine) readWords(words []string) (operands []string) {
	for len(words) > 0 {
		word, used := words[0], 1
		switch {
		case word == "--":
			return append(operands, words[1:]...)
		case word == "-" || !strings.HasPrefix(word, "-"):
			operands = append(operands, word)
		default:
			used = l.readFlag(words)
		}
		// pflag also finds -h in a slip such as -host, which asks for no help.
		spelledOut := slices.Contains([]string{"help", "h", "version", "v"}, strings.TrimLeft(word, "-"))
		if spelledOut && (l.cmd.Flags().Changed("help") || l.cmd.Flags().Changed("version")) {
			l.asksForHelp = true
		}
		words = words[used:]
	}
	return operands
}

// readFlag hands pflag the flag that the words start with, and returns how many words that took.
// It goes one flag at a time because pflag stops at an error.
func (l *commandLine) readFlag(words []string) (used int) {
	flags, word := l.cmd.Flags(), words[0]
	name, value, hasValue := strings.Cut(word, "=")
	if len(name) > 2 && flags.Lookup(name[1:]) != nil { // pflag would take -label for "-l abel"
		l.refuse(fmt.Errorf("%s needs two dashes; write -%[1]s", name))
		word = "-" + word
	}
	used = 1
	err := flags.ParseAll([]string{word}, l.set)
	// A flag is never another's value, or an unset variable in "--model $M -o b.json" would swallow it.
	if is[*pflag.ValueRequiredError](err) && len(words) > 1 && !isFlagOf(l.cmd, words[1]) {
		used = 2
		err = flags.ParseAll([]string{word, words[1]}, l.set)
	}
	if err == nil {
		return used
	}
	l.refuse(explainFlagError(l.cmd, err))
	if is[*pflag.ValueRequiredError](err) || hasValue && !is[*pflag.InvalidValueError](err) {
		l.lostValue = true
	}
	if is[*pflag.NotExistError](err) && strings.HasPrefix(name, "--out") {
		l.misspeltOut = value
		if !hasValue && len(words) > 1 {
			l.misspeltOut = words[1]
		}
	}
	return used
}

func is[E error](err error) bool { return errors.As(err, new(E)) }

func isFlagOf(cmd *cobra.Command, word string) bool {
	word, _, _ = strings.Cut(word, "=")
	if len(word) == 2 && word[0] == '-' {
		return cmd.Flags().ShorthandLookup(word[1:]) != nil
	}
	name, dashed := strings.CutPrefix(word, "--")
	return dashed && cmd.Flag(name) != nil
}

func (l *commandLine) set(flag *pflag.Flag, text string) error {
	l.given = append(l.given, flagValue{flag, text})
	return l.cmd.Flags().Set(flag.Name, text)
}

func (l *commandLine) refuse(err error) { l.err = cmp.Or(l.err, err) }

// text returns the value of a flag, which is empty if the command has none by that name.
func (l *commandLine) text(name string) string {
	if flag := l.cmd.Flag(name); flag != nil {
		return flag.Value.String()
	}
	return ""
}
