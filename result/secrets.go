package result

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Redacted stands in for a secret.
const Redacted = "[redacted]"

const (
	// A shorter secret is hidden only as a whole word, or "1" would mangle every number.
	shortSecret = 6
	// A long message keeps its start, for the cause, and its end, for the remedy.
	messageHead, messageTail = 360, 140
)

// Secrets are the strings that must reach no file and no message.
type Secrets []string

// Add adds a secret in each form in which a server may echo it.
func (s *Secrets) Add(secret string) {
	if secret = strings.TrimSpace(secret); secret == "" {
		return
	}
	quoted, _ := json.Marshal(secret) // a string always encodes
	*s = append(*s, secret, url.QueryEscape(secret), string(quoted[1:len(quoted)-1]))
	if _, credential, found := strings.Cut(secret, " "); found { // as in "Bearer KEY"
		s.Add(credential)
	}
	slices.SortFunc(*s, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	*s = slices.Compact(*s)
}

// AddURL adds an address's credentials and the values of its query.
func (s *Secrets) AddURL(u *url.URL) {
	if password, has := u.User.Password(); has {
		s.Add(password)
		s.Add(base64.StdEncoding.EncodeToString([]byte(u.User.Username() + ":" + password)))
	} else {
		s.Add(u.User.Username())
	}
	for _, values := range u.Query() {
		for _, value := range values {
			s.Add(value)
		}
	}
}

// assignments match a value that a command, a log or JSON gives to a name like a key's.
var assignments = sync.OnceValue(func() *regexp.Regexp {
	const (
		name     = `[\w-]*(?:(?i:api[_-]?key|(?:access|admin|secret|private)[_-]key|password|passwd|secret|(?:hf|access|auth|hub|api|bearer)[_-]token))`
		variable = `\b[A-Z][A-Z0-9_]*_(?:KEY|TOKEN|AUTH)=`
		flag     = `(?:^|\s)(?:-` + name + `|--token|-hft)[= ]\s*|(?:^|\s)(?:-u|--user) [^\s:]+:`
		field    = name + `(?:=|["']?:)\s*\[?|(?i:authorization:\s*(?:bearer|basic)\s+)`
		value    = `(?:"([^"]*)"|'([^']*)'|([^\s"',;&|)}\]]+(?:,[^\s"',;&|)}\]=]+)*))`
		inURL    = `://[^/\s:@]*:([^/\s@]+)@`
	)
	return regexp.MustCompile(`(?:` + flag + `|` + variable + `|` + field + `)` + value + `|` + inURL)
})

// AddFound adds whatever text gives as a key, token or password.
func (s *Secrets) AddFound(text string) {
	if text == "" {
		return
	}
	for _, match := range assignments().FindAllStringSubmatch(text, -1) {
		value := cmp.Or(match[1:]...)
		if strings.HasPrefix(value, "$") || slices.Contains([]string{"null", "true", "false", "None"}, value) {
			continue
		}
		s.Add(value)
		for key := range strings.SplitSeq(value, ",") { // llama-server takes a list
			s.Add(key)
		}
	}
}

// Hide replaces every secret in text.
func (s Secrets) Hide(text string) string {
	for _, secret := range s {
		switch {
		case !strings.Contains(text, secret):
		case len(secret) >= shortSecret:
			text = strings.ReplaceAll(text, secret, Redacted)
		default:
			word := regexp.MustCompile(`(^|[^\w.])` + regexp.QuoteMeta(strings.ToValidUTF8(secret, "")) + `($|\W)`)
			text = word.ReplaceAllString(text, "${1}"+Redacted+"${2}")
		}
	}
	return text
}

// Undecided returns the length of the end of text that could be the start of a secret.
func (s Secrets) Undecided(text string) (longest int) {
	for _, secret := range s {
		for n := min(len(secret)-1, len(text)); n > longest; n-- {
			if strings.HasSuffix(text, secret[:n]) {
				longest = n
			}
		}
	}
	return longest
}

// HideFound is Hide that also hides whatever text itself gives as a secret.
func (s Secrets) HideFound(text string) string {
	s = slices.Clone(s)
	s.AddFound(text)
	return s.Hide(text)
}

// HideJSON returns a JSON document without secrets, also those that it names as such.
func (s Secrets) HideJSON(document json.RawMessage) json.RawMessage {
	if len(document) == 0 {
		return nil
	}
	s = slices.Clone(s)
	s.AddFound(string(document))
	return jsonString().ReplaceAllFunc(document, func(literal []byte) []byte {
		var text string
		if literal[len(literal)-1] == ':' || json.Unmarshal(literal, &text) != nil {
			return literal
		}
		hidden, _ := json.Marshal(s.HideFound(text)) // a string always encodes
		return hidden
	})
}

// jsonString takes in the colon after a key.
var jsonString = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"(?:[^"\\]|\\.)*"(?:\s*:)?`) })

// Message makes one short line of an error. Secrets go first, so that the cut cannot leave half of one.
func (s Secrets) Message(err error) string {
	text := strings.Join(strings.Fields(strings.ToValidUTF8(s.Hide(err.Error()), "\ufffd")), " ")
	if runes := []rune(text); len(runes) > messageHead+messageTail {
		return string(runes[:messageHead]) + " … " + string(runes[len(runes)-messageTail:])
	}
	return text
}
