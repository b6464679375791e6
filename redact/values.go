package redact

import (
	"strings"
)

var (
	ordinary = lazyRegexp(`^(?:[A-Z]?[a-z]{1,12}|\d{1,11})$`)
	quantity = lazyRegexp(`^-?(?:\d{1,7}(?:\.\d+)?|\{port\})(?:[.,:x-](?:\d{1,7}|\{port\}))*(?:e-?\d+)?` +
		`(?i:[mun]?s|h|[kmgt](?:i?b)?|%)?$`)
	toggle = lazyRegexp(`^(?i:|\d{1,3}|true|false|on|off|yes|no|none|null|auto|all)$`)
	// filePath goes by form alone, so that a command is shown the same way whatever files exist.
	filePath = lazyRegexp(`^(?:(?:\.\.?|~|\$\w+|\$\{\w+\}|/[A-Z]?[a-z]+)/[\w./:${}-]*|/[a-z]+|\.\.?|` +
		`[\w./:~${}-]*\.(?:gguf|safetensors|bin|exe|py|sh|jsonl?|ya?ml|toml|ini|jinja|txt|log|env|pem))$`)
	wordOrVersion = lazyRegexp(`^(?:[A-Za-z]{1,23}\d?|\d+)$`)
	uuid          = lazyRegexp(`[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`)
	// contentHash is how Hugging Face, Ollama and Docker name a version of a file.
	contentHash  = lazyRegexp(`(?:snapshots/|blobs/|sha256[:-])[\da-f]+\b`)
	alphanumeric = lazyRegexp(`[A-Za-z\d]+`)
	// A wordPart is a word or a number within a run of letters and digits such as Llama3Instruct.
	wordPart = lazyRegexp(`[A-Z]?[a-z]+|[A-Z]+|\d+`)
)

// isOrdinary reports that text could be a word of a sentence, or a number in one.
func isOrdinary(text string) bool { return ordinary().MatchString(text) }

// longestNonWord is the length of the longest run of letters and digits that is neither a word nor a number.
func longestNonWord(text string) (longest int) {
	for _, run := range alphanumeric().FindAllString(text, -1) {
		if !wordOrVersion().MatchString(run) {
			longest = max(longest, len(run))
		}
	}
	return longest
}

// isKeyShaped reports that text is more like a key than like a name such as Qwen2.5-7B-Instruct.
func isKeyShaped(text string) bool {
	return isRandom(text) || longestNonWord(text) >= 8 && !filePath().MatchString(text)
}

// isRandom reports that text can hardly be anything but a key or an ID.
func isRandom(text string) bool {
	likeOpenAIs := len(text) >= 12 && strings.HasPrefix(text, "sk-")
	return likeOpenAIs || longestNonWord(text) >= 16 && !filePath().MatchString(text)
}

// randomParts returns what looks like a key inside a name or a path.
func randomParts(text string) []string {
	text = contentHash().ReplaceAllString(text, "")
	parts := uuid().FindAllString(text, -1)
	for _, run := range alphanumeric().FindAllString(text, -1) {
		wordParts := len(wordPart().FindAllString(run, -1))
		scrambled := len(run) >= 10 && wordParts >= 6 && len(run) < 3*wordParts
		if scrambled || isRandom(run) {
			parts = append(parts, run)
		}
	}
	if isRandom(text) && len(parts) == 0 {
		return []string{text}
	}
	return parts
}
