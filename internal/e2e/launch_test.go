//go:build unix

package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"screen/bench/launch"
	"screen/internal/sim"
	"screen/result"
)

func listening(url string) bool { return launch.Listening(strings.TrimPrefix(url, "http://")) }

func TestSingleRequestWithProvenance(t *testing.T) {
	u := parallelUser(t)
	u.write("model", "weights")
	j := u.sh(fmt.Sprintf(`git init -qb tuning && git add model &&
		git -c user.name=x -c user.email=x@example.com commit -qm x && echo >> model
		screen --api sglang --prompt '请介绍深圳' -c 1 -n 1 --repeat 1 --warmup 0 --output-tokens 6 --show-output \
		--serve 'sleep 0.2; screen sim --as sglang --port {port} --truth-file truth.json; true' --pin model=%x \
		--before 'echo checking devices' --after 'grep -c prompt_tokens_mean "$1"; test "$1" = "$SCREEN_RUN_FILE"' \
		--attach truth=truth.json`, sha256.Sum256([]byte("weights\n")))).exits(0)
	run := u.saved("tuning")
	request := run.Rounds[0].Requests[0]
	if request.Output == "" || !strings.Contains(j.stderr.String(), request.Output) {
		t.Errorf("the saved output is %q, want some text that is on stderr too\n%s", request.Output, j)
	}
	equal(u, "output IDs", len(request.OutputIDs), 6)
	equal(u, "the round's notes", fmt.Sprint(run.Rounds[0].Notes), "[]")
	if !strings.HasPrefix(j.stdout.String(), `{"type":"run"`) || strings.Contains(j.stdout.String(), "\nchecking") {
		t.Errorf("want only the log on stdout\n%s", j)
	}
	if !run.Git.Dirty || len(run.Git.Commit) < 40 {
		t.Errorf("git is recorded as %+v, want a whole commit ID and a dirty tree", run.Git)
	}
	if got := run.Launches[0].StartupS; got < 0.2 {
		t.Errorf("the start-up took %v s, want at least 0.2", got)
	}
	// The attachment is one JSON value only if the server had one request.
	if got := string(run.Attachments["truth"]); !strings.Contains(got, `"output_tokens":6`) {
		t.Errorf("the attachment is %s, want 6 output tokens in it", got)
	}
	equal(u, "the server is still listening", listening(run.Config.BaseURL), false)
}

func TestLiteralPromptIsTaggedUnlessItIsAlone(t *testing.T) {
	u := parallelUser(t)
	for flags, tagged := range map[string]bool{
		chat.load(1, 1): false, chat.load(1, 2): true, chat.load(1, 2) + "--no-tag": false,
	} {
		server := u.mock(chat, (*exchange).answer)
		u.round(flags)
		if sent := server.seen()[0].prompt(); (sent != "hello") != tagged {
			t.Errorf("%s: sent %q; want a tag: %t", flags, sent, tagged)
		}
	}
}

func TestProvenanceFailsTheRun(t *testing.T) {
	u := parallelUser(t)
	u.simulate(nil)
	u.sh("echo {} > old.json; touch -t 202001010000 old.json").exits(0)
	for flags, cause := range map[string]string{
		"--pin old.json=" + strings.Repeat("0", 64): "SHA-256",
		"--before false":      "--before",
		"--after false":       "--after",
		"--attach s=old.json": "older",
	} {
		u.sh("screen --label x --repeat 1" + small + flags).exits(2).says(cause)
		equal(u, "the status after "+flags, u.saved("x").Status, result.Failed)
	}
}

func TestLaunchFailures(t *testing.T) {
	u := parallelUser(t)
	u.sh("screen --serve 'echo CUDA out of memory >&2; exit 7 # {port}'").
		exits(2).says("| CUDA out of memory", "exit status 7")
	u.sh("screen --startup-timeout 0.3 --serve 'echo $$ > pid; exec sleep 100 # {port}'").
		exits(2).says("--startup-timeout")
	u.sh("kill -0 $(cat pid)").exits(1)
	u.sh("SCREEN_BASE_URL= screen --serve 'sleep 1'").refuses("{port}")

	const serve = "'echo $$ > pid; echo last words; exec screen sim --step 1ms --port {port}'"
	j := u.start("screen --repeat 100000 --serve " + serve + small)
	u.awaitRounds(1)
	u.sh("screen --serve 'sleep 1 # {port}'").refuses("launching servers")
	u.sh("kill -9 $(cat pid)").exits(0)
	j.wait().exits(2).says("| last words", "killed")
}

// steady is a workload for simulators with long steps, which keep a busy machine from starving the client.
const steady = " --concurrency 2 --num-requests 2 --input-tokens 64 --output-tokens 5 "

