//go:build linux

package main

import (
	"fmt"
	"time"

	"screen/internal/sim"
)

// inputTokens is small, so that a client's cost is that of its streams.
const inputTokens = 64

// A load is a closed loop against one set-up of a server.
type load struct {
	label string
	// With no streams, the load is screen's default sweep.
	streams, requests, tokens int
	step                      time.Duration
	// api and as are the client's --api and the simulator's --as, where they are not chat and vllm.
	api, as            string
	incremental, https bool
	busyLoops          int
	// phase is the simulator's --phase, and burst its --tokens-per-step.
	phase    string
	burst    int
	realVLLM bool
}

// A scenario is one table: a row for each load and each client that can run it.
type scenario struct {
	name, title string
	loads       []load
	columns     []column
	// only names the clients to run; none means all.
	only []string
}

func (s scenario) String() string { return s.name }

const ms = time.Millisecond

var (
	streamColumns = []column{cpuPerChunk, gapP50Error, gapP99Error, ttftError, peakMemory, failed, trueGapP99, simCPU}
	screenOnly    = []string{screenName}
)

// Streams end and restart in waves, and a wave of 1,024 makes the simulator late for a gap or two of each.
// They are long, so that such gaps stay well under 1% of all.
var scenarios = []scenario{
	{
		name: "servers", title: "1,024 streams from servers that write differently",
		only:    []string{screenName, peerName, floorName},
		columns: append([]column{shareOfPeer}, streamColumns...),
		loads: []load{
			{label: "in step", streams: 1024, requests: 2048, tokens: 300, step: 20 * ms, phase: sim.SamePhase},
			{label: "spread evenly", streams: 1024, requests: 2048, tokens: 300, step: 20 * ms, phase: sim.SpreadPhase},
			{label: "in bursts", streams: 1024, requests: 2048, tokens: 300, step: 80 * ms, burst: 4},
			{label: "vLLM", streams: 1024, requests: 2048, tokens: 150, realVLLM: true},
		},
	},
	{
		name: "rates", title: "The highest rate", only: screenOnly,
		columns: []column{chunkRate, clientCPU, trueGapP50, gapP50Error, gapP99Error, ttftError, starved, simCPU},
		loads: []load{
			rateLoad(20*ms, 0), rateLoad(14*ms, 0), rateLoad(10*ms, 0), rateLoad(7*ms, 0), rateLoad(10*ms, 1),
		},
	},
	{
		name: "streams", title: "1,024 streams at 50 chunks/s", columns: streamColumns,
		loads: []load{{streams: 1024, requests: 3072, tokens: 400, step: 20 * ms}},
	},
	{
		name: "fast", title: "256 streams at 100 chunks/s", columns: streamColumns,
		loads: []load{{streams: 256, requests: 768, tokens: 256, step: 10 * ms}},
	},
	{
		name: "busy", title: "8 streams at 100 chunks/s, three busy loops on the client's core",
		columns: []column{gapP50Error, gapP99Error, ttftError, failed, trueGapP99},
		loads:   []load{{streams: 8, requests: 24, tokens: 256, step: 10 * ms, busyLoops: 3}},
	},
	{
		name: "slow", title: "10,000 streams at 1 chunk/s",
		columns: append([]column{peakStreams}, streamColumns...),
		loads:   []load{{streams: 10000, requests: 10000, tokens: 20, step: time.Second}},
	},
	{
		name: "memory", title: "Memory over time, 256 streams", only: screenOnly,
		columns: []column{peakMemory, memoryGrowth, failed},
		loads: []load{
			{label: "2,048 requests of 64 chunks", streams: 256, requests: 2048, tokens: 64, step: 5 * ms},
			{label: "ten times the chunks", streams: 256, requests: 2048, tokens: 640, step: 5 * ms},
			{label: "ten times the requests", streams: 256, requests: 20480, tokens: 64, step: 5 * ms},
		},
	},
	{
		name: "apis", title: "Every API, 512 streams at 50 chunks/s", columns: streamColumns, only: screenOnly,
		loads: []load{
			apiLoad("chat", "vllm", false), apiLoad("completions", "vllm", false), apiLoad("llama", "llama", false),
			apiLoad("sglang", "sglang", false), apiLoad("sglang", "sglang", true), apiLoad("ollama", "ollama", false),
		},
	},
	{
		name: "https", title: "HTTPS, 1,024 streams at 50 chunks/s", columns: streamColumns,
		only:  []string{screenName, baselineName},
		loads: []load{{streams: 1024, requests: 3072, tokens: 400, step: 20 * ms, https: true}},
	},
	{
		name: "short", title: "One-token requests, 64 at a time",
		columns: []column{requestRate, cpuPerRequest, peakMemory, failed, simCPU},
		loads:   []load{{streams: 64, requests: 20000, tokens: 1}},
	},
	{
		name: "start", title: "Start-up", columns: []column{firstRequest, peakMemory, failed},
		loads: []load{load{}.minimal()},
	},
	{
		name: "sweep", title: "The default sweep without warm-up, 500 tokens/s a stream", only: screenOnly,
		columns: []column{outsideRounds, firstRequest, peakMemory},
		loads:   []load{{step: 2 * ms}},
	},
}

func apiLoad(api, as string, incremental bool) load {
	label := api
	if incremental {
		label += ", incremental"
	}
	return load{
		label: label, api: api, as: as, incremental: incremental,
		streams: 512, requests: 1536, tokens: 128, step: 20 * ms,
	}
}

func rateLoad(step time.Duration, busyLoops int) load {
	return load{
		label: fmt.Sprintf("steps of %v, %d busy loops", step, busyLoops), phase: sim.SpreadPhase,
		streams: 1024, requests: 1024, tokens: 400, step: step, busyLoops: busyLoops,
	}
}

// minimal is the least work of l's kind, which shows a client's cost of starting.
func (l load) minimal() load {
	l.streams, l.requests, l.tokens, l.step = 1, 1, 2, ms
	return l
}

func (l load) shrunk(by int) load {
	l.streams, l.requests = (l.streams+by-1)/by, (l.requests+by-1)/by
	return l
}
