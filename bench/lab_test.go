package bench

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"screen/internal/sim"
	"screen/prompt"
	"screen/redact"
	"screen/result"
	"screen/runfile"
	"screen/store"
	"screen/targets"
)

// simulate starts a quick simulated server.
func simulate(t *testing.T, change func(*sim.Config)) (*sim.Server, Subject) {
	t.Helper()
	config := sim.Defaults()
	config.Step, config.Prefill = time.Millisecond, time.Microsecond
	if change != nil {
		change(&config)
	}
	server, err := sim.Start("127.0.0.1:0", config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.Close() })
	return server, Subject{BaseURL: server.URL()}
}

// small makes a plan one short round of each cell.
func small(p Plan) Plan {
	p.Repeat, p.OutputTokens = 1, []Length{{Tokens: 4}}
	return p
}

func writeFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func mustSweep(t *testing.T, lab Lab, s Sweep) *result.Run {
	t.Helper()
	run, err := lab.Sweep(t.Context(), s)
	if err != nil || run.Status != result.Complete {
		t.Fatalf("got %v, want a complete run", err)
	}
	return run
}

func TestZeroLabWritesNothingToDisk(t *testing.T) {
	folder := t.TempDir()
	t.Chdir(folder)
	t.Setenv("TMPDIR", folder)
	t.Setenv("SCREEN_DIR", folder)
	_, subject := simulate(t, nil)
	run := mustSweep(t, Lab{}, Sweep{Subject: subject, Plan: small(Plan{})})
	if files, _ := os.ReadDir(folder); len(files) > 0 {
		t.Errorf("got the files %v, want none", files)
	}
	var requests []int
	for _, round := range run.Rounds {
		requests = append(requests, len(round.Requests))
	}
	wantEqual(t, "requests kept of each round", requests, []int{4, 8, 16})
	wantEqual(t, "label and kind", []string{run.Label, string(run.Kind)}, []string{"run", "sweep"})
}

func TestEachLoadSendsItsRequests(t *testing.T) {
	const chat = `{"messages": [{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}, ` +
		`{"role": "user", "content": "c"}]}`
	trace := strings.Repeat(`{"timestamp": 5, "input_length": 600, "output_length": 2, "hash_ids": [1, 2]}`+"\n", 3)
	second := &result.Shard{Index: 1, Count: 2}
	for name, c := range map[string]struct {
		sweep Sweep
		want  int
	}{
		"rate":  {Sweep{Plan: Plan{Rate: []float64{500}, NumRequests: 7, Arrival: "GAMMA:2"}}, 7},
		"batch": {Sweep{Plan: Plan{Batch: []int{3}}}, 3},
		"trace": {Sweep{Plan: Plan{Trace: writeFile(t, trace)}}, 3},
		"turns": {Sweep{Plan: Plan{Concurrency: []int{1}, Dataset: writeFile(t, chat), Turns: 2}}, 8},
		"shard": {Sweep{Plan: Plan{Concurrency: []int{3}, NumRequests: 5}, Shard: second}, 2},
	} {
		_, c.sweep.Subject = simulate(t, nil)
		c.sweep.Plan = small(c.sweep.Plan)
		if round := mustSweep(t, Lab{}, c.sweep).Rounds[0]; round.NOK != c.want || round.NErrors > 0 {
			t.Errorf("%s: got %d requests and the errors %q, want %d and none", name, round.NOK, round.Errors, c.want)
		}
	}
}

func TestCacheIsFlushedAndPrimedBeforeARound(t *testing.T) {
	server, subject := simulate(t, func(c *sim.Config) { c.As = "sglang" })
	plan := small(Plan{Concurrency: []int{2}, CacheHitRate: 0.5, FlushCache: true})
	run := mustSweep(t, Lab{}, Sweep{Subject: subject, Plan: plan, Profile: &targets.Profile{}})
	if hits := run.Rounds[0].Values[result.CacheHitRate]; hits < 0.45 || hits > 0.55 {
		t.Errorf("got a hit rate of %v, want about 0.5", hits)
	}
	truth := server.Truth()
	wantEqual(t, "flushes and profiles", []int{truth.Flushes, truth.Profiles}, []int{2, 1})
}

