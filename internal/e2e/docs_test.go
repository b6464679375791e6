//go:build unix

package e2e

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"screen/result"
)

// Blocks marked sh run here, and every command in them must exit 0. A line that ends in a comment
// such as "# exit 1" must give that code instead; in a pipeline, that is the last command's.
// Blocks marked bash do not run, since they need a cluster, a release or a quiet machine.
func TestCommandsInTheDocs(t *testing.T) {
	slow(t)
	t.Parallel()
	for _, path := range docPages(t) {
		markdown := readPage(t, path)
		if !strings.Contains(markdown, "```sh\n") {
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			u := parallelUser(t)
			u.followPage(markdown, u.standIns(markdown, u.pageSimulator()))
		})
	}
}

func (u *user) followPage(markdown string, edits []string) {
	u.Helper()
	if wrong, output := runPage(u, markdown, edits); len(wrong) > 0 {
		u.Errorf("%s\n\nThe page's output:\n%s", strings.Join(wrong, "\n"), output)
	}
}

func TestWrongCommandsInTheDocsAreCaught(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, block, want string }{
		{"unknown flag", "screen list --nope", "line 2: got exit 2, want 0"},
		{"wrong code", "screen diff X Y # exit 1", "line 2: got exit 2, want 1"},
		{"stated failure that succeeds", "screen list # exit 3", "line 2: got exit 0, want 3"},
		{"head of a pipeline", "screen report X | cat", "line 2: got exit 2 | 0, want 0"},
		{"head with the tail's code", "false | false # exit 1", "line 2: got exit 1 | 1, want 1"},
		{"subshell", "(screen report X; true) | cat", "line 2: got exit 2, want 0"},
		{"background", "screen report X &\nwait", "line 2: got exit 2, want 0"},
		{"substitution", "echo $(screen report X)", "line 2: got exit 2, want 0"},
		{"continued line", "screen \\\n  list\nscreen \\\n  report X", "line 4: got exit 2, want 0"},
		{"syntax error", "screen list )", "the shell stopped early"},
	} {
		t.Run(c.name, func(t *testing.T) {
			wrong, output := runPage(parallelUser(t), "```sh\n"+c.block+"\n```\n", nil)
			if len(wrong) != 1 || !strings.HasPrefix(wrong[0], c.want) {
				t.Errorf("%q: got the complaints %q, want one that starts with %q\n%s", c.block, wrong, c.want, output)
			}
		})
	}
}

// docsPrelude makes bash log the line and the exit codes of every pipeline that fails, also in a subshell.
// It wraps screen so that each verb takes small defaults from a config, which a page's own flags override.
//
// One outcome cannot be arranged. If the machine starves the client, screen rightly withholds its verdict or
// fails a --require. The wrapper reports that, and only that, as starvedExit.
const docsPrelude = `set -o errtrace -o pipefail
trap 'echo "$BASH_SOURCE:$LINENO ${PIPESTATUS[*]}" >> ~/failures' ERR
trap 'kill $(jobs -p) 2>/dev/null || true' EXIT
screen() {
	case $1 in
	sim) exec screen "$@" ;;
	-*) set -- --config ~/run.yaml "$@" ;;
	ab | search | check) set -- "$1" --config ~/"$1".yaml "${@:2}" ;;
	esac
	local stderr=$(mktemp) code=0
	command screen "$@" 2>"$stderr" || code=$?
	cat "$stderr" >&2
	case $code,$(tr -s ' \n' ' ' <"$stderr") in
	2,*'the client was starved'* | 2,*'the client is the limit'* | 1,*'the client was the limit'*)
		code=` + starvedExit + ` ;;
	esac
	return $code
}
llm-screen() { screen "$@"; }
go() { command go -C "$CHECKOUT" "$@"; }
curl() { command curl --fail "$@"; }
`

const starvedExit = "99"

var (
	statedExit = regexp.MustCompile(`# exit (\d+)`)
	background = regexp.MustCompile(`^(.*) &$`)
)

