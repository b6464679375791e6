//go:build unix

package e2e

import (
	"fmt"
	"math"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"screen/internal/sim"
	"screen/result"
	"screen/runfile"
)

func TestLatencyCountsFromTheSchedule(t *testing.T) {
	u := parallelUser(t)
	u.simulate(func(c *sim.Config) { c.FirstToken = 100 * time.Millisecond })
	const flags = "--rate 50 --arrival constant --max-inflight 1 --input-tokens 64 --output-tokens 1 "
	round := u.round(flags + "-n 12")
	for i, request := range round.Requests {
		if least := float64(100 + 80*i); *request.TTFT < least-1 {
			t.Errorf("request %d has TTFT %v, want at least %v", i, *request.TTFT, least)
		}
	}
	equal(u, "a round of 12 requests is overloaded", round.Overloaded, true)

	round = u.round(flags + "--duration 500ms --slo ttft:1m")
	equal(u, "a round of 500 ms is overloaded", round.Overloaded, true)
	if unsent := int(round.Tally.Unsent); unsent+round.NRequests != 25 || round.NRequests > 6 {
		t.Errorf("got %d sent and %d unsent, want 25 in all and at most 6 sent", round.NRequests, unsent)
	}
	u.within(round, result.Attainment, 0.01, 6.0/25)
}

func TestArrivalsAreSeeded(t *testing.T) {
	u := parallelUser(t)
	u.simulate(nil)
	schedule := func(flags string) (starts [6]float64) {
		for _, request := range u.round("--rate 600/m -n 6 --input-tokens 64 --output-tokens 1 " + flags).Requests {
			starts[request.Index] = request.Start
		}
		return starts
	}
	distance := func(a, b [6]float64) (worst float64) {
		for i := range a {
			worst = max(worst, math.Abs(a[i]-b[i]))
		}
		return worst
	}
	a, b, other := schedule(""), schedule(""), schedule("--seed 5 --arrival gamma:0.5")
	if distance(a, b) >= distance(a, other) {
		t.Errorf("one seed gave the starts %v and %v, and another %v; want the first two the closer", a, b, other)
	}
}

func TestDurationAndSteadyThroughput(t *testing.T) {
	u := parallelUser(t)
	u.simulate(nil)
	round := u.round(small + "--duration 1s --slo e2e:1m")
	u.atLeast(round, result.Wall, 0.95)
	u.within(round, result.Attainment, 1, 1)
	u.within(round, result.SteadyThroughput, round.Values[result.Throughput]*0.7, round.Values[result.Throughput]*1.3)
}

func TestThresholds(t *testing.T) {
	u := parallelUser(t)
	u.simulate(func(c *sim.Config) { c.Step, c.FirstToken = 20*time.Millisecond, 50*time.Millisecond })
	u.sh("screen --label x --repeat 3 --require 'ttft_ms_p95<10'" + steady).exits(1).says("fail")
	u.sh("screen report x --require 'tpot_ms_p50>1' --require 'error_rate<=0%'").exits(0)
	u.sh("screen report x --require 'spec_accept_rate>0'").exits(1).says("not measured")

	u.mock(chat, func(x *exchange) {
		if x.nth%2 == 0 {
			x.answer()
		}
	})
	u.sh("screen --label half --repeat 1 --require 'ttft_ms_p95<60000'" + chat.load(1, 4)).
		exits(1).says("2 of 4 requests failed")
	u.sh("screen report half --require 'error_rate<=50%'").exits(0)
	u.simulate(nil)
	u.sh("screen --repeat 1 --require 'error_rate<=0'" + small + "--input-tokens 64,1m").
		exits(1).says("the cell was skipped")
}

func TestConversationsReplayTurnByTurn(t *testing.T) {
	u := parallelUser(t)
	server := u.mock(chat, (*exchange).answer)
	u.write("chats.json", `[{"conversations":[{"from":"human","value":"one"},{"from":"gpt","value":"x"},`+
		`{"from":"human","value":"two"},{"from":"gpt","value":"y"},{"from":"human","value":"three"}]}]`)
	u.succeeded(u.round("--dataset chats.json --turns 2 -c 1 -n 2 --output-tokens 4"), 4)
	const reply = " w1. w2. w3. w4."
	last := server.last().body.Get("messages.#.content").Array()
	if len(last) != 3 || !strings.HasSuffix(last[0].Str, "one") || last[1].Str != reply || last[2].Str != "two" {
		t.Errorf("the last request holds %v, want a tagged one, the server's own %q, and two", last, reply)
	}
}

