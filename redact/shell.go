package redact

import (
	"cmp"
	"crypto/pbkdf2"
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	shellquote "github.com/kballard/go-shellquote"
	"github.com/tidwall/gjson"
	"mvdan.cc/sh/v3/syntax"
)

// AddCommand adds the keys that a shell command holds, or takes from a variable or a file.
func (s *Secrets) AddCommand(command string) { newVetter(s).vetShell(command) }

// ForLogOf returns the secrets to hide in a command's output: its keys, and those of the words that HideCommand
// withholds that would not be there by chance.
func (s Secrets) ForLogOf(command string) Secrets {
	v := newVetter(&s)
	v.vetShell(command)
	for _, word := range v.unvetted {
		if scopeOf(word) > asWordInMessages && !isOrdinary(word) && !strings.ContainsAny(word, blanks) {
			s.add(word, Mark, asWordInMessages)
		}
	}
	return s
}

const blanks = " \t\n"

// HideCommand returns the words of a shell command that are safe by their form or their place, and replaces the rest.
// A digest of the rest tells two commands apart. The values of keys' flags and variables are no part of it.
func (s Secrets) HideCommand(command string) string {
	v := newVetter(&s)
	shown := v.vetShell(command)
	if len(v.unvetted) == 0 {
		return s.Hide(shown)
	}
	// An unvetted word may be a short key, so the digest is slow to compute, and too short to confirm a guess.
	const iterations, size = 200_000, 2
	sum, _ := pbkdf2.Key(sha256.New, strings.Join(v.unvetted, "\x00"), []byte(shown), iterations, size) // valid sizes
	return fmt.Sprintf("%s # %x", s.Hide(shown), sum)
}

// A vetter goes through one command. Its vet methods add the keys that they find to secrets, and return what may be
// shown. A word that is neither a known key nor plainly safe is withheld, and listed in unvetted.
type vetter struct {
	secrets  *Secrets
	unvetted []string
	// variables and dir are what the command has set so far.
	variables map[string]string
	dir       string
	// depth counts the quoted commands around the present one, as in sh -c '...'.
	depth int
}

func newVetter(s *Secrets) *vetter { return &vetter{secrets: s, variables: map[string]string{}} }

func (v *vetter) vetShell(text string) string {
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		v.secrets.addFromText(text)
		v.secrets.addIfKeyShaped(text)
		v.unvetted = append(v.unvetted, text)
		return Mark
	}
	syntax.Walk(file, v.visit)
	return source(file)
}

func source(node syntax.Node) string {
	var text strings.Builder
	_ = syntax.NewPrinter(syntax.SingleLine(true)).Print(&text, node) // a Builder cannot fail
	return strings.TrimSpace(text.String())
}

func (v *vetter) visit(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.CallExpr:
		for _, assignment := range node.Assigns {
			syntax.Walk(assignment, v.visit)
		}
		v.vetCall(node.Args)
	case *syntax.Assign:
		if node.Name == nil || node.Value == nil || node.Index != nil {
			return true
		}
		v.rewrite(node.Value, func(text string) string { return v.vetAssignment(node.Name.Value, text) })
	case *syntax.Word:
		v.rewrite(node, func(text string) string { return v.vetValue("", text) })
	default:
		return true
	}
	return false
}

var needsNoQuotes = lazyRegexp(`^[\w./:=,@%+{}\[\]-]*$`)

// rewrite hands vet a word without its quotes, and puts what vet returns in its place.
func (v *vetter) rewrite(word *syntax.Word, vet func(text string) string) {
	text := source(word)
	if unquoted, err := shellquote.Split(text); err == nil && len(unquoted) == 1 {
		text = unquoted[0]
	}
	shown := vet(text)
	if shown == text {
		return
	}
	if !needsNoQuotes().MatchString(shown) {
		shown = "'" + strings.ReplaceAll(shown, "'", `'\''`) + "'"
	}
	word.Parts = []syntax.WordPart{&syntax.Lit{Value: shown}}
}

