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
func (s *Secrets) AddCommand(command string) { newVetting(s).script(command) }

// ForLogOf returns the secrets for a command's stored output: its keys, and the
// words that HideCommand withholds, unless they could be there by chance.
func (s Secrets) ForLogOf(command string) Secrets {
	v := newVetting(&s)
	v.script(command)
	for _, word := range v.unvetted {
		if reachOf(word) > inMessages && !isOrdinary(word) && !strings.ContainsAny(word, blanks) {
			s.add(word, Mark, inMessages)
		}
	}
	return s
}

const blanks = " \t\n"

// HideCommand returns the words of a shell command that are safe by their form or their place, and replaces the rest.
// A digest of the rest tells two commands apart. The values of keys' flags and variables are no part of it.
func (s Secrets) HideCommand(command string) string {
	v := newVetting(&s)
	shown := v.script(command)
	if len(v.unvetted) == 0 {
		return s.Hide(shown)
	}
	// An unvetted word can still be a short key, so the digest is slow, and too short to confirm a guess.
	const iterations, size = 200_000, 2
	sum, _ := pbkdf2.Key(sha256.New, strings.Join(v.unvetted, "\x00"), []byte(shown), iterations, size) // valid sizes
	return fmt.Sprintf("%s # %x", s.Hide(shown), sum)
}

// A vetting goes through one command.
type vetting struct {
	secrets  *Secrets
	unvetted []string
	// variables and dir are what the command has set so far.
	variables map[string]string
	dir       string
	// depth counts the quoted scripts around the present one, as in sh -c '...'.
	depth int
}

func newVetting(s *Secrets) *vetting { return &vetting{secrets: s, variables: map[string]string{}} }

// script returns what may be shown of shell text.
func (v *vetting) script(text string) string {
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		v.secrets.addFound(text)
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

func (v *vetting) visit(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.CallExpr:
		for _, assignment := range node.Assigns {
			syntax.Walk(assignment, v.visit)
		}
		v.call(node.Args)
	case *syntax.Assign:
		if node.Name == nil || node.Value == nil || node.Index != nil {
			return true
		}
		v.rewrite(node.Value, func(text string) string { return v.assignment(node.Name.Value, text) })
	case *syntax.Word:
		v.rewrite(node, func(text string) string { return v.value("", text) })
	default:
		return true
	}
	return false
}

var needsNoQuotes = lazyRegexp(`^[\w./:=,@%+{}\[\]-]*$`)

