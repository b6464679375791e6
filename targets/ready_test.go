package targets

import (
	"context"
	"io"
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

func TestServerWithoutAListingIsReadyOnceItAnswers(t *testing.T) {
	const loadTime = time.Minute
	for name, c := range map[string]struct {
		listing, whileLoading error
		tried                 bool
	}{
		"reset":            {io.ErrUnexpectedEOF, io.ErrUnexpectedEOF, true},
		"hang":             {ErrNoAnswer, ErrNoAnswer, true},
		"500":              {&Refusal{Status: 500}, &Refusal{Status: 503}, true},
		"behind a gateway": {&Refusal{Status: 502}, &Refusal{Status: http.StatusBadRequest}, true},
		"says it loads":    {&Refusal{Status: 503, Message: "Loading model"}, nil, false},
		"port closed":      {ErrUnreachable, nil, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			began, tried := time.Now(), false
			fetch := func(_ context.Context, _ string, body []byte) ([]byte, error) {
				loaded := time.Since(began) >= loadTime
				tried = tried || body != nil
				switch {
				case body == nil && loaded && !c.tried:
					return []byte(`{"data":[]}`), nil
				case body == nil:
					return nil, c.listing
				case !loaded:
					return nil, c.whileLoading
				}
				return []byte("data: " + words(1, 1)[0] + "\n\ndata: [DONE]\n\n"), nil
			}
			address, _ := ParseAddress("127.0.0.1:1")
			readiness := NewReadiness(address, fetch, Options{Dialect: chatDialect{}})
			for !readiness.Ready(t.Context()) && time.Since(began) < 2*loadTime {
				time.Sleep(time.Second)
			}
			if took := time.Since(began); took < loadTime || took > loadTime+trialInterval || tried != c.tried {
				t.Errorf("%s: ready after %v, prompted: %t; want %v and %t", name, took, tried, loadTime, c.tried)
			}
		})
	}
}
