package main

import (
	"regexp"
	"strings"

	"screen/bench"
	"screen/setting"
)

func init() { setting.Spell = flagFor }

// flagFor returns the flag that gives a setting: NumRequests is --num-requests, and CACert is --ca-cert.
func flagFor(name setting.Name) string {
	field, _, _ := strings.Cut(string(name), ".") // A.BaseURL is --a
	wordEnd := regexp.MustCompile(`([a-z])([A-Z])|([A-Z])([A-Z][a-z])`)
	return "--" + strings.ToLower(wordEnd.ReplaceAllString(field, "$1$3-$2$4"))
}

// exclusive lists sets of flags, of each of which only one may be given.
var exclusive = func() (sets [][]string) {
	for _, settings := range bench.Exclusive {
		var flags []string
		for _, name := range settings {
			flags = append(flags, strings.TrimPrefix(flagFor(name), "--"))
		}
		sets = append(sets, flags)
	}
	return sets
}()
