package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"screen/bench"
	"screen/store"
)

// forfeit claims the labels of a refused command and clears its --out, or a
// script's next line would take yesterday's run for this one.
func (a *app) forfeit(cause error) {
	for _, label := range a.line.labels() {
		if err := bench.Forfeit(a.store, label, a.secrets.Message(cause)); err != nil {
			a.complain(err)
		}
	}
	if err := a.clearOut(); err != nil && err.Error() != cause.Error() {
		a.complain(err)
	}
}

// runLabel is the label of a command's one run.
func runLabel(given, suffix string) string {
	if given != "" {
		return given
	}
	return cmp.Or(bench.Branch(), "run") + suffix
}

// sideLabel is the label of side "a" or "b".
func sideLabel(given, prefix, side string) string {
	return cmp.Or(given, strings.TrimPrefix(prefix+"-"+strings.ToUpper(side), "-"))
}

// labels returns those that the command's runs would have had.
func (l *commandLine) labels() (labels []string) {
	label := l.text("label")
	named := label != ""
	switch name := l.cmd.Name(); {
	case name == "run" || !l.cmd.HasParent():
		labels = append(labels, runLabel(label, ""))
	case name == "ab":
		for _, side := range sideNames {
			labels = append(labels, sideLabel(l.text(side+"-label"), label, side))
		}
		named = named || l.text("a-label") != "" && l.text("b-label") != ""
	default:
		labels = append(labels, runLabel(label, "-"+name))
	}
	if l.garbled && !named || len(l.intendedCommands()) > 0 {
		labels = append(labels, store.UnknownLabel)
	}
	return labels
}

// intendedCommands returns those that an unknown command may be a slip for.
func (l *commandLine) intendedCommands() []*cobra.Command {
	similar := similarCommands(l.cmd, l.unknownCommand)
	return slices.DeleteFunc(slices.Clone(l.cmd.Commands()), func(cmd *cobra.Command) bool {
		return !slices.Contains(similar, cmd.Name())
	})
}

// meantToMeasure tells a refused run from a slip such as "screen dif A B", which the root command gets too.
func (l *commandLine) meantToMeasure() bool {
	intended := l.intendedCommands()
	switch {
	case l.asksForText:
		return false
	case l.unknownCommand == "" || l.typedLabel:
		return true
	case len(intended) > 0:
		return !slices.ContainsFunc(intended, func(cmd *cobra.Command) bool { return !measures(cmd) })
	}
	return slices.ContainsFunc(l.given, func(s flagValue) bool { return s.flag != "format" })
}
