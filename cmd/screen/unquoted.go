package main

import (
	"errors"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"screen/redact"
)

// nameOnly returns the name that a mistyped flag starts with, and nothing of a key that is joined to it.
func nameOnly(word string) string {
	const part = `(?:[A-Za-z][a-z]{0,13}|[a-z\d]{1,3})`
	name := regexp.MustCompile(`^(-*` + part + `(?:[-_]` + part + `){0,3})(?:$|[=:\s])`).FindStringSubmatch(word)
	if name == nil {
		return redact.Mark
	}
	return name[1]
}

// isFlagOf reports that word is one of a command's flags. A flag that lacks its value would take it for one.
func isFlagOf(cmd *cobra.Command, word string) bool {
	word, _, _ = strings.Cut(word, "=")
	if len(word) == 2 && word[0] == '-' {
		return cmd.Flags().ShorthandLookup(word[1:]) != nil
	}
	name, dashed := strings.CutPrefix(word, "--")
	return dashed && cmd.Flags().Lookup(name) != nil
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
