package bench

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/net/http/httpguts"

	"screen/attack/wire"
	"screen/redact"
	"screen/setting"
	"screen/targets"
)

// DefaultStartupTimeout is how long a launched server has to get ready.
const DefaultStartupTimeout = 20 * time.Minute

// A Subject is a server to measure, and the run to make of it. The zero Subject is the server found on this machine.
type Subject struct {
	Label   string
	BaseURL string
	// Command, if set, launches the server through the shell. Without a BaseURL, {port} in it is a free port.
	Command        string
	StartupTimeout time.Duration
	// Model may be empty if the server has only one.
	Model string
	// ExtraBody is merged into each request.
	ExtraBody json.RawMessage
	APIKey    string
	// AdminKey, if set, replaces APIKey in the requests that flush the cache and start the profiler.
	AdminKey string
	// Options holds the headers and the settings of TLS.
	wire.Options

	// Copies receive the log, and SummaryPath the summary document. Both are fed from the lab's Store.
	Copies      []io.Writer
	SummaryPath string
}

// validate takes the name under which the subject's URL was given. No error quotes a value, which may hold a key.
func (s *Subject) validate(baseURL setting.Name) error {
	for name, values := range s.Header {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(strings.Join(values, "")) {
			return fmt.Errorf("a %s is not one line like 'Name: value'", setting.Header)
		}
	}
	if !httpguts.ValidHeaderFieldValue(s.APIKey + s.AdminKey) {
		return errors.New("a key holds a line break or a control character; give it as one line")
	}
	if err := ValidateExtraBody(s.ExtraBody); err != nil {
		return err
	}
	if s.BaseURL != "" {
		if _, err := targets.ParseAddress(s.BaseURL); err != nil {
			return fmt.Errorf("%s is %w", baseURL, err)
		}
	} else if s.Command != "" && !strings.Contains(s.Command, "{port}") {
		return fmt.Errorf("the server's command has no {port}; put it where the port goes, "+
			"or give the server's address with %s", baseURL)
	}
	return inRange(setting.StartupTimeout, 0, maxDuration, s.StartupTimeout)
}

// ValidateExtraBody refuses what cannot be a Subject's ExtraBody.
func ValidateExtraBody(body json.RawMessage) error {
	if len(body) == 0 {
		return nil
	}
	if !json.Valid(body) || !gjson.ParseBytes(body).IsObject() {
		return errors.New(`an extra body is not a JSON object; write it like '{"top_k": 1}', in single quotes`)
	}
	for _, name := range targets.ReservedFields() {
		if gjson.GetBytes(body, name).Exists() {
			return fmt.Errorf("an extra body cannot set %q, which the measurement rests on; leave it out", name)
		}
	}
	return nil
}

// addSecrets adds every key that the subject holds.
func (s *Subject) addSecrets(secrets *redact.Secrets) {
	secrets.AddCommand(s.Command)
	secrets.AddJSON(string(s.ExtraBody))
	secrets.SpareModel(s.Model)
	for name, values := range s.Header {
		for _, value := range values {
			secrets.AddHeader(name, value)
		}
	}
	secrets.Add(s.APIKey)
	secrets.Add(s.AdminKey)
	if address, err := targets.ParseAddress(s.BaseURL); err == nil {
		secrets.AddURL(address.URL)
	}
}

// wireOptions sends the key as a bearer's, unless a header says how to authorise.
func (s *Subject) wireOptions() wire.Options {
	if s.APIKey == "" || s.Header.Get("Authorization") != "" {
		return s.Options
	}
	return s.bearing(s.APIKey)
}

func (s *Subject) bearing(key string) wire.Options {
	options := s.Options
	options.Header = http.Header{}
	maps.Copy(options.Header, s.Header)
	options.Header.Set("Authorization", "Bearer "+key)
	return options
}
