package sim

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"
)

func TestTokenizer(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		if text := rapid.String().Draw(t, "text"); detokenize(tokenize(text)) != text {
			t.Fatal("the text did not come back")
		}
	})
	for text, want := range map[string]int{"": 0, "abcdefghi": 3, "a2024b": 6, "深圳": 2, replyText: strings.Count(replyText, " ")} {
		if got := len(tokenize(text)); got != want {
			t.Errorf("%q has %d tokens, want %d", text, got, want)
		}
	}
}

func TestCacheIsBounded(t *testing.T) {
	cache := newPrefixCache(4 * blockTokens)
	prompt := func(id token) []token { return slices.Repeat([]token{id}, 2*blockTokens) }
	for id := range token(100) {
		cache.use("", prompt(id))
	}
	if newest, oldest := cache.use("", prompt(99)), cache.use("", prompt(0)); newest != blockTokens || oldest != 0 {
		t.Errorf("hits: %d for the newest prompt, %d for the oldest", newest, oldest)
	}
}

// schedule runs two sequences of 100 prompt and 5 output tokens on a fake
// clock. Each write takes 1 ms. It returns their write times in ms.
func schedule(t *testing.T, c Config) (times [2][]float64) {
	synctest.Test(t, func(t *testing.T) {
		s := &Server{config: c, engine: newEngine(c)}
		defer s.engine.alarms.close()
		begin, limit := time.Now(), 5
		j := &job{body: &body{}, server: s, admitted: begin}
		if e := j.prepare([][]token{slices.Repeat([]token{1}, 100), slices.Repeat([]token{2}, 100)}, &limit); e != nil {
			t.Fatal(e)
		}
		for _, q := range j.sequences {
			if err := s.engine.admit(t.Context(), j, q); err != nil {
				t.Fatal(err)
			}
			go func() {
				defer s.engine.release(q)
				_ = s.engine.decode(t.Context(), q, func(int) error {
					times[q.index] = append(times[q.index], milliseconds(time.Since(begin)))
					time.Sleep(time.Millisecond)
					return nil
				})
			}()
		}
		time.Sleep(time.Minute)
		synctest.Wait()
	})
	return times
}

func TestTimingFollowsTheFormulae(t *testing.T) {
	c := Defaults()
	c.FirstToken, c.Prefill, c.Step, c.StepPerSeq, c.TokensPerStep = 7*time.Millisecond, 30*time.Microsecond, 10*time.Millisecond, 2*time.Millisecond, 2
	for slots, want := range map[int][2][]float64{
		2: {{10, 24, 38}, {13, 27, 41}},
		1: {{10, 22, 34}, {45, 57, 69}},
	} {
		c.Slots = slots
		if got := schedule(t, c); !slices.Equal(got[0], want[0]) || !slices.Equal(got[1], want[1]) {
			t.Errorf("%d slots: wrote at %v, want %v", slots, got, want)
		}
	}
}

func TestNoiseIsSeeded(t *testing.T) {
	c := Defaults()
	c.Noise = 0.1
	first, again := schedule(t, c), schedule(t, c)
	c.Seed++
	if other := schedule(t, c); !slices.Equal(first[1], again[1]) || slices.Equal(first[1], other[1]) {
		t.Errorf("one seed gave %v and %v, another %v", first, again, other)
	}
}

func TestQueueIsFirstInFirstOut(t *testing.T) {
	s := start(t, asItself, func(c *Config) { c.Slots, c.Step = 1, time.Hour })
	holder := open(t, s, completionsPath, `{"prompt":"a","max_tokens":2,"stream":true}`)
	eventually(t, "the slot is taken", func() bool { return s.Truth().Chunks == 1 })
	second := open(t, s, completionsPath, `{"prompt":["a","b"],"max_tokens":1,"stream":true}`)
	eventually(t, "the batch queues", func() bool { return s.engine.queued.Load() == 2 })
	holder.Body.Close()
	read(second).expect(t, "choices.0.index", "0|1")
	eventually(t, "the abort is counted", func() bool { return s.Truth().Failed == 1 })
	if truth := s.Truth(); truth.Requests != 2 || truth.PeakRunning != 1 {
		t.Errorf("truth: %+v", truth)
	}
}

