package targets

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"screen/result"
)

// Fetch does one request to a path under the server's root: a GET if body is
// nil, else a POST. A status other than 200 is a *Refusal.
type Fetch func(ctx context.Context, path string, body []byte) ([]byte, error)

// Sampling has the names that most dialects share.
type Sampling struct {
	Temperature float64  `json:"temperature"`
	TopP        *float64 `json:"top_p,omitempty"`
	Seed        *uint64  `json:"seed,omitempty"`
}

// Options are the user's choices for a target.
type Options struct {
	// Model may be empty if the server has only one.
	Model     string
	Dialect   *Dialect
	Sampling  Sampling
	ExtraBody json.RawMessage
	// WantCache leaves the server's prompt cache on where a request can turn it off.
	WantCache bool
}

// A Target is one recognised server and model. It is safe for concurrent use
// once Negotiate and Counter have returned.
type Target struct {
	Options
	Server result.Server
	// Refused lists the optional fields that the server would not take.
	Refused []string

	address              Address
	fetch                Fetch
	family               *family
	tokenizes, templates bool
	infoPath             string // of SGLang's live state
	noMetrics            bool

	mu      sync.Mutex
	encoded map[shape][]byte
}

// Open recognises the server at an address and settles on a model. It makes
// the server generate nothing.
func Open(ctx context.Context, address Address, fetch Fetch, options Options) (*Target, error) {
	t := &Target{Options: options, address: address, fetch: fetch, encoded: map[shape][]byte{}}
	listing, err := t.get(ctx, address.v1+"/models")
	if err != nil {
		return nil, err
	}
	cards := listing.Get("data").Array()
	card, err := t.chooseModel(cards)
	if err != nil {
		return nil, err
	}
	t.Server = result.Server{Model: t.Model, Context: int(card.Get("max_model_len").Int())}
	if err := t.recognise(ctx, card.Get("owned_by").Str); err != nil {
		return nil, err
	}
	if t.Model == "" && (t.Dialect.underV1 || t.Dialect.ndjson) && t.family == &unknownFamily {
		return nil, fmt.Errorf("%s lists no model; check that --base-url is an inference server, or name one with --model", address)
	}
	t.findTokenizer(ctx)
	return t, ctx.Err()
}

// get reads an endpoint that the server may not have, which is no error.
func (t *Target) get(ctx context.Context, path string) (gjson.Result, error) {
	body, err := t.fetch(ctx, path, nil)
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		switch refusal.Status {
		case http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusInternalServerError, http.StatusNotImplemented:
			if !strings.Contains(refusal.Message, "HTTPS") {
				return gjson.Result{}, nil
			}
		}
	}
	if err != nil || !gjson.ValidBytes(body) {
		return gjson.Result{}, err
	}
	return gjson.ParseBytes(body), nil
}

func (t *Target) chooseModel(cards []gjson.Result) (gjson.Result, error) {
	names := make([]string, len(cards))
	for i, card := range cards {
		names[i] = card.Get("id").Str
	}
	i := slices.Index(names, t.Model)
	if i < 0 {
		i = slices.IndexFunc(cards, func(card gjson.Result) bool { return goesBy(card, t.Model) })
	}
	if t.Model == "" && len(cards) == 1 {
		i = 0
	}
	list := strings.Join(names[:min(len(names), 20)], ", ")
	switch {
	case len(cards) == 0:
		return gjson.Result{}, nil
	case i >= 0:
		t.Model = names[i]
		return cards[i], nil
	case t.Model == "":
		return gjson.Result{}, fmt.Errorf("%s has %d models; choose one with --model: %s", t.address, len(cards), list)
	}
	return gjson.Result{}, fmt.Errorf("%s has no model %q; give --model one of: %s", t.address, t.Model, list)
}

// goesBy allows Ollama's implied tag, an alias, and a GGUF's name without its folder or ending.
func goesBy(card gjson.Result, name string) bool {
	id := card.Get("id").Str
	stem := func(file string) string { return strings.ToLower(strings.TrimSuffix(path.Base(file), ".gguf")) }
	return name != "" && (id == name+":latest" || strings.HasSuffix(id, ".gguf") && stem(id) == stem(name) ||
		slices.ContainsFunc(card.Get("aliases").Array(), func(alias gjson.Result) bool { return alias.Str == name }))
}

// Known reports whether the server is of a kind whose fields need no trial.
func (t *Target) Known() bool { return t.family != &unknownFamily }

// KeepsConnections reports that the server is known to take a second request on a connection.
func (t *Target) KeepsConnections() bool { return t.family.keepsConnections }

// BatchDialect is the dialect in which this server best takes a batch.
func (t *Target) BatchDialect() *Dialect {
	if t.family == &sglangFamily {
		return &sglangDialect
	}
	return &completionsDialect
}

// Ready reports whether a server has loaded its model. It generates nothing:
// SGLang's /health would.
func Ready(ctx context.Context, address Address, fetch Fetch) bool {
	_, err := fetch(ctx, address.v1+"/models", nil)
	refusal, refused := errors.AsType[*Refusal](err)
	return err == nil || refused && refusal.Status < http.StatusInternalServerError
}

// Present reports whether an inference server, ready or not, answers at an address.
func Present(ctx context.Context, address Address, fetch Fetch) bool {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	listing, err := fetch(ctx, address.v1+"/models", nil)
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal.Status == http.StatusUnauthorized || refusal.Status == http.StatusServiceUnavailable
	}
	return gjson.GetBytes(listing, "data").Exists()
}

// Answers returns an error if the server is gone, or has stopped answering altogether.
func (t *Target) Answers(ctx context.Context) error {
	if _, err := t.fetch(ctx, t.address.v1+"/models", nil); !isRefusal(err) {
		return err
	}
	return nil
}