func TestCellsAreFittedToTheServer(t *testing.T) {
	_, subject := simulate(t, func(c *sim.Config) { c.As, c.Context, c.Slots = "llama", 1024, 2 })
	plan := small(Plan{Concurrency: []int{3}, InputTokens: []Length{{Tokens: 1024}, {Tokens: 2048}}})
	run := mustSweep(t, Lab{}, Sweep{Subject: subject, Plan: plan})
	wantEqual(t, "notes", run.Notes, []string{
		"prompts of 1k tokens are shortened to 1004, to fit the context of 1024 with 4 output tokens",
		"c=3 is above the server's 2 slots, so requests queue, and TTFT includes the wait",
	})
	if len(run.Skipped) != 1 || !strings.Contains(run.Skipped[0].Reason, "lower InputTokens") {
		t.Errorf("got the skips %v, want one that says to lower InputTokens", run.Skipped)
	}
	_, err := Lab{}.Sweep(t.Context(), Sweep{Subject: subject, Plan: small(Plan{Batch: []int{3}})})
	wantError(t, "a batch above the slots", err, "lower Batch")
}

func TestPromptsAreSizedByUsageWithoutATokenizer(t *testing.T) {
	_, subject := simulate(t, func(c *sim.Config) { c.As = "ollama" })
	run := mustSweep(t, Lab{}, Sweep{Subject: subject, Plan: small(Plan{Concurrency: []int{1}})})
	if got := run.Rounds[0].Values[result.PromptTokens]; got < 1000 || got > 1048 {
		t.Errorf("got prompts of %v tokens, want about 1024", got)
	}
}

func TestKeysAreHiddenWithoutBeingAskedTo(t *testing.T) {
	const key = "sk-9f8e7d6c5b4a39281706"
	_, subject := simulate(t, func(c *sim.Config) { c.APIKey = key })
	subject.APIKey, subject.ExtraBody = key, []byte(`{"note": "`+key+`"}`)
	saved, _ := json.Marshal(mustSweep(t, Lab{}, Sweep{Subject: subject, Plan: small(Plan{})}))
	if bytes.Contains(saved, []byte(key)) {
		t.Errorf("got the key in %.600s, want it hidden", saved)
	}
	quoting := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "wrong: "+r.Header.Get("Authorization"), http.StatusUnauthorized)
	}))
	defer quoting.Close()
	_, err := Lab{}.Sweep(t.Context(), Sweep{Subject: Subject{BaseURL: quoting.URL, APIKey: key}})
	wantError(t, "a server that quotes the key", err, "wrong: Bearer "+redact.Mark)
}

func TestStoredRunHoldsItsProvenance(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the hooks are for sh")
	}
	t.Chdir(t.TempDir())
	_, subject := simulate(t, nil)
	lab := Lab{Store: &store.Store{Dir: "runs"}, Provenance: Provenance{
		Pins:   []result.Pin{{Path: writeFile(t, "x"), SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte("x")))}},
		Before: `echo '{"loss": NaN}' > a.json`, After: `grep -q '"status": "complete"' "$1"`,
		Attachments: []Attachment{{"a", "a.json"}},
	}}
	sweep := Sweep{Subject: subject, Plan: small(Plan{})}
	saved, err := runfile.ReadFile(mustSweep(t, lab, sweep).File, runfile.RoundsOnly)
	if err != nil || string(saved[0].Attachments["a"]) != `{"loss":null}` || len(saved[0].Rounds) != 3 {
		t.Fatalf("got %+v and %v, want the attachment and 3 rounds", saved, err)
	}
	for want, provenance := range map[string]Provenance{
		"Pin: ":                     {Pins: []result.Pin{{Path: "a.json", SHA256: "0"}}},
		"the Before command failed": {Before: "exit 1"},
		"the After command failed":  {After: "exit 1"},
		"Attach b: ":                {Attachments: []Attachment{{"b", "b.json"}}},
	} {
		lab.Provenance = provenance
		run, err := lab.Sweep(t.Context(), sweep)
		wantError(t, "sweep", err, want)
		if run.Status != result.Failed {
			t.Errorf("%s: got the status %q, want failed", want, run.Status)
		}
	}
}

// onRound is a Progress that acts after each round.
type onRound struct {
	silence
	do func()
}

func (p onRound) Finished(*result.Run, result.Round) { p.do() }