// runPage runs a page's sh blocks in one shell. It returns a complaint for each command that
// gave another exit code than the page states, and all that the commands printed.
func runPage(u *user, markdown string, edits []string) (wrong []string, output string) {
	u.needs("bash")
	commands := commandsIn(markdown)
	script := strings.NewReplacer(edits...).Replace(strings.Join(commands, "\n"))
	u.write("prelude", docsPrelude)
	u.write("page", script+"\ntouch ~/finished\n")
	u.write("failures", "")
	u.timeLimit = 9 * time.Minute
	u.sh("BASH_ENV=prelude bash page > output 2>&1")
	output = u.read("output")
	if _, err := os.Stat(filepath.Join(u.dir, "finished")); err != nil {
		return []string{"the shell stopped early"}, output
	}

	failures := map[string][][]string{} // by file and line, the codes of each failed pipeline
	for entry := range strings.Lines(u.read("failures")) {
		fields := strings.Fields(entry)
		failures[fields[0]] = append(failures[fields[0]], fields[1:])
	}
	for i, command := range commands {
		line, want := strconv.Itoa(i+1), "0"
		if stated := statedExit.FindStringSubmatch(command); stated != nil {
			want = stated[1]
		}
		pipelines := failures["page:"+line]
		if pipelines == nil {
			pipelines = [][]string{{"0"}}
		}
		for _, codes := range pipelines {
			last := len(codes) - 1
			headFailed := slices.ContainsFunc(codes[:last], func(code string) bool { return code != "0" })
			if headFailed || codes[last] != want && codes[last] != starvedExit {
				got := strings.Join(codes, " | ")
				wrong = append(wrong, fmt.Sprintf("line %s: got exit %s, want %s: %s", line, got, want, command))
			} else if codes[last] == starvedExit {
				u.Logf("line %s is unchecked, since the machine starved the client: %s", line, command)
			}
		}
	}
	return wrong, output
}

// commandsIn returns a line of bash for each line of a page, so that bash's line numbers are the page's.
func commandsIn(markdown string) []string {
	lines := strings.Split(markdown, "\n")
	commands := make([]string, len(lines))
	inBlock, start := false, 0
	for i, line := range lines {
		if strings.HasPrefix(line, "```") {
			inBlock, start = line == "```sh", i+1
			commands[i] = "rm -f ~/rebuilt" // each block starts with the server as it was
			continue
		}
		if !inBlock {
			continue
		}
		part, continued := strings.CutSuffix(line, `\`)
		commands[start] += part
		if !continued {
			// Bash reports the failure of a background command only from inside a group.
			commands[start] = background.ReplaceAllString(commands[start], "{ $1; } &")
			start = i + 1
		}
	}
	return commands
}

func TestLinksInTheDocs(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`) // a colon marks a URL, which is not followed
	for _, path := range docPages(t) {
		for _, match := range link.FindAllStringSubmatch(readPage(t, path), -1) {
			file, anchor := match[1], match[2]
			target := filepath.Join(filepath.Dir(path), cmp.Or(file, filepath.Base(path)))
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s has a broken link: %v", path, err)
				continue
			}
			if anchor == "" {
				continue
			}
			if anchors := anchorsIn(readPage(t, target)); !slices.Contains(anchors, anchor) {
				t.Errorf("%s links to %s#%s, want one of the anchors %q", path, file, anchor, anchors)
			}
		}
	}
}

// anchorsIn returns the anchors that GitHub gives a page's headings.
func anchorsIn(markdown string) (anchors []string) {
	prose := regexp.MustCompile("(?s)```.*?```").ReplaceAllString(markdown, "")
	punctuation := regexp.MustCompile(`[^\pL\pN _-]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(prose, -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(heading[1]), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}

func TestEveryMetricIsDocumented(t *testing.T) {
	markdown := readPage(t, repository+"/docs/metrics.md")
	for _, metric := range result.Metrics {
		if !strings.Contains(markdown, "`"+string(metric.Name)+"`") {
			t.Errorf("docs/metrics.md does not name the metric %s", metric.Name)
		}
	}
}

func docPages(t *testing.T) []string {
	t.Helper()
	paths, err := filepath.Glob(repository + "/docs/*.md")
	if err != nil || len(paths) == 0 {
		t.Fatalf("got the pages %q and the error %v, want some pages", paths, err)
	}
	return append(paths, repository+"/README.md", repository+"/CHANGELOG.md")
}

func readPage(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}
