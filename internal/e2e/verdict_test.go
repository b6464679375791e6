//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"
)

const (
	// step is long enough that a busy machine does not starve the client.
	step = 15 * time.Millisecond
	// paced is a load for the mock servers here, with margins that such a machine stays within.
	paced = " --prompt hello --warmup 0 --output-tokens 12 --concurrency 4 --margin 25% "
)

func (x *exchange) healthy() { x.say(12, word) }

func word(i int) string { return fmt.Sprintf(" number%d.", i) }

// say sends n chunks, a step apart, and counts twelve tokens.
func (x *exchange) say(n int, text func(i int) string) {
	x.stream(n, text)
	x.end(12)
}

func (x *exchange) stream(n int, text func(i int) string) {
	time.Sleep(step)
	for i := range n {
		time.Sleep(step)
		x.chunk(text(i))
	}
}

// against runs ab between a healthy server and a scripted one.
func (u *user) against(b func(*exchange), flags string) *job {
	u.Helper()
	urlA, urlB := u.mock(chat, (*exchange).healthy).URL, u.mock(chat, b).URL
	return u.sh("screen ab --a " + urlA + " --b " + urlB + paced + flags)
}

func TestWorseServersDoNotPass(t *testing.T) {
	slow(t)
	t.Parallel()
	for name, e := range map[string]struct {
		b     func(*exchange)
		flags string
		code  int
		says  string
	}{
		"1 request in 7 waits": {func(x *exchange) {
			if x.nth%7 == 6 {
				time.Sleep(500 * time.Millisecond)
			}
			x.healthy()
		}, "--gate aggregate_output_tok_s=off", 1, "TTFT max"},
		"streams end late, and throughput does not show it": {func(x *exchange) {
			x.stream(12, word)
			time.Sleep(250 * time.Millisecond)
			x.end(12)
		}, "--gate aggregate_output_tok_s=off", 1, "end-to-end p50"},
		"every 4th token": {func(x *exchange) {
			x.stream(1, word)
			for _, tokens := range []int{4, 4, 3} {
				time.Sleep(time.Duration(tokens) * step)
				x.chunk((word(x.sent) + word(x.sent+1) + word(x.sent+2) + word(x.sent+3))[:9*tokens])
				x.sent += tokens
			}
			x.end(12)
		}, "", 1, "gap p95"},
		"collapsed output": {func(x *exchange) { x.say(12, func(int) string { return "!" }) }, "", 1, "collapsed"},
		"one sentence over and over": {func(x *exchange) {
			x.say(12, func(int) string { return " The old ferry left the harbour before sunrise." })
		}, "", 1, "looping replies from 0% to 100%"},
		"all reasoning, and no answer": {func(x *exchange) {
			x.text = strings.Replace(x.text, "content", "reasoning_content", 1)
			x.healthy()
		}, "", 1, "unanswered from 0% to 100%"},
		"1 reply in 7 ends at once": {func(x *exchange) {
			if x.nth%7 == 6 {
				x.chunks(1, 0)
				x.end(1)
				return
			}
			x.healthy()
		}, "--budget 10s", 2, "unequal work"},
		"half the tokens, all counted": {func(x *exchange) { x.say(6, word) }, "", 2, "unequal work"},
		"1 request in 9 is refused": {func(x *exchange) {
			if x.nth%9 == 8 {
				x.WriteHeader(http.StatusTooManyRequests)
				return
			}
			x.healthy()
		}, "", 1, "requests failed in B"},
		"a limit in the config is missed": {
			(*exchange).healthy, "--budget 4s --config limits.yaml", 1, "does not meet --require ttft_ms_p50<5",
		},
	} {
		t.Run(name, func(t *testing.T) {
			u := parallelUser(t)
			u.write("limits.yaml", "require: ['ttft_ms_p50<5']\n")
			u.against(e.b, e.flags).exits(e.code).says(e.says)
			u.sh("screen diff A B").exits(e.code).says(e.says)
		})
	}
}

func TestASmallBudgetIsNoExcuse(t *testing.T) {
	u := parallelUser(t)
	slow := func(x *exchange) {
		x.say(12, func(i int) string {
			time.Sleep(5 * step)
			return word(i)
		})
	}
	u.against(slow, "--budget 3s --allow-inconclusive").exits(1).says("REGRESSION")
	u.against((*exchange).healthy, "--budget 0.1 --allow-inconclusive").exits(3).says("forgives noise, but not")
}

func TestBudgetBoundsAHungServer(t *testing.T) {
	slow(t)
	t.Parallel()
	for name, e := range map[string]struct {
		from  int
		flags string
		code  int
		says  string
	}{
		"in its first round": {0, "", 1, "B had not finished a round"},
		"in a later round":   {12, "--budget 10s", 1, "B had not finished a round"},
		"in its warm-up":     {0, "--warmup 1", 2, "had not answered its warm-up"},
	} {
		t.Run(name, func(t *testing.T) {
			u := parallelUser(t)
			u.timeLimit = 90 * time.Second // far less than one request's timeout
			u.against(func(x *exchange) {
				if x.nth >= e.from {
					x.hang()
					return
				}
				x.healthy()
			}, "--budget 2s --allow-inconclusive "+e.flags).exits(e.code).says(e.says)
		})
	}
}

func TestOneServerOnBothSidesIsSaid(t *testing.T) {
	u := parallelUser(t)
	url := u.mock(chat, (*exchange).healthy).URL
	u.sh("screen ab --budget 0.1 --a " + url + " --b " + strings.Replace(url, "127.0.0.1", "localhost", 1) + paced).
		says("A and B are the same server")
	u.sh("screen ab --budget 0.1 --a " + url + ` --b-extra-body '{"top_k":1}'` + paced).
		exits(3).omits("the same server")
	const command = " 'screen sim --port {port}' "
	u.sh("screen ab --budget 0.1 --repeat 1 --a-cmd" + command + "--b-cmd" + command + paced).
		says("A and B are the same command")
}

func TestLimitsAreEnforced(t *testing.T) {
	u := parallelUser(t)
	u.mock(chat, (*exchange).healthy)
	sweep := "screen --repeat 3" + strings.Replace(paced, "--margin 25%", "", 1)
	u.sh(sweep + "--label A --require 'ttft_ms_p99<5000' --format table").
		exits(1).says("a p99 takes 100 requests, and there are")
	u.sh(sweep + "--label A --require 'ttft_ms_p50<5000'").exits(0)
	u.sh(sweep + "--label B --require 'ttft_ms_p50<5' | screen diff A -").exits(1).says("B does not meet --require")
	u.sh("screen diff B A --require 'itl_ms_p50<1'").exits(1).says("B does not meet --require itl_ms_p50<1")
	u.write("limits.yaml", "require: ['ttft_ms_p50<5']\n")
	u.sh("screen search --slo ttft:1s --config limits.yaml").refuses("cannot enforce require")
}

func TestReadOnlyStoreRefusesACandidateByLabel(t *testing.T) {
	u := parallelUser(t)
	u.simulate(nil)
	u.sh("screen --repeat 1 -l A" + small + "&& screen --repeat 1 -l B" + small).exits(0)
	readOnly := `chmod a-w .screen; trap 'chmod u+w .screen' EXIT; `
	if os.Geteuid() == 0 { // root overrides permissions, unless it gives that power up
		u.needs("setpriv")
		readOnly += "setpriv --bounding-set=-dac_override "
	}
	id := u.saved("B").ID
	u.sh(readOnly+"screen diff A B").refuses("read-only", id)
	u.sh(readOnly + "screen diff A " + id).omits("read-only").says("B: B")
}
