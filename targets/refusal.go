package targets

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"screen/setting"
)

var (
	// ErrUnreachable marks a Fetch for which no connection could be made.
	ErrUnreachable = errors.New("unreachable")
	// ErrNoAnswer marks a Fetch that ran out of time.
	ErrNoAnswer = errors.New("did not answer")
	// ErrReported marks a failure that the server announced inside a 200.
	ErrReported = errors.New("error in the stream")
)

func reportedError(body string) error { return fmt.Errorf("%w: %s", ErrReported, errorText(body)) }

// maxErrorText is how much of an error's body is looked at.
const maxErrorText = 16 << 10

// A Refusal is a response whose status is not 200.
type Refusal struct {
	Status  int
	Message string
	// userField is a field of the user's own that the message names, if any.
	userField string
	// byAdminRoute says that the route takes the server's admin key, not its API key.
	byAdminRoute bool
}

// NewRefusal finds the message in a response's body.
func NewRefusal(status int, body []byte) *Refusal {
	return &Refusal{Status: status, Message: errorText(string(body))}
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
	return r.Status < http.StatusInternalServerError &&
		r.Status != http.StatusTooManyRequests && r.Status != http.StatusRequestTimeout
}

// Overlong reports that the request did not fit.
func (r *Refusal) Overlong() bool {
	message := strings.ToLower(r.Message)
	saysSo := slices.ContainsFunc([]string{"context", "too long", "maximum allowed length"},
		func(phrase string) bool { return strings.Contains(message, phrase) })
	return r.Status == http.StatusRequestEntityTooLarge || r.Final() && saysSo
}

func (r *Refusal) remedy() string {
	switch {
	case r.userField != "":
		return "your own " + r.userField + " is never dropped, so change it or leave it out"
	case isDenied(r) && r.byAdminRoute:
		return fmt.Sprintf("give the server's --admin-api-key with %s or SCREEN_ADMIN_KEY", setting.AdminKey)
	case isDenied(r):
		return fmt.Sprintf("give the right key with %s or SCREEN_API_KEY", setting.APIKey)
	case r.Status == http.StatusBadRequest && strings.Contains(r.Message, "HTTPS"):
		return fmt.Sprintf("start %s with https://", setting.BaseURL)
	case r.Status/100 == 3:
		return fmt.Sprintf("redirects are not followed, so that a key cannot leak; give the final address as %s",
			setting.BaseURL)
	case r.Overlong():
		return fmt.Sprintf("lower %s or %s, or start the server with a larger context",
			setting.InputTokens, setting.OutputTokens)
	case r.Final() && strings.Contains(strings.ToLower(r.Message), "model"):
		return fmt.Sprintf("check %s", setting.Model)
	case isMissing(r):
		return fmt.Sprintf("check %s and %s", setting.BaseURL, setting.API)
	case r.Status == http.StatusServiceUnavailable:
		return "wait until the server has loaded its model and is idle"
	}
	return ""
}

var pageTitle = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)<title>([^<]*)`) })

// errorText finds the message in any of the shapes that servers give an error.
func errorText(body string) string {
	body = strings.TrimSpace(body[:min(len(body), maxErrorText)])
	if strings.HasPrefix(body, "<") {
		if title := pageTitle().FindStringSubmatch(body); title != nil {
			return fmt.Sprintf("an HTML page (%s)", title[1])
		}
		return "an HTML page"
	}
	for _, path := range []string{"error.message", "error", "message", "detail"} {
		if message := gjson.Get(body, path); message.Str != "" {
			return strings.Clone(message.Str)
		}
	}
	return strings.Clone(body) // a substring would keep all of a large body in memory
}

// statusOf returns the status of a Refusal, and 0 for any other error.
func statusOf(err error) int {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal.Status
	}
	return 0
}

func isRefusal(err error) bool { return statusOf(err) != 0 }

func isDenied(err error) bool {
	return statusOf(err) == http.StatusUnauthorized || statusOf(err) == http.StatusForbidden
}

// isMissing reports that the server has no such route.
func isMissing(err error) bool {
	return statusOf(err) == http.StatusNotFound || statusOf(err) == http.StatusMethodNotAllowed
}

func isFinal(err error) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && refusal.Final()
}
