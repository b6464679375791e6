package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"screen/result"
)

// sides works out the baseline and the candidate from the operands and stdin.
func (f *finder) sides(ctx context.Context, operands []string) (base, head []*result.Run, err error) {
	if len(operands) == 1 && operands[0] != "-" && f.hasPipedInput() {
		if f.piped == nil && !f.holdsBothSides(operands[0]) {
			if f, err = f.newFinder(ctx, []string{"-"}, f.detail); err != nil {
				return nil, nil, err
			}
		}
		if f.piped != nil {
			operands = append(operands, "-")
		}
	}
	if len(operands) == 2 {
		base, head, err = f.namedSides(operands)
	} else {
		base, head, err = f.sidesByLabel(operands)
	}
	if err != nil {
		return nil, nil, err
	}
	if !slices.Contains(operands, "-") {
		err = f.checkPipelineEnded(base, head)
	}
	return base, head, err
}

// checkPipelineEnded refuses a pipeline that broke off after its baseline, since an old run would be the candidate.
func (f *finder) checkPipelineEnded(base, head []*result.Run) error {
	if f.piped != nil && !slices.ContainsFunc(head, f.wasPiped) {
		return fmt.Errorf("a run labelled %q was piped in, but the candidate %q was not, and may be an old run; "+
			"measure it in the pipe too, or write - for the piped run", f.piped[0].Label, head[0].Label)
	}
	_, ended := f.order(base, head)
	if f.pipe == pipeEnded && !slices.ContainsFunc(head, f.savedMeanwhile) || f.pipe == pipeShared && ended > 0 {
		return fmt.Errorf("the command that was piped in has ended without measuring the candidate %q, "+
			"which is an old run; measure it in the pipe, or add < %s", head[0].Label, os.DevNull)
	}
	return nil
}

func (f *finder) savedMeanwhile(run *result.Run) bool {
	info, err := os.Stat(run.File)
	return err == nil && info.ModTime().After(f.began) && !info.ModTime().After(time.Now())
}

func (f *finder) wasPiped(run *result.Run) bool { return hasID(f.piped, run.ID) }

func (f *finder) holdsBothSides(operand string) bool {
	runs, _ := f.findAll(operand) // an error is met again later
	return len(byLabel(runs)) > 1
}

// namedSides takes the first operand as the baseline, and the second as the candidate.
func (f *finder) namedSides(operands []string) (base, head []*result.Run, err error) {
	var sides [2][]*result.Run
	// The candidate may be a pipe with a name, as from <(...), whose runs must be saved before a label is looked up.
	for i, operand := range slices.Backward(operands) {
		if operand == "-" {
			sides[i], err = f.pipedBeside(operands[1-i])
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

// pipedBeside returns the piped runs that the other operand does not name by their label.
func (f *finder) pipedBeside(other string) ([]*result.Run, error) {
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

// sidesByLabel parts the runs of one operand, or of more than two, by their two labels.
func (f *finder) sidesByLabel(operands []string) (base, head []*result.Run, err error) {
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
	began, ended := f.order(base, head)
	// The files of a folder or a pattern come in the order of the alphabet, which means nothing.
	alphabetical := len(operands) == 1 && len(pathsOf(operands[0])) > 1
	switch {
	case alphabetical && (began == 0 || began != ended):
		return nil, nil, fmt.Errorf("neither %q nor %q is plainly the older, so the baseline cannot be told; %s",
			base[0].Label, head[0].Label, remedy)
	case alphabetical && began > 0:
		base, head = head, base
	case began > 0:
		return nil, nil, fmt.Errorf("%q is given first, but %q was measured first, so the baseline cannot be told; %s",
			base[0].Label, head[0].Label, remedy)
	}
	if slices.Contains(operands, head[0].Label) {
		err = f.checkCurrent(head[0].Label)
	}
	return base, head, err
}

// order compares two groups by their first runs and by their last: -1 if a's is the
// earlier, and 0 if that cannot be told. Side A of a pair counts as the earlier.
func (f *finder) order(a, b []*result.Run) (began, ended int) {
	if sideA, sideB := pairSide(a), pairSide(b); sideA != "" && sideB != "" && sideA != sideB {
		return cmp.Compare(sideA, sideB), cmp.Compare(sideA, sideB)
	}
	all := slices.Concat(a, b)
	// The store's order holds even if a clock was wrong.
	compare := func(x, y *result.Run) int { return cmp.Compare(f.place(y.ID), f.place(x.ID)) }
	if slices.ContainsFunc(all, func(r *result.Run) bool { return !f.isStored(r) }) {
		compare = func(x, y *result.Run) int { return x.Time.Compare(y.Time) }
	}
	if slices.ContainsFunc(all, func(r *result.Run) bool { return r.Time.IsZero() }) {
		return 0, 0
	}
	return compare(slices.MinFunc(a, compare), slices.MinFunc(b, compare)),
		compare(slices.MaxFunc(a, compare), slices.MaxFunc(b, compare))
}

// pairSide returns the side that all the runs played in their pairs, if there is one.
func pairSide(runs []*result.Run) string {
	for _, run := range runs {
		if run.Pair == nil || run.Pair.Side != runs[0].Pair.Side {
			return ""
		}
	}
	return runs[0].Pair.Side
}
