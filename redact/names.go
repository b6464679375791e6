package redact

import (
	"regexp"
	"slices"
	"strings"
	"sync"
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
	// maybeKey may be a key or a setting, as in API_KEY_PROD or token_budget.
	maybeKey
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

// words splits a name such as apiKey or API_KEY into its words, in lower case.
func words(name string) []string {
	return strings.Fields(strings.ToLower(strings.Join(nameWord().FindAllString(name, -1), " ")))
}

func lastWord(name string) string {
	all := append([]string{""}, words(name)...)
	return all[len(all)-1]
}

func meansKey(previous, word string) bool {
	switch word {
	case "tokens", "pwd":
		return slices.Contains(keyAfter, previous)
	case "token", "key", "pass":
		return !slices.Contains(notKeyAfter, previous)
	}
	return keyWord().MatchString(word)
}

func roleOf(name string) role {
	var last string
	var endsInKey, hasKey bool
	for _, word := range words(name) {
		endsInKey = meansKey(last, word)
		hasKey, last = hasKey || endsInKey, word
	}
	switch {
	case last == "keyfile", hasKey && (last == "file" || last == "path"):
		return keyFile
	case endsInKey:
		return credential
	case hasKey && (last == "name" || slices.Contains(settingWords, last)):
		return aboutKey
	case hasKey:
		return maybeKey
	case slices.Contains(settingWords, last), slices.Contains(shortSettings, name), modelSetting().MatchString(name):
		return setting
	}
	return unknown
}

// isNamedKey reports that a name marks its value as a key. It is for JSON, logs and the environment, where most values
// are no keys, so it passes over what could be a switch or a count.
func isNamedKey(name, value string) bool {
	if toggle().MatchString(value) {
		return false
	}
	switch roleOf(name) {
	case credential:
		last := lastWord(name)
		couldCount := last == "token" || last == "pass" || strings.EqualFold(name, "key")
		return !couldCount || !quantity().MatchString(value)
	case maybeKey:
		return scopeOf(value) == anywhere && !quantity().MatchString(value) && !filePath().MatchString(value)
	}
	return false
}
