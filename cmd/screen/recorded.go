package main

import (
	"slices"
	"strings"

	shellquote "github.com/kballard/go-shellquote"
	"github.com/spf13/pflag"

	"screen/redact"
)

// recordedCommand is what the user typed, with each value as its flag's role allows it to be stored.
func (a *app) recordedCommand() string {
	words := strings.Fields(a.line.cmd.CommandPath())
	for _, typed := range a.line.typed {
		flag := a.line.cmd.Flags().Lookup(typed.flag)
		name := "--" + flag.Name
		if flag.Shorthand != "" && slices.Contains(a.args, "-"+flag.Shorthand) {
			name = "-" + flag.Shorthand
		}
		switch flag.NoOptDefVal {
		case "":
			words = append(words, name, a.storable(flag, typed.text))
		case typed.text:
			words = append(words, name)
		default:
			words = append(words, name+"="+typed.text)
		}
	}
	// Unescaped, the mark reads better, and a shell leaves it alone.
	return strings.ReplaceAll(shellquote.Join(words...), shellquote.Join(redact.Mark), redact.Mark)
}

func (a *app) storable(flag *pflag.Flag, value string) string {
	if value == "" {
		return ""
	}
	switch flag.Name {
	case "api-key", "before", "after":
		return redact.Mark
	case "header":
		name, _, _ := strings.Cut(value, ":")
		return a.secrets.Hide(name) + ": " + redact.Mark
	case "serve", "a-cmd", "b-cmd":
		return a.secrets.HideCommand(value)
	case "extra-body", "a-extra-body", "b-extra-body":
		return string(a.secrets.HideJSON([]byte(value)))
	case "base-url", "a", "b":
		if value = strings.TrimSpace(value); !strings.Contains(value, "://") {
			value = "http://" + value
		}
		return a.secrets.Hide(redact.URL(value))
	case "label", "a-label", "b-label":
		return value
	}
	if flag.Value.Type() == "string" { // free text, such as a prompt or a path
		return a.secrets.Hide(redact.URLs(value))
	}
	return value
}
