package targets

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"screen/prompt"
)

const (
	// A prompt is tried each time that the request for the models has kept failing for trialInterval.
	trialInterval = 3 * time.Second
	trialTimeout  = 30 * time.Second
	// trialTokens is no lower because some gateways refuse a lower limit.
	trialTokens = 16
)

// A Readiness tells when a server that is starting can take requests.
type Readiness struct {
	target *Target
	// nextTrial is zero while the server is plainly still starting.
	nextTrial time.Time
}

// NewReadiness returns a Readiness for the server at an address. It sends nothing.
func NewReadiness(address Address, fetch Fetch, options Options) *Readiness {
	return &Readiness{target: newTarget(address, fetch, options)}
}

// Ready reports whether the server has loaded its model. It asks for the list of models, because SGLang's /health
// would generate. If that keeps failing and the server does not say that it is loading, it tries a prompt.
func (r *Readiness) Ready(ctx context.Context) bool {
	began := time.Now()
	listing, err := r.target.fetch(ctx, r.target.address.v1+"/models", nil)
	refusal, refused := errors.AsType[*Refusal](err)
	switch {
	case err == nil:
		return !sglangIsWarmingUp(ctx, r.target, listing)
	case refused && refusal.Status < http.StatusInternalServerError, statusOf(err) == http.StatusNotImplemented:
		return true
	case errors.Is(err, ErrUnreachable), refused && strings.Contains(strings.ToLower(refusal.Message), "loading"):
		r.nextTrial = time.Time{}
		return false
	case r.nextTrial.IsZero():
		r.nextTrial = began.Add(trialInterval)
	}
	if time.Now().Before(r.nextTrial) {
		return false
	}
	err = r.target.Try(func() error { return r.generate(ctx) })
	r.nextTrial = time.Now().Add(trialInterval)
	// Waiting cannot fix a wrong key, and the run will say so.
	return err == nil || statusOf(err) == http.StatusUnauthorized
}

func (r *Readiness) generate(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	request, err := r.target.Request(ctx, Ask{Prompts: []prompt.Prompt{greeting}, MaxTokens: trialTokens})
	if err != nil {
		return err
	}
	stream, err := r.target.fetch(ctx, request.Path, request.Body)
	if err != nil {
		return err
	}
	reply := Reply{OnChunk: func(*Sequence, []byte) {}}
	reply.Reset(request)
	reply.Feed(stream)
	return reply.Close(nil)
}