func TestLengthRanges(t *testing.T) {
	u := parallelUser(t)
	u.simulate(nil)
	inputs, outputs := map[int]bool{}, map[int]bool{}
	for _, r := range u.round("-c 4 -n 16 --input-tokens 256-2k --output-tokens 2-9").Requests {
		in, out := *r.PromptTokens, *r.OutputTokens
		inputs[in], outputs[out] = true, true
		if in < 240 || in > 2100 || out < 2 || out > 9 {
			t.Errorf("got %d tokens in and %d out, want 240 to 2100 and 2 to 9", in, out)
		}
	}
	if len(inputs) < 8 || len(outputs) < 3 {
		t.Errorf("got the input lengths %v and the output lengths %v, want at least 8 and 3", inputs, outputs)
	}
}

const trace = `{"timestamp":0,"input_length":1100,"output_length":3,"hash_ids":[1,2,3]}
{"timestamp":3000,"input_length":1100,"output_length":5,"hash_ids":[1,2,4]}
`

func TestTraceSharesBlocksWithinARound(t *testing.T) {
	u := parallelUser(t)
	u.simulate(as("llama"))
	u.write("trace.jsonl", trace)
	u.sh("screen --label x --trace trace.jsonl --speed 10 --repeat 2").exits(0)
	for _, round := range u.saved("x").Rounds {
		u.within(round, result.CacheHitRate, 0.42, 0.5)
		u.within(round, result.OutputTokens, 4, 4)
		u.atLeast(round, result.Wall, 0.3)
	}
}

func TestSearchFindsTheSlots(t *testing.T) {
	slow(t)
	u := newUser(t)
	// A request that has to queue waits at least 400 ms.
	u.simulate(func(c *sim.Config) { c.Slots, c.Step = 3, 100*time.Millisecond })
	const flags = "screen search --label x --repeat 1 --attainment 90% --warmup 0 --input-tokens 64 --output-tokens 5 "
	u.sh(flags + "--slo ttft:300ms").exits(0)
	search := u.saved("x").Search
	equal(u, "the highest load that met the SLO", search.Highest.Load, result.Concurrency(3))
	equal(u, "the lowest load that missed it", search.Missed.Load, result.Concurrency(4))
	u.sh(flags + "--slo itl:1ms").exits(1)
}

func TestShardsMerge(t *testing.T) {
	u := newUser(t)
	server := u.simulate(func(c *sim.Config) { c.Step = 20 * time.Millisecond })
	u.sh(fmt.Sprintf(`for i in 0 1 2; do
		SLURM_PROCID=$i screen --shard 3 --start-at %d --duration 1s --repeat 1 --warmup 0 --label all \
			--out shards/$i.jsonl -c 8 --input-tokens 64 --output-tokens 5 &
		done; wait`, time.Now().Unix()+3))
	summary := &u.sh("screen report shards --format json").stdout
	merged, err := runfile.NewReader(runfile.RoundsOnly).Read(summary, "merged")
	if err != nil {
		t.Fatal(err)
	}
	round, truth := merged[0].Rounds[0], server.Truth()
	u.succeeded(round, truth.Requests)
	equal(u, "gaps", round.Histograms.ChunkGap.Count(), int64(4*truth.Requests))
	equal(u, "the most requests at once", truth.PeakRunning, 8)
	equal(u, "tokens from the cache", truth.CachedTokens, 0)
	u.sh("screen report all").says("merged from 3 shards")
	u.sh("screen report shards/0.jsonl shards/2.jsonl").exits(2).says("shard 1/3 is missing")
	u.sh("screen report shards shards/2.jsonl").exits(2).says("shard 2/3 is doubled")
}

func TestStarvedClientIsMarkedAndNotJudged(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only kernel stamps show late reads")
	}
	u := newUser(t)
	u.simulate(func(c *sim.Config) { c.Step = 10 * time.Millisecond })
	const sweep = "exec screen --repeat 2 -c 4 -n 4 --warmup 0 --input-tokens 64 --output-tokens 60 --label "
	u.sh(sweep + "A").exits(0)
	j := u.start(sweep + "B")
	go func() {
		for j.cmd.Process.Signal(syscall.SIGSTOP) == nil {
			time.Sleep(100 * time.Millisecond)
			_ = j.cmd.Process.Signal(syscall.SIGCONT)
			time.Sleep(20 * time.Millisecond)
		}
	}()
	j.wait().exits(0).says("starved")
	for _, round := range u.saved("B").Rounds {
		if round.Starved == "" || round.Buffered {
			t.Errorf("got starved %q and buffered %t, want starved alone; tally %+v",
				round.Starved, round.Buffered, round.Tally)
		}
	}
	u.sh("screen diff A B --allow-inconclusive").exits(2).says("starved")
}
