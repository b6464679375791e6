package attack

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"screen/attack/wire"
	"screen/redact"
	"screen/setting"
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

// NewClient opens no connection yet. It adds a proxy's login to secrets, and hides a copy of those in the messages that
// it records. Nil stands for the keys in the address and the headers.
func NewClient(address targets.Address, options wire.Options, secrets *redact.Secrets) (*Client, error) {
	if secrets == nil {
		secrets = new(redact.Secrets)
		secrets.AddURL(address.URL)
		for name, values := range options.Header {
			secrets.AddHeader(name, strings.Join(values, ","))
		}
	}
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
	remedy := fmt.Sprintf("start the server, or correct %s", setting.BaseURL)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](u.cause); untrusted {
		remedy = fmt.Sprintf("give its authority with %s, or skip the check with %s", setting.CACert, setting.Insecure)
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

// Fetch is a targets.Fetch. Each call has its own connection, since an idle one would hold one of llama.cpp's threads.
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
		return nil, fmt.Errorf("the server's reply is over the limit of %d MiB; check %s",
			maxFetch>>20, setting.BaseURL)
	}
	return reply, err
}

func refusal(response wire.Response) error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxRefusal)) // the status alone will do
	if response.Location != "" {
		body = []byte("redirect to " + response.Location)
	}
	return targets.NewRefusal(response.Status, body)
}
