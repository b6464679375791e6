// Package redact keeps keys out of what is stored and shown. What the user gives is vetted by its
// structure; what other programs say is searched for the keys that were found that way.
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

// A long message keeps its start, for the cause, and its end, for the remedy.
const messageHead, messageTail = 360, 140

// Secrets are the keys that this program was given, to be hidden where another program echoes them.
// What is added to a copy does not reach the original.
type Secrets []secret

type secret struct {
	text, mask string
	spellings  *regexp.Regexp
	reach      reach
	// inherited says that only the name of an inherited variable speaks for its being a key.
	inherited bool
}

// A reach is where a secret is hidden. The likelier its text is to occur by chance, the narrower.
type reach int

const (
	// nowhere marks the name of a model, which an inherited variable cannot make a secret.
	nowhere reach = iota
	// inMessages hides it as a whole word, in messages and logs only.
	inMessages
	// withinMessages hides it inside other words too, but only in messages and logs.
	withinMessages
	// asWord hides it as a whole word in generated text and in names too.
	asWord
	// anywhere hides it inside other words too.
	anywhere
)

func reachOf(key string) reach {
	switch short := len(key) < 8; {
	case len(key) < 6, short && isOrdinary(key):
		return inMessages
	case short, isOrdinary(key):
		return asWord
	}
	return anywhere
}

// Add adds a key. It may have parts, as in "Bearer KEY", "KEY1,KEY2" or a cookie.
func (s *Secrets) Add(key string) {
	key = strings.TrimSpace(key)
	s.add(key, Mark, reachOf(key))
	for item := range strings.SplitSeq(key, ",") {
		parts := fields(item)
		for i, part := range parts {
			if i == len(parts)-1 || reachOf(part) > inMessages { // a short word before the last is a scheme or a name
				s.add(part, Mark, reachOf(part))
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

// addID adds what may only be an ID, so that two must not look alike. It has to be too long to guess.
func (s *Secrets) addID(text string) {
	sum := sha256.Sum256([]byte(text))
	s.add(text, fmt.Sprintf("[redacted-%x]", sum[:2]), anywhere)
}

func fields(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,;:="'`, r) })
}

func (s *Secrets) add(text, mask string, r reach) {
	known := slices.ContainsFunc(*s, func(other secret) bool {
		return other.text == text && other.reach >= r && !other.inherited
	})
	if text != "" && !known {
		*s = append(slices.Clip(*s), secret{text: text, mask: mask, spellings: spellings(text), reach: r})
	}
}

// spellings matches text however its punctuation is escaped: for a URL, JSON, a shell or HTML.
func spellings(text string) *regexp.Regexp {
	var pattern strings.Builder
	for _, r := range text {
		switch {
		case isAlphanumeric(r):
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
// It leaves a key that is a short, ordinary word, which is there by chance.
func (s Secrets) Hide(text string) string { return s.hide(text, asWord) }

// hide searches for every secret before it replaces any, so that two that overlap leave no rest.
func (s Secrets) hide(text string, narrowest reach) string {
	var found []span
	for _, secret := range s {
		if secret.reach < narrowest {
			continue
		}
		for _, at := range secret.spellings.FindAllStringIndex(text, -1) {
			if secret.reach == anywhere || secret.reach == withinMessages || standsAlone(text[:at[0]], text[at[1]:]) {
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
	if len(spans) == 0 {
		return text
	}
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

// Undecided returns the length of the end of text that could be the start of a secret.
func (s Secrets) Undecided(text string) (longest int) {
	for _, secret := range s {
		if secret.reach == nowhere {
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

// Message makes one short line of an error. Secrets go first, so that the cut cannot leave half of one.
func (s Secrets) Message(err error) string {
	text := s.hide(URLs(err.Error()), inMessages)
	text = strings.Join(strings.Fields(strings.ToValidUTF8(text, "\ufffd")), " ")
	if runes := []rune(text); len(runes) > messageHead+messageTail {
		return string(runes[:messageHead]) + " … " + string(runes[len(runes)-messageTail:])
	}
	return text
}
