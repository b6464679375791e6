package main

import (
	"fmt"
	"slices"
	"strings"

	"screen/result"
	"screen/runfile"
	"screen/store"
)

// labelled returns the last run started under a label, or the run with an ID. Runs that
// were piped in are the last of their label, unless the store knows of a later one.
func (f *finder) labelled(name string) ([]*result.Run, error) {
	piped := slices.DeleteFunc(slices.Clone(f.piped), func(r *result.Run) bool { return r.Label != name })
	last := f.last(name)
	if len(piped) > 0 && !slices.ContainsFunc(piped, f.isStored) || hasID(piped, last.ID) {
		return piped, nil
	}
	runs, err := f.store.Find(name, f.detail)
	if len(runs) == 0 || runs[0].Status == result.Complete || len(runs[0].Rounds) > 0 {
		return runs, err
	}
	if id := f.lastComplete(runs[0].Label, nil); id != "" {
		hint := "the last complete run with this label has the ID " + id
		runs[0].Error = strings.TrimPrefix(runs[0].Error+"; "+hint, "; ")
	}
	return runs, nil
}

func hasID(runs []*result.Run, id string) bool {
	return id != "" && slices.ContainsFunc(runs, func(r *result.Run) bool { return r.ID == id })
}

// place counts the stored runs that were started after the one with an ID. It is -1 if that one is not stored.
func (f *finder) place(id string) int {
	return slices.IndexFunc(f.entries, func(e store.Entry) bool { return e.ID == id && id != "" })
}

func (f *finder) isStored(run *result.Run) bool { return f.place(run.ID) >= 0 }

// last returns the last entry of a label, or the zero Entry.
func (f *finder) last(label string) store.Entry {
	if i := slices.IndexFunc(f.entries, func(e store.Entry) bool { return e.Label == label }); i >= 0 {
		return f.entries[i]
	}
	return store.Entry{}
}

// lastComplete returns the ID of a label's last complete run that is not among except, if there is one.
func (f *finder) lastComplete(label string, except []*result.Run) string {
	for _, entry := range f.entries {
		if entry.Label != label || hasID(except, entry.ID) {
			continue
		}
		if run, err := entry.Read(runfile.Outline); err == nil && run.Status == result.Complete {
			return run.ID
		}
	}
	return ""
}

// checkCurrent refuses to judge a label that a run which was refused since may have been meant for.
func (f *finder) checkCurrent(operands ...string) error {
	unknown := f.last(store.UnknownLabel)
	for _, operand := range operands {
		switch last := f.last(operand); {
		case last.ID == "":
		case f.store.ReadOnly():
			return fmt.Errorf("%s is read-only, so a later run labelled %q could have failed without a trace; "+
				"name the run by its ID, %s", f.store.Dir, operand, last.ID)
		case unknown.ID != "" && f.place(last.ID) > f.place(unknown.ID):
			return fmt.Errorf("a run was refused after %q was started, and its label could not be read; "+
				"measure %[1]q again, or name that run by its ID, %s", operand, last.ID)
		}
	}
	return nil
}
