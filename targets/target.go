package targets

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"screen/result"
)

// Fetch does one request to a path under the server's root: a GET if body is
// nil, else a POST. A status other than 200 is a *Refusal.
type Fetch func(ctx context.Context, path string, body []byte) ([]byte, error)

// Options are the user's choices for a target.
type Options struct {
	// Model may be empty if the server has only one.
	Model     string
	Dialect   Dialect
	Sampling  Sampling
	ExtraBody json.RawMessage
	// WantCache leaves the server's prompt cache on where a request can turn it off.
	WantCache bool
	// Admin, if set, does the requests that flush the cache and start the profiler.
	Admin Fetch
}

// A Target is one recognised server and model. It is safe for concurrent use once Try and Counter have returned.
type Target struct {
	Options
	Server result.Server
	// Refused lists the optional fields that the server would not take.
	Refused []string
	// CacheBlock is the number of tokens that the prefix cache keeps or drops together, or 0 if unknown.
	CacheBlock int

	address Address
	fetch   Fetch
	family  *family
	// listed holds the names of the server's models, as read from listingPath.
	listed      []string
	listingPath string
	// listingErr is how the request for them failed, unless the server merely has no such route.
	listingErr error
	// keyDenied says that llama.cpp, which lists its models to anyone, has refused the key elsewhere.
	keyDenied bool
	// hangs says that a probe has gone unanswered, and none has worked since.
	hangs     atomic.Bool
	tokenizes atomic.Bool
	// templates says that the tokenizer can apply the chat template.
	templates bool
	// infoPath is where SGLang gives its live state.
	infoPath string
	// stepsPerReport is the number of decode steps over which SGLang takes its own throughput.
	stepsPerReport int
	// modelQuery names the model in a GET to a llama-server that has several.
	modelQuery string
	// metricsDenials counts the scrapes that hung, or were told that there are no metrics.
	metricsDenials int
	hasMetrics     bool

	mu          sync.Mutex // guards optionCache
	optionCache map[generation]mergedOptions
}

func newTarget(address Address, fetch Fetch, options Options) *Target {
	cache := map[generation]mergedOptions{}
	return &Target{Options: options, address: address, fetch: fetch, family: &unknownFamily, optionCache: cache}
}

// Open recognises the server at an address and settles on a model. It makes the server
// generate nothing. A gateway may refuse all that it asks, which leaves the target Unproven.
func Open(ctx context.Context, address Address, fetch Fetch, options Options) (*Target, error) {
	t := newTarget(address, fetch, options)
	cards := t.listModels(ctx)
	if errors.Is(t.listingErr, ErrUnreachable) {
		return nil, t.listingErr
	}
	card, err := t.chooseModel(cards)
	if err != nil {
		return nil, err
	}
	t.Server = result.Server{Model: t.Model, Context: contextOf(card, cards)}
	t.recognise(ctx, cmp.Or(card.Get("owned_by").Str, commonOwner(cards)))
	t.findTokenizer(ctx)
	return t, ctx.Err()
}

// probe is fetch for an endpoint that a run can do without. A gateway that leaves one such request unanswered will
// do so with others, so those get less time.
func (t *Target) probe(ctx context.Context, path string, body []byte) ([]byte, error) {
	timeout := 10 * time.Second
	if t.hangs.Load() {
		timeout = time.Second / 2
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, ErrNoAnswer)
	defer cancel()
	reply, err := t.fetch(ctx, path, body)
	if hung := errors.Is(err, ErrNoAnswer); hung || err == nil {
		t.hangs.Store(hung)
	}
	return reply, err
}

// get reads an endpoint that the server may not have, or a gateway may refuse. The result is then empty.
func (t *Target) get(ctx context.Context, path string) gjson.Result {
	body, err := t.probe(ctx, path, nil)
	if err != nil || !gjson.ValidBytes(body) {
		return gjson.Result{}
	}
	return gjson.ParseBytes(body)
}

// Present reports whether an inference server, ready or not, answers at an address.
func Present(ctx context.Context, address Address, fetch Fetch) bool {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	listing, err := fetch(ctx, address.v1+"/models", nil)
	if status := statusOf(err); status != 0 {
		return status == http.StatusUnauthorized || status == http.StatusServiceUnavailable
	}
	return gjson.GetBytes(listing, "data").Exists()
}
