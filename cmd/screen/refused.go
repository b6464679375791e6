package main

import (
	"cmp"
	"slices"
	"strings"

	"screen/bench"
	"screen/store"
)

// recordRefusal saves a failed run under each label of a refused command, and clears its --out.
// Otherwise the next line of a script would take yesterday's run for this one.
func (a *app) recordRefusal(cause error) {
	for _, label := range a.line.labels() {
		if err := bench.RecordFailure(a.store, label, a.secrets.Message(cause)); err != nil {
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

// labels returns those that the command's runs would have had. It adds store.UnknownLabel if the user may have
// meant others.
func (l *commandLine) labels() (labels []string) {
	label, a, b := l.text("label"), l.text("a-label"), l.text("b-label")
	switch name := l.cmd.Name(); {
	case name == "run" || !l.cmd.HasParent():
		labels = []string{runLabel(label, "")}
	case name == "ab":
		labels = []string{sideLabel(a, label, "a"), sideLabel(b, label, "b")}
	default:
		labels = []string{runLabel(label, "-"+name)}
	}
	allNamed := label != "" || a != "" && b != ""
	if l.lostValue && !allNamed || len(similarCommands(l.cmd, l.unknownCommand)) > 0 {
		labels = append(labels, store.UnknownLabel)
	}
	return labels
}

// meantToMeasure tells a refused sweep from a slip such as "screen dif A B", which the root command gets too.
func (l *commandLine) meantToMeasure() bool {
	if l.asksForHelp {
		return false
	}
	typedLabel := slices.ContainsFunc(l.typed, func(v flagValue) bool { return v.flag.Name == "label" })
	if l.unknownCommand == "" || typedLabel {
		return true
	}
	similar := similarCommands(l.cmd, l.unknownCommand)
	for _, cmd := range l.cmd.Commands() {
		if slices.Contains(similar, cmd.Name()) && !measures(cmd) {
			return false
		}
	}
	// The commands that read runs have --format too, so that flag is no sign of a sweep.
	return len(similar) > 0 || slices.ContainsFunc(l.given, func(v flagValue) bool { return v.flag.Name != "format" })
}
