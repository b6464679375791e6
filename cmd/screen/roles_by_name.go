package main

import "github.com/spf13/pflag"

// markByName gives their roles to the flags that are not yet marked where they are defined.
func markByName(flags *pflag.FlagSet) {
	for r, names := range map[role][]string{
		holdsSecret:     {"api-key", "before", "after"},
		holdsHeader:     {"header"},
		holdsCommand:    {"serve", "a-cmd", "b-cmd"},
		holdsJSON:       {"extra-body", "a-extra-body", "b-extra-body"},
		holdsURL:        {"base-url", "a", "b"},
		holdsLabel:      {"label", "a-label", "b-label"},
		holdsInputFile:  {"dataset", "trace", "cases", "ca-cert"},
		holdsPin:        {"pin"},
		holdsAttachment: {"attach"},
	} {
		for _, name := range names {
			if flags.Lookup(name) != nil {
				mark(flags, r, name)
			}
		}
	}
}
