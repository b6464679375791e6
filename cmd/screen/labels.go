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
	fromAnotherStore := len(piped) > 0 && !slices.ContainsFunc(piped, f.isStored)
	if fromAnotherStore || hasID(piped, f.last(name).ID) {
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

// age counts the stored runs that were started after the one with an ID. It is -1 if that one is not stored.
func (f *finder) age(id string) int {
	return slices.IndexFunc(f.entries, func(e store.Entry) bool { return e.ID == id && id != "" })
}

func (f *finder) isStored(run *result.Run) bool { return f.age(run.ID) >= 0 }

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

// checkCurrent refuses to judge a label if a later run under it may have failed without leaving a record.
func (f *finder) checkCurrent(operands ...string) error {
	unlabelled := f.last(store.UnknownLabel).ID
	for _, label := range operands {
		id := f.last(label).ID
		if id != "" && f.store.ReadOnly() {
			return fmt.Errorf("%s is read-only, so a later run labelled %q could have failed without a trace; "+
				"name the run by its ID, %s", f.store.Dir, label, id)
		}
		if unlabelled != "" && f.age(id) > f.age(unlabelled) {
			return fmt.Errorf("a run was refused after %q was started, and its label could not be read; "+
				"measure %[1]q again, or name that run by its ID, %s", label, id)
		}
	}
	return nil
}
