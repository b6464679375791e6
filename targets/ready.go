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
	// trialInterval is how long the request for the models must fail before each trial.
	trialInterval = 3 * time.Second
	trialPatience = 30 * time.Second
	// trialTokens is the lowest output limit that some gateways take.
	trialTokens = 16
)

// A Readiness tells when a server that is starting can take requests.
type Readiness struct {
	target *Target
	// nextTrial is zero while the server is plainly still starting.
	nextTrial time.Time
}

// NewReadiness sends nothing yet.
func NewReadiness(address Address, fetch Fetch, options Options) *Readiness {
	return &Readiness{target: &Target{
		Options: options, address: address, fetch: fetch, family: &unknownFamily, encoded: map[shape]settings{},
	}}
}

// Ready reports whether the server has loaded its model. It asks for the models, which generates nothing:
// SGLang's /health would. Where that keeps failing with no word of loading, only an answer to a prompt can tell.
func (r *Readiness) Ready(ctx context.Context) bool {
	began := time.Now()
	_, err := r.target.fetch(ctx, r.target.address.v1+"/models", nil)
	refusal, refused := errors.AsType[*Refusal](err)
	switch {
	case err == nil, refused && refusal.Status < http.StatusInternalServerError,
		hasStatus(err, http.StatusNotImplemented):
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
	// Waiting cannot mend a wrong key, and the run will say so.
	return err == nil || hasStatus(err, http.StatusUnauthorized)
}

func (r *Readiness) generate(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, trialPatience)
	defer cancel()
	greeting, err := prompt.Literal("Say hello.")(0, "")
	if err != nil {
		return err
	}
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
