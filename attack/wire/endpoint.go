package wire

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/valyala/fasthttp"
	"golang.org/x/net/proxy"
)

const dialTimeout = 15 * time.Second

// Options say how to reach a server.
type Options struct {
	Header   http.Header
	CACert   string
	Insecure bool
}

// An Endpoint opens connections to one server.
type Endpoint struct {
	root   *url.URL
	proxy  *url.URL
	tls    *tls.Config
	header http.Header
	reuse  reuse
	peer   peer
}

// NewEndpoint prepares to reach the server at root, through the proxy that the
// environment names for it, if any.
func NewEndpoint(root *url.URL, options Options) (*Endpoint, error) {
	e := &Endpoint{root: root, header: http.Header{"User-Agent": {"screen"}, "Accept-Encoding": {"identity"}}}
	if root.User != nil {
		e.header.Set("Authorization", basicAuth(root.User))
	}
	var err error
	if e.proxy, err = http.ProxyFromEnvironment(&http.Request{URL: root}); err != nil {
		return nil, errors.New("HTTP_PROXY or HTTPS_PROXY is not an address; correct it, or unset it")
	}
	if e.relayed() && e.proxy.User != nil {
		e.header.Set("Proxy-Authorization", basicAuth(e.proxy.User))
	}
	for name, values := range options.Header {
		e.header[name] = values
	}
	if root.Scheme == "https" {
		e.tls, err = tlsConfig(root.Hostname(), options)
	}
	return e, err
}

// Proxy returns the proxy in use, or nil.
func (e *Endpoint) Proxy() *url.URL { return e.proxy }

// relayed reports that requests go to a proxy as they are, with no tunnel.
func (e *Endpoint) relayed() bool {
	return e.proxy != nil && e.proxy.Scheme == "http" && e.root.Scheme == "http"
}

func basicAuth(user *url.Userinfo) string {
	password, _ := user.Password()
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password))
}

func tlsConfig(host string, options Options) (*tls.Config, error) {
	config := &tls.Config{
		ServerName: host, InsecureSkipVerify: options.Insecure, NextProtos: []string{"http/1.1"},
		ClientSessionCache: tls.NewLRUClientSessionCache(1),
	}
	if options.CACert == "" {
		return config, nil
	}
	pem, err := os.ReadFile(options.CACert)
	if err != nil {
		return nil, fmt.Errorf("--ca-cert: %w", err)
	}
	if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("--ca-cert: %s holds no certificate; give a PEM file", options.CACert)
	}
	return config, nil
}

// Encode returns a whole request for a path under the root: a GET if body is nil, else a POST.
func (e *Endpoint) Encode(path string, body []byte) []byte {
	target := e.root.EscapedPath() + path
	if query := e.root.RawQuery; query != "" && strings.Contains(path, "?") {
		target += "&" + query
	} else if query != "" {
		target += "?" + query
	}
	if e.relayed() {
		target = "http://" + e.root.Host + target
	}
	request := fasthttp.AcquireRequest()
	defer fasthttp.ReleaseRequest(request)
	header := &request.Header
	header.SetRequestURI(target)
	header.SetHost(e.root.Host)
	if body != nil {
		header.SetMethod(http.MethodPost)
		header.SetContentType("application/json")
		header.SetContentLength(len(body))
	}
	for name, values := range e.header {
		for _, value := range values {
			header.Add(name, value)
		}
	}
	head := header.Header()
	return append(append(make([]byte, 0, len(head)+len(body)), head...), body...)
}

// Dial opens a connection, through any proxy and TLS.
func (e *Endpoint) Dial(ctx context.Context) (*Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	tcp, err := e.dialTCP(ctx)
	if err != nil {
		return nil, err
	}
	s, err := adopt(tcp, &e.peer)
	if err != nil {
		return nil, err
	}
	c := &Conn{endpoint: e, socket: s, stream: s}
	stop := context.AfterFunc(ctx, s.abort)
	err = e.secure(c)
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	c.limited = io.LimitedReader{R: c.stream, N: math.MaxInt64}
	c.reader, c.idleSince = bufio.NewReaderSize(&c.limited, readBuffer), Now()
	return c, nil
}

func (e *Endpoint) dialTCP(ctx context.Context) (*net.TCPConn, error) {
	direct := dialer{ctx}
	var conn net.Conn
	var err error
	switch {
	case e.proxy == nil:
		conn, err = direct.Dial("tcp", HostPort(e.root))
	case e.proxy.Scheme == "http":
		conn, err = direct.Dial("tcp", HostPort(e.proxy))
	default:
		var socks proxy.Dialer
		if socks, err = proxy.FromURL(e.proxy, direct); err != nil {
			return nil, fmt.Errorf("a proxy must be http:// or socks5://, not %s://", e.proxy.Scheme)
		}
		conn, err = socks.Dial("tcp", HostPort(e.root))
	}
	if err != nil {
		return nil, err
	}
	return conn.(*net.TCPConn), nil
}

type dialer struct{ ctx context.Context }

func (d dialer) Dial(network, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(d.ctx, network, address)
}

// Port returns a URL's port, also where its scheme implies it.
func Port(u *url.URL) string {
	return cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
}

// HostPort returns the address to dial for a URL.
func HostPort(u *url.URL) string { return net.JoinHostPort(u.Hostname(), Port(u)) }

func (e *Endpoint) secure(c *Conn) error {
	if e.tls == nil {
		return nil
	}
	if e.proxy != nil && e.proxy.Scheme == "http" {
		if err := e.tunnel(c.socket); err != nil {
			return fmt.Errorf("proxy %s: %w", e.proxy.Host, err)
		}
	}
	secured := tls.Client(c.socket, e.tls)
	c.stream = secured
	return secured.Handshake()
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
	if _, err := s.Write(request.Header()); err != nil {
		return err
	}
	var response fasthttp.ResponseHeader
	if err := response.Read(bufio.NewReader(s)); err != nil {
		return err
	}
	if response.StatusCode() != http.StatusOK {
		return fmt.Errorf("HTTP %d", response.StatusCode())
	}
	return nil
}
