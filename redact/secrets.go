// Package redact keeps keys out of what is stored and shown, in two steps.
//
// First the Add methods of [Secrets] collect keys from what the user gave: headers, addresses, JSON, shell commands and
// the environment. A value counts as a key by its name (names.go) or by its form (values.go).
//
// Then the Hide methods and [Secrets.Message] replace those keys, however they are escaped, in what other programs say.
// The user's own commands, JSON and addresses also lose whatever their structure does not show to be safe.
//
// The package starts no goroutine. Any number may hide with one Secrets, as long as none adds to it.
package redact

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
)

// Mark stands in for a secret.
const Mark = "[redacted]"

// Secrets are the keys that this program was given, to be hidden where another program echoes them.
// What is added to a copy does not reach the original.
type Secrets []secret

type secret struct {
	text, mask string
	spellings  *regexp.Regexp
	scope      scope
	// inherited says that it counts as a key only because of the name of an environment variable.
	inherited bool
}

// A scope is where a secret is hidden. The likelier its text is to occur by chance, the narrower.
type scope int

const (
	// nowhere marks a model's name, so that no environment variable can make it a secret.
	nowhere scope = iota
	// asWordInMessages hides it as a whole word, in messages and logs only.
	asWordInMessages
	// inMessages hides it inside other words too, but only in messages and logs.
	inMessages
	// asWord hides it as a whole word in generated text and in names too.
	asWord
	// anywhere hides it inside other words too.
	anywhere
)

func scopeOf(key string) scope {
	switch short := len(key) < 8; {
	case len(key) < 6, short && isOrdinary(key):
		return asWordInMessages
	case short, isOrdinary(key):
		return asWord
	}
	return anywhere
}

// Add adds a key. It may have parts, as in "Bearer KEY", "KEY1,KEY2" or a cookie.
func (s *Secrets) Add(key string) {
	key = strings.TrimSpace(key)
	s.add(key, Mark, scopeOf(key))
	for item := range strings.SplitSeq(key, ",") {
		parts := fields(item)
		for i, part := range parts {
			// A short word before the last is a scheme or a name.
			if i == len(parts)-1 || scopeOf(part) > asWordInMessages {
				s.add(part, Mark, scopeOf(part))
			}
		}
	}
}

// addIfKeyShaped adds the parts of text that look like keys, where no name says what they are.
func (s *Secrets) addIfKeyShaped(text string) {
	for _, part := range fields(text) {
		if isRandom(part) || uuid().MatchString(part) {
			s.addID(part)
		} else if isKeyShaped(part) {
			s.add(part, Mark, asWord)
		}
	}
}

// addID adds what may be an ID rather than a key. Its mask holds a short hash, so that two IDs still differ.
// The text must therefore be too long to guess.
func (s *Secrets) addID(text string) {
	sum := sha256.Sum256([]byte(text))
	s.add(text, fmt.Sprintf("[redacted-%x]", sum[:2]), anywhere)
}

// fields splits a value such as a list, a login or a cookie into its parts.
func fields(text string) []string {
	isSeparator := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,;:="'`, r) }
	return strings.FieldsFunc(text, isSeparator)
}

func (s *Secrets) add(text, mask string, where scope) {
	known := slices.ContainsFunc(*s, func(other secret) bool {
		return other.text == text && other.scope >= where && !other.inherited
	})
	if text != "" && !known {
		*s = append(slices.Clip(*s), secret{text: text, mask: mask, spellings: spellings(text), scope: where})
	}
}

// spellings matches text however its punctuation is escaped: for a URL, JSON, a shell or HTML.
func spellings(text string) *regexp.Regexp {
	var pattern strings.Builder
	for _, r := range text {
		switch {
		case alphanumeric().MatchString(string(r)):
			pattern.WriteRune(r)
		case r == ' ' || r == '+': // a query's decoder turns one into the other
			fmt.Fprintf(&pattern, "(?:%s|%s)", escapes(' '), escapes('+'))
		default:
			fmt.Fprintf(&pattern, "(?:%s)", escapes(r))
		}
	}
	return regexp.MustCompile(pattern.String())
}

func escapes(r rune) string {
	var percent, json string
	for _, b := range []byte(string(r)) {
		percent += fmt.Sprintf("%%(?:25)?%02x", b)
	}
	for _, unit := range utf16.Encode([]rune{r}) {
		json += fmt.Sprintf(`\\+u%04x`, unit)
	}
	entity := regexp.QuoteMeta(html.EscapeString(string(r)))
	return fmt.Sprintf(`(?i:%s|%s)|%s|\\*%s`, percent, json, entity, regexp.QuoteMeta(string(r)))
}

// Hide replaces the secrets in data, such as generated text or a model's name.
// It leaves a key that is a short, ordinary word, since data holds those by chance.
func (s Secrets) Hide(text string) string { return s.hide(text, asWord) }

// hide finds every secret before it replaces any, so that nothing is left of two that overlap.
func (s Secrets) hide(text string, narrowest scope) string {
	var found []span
	for _, secret := range s {
		if secret.scope < narrowest {
			continue
		}
		insideWords := secret.scope == anywhere || secret.scope == inMessages
		for _, at := range secret.spellings.FindAllStringIndex(text, -1) {
			if insideWords || standsAlone(text[:at[0]], text[at[1]:]) {
				found = append(found, span{at[0], at[1], secret.mask})
			}
		}
	}
	return replace(text, found)
}

// A span is a part of a text, and what to put in its place.
type span struct {
	start, end int
	mask       string
}

func replace(text string, spans []span) string {
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	done := 0
	for _, span := range spans {
		if span.start >= done {
			out.WriteString(text[done:span.start] + span.mask)
		}
		done = max(done, span.end)
	}
	return out.String() + text[done:]
}

var (
	endsInName   = lazyRegexp(`(?:[\w/-]|\w[.\\])$`)
	endsInEscape = lazyRegexp(`(?:\x1b\[[\d;]*m|%[[:xdigit:]]{2}|\\[nt])$`)
	startsInName = lazyRegexp(`^(?:[\w/]|[-.:]\w)`)
)

// standsAlone reports that what lies between two texts is no part of a longer name, number or path.
func standsAlone(before, after string) bool {
	before = before[max(0, len(before)-16):]
	joinsBefore := endsInName().MatchString(before) && !endsInEscape().MatchString(before)
	return !joinsBefore && !startsInName().MatchString(after)
}

// Undecided returns how much of the end of text could be the start of a secret, and so must wait for what follows.
func (s Secrets) Undecided(text string) (longest int) {
	for _, secret := range s {
		if secret.scope == nowhere {
			continue
		}
		for n := min(len(secret.text)-1, len(text)); n > longest; n-- {
			if strings.HasSuffix(text, secret.text[:n]) {
				longest = n
			}
		}
	}
	return longest
}

// Message makes one short line of an error. Secrets are hidden first, so that the cut cannot leave half of one.
func (s Secrets) Message(err error) string {
	const head, tail = 360, 140 // a long message keeps its start, for the cause, and its end, for the remedy
	text := s.hide(URLs(err.Error()), asWordInMessages)
	text = strings.Join(strings.Fields(strings.ToValidUTF8(text, "\ufffd")), " ")
	if runes := []rune(text); len(runes) > head+tail {
		return string(runes[:head]) + " … " + string(runes[len(runes)-tail:])
	}
	return text
}
