package main

import (
	"bytes"
	"fmt"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"screen/bench"
	"screen/internal/sim"
	"screen/result"
	"screen/threshold"
)

// checkParser checks what a parser makes of the good texts, and that it refuses the bad ones and plain nonsense.
func checkParser[T comparable](t *testing.T, parse func(string) (T, error), good map[string]T, bad ...string) {
	t.Helper()
	for text, want := range good {
		if got, err := parse(text); err != nil || got != want {
			t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range append(bad, "", "NaN", "-1", "x") {
		if got, err := parse(text); err == nil {
			t.Errorf("%q: got %v, want an error", text, got)
		}
	}
}

func TestFlagValues(t *testing.T) {
	spans := map[string]bench.Length{
		"8k": {Tokens: 8192}, "1.5K": {Tokens: 1536}, "1m": {Tokens: 1 << 20}, "256-2k": {Tokens: 256, Max: 2048},
	}
	checkParser(t, tokenLength, spans, "1.5", "5-0", "1e30")
	durations := map[string]time.Duration{"600": 10 * time.Minute, "0.5": time.Second / 2, "10m": 10 * time.Minute}
	checkParser(t, duration, durations, "0", "1y")
	checkParser(t, rate, map[string]float64{"5": 5, "300/m": 5, "1/2s": 0.5, "0.5": 0.5}, "5/0s", "5/x")
	checkParser(t, share, map[string]float64{"40%": 0.4, "0.4": 0.4, "1": 1, "100%": 1}, "40", "101%")
	checkParser(t, parseMargin, map[string]float64{"3%": 0.03, "0.03": 0.03, "200%": 2}, "3", "0%")
	slos := map[string]result.SLO{"ttft:500ms, TPOT:50ms,e2e:10s": {TTFT: 500, ITL: 50, E2E: 10000}}
	checkParser(t, parseSLO, slos, "ttft:500", "gap:1s")
	gates := map[string]result.Gate{"tpot_ms_p95=20%": {Metric: result.ITLP95, Margin: 0.2}}
	checkParser(t, parseGate, gates, "wall_s=5%", "itl=5%")
}

func TestValuesBeyondALimitAreRefusedByName(t *testing.T) {
	t.Setenv("SCREEN_DIR", t.TempDir())
	defer func(usual []int) { localPorts = usual }(localPorts)
	localPorts = []int{-1} // if a value is taken, no server gets a request
	t.Setenv("SCREEN_BASE_URL", "")
	for _, flags := range []string{
		"--input-tokens 2k-256", "--input-tokens 9m", "--output-tokens 0-5", "--shared-prefix 5m",
		"--duration 9999h", "--timeout 9999h", "--idle-timeout 0", "--startup-timeout 9999h",
		"--rate 0", "--rate Inf", "--rate 1 --arrival gamma", "--rate 1 --arrival 2", "--rate 1 --max-inflight -1",
		"--concurrency -1", "--batch 99999", "--num-requests -1", "--repeat 0", "--warmup -1",
		"--dataset d --turns 0", "--dataset d --turns 99999", "--trace t --speed 0", "--trace t --speed 1e-9",
		"--shared-prefix 9 --prefix-groups 0", "--image 0x0", "--image 9999x1", "--shard 2/2", "--shard 0/9999",
		"--temperature 101", "--top-p 2", "--seed 9007199254740992", "--cost-per-hour Inf",
		"search --slo e2e:1s --max 0", "search --slo e2e:1s --max 1e6", "check --output-tokens 0", "check --context 9m",
		"ab --a-model x --b-model y --budget 9999h",
	} {
		var out bytes.Buffer
		args := strings.Fields("screen " + flags)
		code := run(t.Context(), args, nil, &out, &out)
		if name := args[len(args)-2]; code != int(exitError) || !strings.Contains(out.String(), name) {
			t.Errorf("%s: got exit %d and %q, want exit 2 and %s in it", flags, code, &out, name)
		}
	}
}

// A flag whose role was forgotten would be recorded as free text, with any secret in it, and --out could replace
// the file that it names.
func TestEveryTextFlagHasARole(t *testing.T) {
	freeText := []string{"model", "a-model", "b-model", "prompt", "tokenizer", "profile-dir", "profile-prefix"}
	parsesItself := []string{"require", "gate"}
	for _, cmd := range new(app).rootCommand().Commands() {
		if !measures(cmd) {
			continue
		}
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			takesText := f.Value.Type() == "string" || f.Value.Type() == repeatable
			if takesText && roleOf(f) == "" && !slices.Contains(slices.Concat(freeText, parsesItself), f.Name) {
				t.Errorf("%s --%s has no role; mark it where it is defined, or list it here", cmd.Name(), f.Name)
			}
		})
	}
}

