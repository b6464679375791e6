//go:build unix

package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"screen/internal/sim"
)

// standIns gives the user the servers, programs, files and runs that a page takes for granted.
// It returns the edits that point the page's commands at them, and make those commands quick.
//
// Each verdict is made certain by its size: a side that should lose takes several times as long.
// Replies are one token long, since a busy machine can make a longer stream look buffered.
func (u *user) standIns(markdown, server string) []string {
	u.needs("curl", "sha256sum")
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

	serverA, serverB := u.twoServers(server)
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
	return edits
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

func (u *user) pageSimulator() (url string) {
	return u.simulate(func(c *sim.Config) {
		c.As, c.Slots, c.FirstToken, c.Step = "sglang", 64, 30*time.Millisecond, time.Millisecond
	}).URL()
}

// twoServers returns a quick way to a server and a slow one.
// The quick one is slow too once rebuild.sh has run, and for a request that asks for logprobs.
func (u *user) twoServers(server string) (quick, slow string) {
	target, err := url.Parse(server)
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
