package redact

import (
	"encoding/base64"
	"net/url"
	"strings"
)

// AddHeader adds the value of a header or a query's parameter, unless it is plainly no key.
func (s *Secrets) AddHeader(name, value string) {
	value = strings.TrimSpace(value)
	scheme, encoded, _ := strings.Cut(value, " ")
	if decoded, err := base64.StdEncoding.DecodeString(encoded); err == nil && strings.EqualFold(scheme, "basic") {
		user, password, _ := strings.Cut(string(decoded), ":")
		s.addLogin(user, password)
	}
	s.addFromText(value)
	switch role := roleOf(name); {
	case role == credential, isNamedKey(name, value), strings.EqualFold(scheme, "bearer"):
		s.Add(value)
	case !isHarmless(value):
		if role != setting || isRandom(value) {
			s.addIfKeyShaped(value)
		}
		for _, part := range append(fields(value), value) {
			if !isHarmless(part) {
				s.add(part, Mark, asWordInMessages)
			}
		}
	}
}

var mediaType = lazyRegexp(`^(?:\*|application|text|image|audio)/(?:\*|[a-z.+-]+)(?:; ?charset=[\w-]+)?$`)

// isHarmless reports that a header's value is a short number, a short and ordinary word, or a media type.
func isHarmless(value string) bool {
	shortNumber := len(value) <= len("2024-02-01") && quantity().MatchString(value)
	shortWord := len(value) < 8 && isOrdinary(value)
	return shortNumber || shortWord || toggle().MatchString(value) || mediaType().MatchString(value)
}

// AddURL adds the keys in an address: its login, the values of its query, and random parts of its path.
func (s *Secrets) AddURL(u *url.URL) {
	if u.User != nil {
		password, _ := u.User.Password()
		s.addLogin(u.User.Username(), password)
	}
	s.addQuery(u.RawQuery)
	for segment := range strings.SplitSeq(u.Path, "/") {
		for _, part := range randomParts(segment) {
			s.addID(part)
		}
	}
}

func (s *Secrets) addLogin(user, password string) {
	s.Add(password)
	if password == "" || isKeyShaped(user) {
		s.Add(user)
	}
	s.Add(base64.StdEncoding.EncodeToString([]byte(user + ":" + password)))
}

// addQuery does not use url.ParseQuery, which drops a value with a semicolon or a stray percent sign.
func (s *Secrets) addQuery(query string) {
	for parameter := range strings.SplitSeq(query, "&") {
		name, value, named := strings.Cut(parameter, "=")
		if !named || strings.Trim(value, "=") == "" {
			name, value = "", parameter
		}
		if decoded, err := url.PathUnescape(value); err == nil {
			value = decoded
		}
		s.AddHeader(name, value)
	}
}

var (
	urlInText = lazyRegexp(`[a-zA-Z][a-zA-Z\d+]*://[^\s"<>]*[^\s"<>'.,;:)]`)
	// urlLogin allows a slash in a password, but does not take a port and the path after it for one.
	urlLogin     = lazyRegexp(`^(\w[\w+]*://)(?:[^/]*|[^/:@\[]*:\d*[^@/\d][^@]*)@`)
	urlParameter = lazyRegexp(`([?&#])([A-Za-z_.-]{1,24}=)?[^&]+`)
)

// URLs replaces the login, the query's values and the fragment of every URL in text.
func URLs(text string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	return urlInText().ReplaceAllStringFunc(text, URL)
}

// URL is URLs for a text that is one URL, whatever characters it holds.
func URL(address string) string {
	address = urlLogin().ReplaceAllString(address, "${1}"+Mark+"@")
	query := strings.IndexAny(address, "?#")
	if query < 0 {
		return address
	}
	return address[:query] + urlParameter().ReplaceAllString(address[query:], "${1}${2}"+Mark)
}
