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
	if !round.Overloaded {
		t.Error("not marked as overloaded")
	}

	round = u.round(flags + "--duration 500ms --slo ttft:1m")
	if unsent := int(round.Tally.Unsent); !round.Overloaded || unsent+round.NRequests != 25 || round.NRequests > 6 {
		t.Errorf("%d sent, %d unsent", round.NRequests, unsent)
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
		t.Error(a, b, other)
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

	u.stage(chat, func(p *play) {
		if p.nth%2 == 0 {
			p.answer()
		}
	})
	u.sh("screen --label half --repeat 1 --require 'ttft_ms_p95<60000'" + chat.bare(1, 4)).exits(1).says("2 of 4 requests failed")
	u.sh("screen report half --require 'error_rate<=50%'").exits(0)
	u.simulate(nil)
	u.sh("screen --repeat 1 --require 'error_rate<=0'" + small + "--input-tokens 64,1m").exits(1).says("the cell was skipped")
}

func TestConversationsReplayTurnByTurn(t *testing.T) {
	u := parallelUser(t)
	server := u.stage(chat, (*play).answer)
	u.write("chats.json", `[{"conversations":[{"from":"human","value":"one"},{"from":"gpt","value":"x"},{"from":"human","value":"two"},{"from":"gpt","value":"y"},{"from":"human","value":"three"}]}]`)
	round := u.round("--dataset chats.json --turns 2 -c 1 -n 2 --output-tokens 4")
	last := server.seen()[len(server.seen())-1].body.Get("messages.#.content").Array()
	if round.NOK != 4 || len(last) != 3 || !strings.HasSuffix(last[0].Str, "one") || last[1].Str != " w1. w2. w3. w4." || last[2].Str != "two" {
		t.Errorf("%d ok; last request %v", round.NOK, last)
	}
}

func TestLengthRanges(t *testing.T) {
	u := parallelUser(t)
	u.simulate(nil)
	inputs, outputs := map[int]bool{}, map[int]bool{}
	for _, r := range u.round("-c 4 -n 16 --input-tokens 256-2k --output-tokens 2-9").Requests {
		if inputs[*r.PromptTokens], outputs[*r.OutputTokens] = true, true; *r.PromptTokens < 240 || *r.PromptTokens > 2100 || *r.OutputTokens > 9 || *r.OutputTokens < 2 {
			t.Errorf("%d in, %d out", *r.PromptTokens, *r.OutputTokens)
		}
	}
	if len(inputs) < 8 || len(outputs) < 3 {
		t.Error(inputs, outputs)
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
	u := newUser(t)
	// A request that has to queue waits at least 400 ms.
	u.simulate(func(c *sim.Config) { c.Slots, c.Step = 3, 100*time.Millisecond })
	const flags = "screen search --label x --repeat 1 --attainment 90% --warmup 0 --input-tokens 64 --output-tokens 5 "
	u.sh(flags + "--slo ttft:300ms").exits(0)
	if run := u.saved("x"); int(run.Search.Highest.Load.LevelOf(result.ClosedLoop)) != 3 || int(run.Search.Missed.Load.LevelOf(result.ClosedLoop)) != 4 {
		t.Errorf("%+v to %+v", run.Search.Highest, run.Search.Missed)
	}
	u.sh(flags + "--slo itl:1ms").exits(1)
}

func TestShardsMerge(t *testing.T) {
	u := newUser(t)
	server := u.simulate(func(c *sim.Config) { c.Step = 20 * time.Millisecond })
	u.sh(fmt.Sprintf(`for i in 0 1 2; do
		SLURM_PROCID=$i screen --shard 3 --start-at %d --duration 1s --repeat 1 --warmup 0 --label all --out shards/$i.jsonl -c 8 --input-tokens 64 --output-tokens 5 &
		done; wait`, time.Now().Unix()+3))
	merged, err := runfile.Read(&u.sh("screen report shards --format json").stdout, "merged", runfile.RoundsOnly)
	if err != nil {
		t.Fatal(err)
	}
	round, truth := merged[0].Rounds[0], server.Truth()
	if round.NOK != truth.Requests || round.Histograms.ChunkGap.Count() != int64(4*truth.Requests) || truth.PeakRunning != 8 || truth.CachedTokens > 0 {
		t.Errorf("%d ok, %d gaps; %+v", round.NOK, round.Histograms.ChunkGap.Count(), truth)
	}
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
			t.Errorf("starved %q, buffered %t, tally %+v", round.Starved, round.Buffered, round.Tally)
		}
	}
	u.sh("screen diff A B --allow-inconclusive").exits(2).says("starved")
}
