// Package attack sends requests and times their streams: connections and pacing
// in, per-request records and histograms out. It knows no dialect by name.
package attack

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"screen/attack/wire"
	"screen/redact"
	"screen/targets"
)

const (
	// maxFetch limits a reply that is read whole, such as the ids of a long prompt.
	maxFetch = 64 << 20
	// maxRefusal is how much of an error's body is read.
	maxRefusal = 16 << 10
	// A server gets longer to answer a POST, which may load a model or write a profile.
	getTimeout, postTimeout = 15 * time.Second, 10 * time.Minute
)

// A Client talks to one server.
type Client struct {
	endpoint *wire.Endpoint
	address  targets.Address
	secrets  redact.Secrets
}

// NewClient opens no connection yet. Messages that it records have secrets hidden.
func NewClient(address targets.Address, options wire.Options, secrets *redact.Secrets) (*Client, error) {
	endpoint, err := wire.NewEndpoint(address.URL, options)
	if err != nil {
		return nil, err
	}
	if proxy := endpoint.Proxy(); proxy != nil {
		secrets.AddURL(proxy)
	}
	return &Client{endpoint, address, *secrets}, nil
}

// TrustReuse says that the server is known to keep its connections open.
func (c *Client) TrustReuse() { c.endpoint.TrustReuse() }

// An Unreachable error means that no connection could be made.
type Unreachable struct {
	address targets.Address
	cause   error
}

func (u *Unreachable) Unwrap() []error { return []error{targets.ErrUnreachable, u.cause} }

func (u *Unreachable) Error() string {
	remedy := "start the server, or correct --base-url"
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](u.cause); untrusted {
		remedy = "give its authority with --ca-cert, or skip the check with --insecure"
	} else if _, plain := errors.AsType[tls.RecordHeaderError](u.cause); plain {
		remedy = "it does not speak TLS, so use http://"
	}
	return fmt.Sprintf("cannot reach %s: %v; %s", u.address, u.cause, remedy)
}

func (c *Client) dial(ctx context.Context) (*wire.Conn, error) {
	pausedBefore := pausesSoFar().total
	conn, err := c.endpoint.Dial(ctx)
	if err != nil && pausesSoFar().total > pausedBefore { // the pause may have used up the time to connect
		conn, err = c.endpoint.Dial(ctx)
	}
	switch {
	case err == nil:
		return conn, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	}
	return nil, &Unreachable{c.address, err}
}

// Fetch is a targets.Fetch. Each call has its own connection, because an idle
// one would hold one of llama.cpp's threads.
func (c *Client) Fetch(ctx context.Context, path string, body []byte) ([]byte, error) {
	timeout := getTimeout
	if body != nil {
		timeout = postTimeout
	}
	conn, err := c.dial(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	var w watchdog
	w.watch(conn, Timeouts{timeout, timeout})
	defer context.AfterFunc(ctx, w.stop)()
	reply, err := readWhole(conn, c.endpoint.Encode(path, body))
	timedOut := w.release() != nil
	switch {
	case err == nil:
		return reply, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case timedOut:
		return nil, fmt.Errorf("%s %w %s in %v; check that the server is up and not stuck",
			c.address, targets.ErrNoAnswer, path, timeout)
	}
	return nil, err
}

func readWhole(conn *wire.Conn, request []byte) ([]byte, error) {
	response, err := conn.Send(request)
	if err != nil {
		return nil, err
	}
	if response.Status != http.StatusOK {
		return nil, refusal(response)
	}
	reply, err := io.ReadAll(io.LimitReader(response.Body, maxFetch+1))
	if len(reply) > maxFetch {
		return nil, fmt.Errorf("the server's reply is over the limit of %d MiB; check --base-url", maxFetch>>20)
	}
	return reply, err
}

func refusal(response wire.Response) error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxRefusal)) // the status is the news
	if response.Location != "" {
		body = []byte("redirect to " + response.Location)
	}
	return targets.NewRefusal(response.Status, body)
}
