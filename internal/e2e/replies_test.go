//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"screen/result"
)

func TestBlankRepliesAreFailures(t *testing.T) {
	eachDialect(t, func(u *user, d dialect) {
		u.mock(d, func(x *exchange) {
			if x.nth%3 > 0 {
				x.chunks(4, 0)
			}
			x.end(4)
		})
		if round := u.round(d.load(1, 6)); round.NErrors != 2 || !strings.Contains(round.Errors[0], "blank") {
			u.Errorf("got the errors %q, want 2 blank replies", round.Errors)
		}
	})
}

func TestITLLeavesOutAnEmptyTailAndALateFinish(t *testing.T) {
	eachDialect(t, func(u *user, d dialect) {
		u.mock(d, func(x *exchange) {
			x.chunks(2, 50*time.Millisecond)
			x.event(x.empty)
			x.event(x.empty)
			time.Sleep(100 * time.Millisecond)
			x.end(4)
		})
		round := u.round(d.load(1, 1))
		gap := round.Values[result.GapP50]
		u.within(round, result.ITLP50, 0.99*gap, 1.01*gap)
	})
}

func TestITLBesideASummaryOfReasoningIsThatOfTheAnswer(t *testing.T) {
	u := parallelUser(t)
	u.mock(chat, func(x *exchange) {
		x.event(`{"choices":[{"delta":{"reasoning_content":"Summary."}}]}`)
		time.Sleep(time.Second)
		x.chunks(6, 20*time.Millisecond)
		x.event(`{"choices":[],"usage":{"completion_tokens":506,"completion_tokens_details":{"reasoning_tokens":500}}}`)
		x.event("[DONE]")
	})
	u.sh("screen --label x --repeat 1" + chat.load(1, 1)).exits(0)
	if itl := u.saved("x").Rounds[0].Requests[0].ITL; itl == nil {
		t.Error("got no ITL, want about 20 ms")
	} else if *itl < 10 || *itl > 150 {
		t.Errorf("got an ITL of %v ms, want about 20", *itl)
	}
}

func TestBatchInWavesHasNoRates(t *testing.T) {
	u := parallelUser(t)
	u.mock(completions, func(x *exchange) {
		order := []int{0, 1, 0, 1}
		if x.nth == 1 {
			order = []int{0, 0, 1, 1}
		}
		for _, index := range order {
			x.event(fmt.Sprintf(`{"choices":[{"index":%d,"text":"a"}]}`, index))
			time.Sleep(100 * time.Millisecond)
		}
		x.event(`{"choices":[],"usage":{"prompt_tokens":20,"completion_tokens":4}}`)
		x.event("[DONE]")
	})
	u.sh("screen --label x --batch 2 --prompt hi --warmup 0 --output-tokens 2 --repeat 2 --cost-per-hour 1").
		exits(0).says("ran in waves")
	run := u.saved("x")
	rates := []result.MetricName{
		result.BatchInput, result.BatchOutput, result.BatchOverall, result.InputCost, result.OutputCost,
	}
	for i, round := range []result.Round{run.Rounds[0], run.Rounds[1], result.Pool(run.Rounds)} {
		u.atLeast(round, result.LastTTFT, 99)
		for _, name := range rates {
			if value, measured := round.Values[name]; measured != (i == 0) {
				t.Errorf("round %d (2 is the pool): %s is %v, want it only in round 0", i, name, value)
			}
		}
	}
}

func TestPausedClientIsStarvedAndNotTimedOut(t *testing.T) {
	u := parallelUser(t)
	begun, resumed := make(chan struct{}, 2), make(chan struct{})
	u.mock(chat, func(x *exchange) {
		x.chunks(x.nth, 0)
		begun <- struct{}{}
		<-resumed
		x.answer()
	})
	j := u.start("exec screen --label x --repeat 1 --timeout 2 --idle-timeout 2" + chat.load(2, 2))
	<-begun
	<-begun
	time.Sleep(50 * time.Millisecond)
	_ = j.cmd.Process.Signal(syscall.SIGSTOP)
	time.Sleep(2500 * time.Millisecond)
	_ = j.cmd.Process.Signal(syscall.SIGCONT)
	time.Sleep(100 * time.Millisecond)
	close(resumed)
	j.wait().exits(0)
	if round := u.saved("x").Rounds[0]; round.NErrors > 0 || !strings.Contains(round.Starved, "paused") {
		t.Errorf("errors %q, starved %q; want none, and a mark for the pause", round.Errors, round.Starved)
	}
}

func TestFramingOfTheBody(t *testing.T) {
	body := chat.framedChunk("a") + fmt.Sprintf(sse, fmt.Sprintf(chat.finish, 1, 1))
	length := func(extra int) string { return fmt.Sprintf("Content-Length: %d\r\n", len(body)+extra) }
	const identity = "Transfer-Encoding: identity\r\n"
	u := parallelUser(t)
	for headers, failure := range map[string]string{
		length(0) + length(0): "",
		identity:              "",
		identity + length(0):  "",
		length(0) + length(1): "not one number",
		length(100):           "shorter than its Content-Length",
	} {
		u.mock(chat, func(x *exchange) {
			conn, _, _ := http.NewResponseController(x).Hijack()
			defer conn.Close()
			fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\n%s\r\n%s", headers, body)
		})
		if j := u.sh("screen --repeat 1" + chat.load(1, 2)); failure == "" {
			j.exits(0)
		} else {
			j.exits(2).says(failure)
		}
	}
}

func TestOversizedEventsFitInLittleMemory(t *testing.T) {
	if runtime.GOOS != "linux" || raceDetecting() {
		t.Skip("the limit is one on the address space of an ordinary Linux program")
	}
	u, megabyte := newUser(t), strings.Repeat("x", 1<<20)
	u.mock(chat, func(x *exchange) { x.raw("data: "); repeatForever(x, megabyte, 0) })
	// The runtime reserves address space for each thread, whatever the events are.
	u.sh("ulimit -v 2000000; GOMAXPROCS=2 screen --repeat 1"+chat.load(8, 8)).exits(2).
		says("with no output in it").omits("out of memory", "goroutine")
}

func TestLlamaServerSurvivesASchema(t *testing.T) {
	u := newUser(t)
	u.llama()
	const schema = `{"type":"boolean"}`
	for api, body := range map[string]string{
		"chat":  `{"response_format":{"type":"json_schema","json_schema":{"schema":` + schema + `}}}`,
		"llama": `{"json_schema":` + schema + `}`,
	} {
		round := u.round("-c 1 -n 2 --input-tokens 64 --output-tokens 64 --api " + api + " --extra-body '" + body + "'")
		if round.NOK != 2 || round.Tally.Short > 0 {
			t.Errorf("%s: errors %q, %d short; want none of either", api, round.Errors, round.Tally.Short)
		}
	}
}
