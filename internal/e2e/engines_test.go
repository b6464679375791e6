//go:build unix

package e2e

import (
	"crypto/rand"
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"screen/internal/sim"
	"screen/result"
)

// This file has what the tests against vLLM and SGLang share. internal/realservers installs and starts the two.

// part runs a subtest as a new user of the servers that u has started.
func (u *user) part(name, url string, test func(*user)) {
	u.Run(name, func(t *testing.T) {
		own := newUser(t)
		own.use(url)
		test(own)
	})
}

// engineUser skips the test unless a server's commands are installed. Its subtests take turns.
func engineUser(t *testing.T, commands ...string) *user {
	t.Helper()
	u := newUser(t)
	u.needs(append(commands, "curl")...)
	u.set("TMPDIR", os.TempDir()) // the servers put sockets there, whose paths must be short
	return u
}

// route starts a router before some workers.
func (u *user) route(router string, workers ...string) string {
	u.Helper()
	port := u.freePort()
	url := u.serve(fmt.Sprintf("%s --host 127.0.0.1 --port %d --prometheus-host 127.0.0.1 --prometheus-port %d "+
		"--policy round_robin --worker-urls %s", router, port, u.freePort(), strings.Join(workers, " ")),
		port, "/v1/models")
	u.eventually("the router's workers", func() bool {
		readiness := u.sh("curl --silent " + url + "/readiness").stdout.String()
		return int(gjson.Get(readiness, "healthy_workers").Int()) == len(workers)
	})
	return url
}

// followRecipes runs the commands of docs/recipes.md, less those that need llama.cpp or a model with vision.
// The server's own edits come first.
func (u *user) followRecipes(url string, edits ...string) {
	u.Helper()
	markdown := readPage(u.T, repository+"/docs/recipes.md")
	standIns := u.standIns(markdown, url)
	const quick = "{concurrency: 4, num-requests: 4, input-tokens: 64, output-tokens: 1}"
	u.write("run.yaml", quick)
	u.write("ab.yaml", quick)
	u.write("search.yaml", "{max: 4, input-tokens: 64, output-tokens: 1, attainment: 90%}")
	u.use(url)
	u.followPage(markdown, slices.Concat(edits, []string{
		"(screen --label A;", "(export SCREEN_BASE_URL=" + standIns[1] + "; screen --label A;",
		"screen ab --a-cmd", "false", // its line states exit 1
		"screen --image", "true",
		"--serve 'main/llama-server -m m.gguf --port {port}' --api llama", "",
		"--attach stats=stats.json", "",
		"screen --api llama", "screen --num-requests 1 --api completions",
		"--prompt-kind code,doc", "--prompt-kind code,doc --input-tokens 128",
		"--input-tokens 1k,4k", "--input-tokens 256,8k",
		"--flush-cache", "--flush-cache --input-tokens 512 --repeat 1",
		"--input-tokens 3k", "--input-tokens 3k --prefix-groups 1 --concurrency 1 -n 1 --repeat 1",
		"--input-tokens 256-2k", "--input-tokens 256-2k -c 2 -n 2 --repeat 1",
		"--turns 4", "--turns 4 --repeat 1",
		"--config screen.yaml", "--config screen.yaml --input-tokens 64 --output-tokens 1 --repeat 1",
		"--repeat 20", "--repeat 2",
		"--duration 30s --max 64", "--duration 500ms --rate 10 --max 20",
		"500ms", "5s", "p95<500", "p95<5000", // no test rests on the machine's speed
	}, standIns))
}

// counters returns the sums of the server's /metrics by name, without the prefix.
func (u *user) counters(url string) map[string]float64 {
	u.Helper()
	sums := map[string]float64{}
	page := u.sh("curl --fail --silent --location " + url + "/metrics").exits(0)
	for line := range strings.Lines(page.stdout.String()) {
		_, sample, _ := strings.Cut(line, ":")
		name, _, _ := strings.Cut(sample, "{")
		value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndex(line, " ")+1:]), 64)
		if err == nil && line[0] != '#' {
			sums[name] += value
		}
	}
	return sums
}

