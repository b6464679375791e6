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
	labels := a.line.labels()
	if a.line.mayMeanOtherLabels() {
		labels = append(labels, store.UnknownLabel)
	}
	for _, label := range labels {
		if err := bench.RecordFailure(a.store, label, a.secrets.Message(cause)); err != nil {
			a.complain(err)
		}
	}
	if err := a.clearOut(); err != nil && err.Error() != cause.Error() {
		a.complain(err)
	}
}

// labels returns those of the command's runs, whether it is refused or not.
func (l *commandLine) labels() []string {
	label, name := l.text("label"), l.cmd.Name()
	switch {
	case l.cmd.Flag("a-label") != nil:
		prefix := strings.TrimPrefix(label+"-", "-")
		return []string{cmp.Or(l.text("a-label"), prefix+"A"), cmp.Or(l.text("b-label"), prefix+"B")}
	case label != "":
		return []string{label}
	case name == "run" || !l.cmd.HasParent():
		return []string{cmp.Or(bench.Branch(), "run")}
	}
	return []string{cmp.Or(bench.Branch(), "run") + "-" + name} // so that it does not hide the branch's sweep
}

// mayMeanOtherLabels reports that a slip may have kept a label from its flag, or the words from their command.
func (l *commandLine) mayMeanOtherLabels() bool {
	allNamed := l.text("label") != "" || l.text("a-label") != "" && l.text("b-label") != ""
	return l.lostValue && !allNamed || len(similarCommands(l.cmd, l.unknownCommand)) > 0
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
