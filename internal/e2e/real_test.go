//go:build unix

package e2e

import (
	"fmt"
	"math"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"screen/bench/launch"
	"screen/internal/sim"
	"screen/internal/tinymodel"
	"screen/result"
)

// needs skips a test on a machine that lacks a program, but not in CI.
func (u *user) needs(programs ...string) {
	u.Helper()
	if testing.Short() {
		u.Skip("real servers are slow")
	}
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") != "" {
			u.Fatal(err)
		} else if err != nil {
			u.Skip(err)
		}
	}
}

func (u *user) model(name string, layers int) {
	u.Helper()
	if err := tinymodel.Write(filepath.Join(u.dir, name), layers); err != nil {
		u.Fatal(err)
	}
}

func (u *user) freePort() int {
	u.Helper()
	port, err := launch.FreePort()
	if err != nil {
		u.Fatal(err)
	}
	return port
}

// serve runs a command until the test ends, waits for a path to answer, and makes it the default server.
func (u *user) serve(command string, port int, path string) string {
	u.Helper()
	url, log := fmt.Sprintf("http://127.0.0.1:%d", port), fmt.Sprintf("server-%d.log", port)
	server := exec.Command("/bin/sh", "-c", "exec env "+command+" >"+log+" 2>&1")
	server.Dir, server.Env, server.SysProcAttr = u.dir, u.env, &syscall.SysProcAttr{Setpgid: true}
	if err := server.Start(); err != nil {
		u.Fatal(err)
	}
	u.Cleanup(func() {
		_ = syscall.Kill(-server.Process.Pid, syscall.SIGKILL)
		_ = server.Wait()
		if output := u.read(log); u.Failed() {
			u.Logf("%s ended with:\n%s", command, output[max(0, len(output)-3000):])
		}
	})
	u.eventually(command, func() bool {
		response, err := http.Get(url + path)
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
	u.use(url)
	return url
}

const llamaServer = "llama-server -np 4 -c 16384 -t 1 --metrics --chat-template chatml --slot-save-path . "

func (u *user) llama() string {
	u.Helper()
	u.needs("llama-server")
	u.model("tiny.gguf", 2)
	port := u.freePort()
	return u.serve(fmt.Sprintf("%s -m tiny.gguf --port %d", llamaServer, port), port, "/health")
}

// agreesWithServer compares two clocks on the same tokens, so it holds however slow the machine is.
func agreesWithServer(round result.Round) bool {
	var decoding float64
	for _, r := range round.Requests {
		decoding += *r.ITL * float64(*r.OutputTokens-1) / 1000
	}
	return math.Abs(decoding/round.Tally.ServerDecode.Over-1) < 0.25
}

func TestLlamaServerSweepAndDiff(t *testing.T) {
	u := newUser(t)
	u.llama()
	for _, api := range []string{"chat", "llama", "completions"} {
		flags := " --concurrency 1,4 --repeat 2 --input-tokens 300 --output-tokens 32 --api " + api
		u.sh("screen --label A" + flags).exits(0)
		u.sh("screen --label B"+flags+" | screen diff A -").exits(compared...).says("llama.cpp", "c=4 throughput")
		for _, round := range u.saved("B").Rounds {
			u.within(round, result.PromptTokens, 296, 304)
			for _, r := range round.Requests {
				if r.Error != "" || *r.OutputTokens != 32 || *r.CachedTokens > 0 {
					t.Errorf("%s: got %+v, want no error, 32 output tokens and none cached", api, r)
				}
			}
			if round.Starved == "" && !agreesWithServer(round) {
				t.Errorf("%s: got an ITL of %v ms, want it within 25%% of the server's own %+v",
					api, round.Values[result.ITLP50], round.Tally.ServerDecode)
			}
		}
	}
	u.sh("screen --model other").refuses("tiny.gguf")
	u.sh("screen --input-tokens 8k").refuses("4096")
}

func TestLlamaServerJobs(t *testing.T) {
	u := newUser(t)
	u.llama()
	u.sh("screen --label depth --api llama -c 1 -n 1 --input-tokens 256,1k,8k --output-tokens 8 --repeat 1").
		exits(0).says("Prefill and decode", "skipped: c=1 in=8k")

	batch := u.round("--batch 3 --input-tokens 128 --output-tokens 8")
	u.within(batch, result.PromptTokens, 124, 132)
	u.succeeded(batch, 3)
	equal(u, "the batch's output tokens", batch.Tally.OutputTokens, 24)

	const short = "-c 2 -n 2 --input-tokens 600 --output-tokens 4 "
	u.within(u.round(short+"--cache-hit-rate 0.5 --flush-cache"), result.CacheHitRate, 0.24, 0.56)
	u.within(u.round(short+"--shared-prefix 300"), result.CacheHitRate, 0.24, 0.6)
	u.write("trace.jsonl", trace)
	u.within(u.round("--trace trace.jsonl --speed 2"), result.CacheHitRate, 0.42, 0.51)
	u.write("chats.json", `[{"conversations":[{"from":"human","value":"Hi"},{"from":"gpt","value":"Hello there"},`+
		`{"from":"human","value":"And?"}]}]`)
	u.succeeded(u.round("--dataset chats.json --turns 2 -c 2 --output-tokens 4"), 8)

	single := u.round("--api llama --prompt 请介绍深圳 -c 1 -n 1 --warmup 0 --output-tokens 12 --show-output")
	if r := single.Requests[0]; len(r.OutputIDs) != 12 || *r.PromptTokens < 30 {
		t.Errorf("got %d output IDs and %d prompt tokens; want 12, and at least 30 with the chat template",
			len(r.OutputIDs), *r.PromptTokens)
	}
	u.sh("screen check --input-tokens 600").exits(1).says("answer fail", "retrieval fail", "context pass", "abort pass")
}

func TestLlamaServerGetsItsSlotsInOrder(t *testing.T) {
	u := newUser(t)
	u.needs("llama-server")
	u.model("tiny.gguf", 2)
	round := u.round("--serve '" + llamaServer + "-m tiny.gguf --port {port}' " +
		"-c 3 -n 3 --input-tokens 400 --output-tokens 8")
	run := u.saved("one")
	picks := regexp.MustCompile(`id +(\d+) \| task -1 \| selected slot`).
		FindAllStringSubmatch(u.read(run.Launches[0].Log), -1)
	if len(picks) < 3 || !run.Config.OrderedSlots {
		t.Fatalf("got %d slots picked and ordered_slots %t, want at least 3 and true",
			len(picks), run.Config.OrderedSlots)
	}
	for i, pick := range picks[len(picks)-3:] {
		equal(u, "the slot of a request", pick[1], fmt.Sprint(i))
	}
	for _, r := range round.Requests {
		if r.Index > 0 && r.Start < 20 {
			t.Errorf("request %d was sent after %v ms, want it 20 ms behind the first", r.Index, r.Start)
		}
	}
}

func TestLlamaServerWithSeveralModels(t *testing.T) {
	u := newUser(t)
	u.needs("llama-server")
	u.sh("mkdir models").exits(0)
	u.model("models/a.gguf", 2)
	u.model("models/b.gguf", 2)
	port := u.freePort()
	u.serve(fmt.Sprintf("%s --models-dir models --port %d", llamaServer, port), port, "/health")
	u.sh("screen").refuses("a, b")
	round := u.round("--model b -c 2 -n 2 --input-tokens 300,8k --output-tokens 8 --flush-cache")
	u.within(round, result.ServerPromptTokens, 592, 608)
	run := u.saved("one")
	equal(u, "context, slots and skipped cells", [3]int{run.Server.Context, run.Server.Slots, len(run.Skipped)},
		[3]int{4096, 4, 1})
}

func TestLlamaServerWithMoreLayersIsCaught(t *testing.T) {
	u := newUser(t)
	u.needs("llama-server")
	u.model("a.gguf", 2)
	u.model("b.gguf", 10)
	const rest = ".gguf --port {port}'"
	u.sh("screen ab -c 1 -n 2 --input-tokens 64 --output-tokens 24" +
		" --a-cmd '" + llamaServer + "-m a" + rest + " --b-cmd '" + llamaServer + "-m b" + rest).exits(1)
	if launch := u.saved("B").Launches[0]; launch.PeakMemoryMB != nil && *launch.PeakMemoryMB < 10 {
		t.Errorf("got a peak memory of %v MB, want at least 10", *launch.PeakMemoryMB)
	}
}

func TestOllama(t *testing.T) {
	u := newUser(t)
	u.needs("ollama")
	u.model("tiny.gguf", 2)
	port := u.freePort()
	u.set("OLLAMA_HOST", fmt.Sprintf("127.0.0.1:%d", port))
	u.set("OLLAMA_NO_CLOUD", "1")
	u.serve("ollama serve", port, "/api/version")
	u.write("Modelfile", "FROM ./tiny.gguf\nPARAMETER num_thread 1\nPARAMETER num_ctx 2048\n")
	u.sh("ollama create tiny").exits(0)
	for _, api := range []string{"ollama", "chat", "completions"} {
		round := u.round("--model tiny -c 2 --input-tokens 400 --output-tokens 16 --api " + api)
		u.within(round, result.PromptTokens, 396, 404)
		u.within(round, result.OutputTokens, 16, 16)
		if server := u.saved("one").Server; round.NErrors > 0 || server.Kind != "ollama" || server.Context != 2048 {
			t.Errorf("%s: got %+v and the errors %q; want ollama, a context of 2048 and none",
				api, server, round.Errors)
		}
	}
	u.round("--api ollama -c 1 -n 1 --input-tokens 64 --output-tokens 4 --flush-cache")
	u.sh("screen --api ollama --input-tokens 4k").exits(2).says("context of 2048")
	u.sh("screen check --api ollama --only context").exits(0)
}

const nginxConfig = `daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
http {
  access_log off; proxy_http_version 1.1;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
  server {
    listen 127.0.0.1:%[1]d; listen 127.0.0.1:%[2]d ssl;
    ssl_certificate cert.pem; ssl_certificate_key key.pem;
    location /direct/ { proxy_pass %[3]s/; proxy_buffering off; }
    location /buffering/ { proxy_pass %[3]s/; proxy_buffering on; }
    location /compressing/ { proxy_pass %[3]s/; proxy_buffering on; gzip on; gzip_types *; }
  }
}`

func TestNginxInFrontOfLlamaServer(t *testing.T) {
	u := newUser(t)
	u.needs("nginx", "openssl")
	backend, plain, secure := u.llama(), u.freePort(), u.freePort()
	u.sh("openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test " +
		"-addext subjectAltName=IP:127.0.0.1").exits(0)
	u.write("nginx.conf", fmt.Sprintf(nginxConfig, plain, secure, backend))
	url := u.serve(`nginx -p "$PWD" -e stderr -c nginx.conf`, plain, "/direct/health")
	const flags = "-c 1 -n 3 --input-tokens 600 --output-tokens 64 --ca-cert cert.pem -H 'Accept-Encoding: gzip'"
	secureURL := fmt.Sprintf("https://127.0.0.1:%d", secure)
	addresses := []string{url + "/direct", secureURL + "/direct/v1", url + "/buffering", url + "/compressing"}
	for _, address := range addresses {
		round := u.round(flags + " --base-url " + address)
		u.succeeded(round, 3)
		// Whether nginx holds a plain stream back depends on its version, but the times are the server's or are marked.
		marked := round.Buffered || round.Starved != ""
		if !marked && (strings.HasSuffix(address, "/compressing") || !agreesWithServer(round)) {
			t.Errorf("%s: got no mark, want the round marked as buffered; tally %+v", address, round.Tally)
		}
	}
	u.sh(fmt.Sprintf("screen --base-url 127.0.0.1:%d/direct", secure)).refuses("HTTPS")
}

func TestTimesAreTheSimulatorsOwn(t *testing.T) {
	u := newUser(t)
	server := u.simulate(func(c *sim.Config) { c.Step, c.FirstToken, c.Noise = 30e6, 100e6, 0.1 })
	round := u.round("-c 16 -n 16 --warmup 0 --input-tokens 64 --output-tokens 30")
	if truth := server.Truth(); round.Starved == "" {
		u.within(round, result.GapP50, 0.97*truth.Gap.P50, 1.03*truth.Gap.P50)
		u.within(round, result.ITLP50, 0.97*truth.ITL.P50, 1.03*truth.ITL.P50)
		u.within(round, result.TTFTP50, 0.99*truth.TTFT.P50, 1.2*truth.TTFT.P50)
	}
}