func TestABByURL(t *testing.T) {
	u := soleUser(t)
	step := func(d time.Duration) func(*sim.Config) {
		return func(c *sim.Config) { c.Step, c.FirstToken = d, 40*time.Millisecond }
	}
	fast, slow := u.simulate(step(20*time.Millisecond)), u.simulate(step(40*time.Millisecond))
	u.sh("screen ab --out both.jsonl --a " + fast.URL() + " --b " + slow.URL() + steady).exits(1).says("REGRESSION")
	u.sh("screen diff A B").exits(1).says("paired rounds")
	u.sh("screen diff both.jsonl").exits(1)
	a, b := u.saved("A").Rounds, u.saved("B").Rounds
	for i := range a {
		apart, shorter := a[i].Start.Sub(b[i].Start).Abs().Seconds(), min(a[i].Tally.WallS, b[i].Tally.WallS)
		if apart < shorter {
			t.Errorf("the rounds of pair %d began %v s apart, want at least the %v s that one took", i, apart, shorter)
		}
	}

	u.sh("screen ab --margin 30% --label undo --a " + slow.URL() + " --b " + fast.URL() + steady).exits(0).says("PASS")
	u.sh("screen diff undo-A undo-B").exits(0)

	fast.ResetTruth()
	u.sh("screen ab --budget 0.1 --a " + fast.URL() + ` --b-extra-body '{"top_k":1}'` + steady).
		exits(3).says("cannot yield a verdict")
	equal(u, "tokens from the cache of a server that is both sides", fast.Truth().CachedTokens, 0)
	equal(u, "A's rounds", len(u.saved("A").Rounds), 1)
}

func TestABCallsADyingBARegression(t *testing.T) {
	u := parallelUser(t)
	a := u.mock(chat, (*exchange).answer)
	var b *mockServer
	b = newMockServer(chat, func(x *exchange) {
		if x.nth == 9 {
			b.Listener.Close()
			panic(http.ErrAbortHandler)
		}
		x.answer()
	})
	b.Start()
	defer b.Close()
	u.sh("screen ab --a "+a.URL+" --b "+b.URL+chat.load(1, 4)).exits(1).says("went away", "REGRESSION")
	u.sh("screen diff A B").exits(1)
}

func TestABByCommandKeepsOneServerAlive(t *testing.T) {
	u := newUser(t)
	// The folder stands for a GPU that holds one server.
	const serve = `'mkdir gpu || exit 1; trap "rmdir gpu" EXIT TERM; ` +
		`screen sim --port {port} --first-token 40ms --step `
	u.sh("screen ab --repeat 2 --a-cmd " + serve + "20ms' --b-cmd " + serve + "50ms'" + steady).
		exits(1).says("launches")
	u.sh("screen diff A B").exits(1)
	a := u.saved("A")
	if len(a.Launches) < 2 {
		t.Errorf("A was launched %d times, want at least 2", len(a.Launches))
	}
	equal(u, "A is still listening", listening(a.Config.BaseURL), false)
	equal(u, "the sides had the same tags", a.Pair.SameTags, true)
}

func TestChecks(t *testing.T) {
	t.Parallel()
	outcomes := func(u *user) string {
		var text []string
		for _, check := range u.saved("x").Checks {
			text = append(text, check.Name+" "+string(check.Outcome))
		}
		return strings.Join(text, ", ")
	}
	t.Run("a simulator is safe but knows nothing", func(t *testing.T) {
		u := parallelUser(t)
		u.simulate(func(c *sim.Config) { c.Slots, c.Context = 2, 8192 })
		u.sh("screen check --label x --out report.json; code=$?; test -s report.json && exit $code").exits(1)
		equal(u, "the outcomes", outcomes(u), "answer fail, retrieval fail, context pass, abort pass")
	})
	t.Run("a cut prompt", func(t *testing.T) {
		u := parallelUser(t)
		u.simulate(func(c *sim.Config) { c.As, c.Context = "ollama", 2048 })
		u.sh("screen check --only context").exits(1).says("was taken")
		u.sh("screen check --only context --api ollama").exits(0)
	})
	t.Run("own cases", func(t *testing.T) {
		u := parallelUser(t)
		server := u.mock(chat, func(x *exchange) { x.chunk(" Paris\n"); x.end(1) })
		u.write("cases.jsonl", `{"prompt":"a","expect":"Paris"}`+"\n"+`{"prompt":"b","contains":"ari"}`+"\n")
		u.sh("screen check --label x --skip retrieval,abort --cases cases.jsonl --warmup 1 --repeat 3").
			exits(0).says("p95")
		if got := outcomes(u); strings.Count(got, "pass") != 3 || !strings.HasSuffix(got, "context skip") {
			t.Errorf("got %s, want three passes and then context skip", got)
		}
		equal(u, "ignore_eos in a question", server.seen()[3].body.Get("ignore_eos").Raw, "")
	})
	t.Run("slots that stay taken", func(t *testing.T) {
		u := parallelUser(t)
		slots := make(chan struct{}, 2)
		u.mock(chat, func(x *exchange) {
			select {
			case slots <- struct{}{}:
			case <-x.request.Context().Done():
				return
			}
			x.answer()
			if !x.body.Get("ignore_eos").Bool() {
				<-slots
			}
		})
		u.sh("screen check --only abort").exits(1).says("not freed")
	})
	t.Run("a server that hides its slots", func(t *testing.T) {
		u := parallelUser(t)
		u.mock(chat, (*exchange).answer)
		u.sh("screen check --only abort").exits(0).says("abort skip")
	})
	t.Run("a leak", func(t *testing.T) {
		u := parallelUser(t)
		u.mock(chat, func(x *exchange) {
			if x.nth > 5 && !x.body.Get("ignore_eos").Bool() {
				x.chunk("left over")
			}
			x.answer()
		})
		u.sh("screen check --only abort").exits(1).says("answer changed")
	})
	t.Run("a crash on a long prompt", func(t *testing.T) {
		u := parallelUser(t)
		u.mock(chat, func(x *exchange) {
			if len(x.prompt()) > 12000 {
				panic(http.ErrAbortHandler)
			}
			x.answer()
		})
		u.sh("screen check --only context --context 4k").exits(1).says("not refused")
	})
}
