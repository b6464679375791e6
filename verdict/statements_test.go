package verdict

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"

	"screen/result"
)

// expect checks the verdict, and that each wanted statement is the reason, the warning or a note, or part of one.
func expect(t *testing.T, c Comparison, verdict Verdict, wanted ...Statement) {
	t.Helper()
	if c.Verdict != verdict || c.Reason == nil {
		t.Errorf("got %s because of %s, want %s", c.Verdict, show(c.Reason), verdict)
	}
	said := flatten(append([]Statement{c.Reason, c.Warning}, c.Notes...)...)
	for _, want := range flatten(wanted...) {
		isWanted := func(got Statement) bool { return matches(reflect.ValueOf(got), reflect.ValueOf(want)) }
		if !slices.ContainsFunc(said, isWanted) {
			t.Errorf("got %s, want %s among them", show(said...), show(want))
		}
	}
	if _, err := json.Marshal(c); err != nil {
		t.Errorf("the comparison cannot be JSON: %v", err)
	}
}

// flatten adds the statements that are inside others, and leaves out nil.
func flatten(statements ...Statement) (flat []Statement) {
	for _, s := range statements {
		switch s := s.(type) {
		case nil:
			continue
		case InCell:
			flat = append(flat, s.What)
		case WithinMargins:
			flat = append(flat, s.Caveats...)
		}
		flat = append(flat, s)
	}
	return flat
}

// matches ignores the fields that want leaves zero, except for a statement's booleans and sides, and within pairs of
// values. Floats must agree to 3 decimals.
func matches(got, want reflect.Value) bool {
	if got.Type() != want.Type() {
		return false
	}
	switch want.Interface().(type) {
	case Counts, Sides, result.Ratio, result.Cell:
		return got.Equal(want)
	}
	switch want.Kind() {
	case reflect.Float64:
		return math.Abs(got.Float()-want.Float()) < 0.0005
	case reflect.Pointer, reflect.Interface:
		return !got.IsNil() && matches(got.Elem(), want.Elem())
	case reflect.Struct:
		_, isStatement := want.Interface().(Statement)
		for i := range want.NumField() {
			isChoice := want.Field(i).Kind() == reflect.Bool || want.Field(i).Type() == reflect.TypeFor[Sides]()
			stated := !want.Field(i).IsZero() || isStatement && isChoice
			if stated && !matches(got.Field(i), want.Field(i)) {
				return false
			}
		}
		return true
	}
	return reflect.DeepEqual(got.Interface(), want.Interface())
}

// show writes statements for a message. JSON follows their pointers, where %v would not.
func show(statements ...Statement) (text string) {
	for _, s := range statements {
		fields, _ := json.Marshal(s)
		text += fmt.Sprintf("\n\t%T%s", s, fields)
	}
	return text
}

func inC4(s Statement) Statement { return InCell{Cell: c4, What: s} }

// worseIn is a regression that is named by a metric at c4.
func worseIn(name result.MetricName) Statement { return WorseRows{Row: Row{Cell: c4, Metric: name}} }

func worseBy(name result.MetricName, change float64) Statement {
	return WorseRows{Row: Row{Cell: c4, Metric: name, Change: &change}}
}

// failedInB is so many failures in B and none in A, of so many requests a side.
func failedInB(failed, sent int, finding Finding) Failures {
	return Failures{Failed: Counts{B: failed}, Sent: Counts{sent, sent}, Finding: finding}
}

var onlyA, onlyB, bothSides = Sides{A: true}, Sides{B: true}, Sides{true, true}