// agreesWithMetrics compares two clocks on the same requests, so it holds however slow the machine is.
func (u *user) agreesWithMetrics(url, api string) {
	u.Helper()
	before := u.counters(url)
	round := u.round("--warmup 0 -c 4 -n 8 --input-tokens 256 --output-tokens 32 --api " + api)
	after := u.counters(url)
	rise := func(name string) float64 { return after[name] - before[name] }
	u.succeeded(round, 8)
	u.within(round, result.PromptTokens, 252, 260)
	equal(u, api+": prompt tokens", round.Tally.Prompt.Sum, rise("prompt_tokens_total"))
	equal(u, api+": output tokens", float64(round.Tally.OutputTokens), rise("generation_tokens_total"))
	var ttft, e2e, decoding float64
	for _, r := range round.Requests {
		ttft, e2e, decoding = ttft+*r.TTFT/1000, e2e+*r.E2E/1000, decoding+*r.ITL*31/1000
	}
	ownTTFT, ownE2E := rise("time_to_first_token_seconds_sum"), rise("e2e_request_latency_seconds_sum")
	u.Logf("%s against /metrics: TTFT %+.1f ms, decoding %+.2f%%, end to end %+.2f%%",
		api, 1000*(ttft-ownTTFT)/8, 100*(decoding/(ownE2E-ownTTFT)-1), 100*(e2e/ownE2E-1))
	// The server's clock starts once it has parsed a request, so its TTFT is the shorter.
	if round.Starved == "" && (ttft < ownTTFT || ttft-ownTTFT > ownE2E/4 || !near(decoding, ownE2E-ownTTFT, 0.1)) {
		u.Errorf("%s: got %.3f s of TTFT and %.3f s of decoding in all; the server has %.3f s and %.3f s",
			api, ttft, decoding, ownTTFT, ownE2E-ownTTFT)
	}
}

// streamsLike checks that the simulator's imitation sends the same fields as the server, in the same events.
func (u *user) streamsLike(url, kind string) {
	u.Helper()
	simulator := u.simulate(func(c *sim.Config) { c.As, c.Model = kind, "smol" }).URL()
	for path, prompt := range map[string]string{
		"/v1/completions": `"prompt":"Hi"`, "/v1/chat/completions": `"messages":[{"role":"user","content":"Hi"}]`,
	} {
		fields := func(server string) string {
			const options = `"model":"smol","max_tokens":2,"ignore_eos":true,"temperature":0,"stream":true,` +
				`"stream_options":{"include_usage":true}`
			body := fmt.Sprintf(`{%s,%s,"cache_salt":%q}`, prompt, options, rand.Text()) // a hit would add a field
			stream := u.sh("curl --fail --silent --json '" + body + "' " + server + path).exits(0)
			return strings.Join(regexp.MustCompile(`"\w+":|\n\n`).FindAllString(stream.stdout.String(), -1), "")
		}
		equal(u, "the fields of "+path, fields(simulator), fields(url))
	}
}

func near(value, reference, tolerance float64) bool { return math.Abs(value/reference-1) <= tolerance }

// recognises checks what a run records of the server.
func (u *user) recognises(want result.Server) {
	u.Helper()
	u.succeeded(u.round(small), 4)
	got := u.saved("one").Server
	want.Model, want.Version = "smol", got.Version
	equal(u, "the server", got, want)
}

// comparesWith checks that the default server and another are given the same work, also in a raw API.
func (u *user) comparesWith(url string) {
	u.Helper()
	for _, work := range []string{small, "--api completions --prompt Hello -c 1 -n 2 --output-tokens 8"} {
		u.sh("screen --repeat 1 --label A " + work).exits(0)
		u.sh("screen --repeat 1 --label B --base-url " + url + " " + work + " | screen diff A - --all").
			says("frontend").omits("unusable")
	}
}