func TestBlockedClientStallsNobody(t *testing.T) {
	s := start(t, asItself, func(c *Config) { c.Context = 1 << 30 })
	open(t, s, completionsPath, `{"prompt":"a","max_tokens":1000000000,"stream":true}`)
	last := 0
	eventually(t, "the socket fills", func() bool {
		time.Sleep(20 * time.Millisecond)
		before := last
		last = s.Truth().Chunks
		return last > 0 && last == before
	})
	call(t, s, completionsPath, `{"prompt":"a","max_tokens":2,"stream":true}`).expect(t, "choices.0.text", " the| old")
}

func TestFaults(t *testing.T) {
	s := start(t, asVLLM, func(c *Config) { c.FaultRate = 0.5 })
	seen := map[fault]int{}
	for range 100 {
		switch a := call(t, s, chatPath, `{`+hi+`,"max_tokens":4,"stream":true}`); {
		case a.status == http.StatusInternalServerError:
			seen[faultStatus]++
		case a.err != nil:
			seen[faultDroppedConnection]++
		case len(a.values(t, "error")) > 0:
			seen[faultErrorEvent]++
		case len(a.values(t, "choices.0.finish_reason")) == 0:
			seen[faultCutStream]++
		default:
			seen[noFault]++
		}
	}
	truth, good := s.Truth(), seen[noFault]
	if len(seen) != faultKinds+1 || good < 35 || good > 65 || truth.Requests != good || truth.Failed != 100-good {
		t.Errorf("saw %v; truth: %+v", seen, truth)
	}
}

func TestTruthAgreesWithItsFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "truth.jsonl")
	s := start(t, asItself, func(c *Config) { c.TruthFile, c.FirstToken, c.Step = path, 5*time.Millisecond, time.Millisecond })
	sent := time.Now()
	call(t, s, chatPath, `{`+hi+`,"max_tokens":12,"stream":true}`)
	took := milliseconds(time.Since(sent))

	var truth Truth
	var line TruthLine
	logged, _ := os.ReadFile(path)
	if json.Unmarshal([]byte(call(t, s, "/sim/truth?reset=1", "").text), &truth) != nil || json.Unmarshal(logged, &line) != nil {
		t.Fatalf("unreadable truth; the file has %s", logged)
	}
	writes := line.WritesMS
	if truth.Chunks != 12 || len(writes) != 12 || writes[0] < 5 || writes[11] < 16 || writes[11] > took {
		t.Fatalf("%d chunks, at %v, within %v ms", truth.Chunks, writes, took)
	}
	var gaps []float64
	for i := range writes[1:] {
		gaps = append(gaps, writes[i+1]-writes[i])
	}
	slices.Sort(gaps)
	for name, pair := range map[string][2]float64{
		"TTFT": {truth.TTFT.P50, writes[0]}, "ITL": {truth.ITL.P50, (writes[11] - writes[0]) / 11},
		"gap p50": {truth.Gap.P50, gaps[5]}, "gap p95": {truth.Gap.P95, gaps[10]},
	} {
		if math.Abs(pair[0]-pair[1]) > 0.001+pair[1]*1e-4 {
			t.Errorf("%s is %v, but %v by the file", name, pair[0], pair[1])
		}
	}
	if after := s.Truth(); after != (Truth{}) {
		t.Errorf("after the reset: %+v", after)
	}
}

func TestHTTPS(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cert.pem")
	s := start(t, asItself, func(c *Config) { c.HTTPSCert = path })
	cert, _ := os.ReadFile(path)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(cert)
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	response, err := client.Post(s.URL()+"/completion", jsonType, strings.NewReader(`{"prompt":"a","n_predict":2,"stream":true}`))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	read(response).expect(t, "content", " the| old")
}

func TestBadConfig(t *testing.T) {
	for flag, change := range map[string]func(*Config){
		"--as":         func(c *Config) { c.As = "tgi" },
		"--slots":      func(c *Config) { c.Slots = 0 },
		"--step":       func(c *Config) { c.Step = -1 },
		"--fault-rate": func(c *Config) { c.FaultRate = math.NaN() },
	} {
		c := Defaults()
		change(&c)
		if _, err := Start("127.0.0.1:0", c); err == nil || !strings.Contains(err.Error(), flag) {
			t.Errorf("a bad %s gave: %v", flag, err)
		}
	}
}