func TestRunKeepsItsRoundsHoweverItEnds(t *testing.T) {
	for _, want := range []result.Status{result.Interrupted, result.Failed} {
		server, subject := simulate(t, nil)
		ctx, interrupt := context.WithCancel(t.Context())
		end := func() { server.Close() }
		if want == result.Interrupted {
			end = interrupt
		}
		run, err := Lab{Progress: onRound{do: end}}.Sweep(ctx, Sweep{Subject: subject, Plan: small(Plan{})})
		interrupt()
		if err == nil || run.Status != want || len(run.Rounds) != 1 {
			t.Errorf("got %v, %q and %d rounds; want an error, %q and 1", err, run.Status, len(run.Rounds), want)
		}
	}
}

func TestSecondMeasurementOfAServerIsRefused(t *testing.T) {
	_, subject := simulate(t, nil)
	lab, sweep := Lab{LockDir: t.TempDir()}, Sweep{Subject: subject, Plan: small(Plan{Concurrency: []int{1}})}
	first := lab
	var second error
	first.Progress = onRound{do: func() { _, second = lab.Sweep(t.Context(), sweep) }}
	mustSweep(t, first, sweep)
	wantError(t, "during the first", second, "another measurement is loading localhost:")
	mustSweep(t, lab, sweep)
}

func TestOnlyServerOnThePortsIsFound(t *testing.T) {
	var ports []int
	for range 2 {
		server, _ := simulate(t, nil)
		address, _ := url.Parse(server.URL())
		port, _ := strconv.Atoi(address.Port())
		ports = append(ports, port)
	}
	run := mustSweep(t, Lab{Ports: ports[:1]}, Sweep{Plan: small(Plan{})})
	if want := "http://" + net.JoinHostPort("127.0.0.1", strconv.Itoa(ports[0])); run.Config.BaseURL != want {
		t.Errorf("got %s, want %s", run.Config.BaseURL, want)
	}
	_, err := Lab{Ports: ports}.Sweep(t.Context(), Sweep{})
	wantError(t, "two servers", err, "choose one with BaseURL")
	_, err = Lab{Ports: []int{-1}}.Sweep(t.Context(), Sweep{})
	wantError(t, "no port", err, "port -1 is not")
}

func TestABRecordsThatItsSidesAreOneServer(t *testing.T) {
	_, subject := simulate(t, nil)
	ab := AB{A: subject, B: subject, Plan: small(Plan{Concurrency: []int{1}}), Budget: time.Hour}
	_, err := Lab{}.AB(t.Context(), ab, nil)
	wantError(t, "no rule", err, "needs a stop rule")
	runs, err := Lab{}.AB(t.Context(), ab, needing(1, 2))
	if err != nil {
		t.Fatal(err)
	}
	for _, run := range runs {
		if pair := run.Pair; run.Label != pair.Side || pair.Shared != "server" || len(run.Rounds) != 2 {
			t.Errorf("got %q with %+v and %d rounds, want its side's name, a shared server and 2",
				run.Label, pair, len(run.Rounds))
		}
	}
}

func TestChecksJudgeAnswersLimitsAndAborts(t *testing.T) {
	_, subject := simulate(t, func(c *sim.Config) { c.As, c.Context, c.Slots = "llama", 4096, 2 })
	run, err := Lab{}.Check(t.Context(), Check{
		Subject: subject, InputTokens: 1024, Warmup: 1, Cases: []prompt.Case{{Name: "own", Prompt: "hi", Expect: "?"}},
	})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, check := range run.Checks {
		got = append(got, check.Name+" "+string(check.Outcome))
	}
	// The simulator's words are random, so it answers nothing right.
	wantEqual(t, "checks", got, []string{"answer fail", "retrieval fail", "own fail", "context pass", "abort pass"})
}

func TestShardThatWouldSendNothingIsRefused(t *testing.T) {
	_, subject := simulate(t, nil)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute) // a round with no count would never end
	defer cancel()
	trace := writeFile(t, `{"timestamp": 0, "input_length": 60, "output_length": 2}`)
	for want, plan := range map[string]Plan{
		"count of 10 cannot be shared": {Rate: []float64{1}},
		"trace of 1 requests cannot":   {Trace: trace},
	} {
		_, err := Lab{}.Sweep(ctx, Sweep{Subject: subject, Plan: plan, Shard: &result.Shard{Index: 10, Count: 11}})
		wantError(t, "the last of 11 shards", err, want)
	}
}
