package verdict

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"screen/result"
)

// setup declares what may differ between two comparable runs. An empty value is one that a run does not state.
var setup = []struct {
	what string
	of   func(*result.Run) string
}{
	{"server", func(r *result.Run) string { return r.Server.Kind }},
	{"server version", func(r *result.Run) string { return r.Server.Version }},
	{"frontend", func(r *result.Run) string { return r.Server.Frontend }},
	{"workers", func(r *result.Run) string { return unlessZero(r.Server.Workers) }},
	{"context", func(r *result.Run) string { return unlessZero(r.Server.Context) }},
	{"slots", func(r *result.Run) string { return unlessZero(r.Server.Slots) }},
	{"model", func(r *result.Run) string { return cmp.Or(r.Server.Model, r.Config.Model) }},
	{"URL", func(r *result.Run) string { return r.Config.BaseURL }},
	{"launch command", func(r *result.Run) string { return r.Config.Serve }},
	{"extra body", extraBody},
	{"sampling", sampling},
	{"start of a round", start},
	{"commit", commit},
	{"host", func(r *result.Run) string { return r.Host.Name }},
	{"GPUs", func(r *result.Run) string { return strings.Join(r.Host.GPUs, ", ") }},
	{"tool", func(r *result.Run) string { return strings.TrimSpace(toolOf(r) + " " + r.Version) }},
	{"clock", func(r *result.Run) string { return r.Clock }},
	{"pins", pins},
}

func setupDifferences(a, b side) []Difference {
	var found []Difference
	for _, item := range setup {
		inA, inB := distinct(a, item.of), distinct(b, item.of)
		unstated := inA == "" && imported(a[0]) || inB == "" && imported(b[0])
		if inA != inB && !unstated {
			found = append(found, Difference{item.what, inA, inB})
		}
	}
	return found
}

// distinct lists the values that the runs of a side have.
func distinct(runs side, of func(*result.Run) string) string {
	values := make([]string, len(runs))
	for i, run := range runs {
		values[i] = of(run)
	}
	slices.Sort(values)
	return strings.Join(slices.Compact(values), "; ")
}

func unlessZero(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}

// extraBody is compacted, because a summary indents what a log does not.
func extraBody(r *result.Run) string {
	var compact bytes.Buffer
	if json.Compact(&compact, r.Config.ExtraBody) != nil {
		return string(r.Config.ExtraBody)
	}
	return compact.String()
}

func sampling(r *result.Run) string {
	switch {
	case r.Config.TopP != nil:
		return fmt.Sprintf("temperature %g, top-p %g", r.Config.Temperature, *r.Config.TopP)
	case r.Config.Temperature == 0 && imported(r):
		return ""
	}
	return fmt.Sprintf("temperature %g", r.Config.Temperature)
}

func start(r *result.Run) string {
	if r.Config.OrderedSlots {
		return "slots in order"
	}
	return ""
}

func commit(r *result.Run) string {
	if r.Git.Dirty {
		return fmt.Sprintf("%.12s (dirty)", r.Git.Commit)
	}
	return fmt.Sprintf("%.12s", r.Git.Commit)
}

func pins(r *result.Run) string {
	names := make([]string, len(r.Pins))
	for i, pin := range r.Pins {
		names[i] = fmt.Sprintf("%s=%.12s", pin.Path, pin.SHA256)
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}
