package attack

import (
	"context"
	"math"
	"testing"
	"time"

	"go.uber.org/goleak"

	"screen/attack/wire"
	"screen/internal/sim"
	"screen/prompt"
	"screen/redact"
	"screen/result"
	"screen/targets"
)

// plan readies rounds against a simulator whose steps take no time.
func plan(t *testing.T, api string, outputTokens int, adjust func(*sim.Config)) (*Client, Plan, *sim.Server) {
	config := sim.Defaults()
	config.Step, config.FirstToken, config.Prefill, config.Incremental = 0, 0, 0, true
	adjust(&config)
	server, err := sim.Start("127.0.0.1:0", config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.Close() })
	address, _ := targets.ParseAddress(server.URL())
	client, _ := NewClient(address, wire.Options{}, &redact.Secrets{})
	target, err := targets.Open(t.Context(), address, client.Fetch, targets.Options{Dialect: targets.DialectNamed(api)})
	if err != nil {
		t.Fatal(err)
	}
	p, _ := prompt.Literal("hello")(0, "")
	request, _ := target.Request(t.Context(), targets.Ask{Prompts: []prompt.Prompt{p}, MaxTokens: outputTokens})
	return client, Plan{
		Request: func(int) (*Request, error) { return client.Prepare(request), nil }, OnRequest: func(*result.Request) {},
		Count: 1, Concurrency: 1, Timeouts: Timeouts{time.Minute, time.Minute},
	}, server
}

func TestChunksAllocateNothingOnTheWholePath(t *testing.T) {
	const chunks = 20_000
	for _, d := range targets.Dialects {
		client, p, _ := plan(t, d.Name, chunks, func(*sim.Config) {})
		allocations := testing.AllocsPerRun(1, func() {
			if round, err := client.Round(t.Context(), p); err != nil || round.Tally.Chunks != chunks {
				t.Error(d.Name, err, round.Errors)
			}
		})
		if allocations > chunks/20 {
			t.Errorf("%s: %v allocations for %d chunks", d.Name, allocations, chunks)
		}
	}
}

func TestFaultsAreCountedAndLeaveNothingBehind(t *testing.T) {
	client, p, server := plan(t, "chat", 8, func(c *sim.Config) { c.FaultRate = 0.3 })
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	defer server.Close()
	p.Count, p.Concurrency = 400, 16
	failures := 0
	for _, schedule := range []Schedule{{}, Arrivals(4000, 1, 1, 400)} {
		if schedule.Due != nil {
			p.Pacer = schedule
		}
		round, err := client.Round(t.Context(), p)
		if failures += round.NErrors; err != nil || round.NRequests != 400 || round.Histograms.ChunkGap.Count() != int64(7*round.NOK) {
			t.Errorf("%v: %d requests, %d ok, %d gaps", err, round.NRequests, round.NOK, round.Histograms.ChunkGap.Count())
		}
	}
	if server.Close(); failures != server.Truth().Failed || failures == 0 {
		t.Errorf("counted %d failures; the server had %d", failures, server.Truth().Failed)
	}
}

func TestCancellingEndsARound(t *testing.T) {
	client, p, _ := plan(t, "chat", 8, func(c *sim.Config) { c.FirstToken = time.Hour })
	p.Count, p.Concurrency, p.Timeouts.Total = 0, 4, time.Hour
	for _, schedule := range []Schedule{{}, Arrivals(0.001, 0, 0, 0), Arrivals(1000, 0, 0, 0)} {
		if schedule.Due != nil {
			p.Pacer = schedule
		}
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		if _, err := client.Round(ctx, p); err == nil {
			t.Error("no error")
		}
		cancel()
	}
}

func TestArrivalsHaveTheirRateAndShape(t *testing.T) {
	const n = 4001
	for shape, variation := range map[float64]float64{0: 0, 1: 1, 0.25: 2, 4: 0.5} {
		schedule := Arrivals(100, shape, 7, n)
		var last time.Duration
		var squares float64
		for i := 1; i < n; i++ {
			due := schedule.Due(i)
			squares += math.Pow((due-last).Seconds()*100-1, 2)
			last = due
		}
		if got := math.Sqrt(squares / n); math.Abs(last.Seconds()-40) > 1e-6 || math.Abs(got-variation) > 0.1*variation+1e-6 {
			t.Errorf("shape %v: ends at %v, varies by %v", shape, last, got)
		}
	}
}

func TestOnlyAStallMakesLumpsTheClients(t *testing.T) {
	for stall, wantPiled := range map[time.Duration]int64{0: 0, 3 * time.Millisecond: 0, 40 * time.Millisecond: 3} {
		times, seq := timing{onLag: func(time.Duration) {}}, &targets.Sequence{}
		for _, at := range []time.Duration{10, 20, 30, 70, 70, 70, 70} {
			seq.Chunks++
			times.arrival = wire.Arrival{At: at * time.Millisecond, Stall: stall}
			times.chunk(seq)
		}
		if times.piled != wantPiled || times.lumped != 3-wantPiled {
			t.Errorf("stall %v: %d piled, %d lumped", stall, times.piled, times.lumped)
		}
	}
}