var (
	flagName   = lazyRegexp(`^--?[A-Za-z][\w.-]*$`)
	assignment = lazyRegexp(`(?s)^(-{0,2}[A-Za-z_][\w.-]*)=([^=].*)$`)
	variable   = lazyRegexp(`^\$(?:[A-Za-z_]\w*|\{\w+\}|[\d$!?@])$`)
	commitHash = lazyRegexp(`^[\da-f]{7,40}$`)
	plainName  = lazyRegexp(`^[\w./:,~${}-]+$`)
	image      = lazyRegexp(`^[a-z\d.:-]+(?:/[a-z\d._-]+)+(?::[\w.-]+)?(?:@sha256:[[:xdigit:]]+)?$`)
	// wrappers are followed by another program.
	wrappers = strings.Fields(`exec env nohup time sudo nice setsid`)
	// commonWords are the programs and verbs of launch commands.
	commonWords = strings.Fields(`llama-server vllm sglang ollama screen llm-screen python python3 uv docker podman
		sh bash serve server run sim start stop build compose up localhost EXIT TERM INT --`)
)

func isCommonWord(text string) bool {
	return plainName().MatchString(text) && slices.Contains(commonWords, path.Base(text))
}

func isFlag(text string) bool {
	// After one dash, a long name may be a letter and its value, as in -pPASSWORD.
	knownName := roleOf(text) != unknown && text == strings.ToLower(text)
	onlyName := strings.HasPrefix(text, "--") || len(text) <= 6 || knownName
	return flagName().MatchString(text) && onlyName && !isKeyShaped(text)
}

// ifKeyFlag returns a word that is a flag which takes keys, and else nothing.
func ifKeyFlag(word string) string {
	if isFlag(word) && roleOf(word) == credential {
		return word
	}
	return ""
}

// vetCall vets a program and its arguments. Each is judged by the flag or the verb before it.
func (v *vetter) vetCall(words []*syntax.Word) {
	var program, previous, keyFlag string // keyFlag is the latest flag, if it takes keys
	for _, word := range words {
		v.rewrite(word, func(text string) string {
			before := previous
			previous = text
			switch pair := assignment().FindStringSubmatch(text); {
			case keyFlag != "" && before == keyFlag && !strings.HasPrefix(text, "--"):
				return v.vetValue(keyFlag, text)
			case isFlag(text):
				keyFlag = ifKeyFlag(text)
				return text
			case pair != nil && !isKeyShaped(pair[1]) && (keyFlag == "" || isFlag(pair[1])):
				keyFlag = ifKeyFlag(pair[1])
				return pair[1] + "=" + v.vetAssignment(pair[1], pair[2])
			case keyFlag != "" && text != "{port}" && !isCommonWord(text) && !filePath().MatchString(text):
				return v.vetValue(keyFlag, text) // vLLM takes several keys
			case program == "" || slices.Contains(wrappers, program) && !isFlag(before):
				program = path.Base(text)
				if plainName().MatchString(text) && !isKeyShaped(program) {
					return text
				}
			}
			return v.vetOperand(program, before, text)
		})
	}
}

// vetOperand vets an argument that is neither a flag nor a key's.
func (v *vetter) vetOperand(program, before, text string) string {
	switch {
	case before == "cd":
		v.dir = v.locate(text)
		return v.vetValue("dir", text)
	case before == "source", before == ".", slices.Contains([]string{"--env-file", "--config"}, before):
		v.secrets.addFromText(smallFile(v.locate(text)))
	case before == "-u", before == "--user":
		if user, password, isLogin := strings.Cut(v.expand(text), ":"); isLogin && !quantity().MatchString(text) {
			v.secrets.addLogin(user, password)
		}
	case before == "-H", before == "--header":
		name, value, _ := strings.Cut(v.expand(text), ":")
		v.secrets.AddHeader(name, value)
	case before == "serve" && !isKeyShaped(text):
		return v.vetValue("model", text)
	case (program == "docker" || program == "podman") && image().MatchString(text):
		return text
	}
	if !isFlag(before) {
		before = ""
	}
	return v.vetValue(before, text)
}

