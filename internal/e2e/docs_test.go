//go:build unix

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"screen/internal/sim"
	"screen/result"
)

func page(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func pages() []string {
	paths, _ := filepath.Glob(repository + "/docs/*.md")
	return append(paths, repository+"/README.md")
}

func blocks(text, language string) (found []string) {
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

// quickly stands in for the program. It shortens the rounds that a command leaves to the
// defaults, and turns a verdict into success, as it does a refusal owed to a busy machine.
const quickly = `screen() {
	case $1 in -*|ab|search) set -- "$@" --config "$HOME/quick.yaml" ;; esac
	[ "$1" = sim ] && exec screen "$@"
	local said=$(mktemp) code=0
	command screen "$@" 2>"$said" || code=$?
	cat "$said" >&2
	[ $code != 2 ] || grep -qE 'starved|buffered|client is the limit' "$said"
}
trap 'kill $(jobs -p) 2>/dev/null || true' EXIT
set -eo pipefail
`

// Blocks marked sh run here. Those marked bash need a cluster, a release or a quiet machine.
func TestCommandsInTheDocs(t *testing.T) {
	for _, path := range pages() {
		text := page(t, path)
		if len(blocks(text, "sh")) == 0 {
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			u := parallelUser(t)
			u.needs("bash", "curl", "sha256sum")
			quick := func(c *sim.Config) { c.As, c.Step = "sglang", time.Millisecond }
			second, first := u.simulate(quick), u.simulate(quick)
			u.furnish(text)
			checkout, _ := filepath.Abs(repository)
			environment, _ := exec.Command("go", "env", "GOCACHE", "GOMODCACHE").Output()
			caches := strings.Fields(string(environment))
			here := strings.NewReplacer(
				"http://127.0.0.1:8080", first.URL(), "http://127.0.0.1:8081", second.URL(), "127.0.0.1:9000", fmt.Sprint("127.0.0.1:", u.freePort()),
				"--duration 30s", "--duration 300ms", "--speed 2", "--speed 20", "16,256", "2,8", "64-512", "4-16", "--output-tokens 128", "--output-tokens 8",
				"screen --api llama", "screen --serve 'main/llama-server --port {port}' --api llama", " &\n", " & sleep 1\n",
				"screen search --slo ttft:500ms,", "screen search --max 8 --slo ttft:500ms,",
				"go run ./cmd/screen", "screen", "go test ./...", "true", // this very test
				"go build", fmt.Sprintf("GOCACHE=%s GOMODCACHE=%s go -C %s build", caches[0], caches[1], checkout),
			)
			for _, block := range blocks(text, "sh") {
				if _, err := exec.LookPath("vegeta"); err != nil && os.Getenv("CI") == "" {
					block = regexp.MustCompile(`\| vegeta \w+`).ReplaceAllString(block, "| cat")
				}
				u.write("block", quickly+here.Replace(block))
				if j := u.sh("bash block"); j.code != 0 {
					t.Errorf("%s\n%s", block, j)
				}
			}
		})
	}
}

// furnish gives the user the files, programs and runs that the docs take for granted.
func (u *user) furnish(page string) {
	u.write("quick.yaml", "repeat: 2\noutput-tokens: 6\nbudget: 3s\n")
	u.write("screen.yaml", strings.Join(blocks(page, "yaml"), ""))
	u.write("chats.json", `[{"conversations":[{"from":"human","value":"Hi"},{"from":"gpt","value":"Hello"},{"from":"human","value":"And?"}]}]`)
	u.write("cases.jsonl", `{"prompt":"Say yes","expect":"yes"}`)
	u.write("trace.jsonl", trace)
	u.write("m.gguf", "")
	u.write("server", "#!/bin/sh\necho {} > stats.json\nfor port; do :; done\nexec screen sim --as llama --step 1ms --prefill 0s --port $port\n")
	u.write("program", "#!/bin/sh\n")
	u.set("PATH", u.dir+":"+binDir+":"+os.Getenv("PATH"))
	u.sh(`mkdir main pr; cp server main/llama-server; cp server pr/llama-server; for name in rebuild.sh audit.sh nvidia-smi; do cp program $name; done
		for label in A B; do screen --config quick.yaml --label $label; done`).exits(0)
}

func TestLinksInTheDocs(t *testing.T) {
	for _, path := range pages() {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(page(t, path), -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", path, err)
			} else if heading := "# " + strings.ReplaceAll(link[2], "-", "[ ,-]+") + "\n"; link[2] != "" && !regexp.MustCompile("(?i)"+heading).MatchString(page(t, target)) {
				t.Errorf("%s: no heading for %s", path, link[0])
			}
		}
	}
}

func TestEveryMetricIsDocumented(t *testing.T) {
	text := page(t, repository+"/docs/metrics.md")
	for _, metric := range result.Metrics {
		if !strings.Contains(text, "`"+string(metric.Name)+"`") {
			t.Error(metric.Name)
		}
	}
}
