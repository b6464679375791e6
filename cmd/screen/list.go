package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"screen/report"
	"screen/result"
	"screen/runfile"
)

func (a *app) listCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the saved runs, newest first",
		Args:    noOperands,
		Example: "  $0 list\n  SCREEN_DIR=/shared/runs $0 list",
		RunE: func(*cobra.Command, []string) error {
			entries, err := a.store.Entries()
			if err != nil {
				return err
			}
			var all []*result.Run
			for _, entry := range entries {
				run, err := entry.Read(runfile.Outline)
				if err != nil {
					a.complain(err) // the others are still worth listing
					continue
				}
				run.Label = cmp.Or(run.Label, "(unknown)")
				all = append(all, run)
			}
			return unlessClosed(report.List(a.stdout, all, a.style(a.stdout)))
		},
	}
}
