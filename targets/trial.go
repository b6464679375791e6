package targets

import (
	"errors"
	"fmt"
	"net/http"
)

// Unproven reports that only a request can show whether the address, the key and the model are right.
func (t *Target) Unproven() bool {
	prefixed := t.address.URL.Path != "" && len(t.listed) == 0
	routeInDoubt := t.hasOtherRoute() && (prefixed || t.listingPath != t.address.v1+"/models")
	return t.listingErr != nil || t.Unlisted() || t.lacksModel() || routeInDoubt || t.keyDenied
}

func (t *Target) lacksModel() bool {
	return t.Model == "" && (t.Dialect.underV1 || t.Dialect.ndjson) && !t.Known()
}

func (t *Target) hasOtherRoute() bool { return t.Dialect.underV1 && t.address.v1Guessed }

// Try negotiates a small request, which once sends. If that fails under /v1, it
// tries the base URL as an SDK would use it, and keeps to that if the route is there.
func (t *Target) Try(once func() error) error {
	err := t.negotiate(once)
	_, notAStream := errors.AsType[notAStreamError](err)
	if t.hasOtherRoute() && (isRefusal(err) || notAStream) {
		guessed := t.address
		t.address.v1, t.address.v1Guessed = "", false
		bareErr := t.negotiate(once)
		onlyBareExists := isMissing(err) && isRefusal(bareErr) && !isMissing(bareErr) ||
			notAStream && hasStatus(bareErr, http.StatusUnauthorized)
		if bareErr == nil || onlyBareExists {
			return bareErr
		}
		t.address = guessed
	}
	if err == nil {
		t.address.v1Guessed = false
	}
	return err
}

func isMissing(err error) bool {
	return hasStatus(err, http.StatusNotFound, http.StatusMethodNotAllowed)
}

// WhyUnusable returns why no run could work, given that every trial failed and the last with err.
// It returns nil if the fault may pass, and so is for the rounds to count.
func (t *Target) WhyUnusable(err error) error {
	refusal, refused := errors.AsType[*Refusal](err)
	switch {
	case hasStatus(err, http.StatusUnauthorized):
		return err
	case t.Unlisted():
		return fmt.Errorf("%s does not list model %q, and a request for it failed (%w); give --model one of: %s",
			t.address, t.Model, err, t.modelList())
	case t.ListingHung() && !refused:
		return t.listingErr
	case t.lacksModel() && (t.listingErr == nil || mayBeAField(err) || isMissing(err)):
		return fmt.Errorf("%s lists no model; check that --base-url is an inference server, "+
			"or name one with --model (%w)",
			t.address, err)
	case t.listingErr != nil, refused && refusal.Final():
		return err
	}
	return nil
}

// ListingHung reports that the server took the request for its models, and did not answer.
func (t *Target) ListingHung() bool { return errors.Is(t.listingErr, ErrNoAnswer) }
