package main

import (
	"bytes"
	"fmt"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"screen/internal/sim"
	"screen/result"
	"screen/threshold"
)

func check[T comparable](t *testing.T, parse func(string) (T, error), good map[string]T, bad ...string) {
	t.Helper()
	for text, want := range good {
		if got, err := parse(text); err != nil || got != want {
			t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range append(bad, "", "NaN", "-1", "x") {
		if got, err := parse(text); err == nil {
			t.Errorf("%q was taken as %v", text, got)
		}
	}
}

func TestFlagValues(t *testing.T) {
	check(t, tokenSpan, map[string]span{"8k": {low: 8192}, "1.5K": {low: 1536}, "1m": {low: 1 << 20}, "256-2k": {256, 2048}}, "2k-256", "1.5", "9m", "0-5")
	check(t, duration, map[string]time.Duration{"600": 10 * time.Minute, "0.5": time.Second / 2, "10m": 10 * time.Minute}, "0", "1y", "9999h")
	check(t, rate, map[string]float64{"5": 5, "300/m": 5, "1/2s": 0.5, "0.5": 0.5}, "0", "5/0s", "Inf", "5/x")
	check(t, share, map[string]float64{"40%": 0.4, "0.4": 0.4, "1": 1, "100%": 1}, "40", "101%")
	check(t, parseMargin, map[string]float64{"3%": 0.03, "0.03": 0.03, "200%": 2}, "3", "0%")
	check(t, parseSLO, map[string]result.SLO{"ttft:500ms, TPOT:50ms,e2e:10s": {TTFT: 500, ITL: 50, E2E: 10000}}, "ttft:500", "gap:1s")
	check(t, parseGate, map[string]result.Gate{"tpot_ms_p95=20%": {Metric: result.ITLP95, Margin: 0.2}}, "wall_s=5%", "itl=5%")
	check(t, parseArrival, map[string]arrival{"gamma:0.50": {"gamma:0.5", 0.5}, "Poisson": {"poisson", 1}}, "gamma", "2")
}

func FuzzFlagValues(f *testing.F) {
	for _, seed := range []string{"1,4,8", "256-2k", "300/m", "ttft:500ms", "ttft_ms_p95<=500ms", "itl_ms_p50=3%", "gamma:2", "1/4", "64x64"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if s, err := tokenSpan(text); err == nil && (s.low < 0 || max(s.low, s.high) > maxTokens) {
			t.Errorf("span %v", s)
		}
		if r, err := rate(text); err == nil && !(r > 0 && r <= maxRate) {
			t.Errorf("rate %v", r)
		}
		if g, err := parseGate(text); err == nil && (math.IsNaN(g.Margin) || g.Margin == 0) {
			t.Errorf("gate %v", g)
		}
		if s, err := parseShard(text); err == nil && s.Index >= s.Count {
			t.Errorf("shard %v", s)
		}
		if limit, err := threshold.Parse(text); err == nil {
			if again, err := threshold.Parse(limit.String()); err != nil || again.String() != limit.String() {
				t.Errorf("threshold %v, then %v, %v", limit, again, err)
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
		if r.Header.Get("Authorization") != "" {
			t.Error("the key went to a server that was not chosen")
		}
		fmt.Fprint(w, "<html>")
	}))
	defer website.Close()
	localPorts = []int{portOf(website.URL)}
	for _, want := range []string{"no inference server", "SIMULATED", "several servers"} {
		var out bytes.Buffer
		code := run(t.Context(), strings.Fields("screen -c 1 -n 1 --repeat 1 --output-tokens 2 --api-key hunter22"), nil, &out, &out)
		if !strings.Contains(out.String(), want) || (code == 0) != (want == "SIMULATED") {
			t.Errorf("exit %d, want %q in %s", code, want, &out)
		}
		server, err := sim.Start("127.0.0.1:0", sim.Defaults())
		if err != nil {
			t.Fatal(err)
		}
		defer server.Close()
		localPorts = append(localPorts, portOf(server.URL()))
	}
}