func FuzzFlagValues(f *testing.F) {
	const seeds = "1,4,8 256-2k 300/m ttft:500ms ttft_ms_p95<=500ms itl_ms_p50=3% gamma:2 1/4 64x64"
	for seed := range strings.FieldsSeq(seeds) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		valid := func(s bench.Sweep, parseErr error) bool { return parseErr == nil && s.Validate() == nil }
		length, err := tokenLength(text)
		sweep := bench.Sweep{Plan: bench.Plan{InputTokens: []bench.Length{length}}}
		if valid(sweep, err) && (length.Tokens < 0 || max(length.Tokens, length.Max) > 4<<20) {
			t.Errorf("%q: got the length %v, want it within 0 to 4m", text, length)
		}
		r, err := rate(text)
		if valid(bench.Sweep{Plan: bench.Plan{Rate: []float64{r}}}, err) && !(r > 0 && r <= 1e6) {
			t.Errorf("%q: got the rate %v, want it above 0 and up to a million", text, r)
		}
		if g, err := parseGate(text); err == nil && (math.IsNaN(g.Margin) || g.Margin == 0) {
			t.Errorf("%q: got the gate %v, want a margin above 0", text, g)
		}
		if s, err := parseShard(text); valid(bench.Sweep{Shard: s}, err) && s.Index >= s.Count {
			t.Errorf("%q: got the shard %v, want its index below its count", text, s)
		}
		if limit, err := threshold.Parse(text); err == nil {
			if again, err := threshold.Parse(limit.String()); err != nil || again.String() != limit.String() {
				t.Errorf("%q: the threshold reads back as %v, %v; want %v", text, again, err, limit)
			}
		}
		_, _ = parseSLO(text)
		_, _ = parsePin(text)
		_, _ = parseImage(text)
		_, _ = parseMoment(text)
	})
}

func TestFindingTheLocalServer(t *testing.T) {
	t.Setenv("SCREEN_DIR", t.TempDir())
	t.Setenv("TMPDIR", t.TempDir())
	t.Setenv("SCREEN_BASE_URL", "")
	defer func(usual []int) { localPorts = usual }(localPorts)
	portOf := func(url string) (port int) {
		_, text, _ := net.SplitHostPort(strings.TrimPrefix(url, "http://"))
		_, _ = fmt.Sscan(text, &port)
		return port
	}
	website := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if got := r.Header.Get("Authorization"); got != "" {
			t.Errorf("a server that was not chosen got the key %q, want none", got)
		}
		fmt.Fprint(w, "<html>")
	}))
	defer website.Close()
	localPorts = []int{portOf(website.URL)}
	for _, want := range []string{"no inference server", "SIMULATED", "several servers"} {
		var out bytes.Buffer
		args := strings.Fields("screen -c 1 -n 1 --repeat 1 --output-tokens 2 --api-key hunter22")
		code := run(t.Context(), args, nil, &out, &out)
		if !strings.Contains(out.String(), want) || (code == 0) != (want == "SIMULATED") {
			t.Errorf("got exit %d and\n%s\nwant %q, and exit 0 only with one server", code, &out, want)
		}
		server, err := sim.Start("127.0.0.1:0", sim.Defaults())
		if err != nil {
			t.Fatal(err)
		}
		defer server.Close()
		localPorts = append(localPorts, portOf(server.URL()))
	}
}
