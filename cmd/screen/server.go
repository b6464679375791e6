package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/tidwall/gjson"
	"golang.org/x/net/http/httpguts"

	"screen/attack/wire"
	"screen/bench"
	"screen/redact"
	"screen/result"
	"screen/targets"
)

// localPorts is where to look for a server. Tests put their own here.
var localPorts = bench.UsualPorts

// A subjectFlags names one server. Values that can hold a secret are plain
// strings, because pflag quotes a value that it refuses.
type subjectFlags struct{ url, command, model, extraBody, label string }

// serverFlags apply to every server of a command.
type serverFlags struct {
	subjectFlags
	apiKey         string
	headers        []string
	wire           wire.Options
	startupTimeout time.Duration
	provenance     bench.Provenance
	// labelSuffix keeps a command's default label from hiding the branch's sweep.
	labelSuffix string
}

// defineOne defines the flags of a command that measures one server.
func (s *serverFlags) defineOne(cmd *cobra.Command) {
	define(cmd, topicServer, func(f *pflag.FlagSet) {
		f.StringVar(&s.url, "base-url", "", "the server's `URL` (default $SCREEN_BASE_URL, else the one found on this machine)")
		f.StringVar(&s.command, "serve", "", "start the server with this `command`, in which {port} is a free port")
	})
	define(cmd, topicOutput, func(f *pflag.FlagSet) {
		f.StringVarP(&s.label, "label", "l", "", "the run's `name` (default the git branch"+strings.Replace(s.labelSuffix, "-", ", with -", 1)+")")
	})
	s.define(cmd)
}

func (s *serverFlags) define(cmd *cobra.Command) {
	define(cmd, topicServer, func(f *pflag.FlagSet) {
		f.StringVar(&s.model, "model", "", "the model's `name` (default the server's only one)")
		f.StringVar(&s.apiKey, "api-key", "", "bearer `key` (default $SCREEN_API_KEY)")
		f.StringArrayVarP(&s.headers, "header", "H", nil, "add a `header`, like 'X-Team: core'; repeatable")
		f.StringVar(&s.wire.CACert, "ca-cert", "", "trust the authority in this PEM `file`")
		f.BoolVar(&s.wire.Insecure, "insecure", false, "do not verify the server's certificate")
		f.Var(parsed(&s.startupTimeout, "20m", duration), "startup-timeout", "`time` for a launched server to get ready")
	})
	define(cmd, topicGeneration, func(f *pflag.FlagSet) {
		f.StringVar(&s.extraBody, "extra-body", "", "`JSON` to merge deeply into each request; null removes a field")
	})
	define(cmd, topicProvenance, func(f *pflag.FlagSet) {
		p := &s.provenance
		f.Var(repeated[result.Pin]{&p.Pins, parsePin}, "pin", "refuse to run unless `PATH=SHA256` holds; repeatable")
		f.StringVar(&p.Before, "before", "", "run this `command` first; its failure fails the run")
		f.StringVar(&p.After, "after", "", "run this `command` last, with the run's file as $1; its failure fails the run")
		f.Var(repeated[bench.Attachment]{&p.Attachments, parseAttachment}, "attach", "store `NAME=FILE.json` in the run, after shutdown; repeatable")
	})
	defineConfig(cmd)
}

// only returns the subject of a command that measures one server.
func (s *serverFlags) only(a *app) (bench.Subject, error) {
	own := s.subjectFlags
	if !strings.Contains(own.command, "{port}") {
		own.url = cmp.Or(own.url, os.Getenv("SCREEN_BASE_URL"))
	}
	own.label = runLabel(own.label, s.labelSuffix)
	own.extraBody = ""
	return s.subject(a, own, "--base-url")
}

// subject combines one server's own flags with the common ones.
func (s *serverFlags) subject(a *app, own subjectFlags, urlFlag string) (subject bench.Subject, err error) {
	a.secrets.AddEnvironment(os.Environ())
	for _, command := range []string{own.command, s.provenance.Before, s.provenance.After} {
		a.secrets.AddCommand(command)
	}
	a.secrets.AddJSON(s.extraBody)
	a.secrets.AddJSON(own.extraBody)
	subject = bench.Subject{
		Label: own.label, Command: own.command, Model: cmp.Or(own.model, s.model),
		StartupTimeout: s.startupTimeout, Wire: s.wire,
	}
	a.secrets.SpareModel(subject.Model)
	subject.Label = strings.ToValidUTF8(subject.Label, "\ufffd")
	if subject.Wire.Header, err = s.header(&a.secrets); err != nil {
		return subject, err
	}
	if subject.ExtraBody, err = mergeBodies(s.extraBody, own.extraBody); err != nil {
		return subject, err
	}
	if own.url == "" {
		if own.command != "" && !strings.Contains(own.command, "{port}") {
			err = fmt.Errorf("the server's command has no {port}; put it where the port goes, or give the server's address with %s", urlFlag)
		}
		return subject, err
	}
	address, err := targets.ParseAddress(own.url)
	if err != nil {
		return subject, fmt.Errorf("%s is %w", urlFlag, err)
	}
	a.secrets.AddURL(address.URL)
	subject.Address = &address
	return subject, nil
}

func (s *serverFlags) header(secrets *redact.Secrets) (http.Header, error) {
	header := http.Header{}
	for _, line := range s.headers {
		name, text, found := strings.Cut(line, ":")
		name, text = strings.TrimSpace(name), strings.TrimSpace(text)
		secrets.AddHeader(name, text)
		if !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(text) {
			return nil, errors.New("a --header is not one line like 'Name: value'")
		}
		header.Add(name, text)
	}
	key := strings.TrimSpace(cmp.Or(s.apiKey, os.Getenv("SCREEN_API_KEY")))
	if secrets.Add(key); !httpguts.ValidHeaderFieldValue(key) {
		return nil, errors.New("the API key holds a line break or a control character; give it as one line")
	}
	if key != "" && header.Get("Authorization") == "" {
		header.Set("Authorization", "Bearer "+key)
	}
	return header, nil
}

func mergeBodies(common, own string) (merged json.RawMessage, err error) {
	for _, text := range []string{common, own} {
		if text == "" {
			continue
		}
		if !json.Valid([]byte(text)) || !gjson.Parse(text).IsObject() {
			return nil, errors.New(`an extra body is not a JSON object; write it like '{"top_k": 1}', in single quotes`)
		}
		for _, name := range []string{"stream", "messages", "prompt", "text", "input_ids"} {
			if gjson.Get(text, name).Exists() {
				return nil, fmt.Errorf("an extra body cannot set %q, which the measurement rests on; leave it out", name)
			}
		}
		if merged, err = targets.MergeBodies(merged, []byte(text)); err != nil {
			return nil, err
		}
	}
	return merged, nil
}

// lab must be made after the subjects, whose secrets it hides.
func (a *app) lab(progress bench.Progress, provenance bench.Provenance) *bench.Lab {
	a.begun = true
	return &bench.Lab{
		Store: a.store, Progress: progress, Secrets: &a.secrets, Ports: localPorts, Provenance: provenance,
		Version: programVersion(), CommandLine: a.recordedCommand(),
	}
}