// rewrite hands vet a word without its quotes, and puts what vet returns in its place.
func (v *vetting) rewrite(word *syntax.Word, vet func(text string) string) {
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

// call vets a program and its arguments. Each is judged by the flag or the verb before it.
func (v *vetting) call(words []*syntax.Word) {
	var program, previous, keyFlag string
	for _, word := range words {
		v.rewrite(word, func(text string) string {
			before := previous
			previous = text
			switch pair := assignment().FindStringSubmatch(text); {
			case keyFlag != "" && before == keyFlag && !strings.HasPrefix(text, "--"):
				return v.value(keyFlag, text)
			case isFlag(text):
				if keyFlag = ""; roleOf(text) == credential {
					keyFlag = text
				}
				return text
			case pair != nil && !isKeyShaped(pair[1]) && (keyFlag == "" || isFlag(pair[1])):
				if keyFlag = ""; isFlag(pair[1]) && roleOf(pair[1]) == credential {
					keyFlag = pair[1]
				}
				return pair[1] + "=" + v.assignment(pair[1], pair[2])
			case keyFlag != "" && text != "{port}" && !isCommonWord(text) && !filePath().MatchString(text):
				return v.value(keyFlag, text) // vLLM takes several keys
			case program == "" || slices.Contains(wrappers, program) && !isFlag(before):
				program = path.Base(text)
				if plainName().MatchString(text) && !isKeyShaped(program) {
					return text
				}
			}
			return v.operand(program, before, text)
		})
	}
}

// operand vets an argument that is neither a flag nor a key's.
func (v *vetting) operand(program, before, text string) string {
	switch {
	case before == "cd":
		v.dir = v.locate(text)
		return v.value("dir", text)
	case before == "source", before == ".", slices.Contains([]string{"--env-file", "--config"}, before):
		v.secrets.addFound(smallFile(v.locate(text)))
	case before == "-u", before == "--user":
		if user, password, isLogin := strings.Cut(v.expand(text), ":"); isLogin && !quantity().MatchString(text) {
			v.secrets.addLogin(user, password)
		}
	case before == "-H", before == "--header":
		name, value, _ := strings.Cut(v.expand(text), ":")
		v.secrets.AddHeader(name, value)
	case before == "serve" && !isKeyShaped(text):
		return v.value("model", text)
	case (program == "docker" || program == "podman") && image().MatchString(text):
		return text
	}
	if !isFlag(before) {
		before = ""
	}
	return v.value(before, text)
}

func (v *vetting) assignment(name, text string) string {
	v.variables[name] = v.expand(text)
	return v.value(name, text)
}

// value returns what may be shown of the value of a flag or a variable. The name is empty if it has none.
func (v *vetting) value(name, text string) string {
	role, expanded := roleOf(name), v.expand(text)
	if role == credential || namesKey(name, expanded) {
		return v.key(text)
	}
	if role == keyFile {
		v.secrets.addKeyFile(v.locate(text))
	}
	v.secrets.addFound(expanded)
	isSetting := (role == setting || role == keyFile) && plainName().MatchString(text) && !strings.Contains(text, "://")
	switch {
	case lastWord(name) == "revision" && commitHash().MatchString(text):
		return text
	case isSetting, filePath().MatchString(text):
		return v.nameOrPath(name, text)
	case variable().MatchString(text):
		v.secrets.addIfKeyShaped(expanded)
		return text
	case quantity().MatchString(text), toggle().MatchString(text), isCommonWord(text):
		return text
	case urlInText().FindString(text) == text && URL(text) == text && plainName().MatchString(text):
		return text
	}
	if isFlag(name) && gjson.Valid(text) && gjson.Parse(text).IsObject() {
		v.secrets.AddJSON(text)
		return string(v.secrets.HideJSON([]byte(text)))
	}
	v.unvetted = append(v.unvetted, text)
	v.search(text)
	return Mark
}

// nameOrPath withholds a setting's value or a path if a part of it looks like a key. As that may
// still be a model's name or a temporary folder, it is hidden elsewhere only in messages and logs.
func (v *vetting) nameOrPath(name, text string) string {
	parts := randomParts(text)
	if len(parts) == 0 {
		if modelSetting().MatchString(name) {
			v.secrets.SpareModel(text)
		}
		return text
	}
	v.unvetted = append(v.unvetted, text)
	for _, part := range parts {
		v.secrets.add(part, Mark, withinMessages)
	}
	return Mark
}

var readsFile = lazyRegexp("(?:\\$\\(|`) *(?:cat +|< *)([^)`]+)")

// key adds the value of a key's flag or variable. Only the name of a variable that holds it may be shown.
func (v *vetting) key(text string) string {
	expanded := v.expand(text)
	if file := readsFile().FindStringSubmatch(text); file != nil {
		v.secrets.addKeyFile(v.locate(strings.Trim(file[1], `"' `)))
	} else if strings.Contains(text, "$(") || strings.Contains(text, "`") {
		v.search(text)
	} else if !toggle().MatchString(expanded) {
		v.secrets.Add(expanded)
	}
	if variable().MatchString(text) && expanded != text {
		return text
	}
	return Mark
}

// search adds the keys in a word that is not shown, which may itself be a script.
func (v *vetting) search(text string) {
	const maxDepth = 3
	if !strings.ContainsAny(text, blanks) || v.depth == maxDepth {
		v.secrets.addIfKeyShaped(v.expand(text))
		return
	}
	v.depth++
	v.script(strings.NewReplacer("$(", "(", "`", "\n").Replace(text))
	v.depth--
}

// expand puts in the values of variables. Text with one that is not set stays as it is.
func (v *vetting) expand(text string) string {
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
func (v *vetting) locate(text string) string {
	if rest, inHome := strings.CutPrefix(text, "~/"); inHome {
		text = "$HOME/" + rest
	}
	file := v.expand(text)
	if filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(v.dir, file)
}
