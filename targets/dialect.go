package targets

import (
	"context"
	"slices"
	"strings"
)

// A Dialect is one API: how a request is written and how its reply is read.
type Dialect interface {
	Traits() Traits
	// defaults returns the JSON object of the options that we send on our own account. The fields that the server
	// refuses are then taken out of it, and the user's are merged in.
	defaults(t *Target, gen generation, user userFields) ([]byte, error)
	// encode returns the body of a request, which is those merged options and the prompt.
	encode(ctx context.Context, t *Target, ask Ask, options []byte) ([]byte, error)
	// decode applies one event to a reply. It must not allocate for a chunk.
	decode(r *Reply, event jsonValue)
}

// Traits are all that shared code knows of a dialect.
type Traits struct {
	Name string
	// Chat dialects take messages; the others take text, token ids and batches.
	Chat bool

	// path is the endpoint, under the server's root or, with underV1, beside the other OpenAI endpoints.
	path    string
	underV1 bool
	// needsModel says that a request must name a model.
	needsModel bool
	// reserved names the fields that hold the prompt or ask for a stream, with spaces between them.
	reserved string
	// options is nil if the dialect takes OpenAI-style options as they are.
	options vocabulary
	framing framing
	// repetitive streams have runs of events that differ only in their text, and are worth an eventTemplate.
	repetitive bool
}

// Dialects lists every dialect. One whose path ends in another's comes before that one.
var Dialects = []Dialect{
	chatDialect{},
	completionsDialect{},
	llamaDialect{},
	sglangDialect{},
	ollamaDialect{},
}

// DialectNamed returns nil for an unknown name.
func DialectNamed(name string) Dialect {
	for _, d := range Dialects {
		if d.Traits().Name == name {
			return d
		}
	}
	return nil
}

// ReservedFields lists the fields of a request that a measurement rests on, and that an extra body must not set.
func ReservedFields() (fields []string) {
	for _, d := range Dialects {
		for name := range strings.FieldsSeq(d.Traits().reserved) {
			if !slices.Contains(fields, name) {
				fields = append(fields, name)
			}
		}
	}
	return fields
}