func (v *vetter) vetAssignment(name, text string) string {
	v.variables[name] = v.expand(text)
	return v.vetValue(name, text)
}

// vetValue vets the value of a flag or a variable. The name is empty if it has none.
func (v *vetter) vetValue(name, text string) string {
	role, expanded := roleOf(name), v.expand(text)
	if role == credential || isNamedKey(name, expanded) {
		return v.vetKey(text)
	}
	if role == keyFile {
		v.secrets.addKeyFile(v.locate(text))
	}
	v.secrets.addFromText(expanded)
	plain := plainName().MatchString(text)
	isSetting := (role == setting || role == keyFile) && plain && !strings.Contains(text, "://")
	switch {
	case lastWord(name) == "revision" && commitHash().MatchString(text):
		return text
	case isSetting, filePath().MatchString(text):
		return v.vetNameOrPath(name, text)
	case variable().MatchString(text):
		v.secrets.addIfKeyShaped(expanded)
		return text
	case quantity().MatchString(text), toggle().MatchString(text), isCommonWord(text):
		return text
	case plain && urlInText().FindString(text) == text && URL(text) == text:
		return text
	case isFlag(name) && gjson.Valid(text) && gjson.Parse(text).IsObject():
		v.secrets.AddJSON(text)
		return string(v.secrets.HideJSON([]byte(text)))
	}
	v.unvetted = append(v.unvetted, text)
	v.addKeysIn(text)
	return Mark
}

// vetNameOrPath withholds a setting's value or a path if a part of it looks like a key. As that may
// still be a model's name or a temporary folder, it is hidden elsewhere only in messages and logs.
func (v *vetter) vetNameOrPath(name, text string) string {
	parts := randomParts(text)
	if len(parts) == 0 {
		if modelSetting().MatchString(name) {
			v.secrets.SpareModel(text)
		}
		return text
	}
	v.unvetted = append(v.unvetted, text)
	for _, part := range parts {
		v.secrets.add(part, Mark, inMessages)
	}
	return Mark
}

var readsFile = lazyRegexp("(?:\\$\\(|`) *(?:cat +|< *)([^)`]+)")

// vetKey adds the value of a key's flag or variable. Only the name of a variable that holds it may be shown.
func (v *vetter) vetKey(text string) string {
	expanded := v.expand(text)
	if file := readsFile().FindStringSubmatch(text); file != nil {
		v.secrets.addKeyFile(v.locate(strings.Trim(file[1], `"' `)))
	} else if strings.Contains(text, "$(") || strings.Contains(text, "`") {
		v.addKeysIn(text)
	} else if !toggle().MatchString(expanded) {
		v.secrets.Add(expanded)
	}
	if variable().MatchString(text) && expanded != text {
		return text
	}
	return Mark
}

// addKeysIn adds the keys in a word that is not shown, which may itself be a command.
func (v *vetter) addKeysIn(text string) {
	const maxDepth = 3
	if !strings.ContainsAny(text, blanks) || v.depth == maxDepth {
		v.secrets.addIfKeyShaped(v.expand(text))
		return
	}
	v.depth++
	v.vetShell(strings.NewReplacer("$(", "(", "`", "\n").Replace(text))
	v.depth--
}

// expand puts in the values of variables. Text with one that is not set stays as it is.
func (v *vetter) expand(text string) string {
	complete := true
	expanded := os.Expand(text, func(reference string) string {
		name, fallback, _ := strings.Cut(reference, ":-")
		value := cmp.Or(v.variables[name], os.Getenv(name), fallback)
		complete = complete && value != ""
		return value
	})
	if !complete {
		return text
	}
	return expanded
}

// locate returns the file that the command means by a word.
func (v *vetter) locate(text string) string {
	if rest, inHome := strings.CutPrefix(text, "~/"); inHome {
		text = "$HOME/" + rest
	}
	file := v.expand(text)
	if filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(v.dir, file)
}
