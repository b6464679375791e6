package wire

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/valyala/fasthttp"

	"screen/setting"
)

// Options say how to reach a server.
type Options struct {
	Header   http.Header
	CACert   string // the path of a PEM file
	Insecure bool
}

// An Endpoint opens connections to one server.
type Endpoint struct {
	root   *url.URL
	proxy  *url.URL
	tls    *tls.Config
	header http.Header
	reuse  reuse
}

// NewEndpoint prepares to reach the server at root, through the proxy that the environment names for it, if any.
func NewEndpoint(root *url.URL, options Options) (*Endpoint, error) {
	proxy, err := http.ProxyFromEnvironment(&http.Request{URL: root})
	if err != nil {
		return nil, errors.New("HTTP_PROXY or HTTPS_PROXY is not an address; correct it, or unset it")
	}
	header := http.Header{"User-Agent": {"screen"}, "Accept-Encoding": {"identity"}}
	e := &Endpoint{root: root, proxy: proxy, header: header}
	if root.User != nil {
		header.Set("Authorization", basicAuth(root.User))
	}
	if e.relayed() && proxy.User != nil {
		header.Set("Proxy-Authorization", basicAuth(proxy.User))
	}
	maps.Copy(header, options.Header)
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
		return nil, fmt.Errorf("%s: %w", setting.CACert, err)
	}
	config.RootCAs = x509.NewCertPool()
	if !config.RootCAs.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s: %s holds no certificate; give a PEM file", setting.CACert, options.CACert)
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
	return slices.Concat(header.Header(), body)
}
