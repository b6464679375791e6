package report

import (
	"fmt"
	"io"
	"strconv"

	"screen/result"
	"screen/setting"
)

// List writes one row for each run.
func List(w io.Writer, runs []*result.Run, o Options) error {
	o = o.withDefaults()
	t := table{Columns: []column{
		{Title: "label", Prose: true}, {Title: "age", Numeric: true}, {Title: "status"},
		{Title: "server", Optional: true}, {Title: "model", Optional: true},
		{Title: "cells", Numeric: true, Optional: true}, {Title: "rounds", Numeric: true}, {Title: "ID"},
	}}
	for _, run := range runs {
		row := entries(run.Label, age(run.Time, o.Now), string(run.Status), run.Server.Kind, model(run),
			strconv.Itoa(len(run.Cells)), strconv.Itoa(len(run.Rounds)), run.ID)
		row[0].Tone, row[2].Tone = strong, when(run.Status != result.Complete, warn)
		t.add(row...)
	}
	s := section{Table: t}
	if len(runs) == 0 {
		s.Lines = []line{{Text: fmt.Sprintf("No saved runs; make one with: %s %s NAME", o.Program, setting.Label)}}
	}
	return buffered(w, func(w io.Writer) error { return writeTerminal(w, document{s}, o) })
}
