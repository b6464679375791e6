package main

import (
	"slices"
	"strings"

	shellquote "github.com/kballard/go-shellquote"
	"github.com/spf13/pflag"

	"screen/redact"
)

// A role says what a flag's value holds. It decides how much of the value a run records, and which files --out must
// not replace. A string without a role is free text, such as a prompt, in which known keys and URLs' logins are hidden.
type role string

const (
	holdsSecret     role = "secret" // none of it is recorded
	holdsHeader     role = "header"
	holdsCommand    role = "command"
	holdsJSON       role = "JSON" // a config may give it as a mapping
	holdsURL        role = "URL"
	holdsLabel      role = "label" // all of it is recorded, as it is the run's name
	holdsInputFile  role = "FILE"
	holdsPin        role = "FILE=SHA256"
	holdsAttachment role = "NAME=FILE"
)

// mark gives a role to flags that have just been defined.
func mark(flags *pflag.FlagSet, r role, names ...string) {
	for _, name := range names {
		if err := flags.SetAnnotation(name, "role", []string{string(r)}); err != nil {
			panic(err)
		}
	}
}

func roleOf(flag *pflag.Flag) role { return role(strings.Join(flag.Annotations["role"], "")) }

// inputPath returns the file that a value has the command read, if there is one. The value may be malformed.
func (v flagValue) inputPath() string {
	text := strings.TrimSpace(v.text)
	switch roleOf(v.flag) {
	case holdsInputFile:
		return v.text
	case holdsPin:
		path, _, _ := strings.CutLast(text, "=")
		return path
	case holdsAttachment:
		return text[strings.Index(text, "=")+1:]
	}
	return ""
}

// redacted returns as much of a value as a run may record.
func (v flagValue) redacted(secrets redact.Secrets) string {
	if v.text == "" {
		return ""
	}
	switch roleOf(v.flag) {
	case holdsSecret:
		return redact.Mark
	case holdsHeader:
		name, _, _ := strings.Cut(v.text, ":")
		return secrets.Hide(name) + ": " + redact.Mark
	case holdsCommand:
		return secrets.HideCommand(v.text)
	case holdsJSON:
		return string(secrets.HideJSON([]byte(v.text)))
	case holdsURL:
		address := strings.TrimSpace(v.text)
		if !strings.Contains(address, "://") {
			address = "http://" + address
		}
		return secrets.Hide(redact.URL(address))
	case holdsLabel:
		return v.text
	}
	if v.flag.Value.Type() == "string" {
		return secrets.Hide(redact.URLs(v.text))
	}
	return v.text
}

// recordedCommand returns what the user typed, without its secrets.
func (a *app) recordedCommand() string {
	words := strings.Fields(a.line.cmd.CommandPath())
	for _, typed := range a.line.typed {
		name := "--" + typed.flag.Name
		if short := typed.flag.Shorthand; short != "" && slices.Contains(a.args, "-"+short) {
			name = "-" + short
		}
		switch typed.flag.NoOptDefVal { // what a switch means when it stands alone
		case "":
			words = append(words, name, typed.redacted(a.secrets))
		case typed.text:
			words = append(words, name)
		default:
			words = append(words, name+"="+typed.text)
		}
	}
	// The mark reads better without escapes, and a shell leaves it alone.
	return strings.ReplaceAll(shellquote.Join(words...), shellquote.Join(redact.Mark), redact.Mark)
}
