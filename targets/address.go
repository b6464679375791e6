package targets

import (
	"errors"
	"net/url"
	"strconv"
	"strings"
)

// An Address is where a server is.
type Address struct {
	// URL's path is the server's root, without a trailing slash.
	URL *url.URL
	// API is the dialect whose endpoint the user named, if any.
	API string
	// v1 is the path of the OpenAI endpoints under the root: "/v1", or "" at some gateways.
	v1 string
	// v1Guessed says that neither the user nor a reply has shown that v1 is right.
	v1Guessed bool
}

// ParseAddress takes a root, a .../v1, a full endpoint or a bare host:port.
func ParseAddress(raw string) (Address, error) {
	raw = strings.TrimSpace(raw)
	if !strings.Contains(raw, "://") {
		raw = "http://" + raw
	}
	// The parser's own error would quote a password.
	bad := errors.New("not a server's address; write it like http://127.0.0.1:8080")
	u, err := url.Parse(raw)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return Address{}, bad
	}
	if port, err := strconv.ParseUint(u.Port(), 10, 16); u.Port() != "" && (err != nil || port == 0) {
		return Address{}, bad
	}
	address := Address{URL: u, v1: "/v1"}
	path := strings.TrimRight(u.Path, "/")
	for _, d := range Dialects {
		traits := d.Traits()
		if root, found := strings.CutSuffix(path, traits.path); found {
			path, address.API = root, traits.Name
			if traits.underV1 && !strings.HasSuffix(path, "/v1") {
				address.v1 = ""
			}
			break
		}
	}
	address.v1Guessed = address.API == "" && !strings.HasSuffix(path, "/v1")
	u.Path, u.RawPath, u.Fragment = strings.TrimSuffix(path, "/v1"), "", ""
	return address, nil
}

// endpoint returns the path of a dialect's requests, under the root.
func (a Address) endpoint(d Dialect) string {
	if d.Traits().underV1 {
		return a.v1 + d.Traits().path
	}
	return d.Traits().path
}

// String leaves out the user, the password and the query, which can hold keys.
func (a Address) String() string { return a.URL.Scheme + "://" + a.URL.Host + a.URL.Path }
