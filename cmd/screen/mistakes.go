package main

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"screen/redact"
)

// The messages in this file quote as little of a mistake as they can, since the rest of it may be a key.

func explainFlagError(cmd *cobra.Command, err error) error {
	missing, isMissing := errors.AsType[*pflag.ValueRequiredError](err)
	unknown, isUnknown := errors.AsType[*pflag.NotExistError](err)
	switch {
	case is[*pflag.InvalidValueError](err):
		return err // a flag that can hold a secret takes any string
	case isMissing:
		err = fmt.Errorf("--%s needs a value", missing.GetFlag().Name)
	case isUnknown && unknown.GetSpecifiedShortnames() != "":
		err = fmt.Errorf("unknown flag: -%s", unknown.GetSpecifiedName())
	case isUnknown:
		err = fmt.Errorf("unknown flag: --%s", nameOnly(unknown.GetSpecifiedName()))
	case is[*pflag.InvalidSyntaxError](err):
		err = errors.New("a flag has no name, or too many dashes")
	}
	return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
}

// nameOnly returns the name that a mistyped flag starts with: up to four short words, and nothing joined to them.
func nameOnly(word string) string {
	const part = `(?:[A-Za-z][a-z]{0,13}|[a-z\d]{1,3})`
	name := regexp.MustCompile(`^(-*` + part + `(?:[-_]` + part + `){0,3})(?:$|[=:\s])`).FindStringSubmatch(word)
	if name == nil {
		return redact.Mark
	}
	return name[1]
}

func noOperands(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if similar := similarCommands(cmd, args[0]); len(similar) > 0 {
		return fmt.Errorf("there is no command %q; did you mean '%s %s'?", args[0], cmd.Name(), similar[0])
	}
	return fmt.Errorf("a word on the command line is neither a command nor a flag's value; "+
		"write lists like 1,4,8, quote values with spaces, or see '%s --help'", cmd.CommandPath())
}

// similarCommands returns the names of the commands that word may be a slip for.
func similarCommands(cmd *cobra.Command, word string) []string {
	if len(word) <= 2 {
		return nil // anything so short is close to "ab"
	}
	return cmd.SuggestionsFor(word)
}

// withoutQuotation cuts a YAML error where it starts to quote the file.
func withoutQuotation(err error) error {
	if at := strings.IndexAny(err.Error(), "`\"{"); at >= 0 {
		return errors.New(err.Error()[:at] + redact.Mark)
	}
	if strings.Contains(err.Error(), "anchor '") {
		return errors.New("a value starts with * and names no anchor; put it in quotes")
	}
	return err
}
