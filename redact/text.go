package redact

import (
	"net/url"
	"os"
	"strings"
)

// HideInLog hides the secrets in a line that another program printed. That program may have keys of its own, so any
// value that follows a key's name is hidden too.
func (s Secrets) HideInLog(line string) string { return s.hide(hideNamed(line), asWordInMessages) }

func hideNamed(text string) string { return URLs(replace(text, namedKeys(text))) }

var (
	// nameInText ends where the value starts: after "--name ", "name=", "name: " or a quoted name and its colon.
	nameInText = lazyRegexp(`(?:^|[\s"'])--([\w-]+) +|([A-Za-z][\w-]*)\\?["']? ?[=:] *`)
	// valueInText takes in a scheme such as Bearer, and a whole list.
	valueInText = lazyRegexp(`^(?:(?i:bearer|basic|token) +)?` +
		`(?:\[([^\]]*)\]|\\?"([^"]*?)\\?"|'([^']*)'|([^\s"'\\,;&|(){}\[\]]+(?:,[^\s"'\\,;&|(){}\[\]=:]+)*))`)
	// bearerKey takes a plain word after Bearer for a key only if the two words are the whole text.
	bearerKey = lazyRegexp(`^(?i:bearer) +([\w.~+/=-]+)$|` +
		`\b(?i:bearer) +([A-Za-z]+[\d_-][\w.~+/=-]*|[\w.~+/=-]{16,})`)
)

// namedKeys finds the values that free text gives to keys' names.
func namedKeys(text string) (found []span) {
	for _, at := range bearerKey().FindAllStringSubmatchIndex(text, -1) {
		start, end := firstGroup(at)
		found = append(found, span{start, end, Mark})
	}
	for _, at := range nameInText().FindAllStringSubmatchIndex(text, -1) {
		start, end := firstGroup(at)
		name, rest := text[start:end], at[1]
		if role := roleOf(name); role != credential && role != maybeKey {
			continue
		}
		start, end = firstGroup(valueInText().FindStringSubmatchIndex(text[rest:]))
		value := text[rest+start : rest+end]
		// "unknown key: name" is a sentence, and "--auth --port" two flags.
		sentence := isOrdinary(value) && strings.HasSuffix(text[:rest], ": ") && (name == "key" || name == "token")
		noValue := strings.HasPrefix(value, "--") || strings.HasPrefix(value, "$")
		hidden := strings.HasPrefix(text[rest:], Mark)
		if isNamedKey(name, value) && !sentence && !noValue && !hidden {
			found = append(found, span{rest + start, rest + end, Mark})
		}
	}
	return found
}

// firstGroup returns the bounds of the first group that took part in a match, or else zeros.
func firstGroup(match []int) (start, end int) {
	for i := 2; i < len(match); i += 2 {
		if match[i] >= 0 {
			return match[i], match[i+1]
		}
	}
	return 0, 0
}

// addFromText adds the keys that free text names as such, or has in a URL.
func (s *Secrets) addFromText(text string) {
	for _, at := range namedKeys(text) {
		s.Add(text[at.start:at.end])
	}
	for _, address := range urlInText().FindAllString(text, -1) {
		if u, err := url.Parse(address); err == nil {
			s.AddURL(u)
		}
	}
}

func (s *Secrets) addKeyFile(path string) {
	for line := range strings.Lines(smallFile(path)) {
		if !strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "-----") {
			s.Add(line)
		}
	}
}

// smallFile returns a file's content, if it is small enough to be a list of keys. Reading would drain a pipe.
func smallFile(path string) string {
	const limit = 64 << 10
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > limit {
		return ""
	}
	content, _ := os.ReadFile(path) // what this program cannot read, its commands cannot either
	return string(content)
}
