package verdict

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"screen/result"
)

func toolOf(run *result.Run) string { return cmp.Or(run.Tool, "screen") }

func imported(run *result.Run) bool { return toolOf(run) != "screen" }

func anyImported(t *terms) bool { return imported(t.a[0]) || imported(t.b[0]) }

// workloadDifferences holds every run against the first of the other side.
func workloadDifferences(a, b side) []Difference {
	var found []Difference
	add := func(x, y *result.Run) {
		for _, d := range differencesOf(x, y) {
			if !slices.Contains(found, d) {
				found = append(found, d)
			}
		}
	}
	for _, run := range b {
		add(a[0], run)
	}
	for _, run := range a[1:] {
		add(run, b[0])
	}
	return found
}

// differencesOf names fields as run files do. It uses reflection, so that a new field cannot be forgotten.
func differencesOf(a, b *result.Run) []Difference {
	var found []Difference
	if strings.TrimSuffix(toolOf(a), ".py") != strings.TrimSuffix(toolOf(b), ".py") {
		found = append(found, Difference{"tool", toolOf(a), toolOf(b)})
	}
	if a.Config.SLO != b.Config.SLO && !imported(a) && !imported(b) {
		found = append(found, Difference{"slo", a.Config.SLO.String(), b.Config.SLO.String()})
	}
	inA, inB := a.Config.Workload, b.Config.Workload
	if imported(a) || imported(b) {
		inA.NumRequests, inB.NumRequests = 0, 0 // see compareRoundSizes
	}
	if inA == inB {
		return found
	}
	for field, x := range reflect.ValueOf(inA).Fields() {
		y := reflect.ValueOf(inB).FieldByIndex(field.Index)
		if x.Equal(y) || imported(a) && x.IsZero() || imported(b) && y.IsZero() {
			continue
		}
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		found = append(found, Difference{name, fmt.Sprint(x), fmt.Sprint(y)})
	}
	return found
}
