package targets

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// maxErrorText is how much of a server's complaint is looked at.
const maxErrorText = 16 << 10

// A Refusal is a response whose status is not 200.
type Refusal struct {
	Status  int
	Message string
	// given names a field of the user's own that the message blames.
	given string
}

// NewRefusal finds the message in a response's body.
func NewRefusal(status int, body []byte) *Refusal {
	return &Refusal{Status: status, Message: errorText(body)}
}

func (r *Refusal) Error() string {
	text := fmt.Sprintf("HTTP %d: %s", r.Status, cmp.Or(r.Message, http.StatusText(r.Status)))
	if remedy := r.remedy(); remedy != "" {
		return text + "; " + remedy
	}
	return text
}

// Final reports that the request itself is at fault, so that no repeat can succeed.
func (r *Refusal) Final() bool {
	return r.Status < http.StatusInternalServerError && r.Status != http.StatusTooManyRequests && r.Status != http.StatusRequestTimeout
}

// Overlong reports that the request did not fit.
func (r *Refusal) Overlong() bool {
	message := strings.ToLower(r.Message)
	return r.Final() && (r.Status == http.StatusRequestEntityTooLarge || strings.Contains(message, "context") || strings.Contains(message, "too long"))
}

func (r *Refusal) remedy() string {
	switch {
	case r.given != "":
		return "your own " + r.given + " is never dropped, so change it or leave it out"
	case r.Status == http.StatusUnauthorized, r.Status == http.StatusForbidden:
		return "give the right key with --api-key or SCREEN_API_KEY"
	case r.Status == http.StatusBadRequest && strings.Contains(r.Message, "HTTPS"):
		return "start --base-url with https://"
	case r.Status/100 == 3:
		return "redirects are not followed, so that a key cannot leak; give the final address as --base-url"
	case r.Overlong():
		return "lower --input-tokens or --output-tokens, or start the server with a larger context"
	case r.Final() && strings.Contains(strings.ToLower(r.Message), "model"):
		return "check --model"
	case r.Status == http.StatusNotFound, r.Status == http.StatusMethodNotAllowed:
		return "check --base-url and --api"
	case r.Status == http.StatusServiceUnavailable:
		return "wait until the server has loaded its model and is idle"
	}
	return ""
}

var pageTitle = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)<title>([^<]*)`) })

// errorText finds the message in any of the shapes that servers give an error.
func errorText(body []byte) string {
	body = bytes.TrimSpace(body[:min(len(body), maxErrorText)])
	if bytes.HasPrefix(body, []byte("<")) {
		if title := pageTitle().FindSubmatch(body); title != nil {
			return fmt.Sprintf("an HTML page (%s)", title[1])
		}
		return "an HTML page"
	}
	for _, path := range []string{"error.message", "error", "message", "detail"} {
		if message := gjson.GetBytes(body, path); message.Str != "" {
			return message.Str
		}
	}
	return string(body)
}

func hasStatus(err error, statuses ...int) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && slices.Contains(statuses, refusal.Status)
}

func isRefusal(err error) bool {
	_, ok := errors.AsType[*Refusal](err)
	return ok
}

var (
	// ErrUnreachable marks a Fetch for which no connection could be made.
	ErrUnreachable = errors.New("unreachable")
	// ErrNoAnswer marks a Fetch that ran out of time.
	ErrNoAnswer = errors.New("did not answer")
)

// ErrReported marks a failure that the server announced inside a 200.
var ErrReported = errors.New("error in the stream")

func reported(body []byte) error { return fmt.Errorf("%w: %s", ErrReported, errorText(body)) }
