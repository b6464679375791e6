//go:build unix

package e2e

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"screen/internal/sim"
	"screen/result"
)

// Blocks marked sh run here, and every command in them must exit 0. A line that ends in a comment
// such as "# exit 1" must give that code instead; in a pipeline, that is the last command's.
// Blocks marked bash do not run, since they need a cluster, a release or a quiet machine.
func TestCommandsInTheDocs(t *testing.T) {
	for _, path := range docPages(t) {
		markdown := readPage(t, path)
		if !strings.Contains(markdown, "```sh\n") {
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			wrong, output := runPage(parallelUser(t), markdown)
			if len(wrong) > 0 {
				t.Errorf("%s\n\nThe page's output:\n%s", strings.Join(wrong, "\n"), output)
			}
		})
	}
}

func TestWrongCommandsInTheDocsAreCaught(t *testing.T) {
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
			wrong, output := runPage(parallelUser(t), "```sh\n"+c.block+"\n```\n")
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
func runPage(u *user, markdown string) (wrong []string, output string) {
	commands := commandsIn(markdown)
	edits := u.standIns(markdown)
	script := edits.Replace(strings.Join(commands, "\n"))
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

// standIns gives the user the servers, programs, files and runs that a page takes for granted.
// It returns the edits that point the page's commands at them, and make those commands quick.
//
// Each verdict is made certain by its size: a side that should lose takes several times as long.
// Replies are one token long, since a busy machine can make a longer stream look buffered.
func (u *user) standIns(markdown string) *strings.Replacer {
	u.needs("bash", "curl", "sha256sum")
	u.write("run.yaml", "{concurrency: 4, num-requests: 4, output-tokens: 1}")
	u.write("ab.yaml", "{concurrency: 4, num-requests: 4, output-tokens: 1}")
	u.write("search.yaml", "{max: 8, output-tokens: 1}")
	u.write("check.yaml", "{skip: [answer, retrieval], output-tokens: 8}") // the simulator cannot answer questions
	_, teamConfig, _ := strings.Cut(markdown, "```yaml\n")
	teamConfig, _, _ = strings.Cut(teamConfig, "```")
	u.write("screen.yaml", teamConfig)
	u.write("chats.json", `[{"conversations":[
		{"from":"human","value":"Hi"}, {"from":"gpt","value":"Hello"}, {"from":"human","value":"And?"}]}]`)
	u.write("cases.jsonl", `{"prompt":"Say anything","contains":"e"}`)
	u.write("trace.jsonl", `{"timestamp":0,"input_length":600,"output_length":1,"hash_ids":[1,2]}
		{"timestamp":500,"input_length":600,"output_length":1,"hash_ids":[1,3]}`)
	u.write("m.gguf", "")
	u.write("llama-server", llamaServerStandIn)
	u.write("rebuild.sh", "#!/bin/sh\ntouch ~/rebuilt\n")
	u.write("audit.sh", "#!/bin/sh\ntest -s \"$1\"\n")
	u.write("nvidia-smi", "#!/bin/sh\n")
	u.set("PATH", u.dir+":"+binDir+":"+os.Getenv("PATH"))
	u.sh("mkdir main pr && cp llama-server main && cp llama-server pr").exits(0)
	if strings.Contains(markdown, "go build") {
		u.shareGoCaches()
	}

	serverA, serverB := u.twoServers()
	u.use(serverA)
	if strings.Contains(markdown, "screen report A\n") {
		u.sh("screen --config run.yaml --label A").exits(0)
		u.sh("screen --config run.yaml --label B --base-url " + serverB).exits(0)
	}

	simAddress := fmt.Sprint("127.0.0.1:", u.freePort())
	awaitSim := "curl --silent --retry 6 --retry-connrefused " + simAddress + "/v1/models"
	edits := []string{
		"http://127.0.0.1:8080", serverA,
		"http://127.0.0.1:8081", serverB,
		"screen --base-url 127.0.0.1:9000", awaitSim + "; screen --base-url " + simAddress,
		"127.0.0.1:9000", simAddress,
		"screen --api llama", "screen --serve 'llama-server -m m.gguf --port {port}' --api llama",
		"go test ./...", "true", // this very test

		"--concurrency 1,4 ", "--concurrency 4 ",
		"--output-tokens 64 ", "--output-tokens 1 ",
		"--output-tokens 128", "--output-tokens 8",
		"--output-tokens 16,256", "--output-tokens 2,8 --repeat 1",
		"--output-tokens 64-512", "--output-tokens 4-16",
		"--config screen.yaml", "--config screen.yaml --output-tokens 1 --repeat 1",
		"--duration 30s --max 64", "--duration 100ms --rate 200 --max 400",
		"--duration 30s", "--duration 300ms --repeat 1",
		"--label eagle", "--label eagle --repeat 1",
		"--speed 2", "--speed 20",
		"--budget 30s", "--budget 1s",
		"--b-cmd 'pr/", "--repeat 1 --b-cmd 'pr/",
	}
	if _, err := exec.LookPath("vegeta"); err != nil && os.Getenv("CI") == "" {
		edits = append(edits, "| vegeta plot", "| cat")
	}
	return strings.NewReplacer(edits...)
}

// llamaServerStandIn takes its speed from its folder and from the name of its model, which must exist.
const llamaServerStandIn = `#!/bin/bash
[[ $* =~ -m\ ([^ ]+) && -e ${BASH_REMATCH[1]} ]] || exit 1
case "$0 $*" in
pr/* | *slow.gguf*) wait=400ms ;;
*fast.gguf*) wait=25ms ;;
*) wait=80ms ;;
esac
[[ $* =~ --port\ ([0-9]+) ]]
echo {} > stats.json
exec screen sim --as llama --first-token $wait --step 1ms --prefill 0s --port "${BASH_REMATCH[1]}"
`

// shareGoCaches lets a page's go commands run in the checkout, without building everything again.
func (u *user) shareGoCaches() {
	checkout, err := filepath.Abs(repository)
	if err != nil {
		u.Fatal(err)
	}
	u.set("CHECKOUT", checkout)
	// go build does not link again if its output is up to date.
	u.sh("mkdir -p .local/bin && cp " + binDir + "/screen .local/bin/llm-screen").exits(0)
	for _, name := range []string{"GOCACHE", "GOMODCACHE"} {
		dir, err := exec.Command("go", "env", name).Output()
		if err != nil {
			u.Fatalf("go env %s: %v", name, err)
		}
		u.set(name, strings.TrimSpace(string(dir)))
	}
}

// twoServers returns the URLs of a quick server and a slow one.
// The quick one is slow too once rebuild.sh has run, and for a request that asks for logprobs.
func (u *user) twoServers() (quick, slow string) {
	simulator := u.simulate(func(c *sim.Config) {
		c.As, c.Slots, c.FirstToken, c.Step = "sglang", 64, 30*time.Millisecond, time.Millisecond
	})
	target, err := url.Parse(simulator.URL())
	if err != nil {
		u.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	serve := func(alwaysSlow bool) string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body) // the simulator refuses a body that was cut short
			r.Body = io.NopCloser(bytes.NewReader(body))
			_, err := os.Stat(filepath.Join(u.dir, "rebuilt"))
			isSlow := alwaysSlow || err == nil || bytes.Contains(body, []byte(`"logprobs"`))
			if isSlow && r.URL.Path == "/v1/chat/completions" {
				time.Sleep(200 * time.Millisecond)
			}
			proxy.ServeHTTP(w, r)
		}))
		u.Cleanup(server.Close)
		return server.URL
	}
	return serve(false), serve(true)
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
