package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"screen/attack/wire"
	"screen/bench"
	"screen/result"
)

// localPorts is where to look for a server. Tests put their own here.
var localPorts = bench.UsualPorts

// subjectFlags name one server. Values that can hold a secret are plain
// strings, because pflag quotes a value that it refuses.
type subjectFlags struct{ url, command, model, extraBody string }

// serverFlags apply to every server of a command.
type serverFlags struct {
	subjectFlags
	apiKey, adminKey string
	headers          []string
	wire             wire.Options
	startupTimeout   time.Duration
	provenance       bench.Provenance
}

func (s *serverFlags) define(cmd *cobra.Command) {
	define(cmd, topicServer, func(f *pflag.FlagSet) {
		f.StringVar(&s.model, "model", "", "the model's `name` (default the server's only one)")
		f.StringVar(&s.apiKey, "api-key", "", "bearer `key` (default $SCREEN_API_KEY)")
		f.StringVar(&s.adminKey, "admin-key", "",
			"SGLang's `key` for flushing and profiling (default $SCREEN_ADMIN_KEY)")
		f.StringArrayVarP(&s.headers, "header", "H", nil, "add a `header`, like 'X-Team: core'; repeatable")
		f.StringVar(&s.wire.CACert, "ca-cert", "", "trust the authority in this PEM `file`")
		f.BoolVar(&s.wire.Insecure, "insecure", false, "do not verify the server's certificate")
		f.Var(parsed(&s.startupTimeout, fmt.Sprint(bench.DefaultStartupTimeout.Minutes(), "m"), duration),
			"startup-timeout", "`time` for a launched server to get ready")
		mark(f, holdsSecret, "api-key", "admin-key")
		mark(f, holdsHeader, "header")
		mark(f, holdsInputFile, "ca-cert")
	})
	define(cmd, topicGeneration, func(f *pflag.FlagSet) {
		f.StringVar(&s.extraBody, "extra-body", "", "`JSON` to merge deeply into each request; null removes a field")
		mark(f, holdsJSON, "extra-body")
	})
	define(cmd, topicProvenance, func(f *pflag.FlagSet) {
		p := &s.provenance
		f.Var(repeated[result.Pin]{&p.Pins, parsePin}, "pin", "refuse to run unless `PATH=SHA256` holds; repeatable")
		f.StringVar(&p.Before, "before", "", "run this `command` first; its failure fails the run")
		f.StringVar(&p.After, "after", "",
			"run this `command` last, with the run's file as $1; its failure fails the run")
		f.Var(repeated[bench.Attachment]{&p.Attachments, parseAttachment},
			"attach", "store `NAME=FILE.json` in the run, after shutdown; repeatable")
		mark(f, holdsPin, "pin")
		mark(f, holdsSecret, "before", "after")
		mark(f, holdsAttachment, "attach")
	})
	defineConfig(cmd)
}

// subject combines one server's own flags with the common ones.
func (s *serverFlags) subject(own subjectFlags) bench.Subject {
	subject := bench.Subject{
		BaseURL: own.url, Model: cmp.Or(own.model, s.model),
		Command: own.command, StartupTimeout: s.startupTimeout, ExtraBody: jsonOrNil(own.extraBody),
		APIKey: strings.TrimSpace(cmp.Or(s.apiKey, os.Getenv("SCREEN_API_KEY"))), Options: s.wire,
		AdminKey: strings.TrimSpace(cmp.Or(s.adminKey, os.Getenv("SCREEN_ADMIN_KEY"))),
	}
	subject.Header = http.Header{}
	for _, line := range s.headers {
		name, text, found := strings.Cut(line, ":")
		if !found {
			name = "" // the subject refuses a header without a name
		}
		subject.Header.Add(strings.TrimSpace(name), strings.TrimSpace(text))
	}
	return subject
}

func jsonOrNil(text string) json.RawMessage {
	if text == "" {
		return nil
	}
	return json.RawMessage(text)
}

// lab returns the lab for an experiment that is about to begin, and that from then on records its own failure.
func (a *app) lab(server *serverFlags) bench.Lab {
	a.begun = true
	a.secrets.AddJSON(server.extraBody) // the sides' own bodies may have replaced a key in it
	return bench.Lab{
		Store: &a.store, LockDir: os.TempDir(), Progress: a.progress, Secrets: &a.secrets, Ports: localPorts,
		Version: programVersion(), CommandLine: a.recordedCommand, Provenance: server.provenance,
	}
}
