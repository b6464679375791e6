// Package targets knows how each server speaks: how to recognise it, what to
// send it, and what its events mean. It does no I/O of its own.
package targets

import (
	"encoding/json"
	"slices"

	"screen/prompt"
)

// A Dialect is one streaming API.
type Dialect struct {
	Name string
	// Chat dialects take messages; the others take text, token ids and batches.
	Chat bool

	path    string
	underV1 bool
	// ndjson streams have one event a line; the others are server-sent events.
	ndjson bool
	// repetitive streams have runs of events that differ only in their text.
	repetitive bool
	// settings returns the JSON of a request without its prompt.
	settings func(*Target, shape) ([]byte, error)
	// vocabulary is nil if the dialect takes OpenAI-style options as they are.
	vocabulary vocabulary
	// schemaAsText says that a JSON schema goes in a string.
	schemaAsText bool
	// textField and idsField name the prompt of a dialect that is not Chat.
	textField, idsField string
	// message encodes one turn of a Chat dialect.
	message func(prompt.Message) (json.RawMessage, error)
	// decode applies one event, which is valid JSON. It must not allocate for a chunk.
	decode func(*Reply, []byte)
}

// Traits are what other packages need to know of a dialect.
type Traits struct {
	Name string
	// Chat dialects take messages; the others take text, token ids and batches.
	Chat bool
}

// Traits describes the dialect.
func (d *Dialect) Traits() Traits { return Traits{d.Name, d.Chat} }

// Dialects lists every dialect. A path that ends in another's comes before it.
var Dialects = []*Dialect{&chatDialect, &completionsDialect, &llamaDialect, &sglangDialect, &ollamaDialect}

// DialectNamed returns nil for an unknown name.
func DialectNamed(name string) *Dialect {
	for _, d := range Dialects {
		if d.Name == name {
			return d
		}
	}
	return nil
}

// ReservedFields lists the fields of a request that a measurement rests on, and that an extra body must not set.
func ReservedFields() []string {
	fields := []string{"stream"}
	for _, d := range Dialects {
		own := []string{d.textField, d.idsField}
		if d.Chat {
			own = []string{"messages"}
		}
		for _, name := range own {
			if !slices.Contains(fields, name) {
				fields = append(fields, name)
			}
		}
	}
	return fields
}

// A shape is what varies among the requests of a run, beside the prompt.
type shape struct {
	maxTokens int
	exact     bool // generate maxTokens even past an end token
	batch     bool
	// newerLimitName says that the user gives the limit as max_completion_tokens.
	newerLimitName bool
}

// minTokens is the lower limit that goes with the shape, or 0 for none.
func (s shape) minTokens() int {
	if s.exact {
		return s.maxTokens
	}
	return 0
}
