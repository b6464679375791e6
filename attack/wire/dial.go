package wire

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/textproto"
	"net/url"
	"time"

	"github.com/valyala/fasthttp"
	"golang.org/x/net/proxy"
)

// Dial opens a connection, through any proxy and TLS.
func (e *Endpoint) Dial(ctx context.Context) (*Conn, error) {
	const timeout, readBuffer = 15 * time.Second, 2 << 10
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	tcp, err := e.dialTCP(ctx)
	if err != nil {
		return nil, err
	}
	s, err := adopt(tcp.(*net.TCPConn))
	if err != nil {
		return nil, err
	}
	stopWatching := context.AfterFunc(ctx, s.abort)
	stream, err := e.secure(s)
	if inTime := stopWatching(); !inTime {
		err = ctx.Err()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	c := &Conn{endpoint: e, socket: s, stream: stream, limited: io.LimitedReader{R: stream, N: math.MaxInt64}}
	c.reader, c.idleSince = bufio.NewReaderSize(&c.limited, readBuffer), Now()
	return c, nil
}

func (e *Endpoint) dialTCP(ctx context.Context) (net.Conn, error) {
	direct := contextDialer{ctx}
	if e.proxy == nil || e.proxy.Scheme == "http" {
		return direct.Dial("tcp", HostPort(cmp.Or(e.proxy, e.root)))
	}
	socks, err := proxy.FromURL(e.proxy, direct)
	if err != nil {
		return nil, fmt.Errorf("a proxy must be http:// or socks5://, not %s://", e.proxy.Scheme)
	}
	return socks.Dial("tcp", HostPort(e.root)) // unlike DialContext, it returns the TCP connection itself
}

type contextDialer struct{ ctx context.Context }

func (d contextDialer) Dial(network, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(d.ctx, network, address)
}

// secure returns TLS over a socket, if the server needs it, and else the socket.
func (e *Endpoint) secure(s *socket) (io.ReadWriter, error) {
	if e.tls == nil {
		return s, nil
	}
	if e.proxy != nil && e.proxy.Scheme == "http" {
		if err := e.tunnel(s); err != nil {
			return nil, fmt.Errorf("proxy %s: %w", e.proxy.Host, err)
		}
	}
	secured := tls.Client(s, e.tls)
	return secured, secured.Handshake()
}

func (e *Endpoint) tunnel(s *socket) error {
	var request fasthttp.RequestHeader
	request.SetMethod(http.MethodConnect)
	request.SetRequestURI(HostPort(e.root))
	request.SetHost(HostPort(e.root))
	request.SetNoDefaultContentType(true)
	if e.proxy.User != nil {
		request.Set("Proxy-Authorization", basicAuth(e.proxy.User))
	}
	if _, err := request.WriteTo(s); err != nil {
		return err
	}
	response, ok := parseHead(textproto.NewReader(bufio.NewReader(io.LimitReader(s, maxHeader))))
	if !ok {
		return errors.New("its reply is not HTTP, or was cut off")
	}
	if response.status != http.StatusOK {
		return fmt.Errorf("HTTP %d", response.status)
	}
	return nil
}

// Port returns a URL's port, also where its scheme implies it.
func Port(u *url.URL) string {
	return cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
}

// HostPort returns the address to dial for a URL.
func HostPort(u *url.URL) string { return net.JoinHostPort(u.Hostname(), Port(u)) }
