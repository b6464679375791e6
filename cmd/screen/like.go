package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"screen/bench"
	"screen/result"
	"screen/runfile"
)

func defineLike(cmd *cobra.Command, operand *string) {
	define(cmd, topicLoad, func(f *pflag.FlagSet) {
		f.StringVar(operand, "like", "", "repeat the workload of a saved `run`: a label, an ID or a file")
		mark(f, holdsInputFile, "like")
	})
}

// findLike gives a plan the run that --like names, if it names one.
func (a *app) findLike(cmd *cobra.Command, operand string, plan *bench.Plan) error {
	if !cmd.Flags().Changed("like") {
		return nil
	}
	if operand == "" || operand == "-" {
		return errors.New("--like needs a saved run; give its label, its ID or its file")
	}
	f := &finder{app: a, detail: runfile.RoundsOnly, reader: runfile.NewReader(runfile.RoundsOnly)}
	runs, err := f.findAll(operand)
	if err != nil {
		return fmt.Errorf("--like: %w", err)
	}
	for _, run := range runs {
		if run.Fingerprint != runs[0].Fingerprint {
			return fmt.Errorf("--like: %s holds runs of different workloads; name one run", operand)
		}
		plan.Like = run
	}
	return nil
}

// nameOf returns the operand that finds a run again: its label if that still means it, else its ID or its file.
func (a *app) nameOf(run *result.Run) string {
	f := &finder{app: a}
	f.entries, _ = a.store.Entries() // without a store, only the file is left
	switch {
	case run.ID == "" || !f.isStored(run):
		return run.File
	case f.last(run.Label).ID == run.ID:
		return run.Label
	}
	return run.ID
}
