package redact

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// lazyRegexp keeps compiling out of the program's start.
func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// A role is what the name of a flag, variable, header or field says of its value.
type role int

const (
	unknown role = iota
	// setting is harmless, as in --model or kv_cache_dtype.
	setting
	// credential is a key, as in --api-key, HF_TOKEN or Authorization.
	credential
	// keyFile holds keys, as in --api-key-file.
	keyFile
	// nearKey may be either, as in API_KEY_PROD or token_budget.
	nearKey
	// aboutKey should only describe a key, as in --key-name or auth_mode.
	aboutKey
)

var (
	nameWord = lazyRegexp(`[A-Z]+[a-z]*|[a-z]+`)
	keyWord  = lazyRegexp(`^(?:keys?|pass|pw|pat|pin|hft|jwt|sig|signature|bearer|cookies?|creds?|credentials?|` +
		`o?auth|authorization|authentication|keyfile|` +
		`.*(?:token|secrets?|password|passwd|passphrase|(?:api|access|secret|private|auth)keys?))$`)
	// notKeyAfter are the words that give a following "token", "key" or "pass" its other sense.
	notKeyAfter = strings.Fields(`bos eos eot eog pad unk sep cls mask stop start end first last next new per inter
		max min num special image audio video think draft input output prompt completion
		sort cache routing partition primary public forward`)
	// keyAfter are the words that make a following "tokens" or "pwd" a key.
	keyAfter = strings.Fields(`api auth access bearer hf admin db user`)
	// settingWords end the names of settings.
	settingWords = strings.Fields(`model models tokenizer revision repo alias template parser format dtype type
		quantization backend impl method algorithm policy strategy mode level device devices gpus host arch as
		file path dir size bytes len length count ids seed version encoding numa`)
	// shortSettings are flags of llama.cpp and Python.
	shortSettings = strings.Fields(`-m -md -hf -hfr -hff -hfd -ctk -ctv -fa -sm -dev`)
	// modelSetting matches the flags and variables that name a model.
	modelSetting = lazyRegexp(`(?i)^-m$|(?:alias|model(?:[_-]?(?:name|path))?)$`)
)

func words(name string) []string {
	found := nameWord().FindAllString(name, -1)
	for i := range found {
		found[i] = strings.ToLower(found[i])
	}
	return found
}

func lastWord(name string) string {
	all := append([]string{""}, words(name)...)
	return all[len(all)-1]
}

func roleOf(name string) role {
	var previous string
	var endsInKey, hasKey bool
	for _, word := range words(name) {
		if word == "tokens" || word == "pwd" {
			endsInKey = slices.Contains(keyAfter, previous)
		} else {
			twoSenses := word == "token" || word == "key" || word == "pass"
			otherSense := twoSenses && slices.Contains(notKeyAfter, previous)
			endsInKey = keyWord().MatchString(word) && !otherSense
		}
		hasKey, previous = hasKey || endsInKey, word
	}
	switch last := previous; {
	case last == "keyfile", hasKey && (last == "file" || last == "path"):
		return keyFile
	case endsInKey:
		return credential
	case hasKey && (last == "name" || slices.Contains(settingWords, last)):
		return aboutKey
	case hasKey:
		return nearKey
	case slices.Contains(settingWords, last), slices.Contains(shortSettings, name), modelSetting().MatchString(name):
		return setting
	}
	return unknown
}

var (
	ordinary = lazyRegexp(`^(?:[A-Z]?[a-z]{1,12}|\d{1,11})$`)
	quantity = lazyRegexp(`^-?(?:\d{1,7}(?:\.\d+)?|\{port\})(?:[.,:x-](?:\d{1,7}|\{port\}))*(?:e-?\d+)?` +
		`(?i:[mun]?s|h|[kmgt](?:i?b)?|%)?$`)
	toggle = lazyRegexp(`^(?i:|\d{1,3}|true|false|on|off|yes|no|none|null|auto|all)$`)
	// A path is known by its form, so that one command reads the same whatever files there are.
	filePath = lazyRegexp(`^(?:(?:\.\.?|~|\$\w+|\$\{\w+\}|/[A-Z]?[a-z]+)/[\w./:${}-]*|/[a-z]+|\.\.?|` +
		`[\w./:~${}-]*\.(?:gguf|safetensors|bin|exe|py|sh|jsonl?|ya?ml|toml|ini|jinja|txt|log|env|pem))$`)
	wordOrVersion = lazyRegexp(`^(?:[A-Za-z]{1,23}\d?|\d+)$`)
	uuid          = lazyRegexp(`[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`)
	// contentHash is how Hugging Face, Ollama and Docker name a version of a file.
	contentHash = lazyRegexp(`(?:snapshots/|blobs/|sha256[:-])[\da-f]+\b`)
	// A syllable is a word or a number within a run such as Llama3Instruct.
	syllable = lazyRegexp(`[A-Z]?[a-z]+|[A-Z]+|\d+`)
)

// isOrdinary reports that text could be a word of a sentence, or a number in one.
func isOrdinary(text string) bool { return ordinary().MatchString(text) }

func isAlphanumeric(r rune) bool {
	return r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r))
}

// runs splits text into runs of letters and digits.
func runs(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !isAlphanumeric(r) })
}

// longestJumble is the length of the longest run of letters and digits that is neither a word nor a number.
func longestJumble(text string) (longest int) {
	for _, run := range runs(text) {
		if !wordOrVersion().MatchString(run) {
			longest = max(longest, len(run))
		}
	}
	return longest
}

// isKeyShaped reports that text is more like a key than like a name such as Qwen2.5-7B-Instruct.
func isKeyShaped(text string) bool {
	return isRandom(text) || longestJumble(text) >= 8 && !filePath().MatchString(text)
}

// isRandom reports that text can hardly be anything but a key or an ID.
func isRandom(text string) bool {
	likeOpenAIs := len(text) >= 12 && strings.HasPrefix(text, "sk-")
	return likeOpenAIs || longestJumble(text) >= 16 && !filePath().MatchString(text)
}

// randomParts returns what looks like a key inside a name or a path.
func randomParts(text string) []string {
	text = contentHash().ReplaceAllString(text, "")
	parts := uuid().FindAllString(text, -1)
	for _, run := range runs(text) {
		syllables := len(syllable().FindAllString(run, -1))
		scrambled := len(run) >= 10 && syllables >= 6 && len(run) < 3*syllables
		if scrambled || isRandom(run) {
			parts = append(parts, run)
		}
	}
	if isRandom(text) && len(parts) == 0 {
		return []string{text}
	}
	return parts
}

// namesKey reports that a name marks its value as a key, where most values are none: in JSON, a log or the environment.
func namesKey(name, value string) bool {
	if toggle().MatchString(value) {
		return false
	}
	switch roleOf(name) {
	case credential:
		last := lastWord(name)
		couldCount := last == "token" || last == "pass" || strings.EqualFold(name, "key")
		return !couldCount || !quantity().MatchString(value)
	case nearKey:
		return reachOf(value) == anywhere && !quantity().MatchString(value) && !filePath().MatchString(value)
	}
	return false
}
