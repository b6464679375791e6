package main

import (
	"regexp"
	"strings"

	"screen/setting"
)

func init() { setting.Spell = flagFor }

// flagFor returns the flag that gives a setting: NumRequests is --num-requests, and CACert is --ca-cert.
func flagFor(name setting.Name) string {
	wordEnd := regexp.MustCompile(`([a-z])([A-Z])|([A-Z])([A-Z][a-z])`)
	return "--" + strings.ToLower(wordEnd.ReplaceAllString(string(name), "$1$3-$2$4"))
}
