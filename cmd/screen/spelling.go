package main

import (
	"regexp"
	"strings"

	"screen/setting"
)

func init() { setting.Spell = func(name setting.Name) string { return "--" + flagFor(name) } }

var wordEnd = regexp.MustCompile(`([a-z])([A-Z])|([A-Z])([A-Z][a-z])`)

// flagFor returns the flag that gives a setting: NumRequests is num-requests, CACert is ca-cert, and A.BaseURL is a.
func flagFor(name setting.Name) string {
	field, _, _ := strings.Cut(string(name), ".")
	return strings.ToLower(wordEnd.ReplaceAllString(field, "$1$3-$2$4"))
}
