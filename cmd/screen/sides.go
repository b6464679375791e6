package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"screen/result"
	"screen/runfile"
)

// A side is the runs of the baseline, or those of the candidate.
type side = []*result.Run

// findSides works out the baseline and the candidate from the operands of a diff, and from stdin.
func (a *app) findSides(ctx context.Context, operands []string, detail runfile.Detail) (base, head side, err error) {
	if len(operands) == 0 && a.hasPipedInput() {
		operands = []string{"-"}
	}
	f, err := a.newFinder(ctx, operands, detail)
	if err != nil {
		return nil, nil, err
	}
	// "... | screen diff A" is short for "diff A -", unless A holds both sides and no run came through the pipe.
	if len(operands) == 1 && operands[0] != "-" && a.hasPipedInput() {
		if f.piped != nil {
			return f.namedSides(operands[0], "-")
		}
		if runs, _ := f.findAll(operands[0]); len(byLabel(runs)) < 2 { // an error is met again later
			return a.findSides(ctx, []string{operands[0], "-"}, detail)
		}
	}
	if len(operands) == 2 {
		base, head, err = f.namedSides(operands...)
	} else {
		base, head, err = f.sidesByLabel(operands)
	}
	if err == nil && !slices.Contains(operands, "-") {
		err = f.checkPipeMadeCandidate(base, head)
	}
	return base, head, err
}

// namedSides takes the first operand as the baseline, and the second as the candidate.
func (f *finder) namedSides(operands ...string) (base, head side, err error) {
	var sides [2]side
	// The candidate comes first: if it is a pipe such as <(...), its runs must be saved before a label is looked up.
	for i, operand := range slices.Backward(operands) {
		if operand == "-" {
			sides[i], err = f.pipedExcept(operands[1-i])
		} else {
			sides[i], err = f.findAll(operand)
		}
		if err != nil {
			return nil, nil, err
		}
		if groups := byLabel(sides[i]); len(groups) > 1 {
			return nil, nil, fmt.Errorf("%s holds runs of several labels (%q, %q), and a side has one; "+
				"to compare those two, give it alone", operand, groups[0][0].Label, groups[1][0].Label)
		}
	}
	return sides[0], sides[1], f.checkCurrent(operands[1])
}

// pipedExcept returns the piped runs, less those that the other operand names by their label.
func (f *finder) pipedExcept(other string) ([]*result.Run, error) {
	runs, err := f.findAll("-")
	runs = slices.DeleteFunc(runs, func(r *result.Run) bool { return r.Label == other })
	if len(runs) > 0 || err != nil {
		return runs, err
	}
	remedy := "give the two runs different labels"
	if id := f.lastComplete(other, f.piped); id != "" {
		remedy += ", or name the earlier one by its ID, " + id
	}
	return nil, fmt.Errorf("%q means the run that was piped in, and no other was, so it is the same run twice; %s",
		other, remedy)
}

// sidesByLabel splits the runs of one operand, or of more than two, by their two labels.
func (f *finder) sidesByLabel(operands []string) (base, head side, err error) {
	runs, err := f.findAll(operands...)
	groups := byLabel(runs)
	switch {
	case err != nil:
		return nil, nil, err
	case len(runs) < 2:
		return nil, nil, fmt.Errorf("a comparison needs two runs: "+
			"'%[1]s diff A B', or '%[1]s --label B | %[1]s diff A -'", f.name)
	case len(groups) == 1:
		return nil, nil, fmt.Errorf("these runs are all labelled %q, so they are samples of one side; "+
			"label the two sides apart, or name two runs, the baseline first", runs[0].Label)
	case len(groups) > 2:
		return nil, nil, fmt.Errorf("these runs have %d labels, and a comparison needs two; "+
			"label the baseline's runs alike, and the others alike", len(groups))
	}
	const remedy = "name the two sides as two operands, the baseline first"
	base, head = groups[0], groups[1]
	byFirst, byLast := f.order(base, head)
	// The files of a folder or a pattern come in the order of the alphabet, which means nothing.
	alphabetical := len(operands) == 1 && len(pathsOf(operands[0])) > 1
	switch {
	case alphabetical && (byFirst == 0 || byFirst != byLast):
		return nil, nil, fmt.Errorf("neither %q nor %q is plainly the older, so the baseline cannot be told; %s",
			base[0].Label, head[0].Label, remedy)
	case alphabetical && byFirst > 0:
		base, head = head, base
	case byFirst > 0:
		return nil, nil, fmt.Errorf("%q is given first, but %q was measured first, so the baseline cannot be told; %s",
			base[0].Label, head[0].Label, remedy)
	}
	if slices.Contains(operands, head[0].Label) {
		err = f.checkCurrent(head[0].Label)
	}
	return base, head, err
}

// order compares two sides by the age of their first runs, and by that of their last. A result is -1 if a is the
// older, 1 if b is, and 0 if that cannot be told. Of the two runs of an ab, A counts as the older.
func (f *finder) order(a, b side) (byFirst, byLast int) {
	if sideA, sideB := pairSide(a), pairSide(b); sideA != "" && sideB != "" && sideA != sideB {
		return cmp.Compare(sideA, sideB), cmp.Compare(sideA, sideB)
	}
	// The store's order is preferred, since it holds even if a clock was wrong.
	compare := func(x, y *result.Run) int { return cmp.Compare(f.age(y.ID), f.age(x.ID)) }
	for _, run := range slices.Concat(a, b) {
		if run.Time.IsZero() {
			return 0, 0
		}
		if !f.isStored(run) {
			compare = func(x, y *result.Run) int { return x.Time.Compare(y.Time) }
		}
	}
	return compare(slices.MinFunc(a, compare), slices.MinFunc(b, compare)),
		compare(slices.MaxFunc(a, compare), slices.MaxFunc(b, compare))
}

// pairSide returns the side that all the runs were in an ab, if there is one.
func pairSide(runs side) string {
	for _, run := range runs {
		if run.Pair == nil || run.Pair.Side != runs[0].Pair.Side {
			return ""
		}
	}
	return runs[0].Pair.Side
}
