package sim

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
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
		text := rapid.String().Draw(t, "text")
		if got := detokenize(tokenize(text)); got != text {
			t.Fatalf("got %q back, want %q", got, text)
		}
	})
	counts := map[string]int{"": 0, "abcdefghi": 3, "a2024b": 6, "深圳": 2, replyText: strings.Count(replyText, " ")}
	for text, want := range counts {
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
	newest, oldest := cache.use("", prompt(99)), cache.use("", prompt(0))
	if newest != blockTokens || oldest != 0 {
		t.Errorf("hits: %d for the newest prompt, %d for the oldest; want %d and 0", newest, oldest, blockTokens)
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
		prompts := [][]token{slices.Repeat([]token{1}, 100), slices.Repeat([]token{2}, 100)}
		if e := j.prepare(prompts, &limit); e != nil {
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
	c.FirstToken, c.Prefill = 7*time.Millisecond, 30*time.Microsecond
	c.Step, c.StepPerSeq, c.TokensPerStep = 10*time.Millisecond, 2*time.Millisecond, 2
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
		t.Errorf("one seed gave %v and %v, another %v; want only the first two equal", first, again, other)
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
		t.Errorf("the truth is %+v, want 2 requests and 1 running at most", truth)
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
	other := call(t, s, completionsPath, `{"prompt":"a","max_tokens":2,"stream":true}`)
	other.expect(t, "choices.0.text", " the| old")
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
		t.Errorf("saw %v with the truth %+v; want every fault, 35 to 65 successes, and equal counts", seen, truth)
	}
}

func TestTruthAgreesWithItsFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "truth.jsonl")
	s := start(t, asItself, func(c *Config) {
		c.TruthFile, c.FirstToken, c.Step = path, 5*time.Millisecond, time.Millisecond
	})
	sent := time.Now()
	call(t, s, chatPath, `{`+hi+`,"max_tokens":12,"stream":true}`)
	took := milliseconds(time.Since(sent))

	var truth Truth
	var line TruthLine
	logged, _ := os.ReadFile(path)
	served := call(t, s, "/sim/truth?reset=1", "").text
	if err := errors.Join(json.Unmarshal([]byte(served), &truth), json.Unmarshal(logged, &line)); err != nil {
		t.Fatalf("%v; the server gave %s, and the file has %s", err, served, logged)
	}
	writes := line.WritesMS
	if truth.Chunks != 12 || len(writes) != 12 || writes[0] < 5 || writes[11] < 16 || writes[11] > took {
		t.Fatalf("got %d chunks, at %v; want 12, the first after 5 ms and the last between 16 and %v ms",
			truth.Chunks, writes, took)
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
			t.Errorf("%s: got %v, want %v as in the file", name, pair[0], pair[1])
		}
	}
	if after := s.Truth(); after != (Truth{}) {
		t.Errorf("after the reset the truth is %+v, want it empty", after)
	}
}

func TestHTTPS(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cert.pem")
	s := start(t, asItself, func(c *Config) { c.HTTPSCert = path })
	cert, _ := os.ReadFile(path)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(cert)
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	request := strings.NewReader(`{"prompt":"a","n_predict":2,"stream":true}`)
	response, err := client.Post(s.URL()+"/completion", jsonType, request)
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
			t.Errorf("a bad %s gave %v, want an error that names it", flag, err)
		}
	}
}
