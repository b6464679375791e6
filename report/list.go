package report

import (
	"io"
	"strconv"

	"screen/result"
)

// List writes one row for each run.
func List(w io.Writer, runs []*result.Run, o Options) error {
	o = o.withDefaults()
	t := table{Columns: []column{
		{Title: "label", Prose: true}, {Title: "age", Numeric: true}, {Title: "status"}, {Title: "server", Optional: true},
		{Title: "model", Optional: true}, {Title: "cells", Numeric: true, Optional: true}, {Title: "rounds", Numeric: true}, {Title: "ID"},
	}}
	for _, run := range runs {
		row := entries(run.Label, age(run.Time, o.Now), string(run.Status), run.Server.Kind, model(run),
			strconv.Itoa(len(run.Cells)), strconv.Itoa(len(run.Rounds)), run.ID)
		row[0].Tone = strong
		if run.Status != result.Complete {
			row[2].Tone = warn
		}
		t.add(row...)
	}
	d := document{{Table: t}}
	if len(runs) == 0 {
		d = document{{Lines: []line{{Text: "No saved runs; make one with: " + o.Program + " --label NAME"}}}}
	}
	return buffered(w, func(w io.Writer) error { return writeTerminal(w, d, o) })
}
