package attack

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"
	"go.uber.org/goleak"

	"screen/attack/wire"
	"screen/internal/sim"
	"screen/prompt"
	"screen/redact"
	"screen/result"
	"screen/targets"
)

// A fixture is a simulator whose steps take no time, with a client and a plan of one request for it.
type fixture struct {
	server  *sim.Server
	client  *Client
	request *targets.Request
	plan    Plan
}

func newFixture(t *testing.T, api string, outputTokens int, adjust func(*sim.Config)) *fixture {
	config := sim.Defaults()
	config.Step, config.FirstToken, config.Prefill, config.Incremental = 0, 0, 0, true
	adjust(&config)
	server, err := sim.Start("127.0.0.1:0", config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.Close() })
	address, _ := targets.ParseAddress(server.URL())
	client, _ := NewClient(address, wire.Options{}, nil)
	target, err := targets.Open(t.Context(), address, client.Fetch, targets.Options{Dialect: targets.DialectNamed(api)})
	if err != nil {
		t.Fatal(err)
	}
	p, _ := prompt.Literal("hello")(0, "")
	request, _ := target.Request(t.Context(), targets.Ask{Prompts: []prompt.Prompt{p}, MaxTokens: outputTokens})
	prepare := func(int) (*Request, error) { return client.Prepare(request), nil }
	return &fixture{server, client, request, Plan{Request: prepare, Count: 1, Concurrency: 1}}
}

func TestChunksAllocateNothingOnTheWholePath(t *testing.T) {
	const chunks = 20_000
	for _, d := range targets.Dialects {
		api := d.Traits().Name
		f := newFixture(t, api, chunks, func(*sim.Config) {})
		allocations := testing.AllocsPerRun(1, func() {
			if round, err := f.client.Round(t.Context(), f.plan); err != nil || round.Tally.Chunks != chunks {
				t.Errorf("%s: got %d chunks (%v, %q), want %d", api, round.Tally.Chunks, err, round.Errors, chunks)
			}
		})
		if allocations > chunks/20 {
			t.Errorf("%s: got %v allocations for %d chunks, want at most %d", api, allocations, chunks, chunks/20)
		}
	}
}

func TestFaultsAreCountedAndLeaveNothingBehind(t *testing.T) {
	f := newFixture(t, "chat", 8, func(c *sim.Config) { c.FaultRate = 0.3 })
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	f.plan.Count, f.plan.Concurrency = 400, 16
	failures := 0
	for name, pacer := range map[string]vegeta.Pacer{"closed loop": nil, "open loop": Arrivals(4000, 1, 1, 400)} {
		f.plan.Pacer = pacer
		round, err := f.client.Round(t.Context(), f.plan)
		failures += round.NErrors
		gaps := round.Histograms.ChunkGap.Count()
		if err != nil || round.NRequests != 400 || gaps != int64(7*round.NOK) {
			t.Errorf("%s: got %d requests and %d gaps (%v), want 400 and %d",
				name, round.NRequests, gaps, err, 7*round.NOK)
		}
	}
	f.server.Close()
	if want := f.server.Truth().Failed; failures != want || failures == 0 {
		t.Errorf("got %d failures, want the server's %d, and some", failures, want)
	}
}

func TestCancellingEndsARound(t *testing.T) {
	f := newFixture(t, "chat", 8, func(c *sim.Config) { c.FirstToken = time.Hour })
	f.plan.Count, f.plan.Concurrency, f.plan.Timeouts.Total = 0, 4, time.Hour
	for name, pacer := range map[string]vegeta.Pacer{
		"closed loop":            nil,
		"waiting for an arrival": Arrivals(0.001, 0, 0, 0),
		"waiting for a slot":     Arrivals(1000, 0, 0, 0),
	} {
		f.plan.Pacer = pacer
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		if _, err := f.client.Round(ctx, f.plan); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s: got %v, want the context's error", name, err)
		}
		cancel()
	}
}

func TestPlanWithoutConcurrencyIsRefused(t *testing.T) {
	if _, err := new(Client).Round(t.Context(), Plan{}); err == nil || !strings.Contains(err.Error(), "Concurrency") {
		t.Errorf("got %v, want an error that names Concurrency", err)
	}
}

func TestRequestAddsTheSameToAnyStats(t *testing.T) {
	f := newFixture(t, "chat", 8, func(*sim.Config) {})
	s := f.client.newSlot(t.Context(), &Plan{Meter: &Meter{}}, func(time.Duration) {})
	defer s.close()
	o := s.send(t.Context(), f.client.Prepare(f.request), 0)
	var one, other result.Stats
	records := o.records(o.sent, redact.Secrets{})
	o.addTo(&one, records, result.SLO{})
	o.addTo(&other, records, result.SLO{})
	if one.Tally.OutputTokens != 8 || one.Histograms.ChunkGap.Count() != 7 || !reflect.DeepEqual(one, other) {
		t.Errorf("got %+v and %+v, want 8 tokens and 7 gaps, the same in both", one, other)
	}
}

func TestClientHidesKeysThatItWasNotToldOf(t *testing.T) {
	const inHeader, inRow = "hunter22", "Zq7inventedKey4Xw9LmPt"
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, fmt.Sprintf("neither %s nor %s will do", inHeader, inRow), http.StatusBadRequest)
	}))
	defer echo.Close()
	address, _ := targets.ParseAddress(echo.URL)
	client, _ := NewClient(address, wire.Options{Header: http.Header{"Authorization": {"Bearer " + inHeader}}}, nil)
	request := newFixture(t, "chat", 8, func(*sim.Config) {}).request
	request.Options = []byte(`{"tenant":"` + inRow + `"}`)
	prepare := func(int) (*Request, error) { return client.Prepare(request), nil }
	round, err := client.Round(t.Context(), Plan{Request: prepare, Count: 1, Concurrency: 1})
	got := strings.Join(round.Errors, "")
	if !strings.Contains(got, "will do") || strings.Contains(got, inHeader) || strings.Contains(got, inRow) {
		t.Errorf("got %q (%v), want the server's message without either key", got, err)
	}
}

func TestChunksAreReadLateOnlyAfterAStall(t *testing.T) {
	for stall, wantLate := range map[time.Duration]int64{0: 0, 3 * time.Millisecond: 0, 40 * time.Millisecond: 3} {
		times, seq := timing{onReadLag: func(time.Duration) {}}, &targets.Sequence{}
		for _, at := range []time.Duration{10, 20, 30, 70, 70, 70, 70} {
			seq.Chunks++
			times.arrival = wire.Arrival{At: at * time.Millisecond, Stall: stall}
			times.addChunk(seq)
		}
		if times.readLate != wantLate || times.coalesced != 3-wantLate {
			t.Errorf("stall of %v: got %d read late and %d coalesced, want %d and %d",
				stall, times.readLate, times.coalesced, wantLate, 3-wantLate)
		}
	}
}

func TestReplyWithoutChunksHasOnlyAnEndToEndTime(t *testing.T) {
	const start, took, requests = time.Second, 30 * time.Millisecond, 10
	var records []result.Request
	keep := func(r *result.Request) { records = append(records, *r) }
	s := &scorer{plan: &Plan{Concurrency: 1, OnRequest: keep}, start: start}
	for i := range requests {
		// This is what a reply that is not streamed leaves, such as one of embeddings.
		reply := &targets.Reply{Sequences: []targets.Sequence{{Usage: targets.Usage{Prompt: 8}}}}
		sent := start + time.Duration(i)*took
		s.add(&outcome{
			request: &Request{Index: i}, reply: reply, timing: &timing{waiting: 1},
			origin: sent, sent: sent, end: sent + took, status: http.StatusOK,
		})
	}
	round := s.finish(offer{})
	if round.NOK != requests || len(records) != requests || round.Buffered {
		t.Errorf("got %d successes, %d records and buffered %t; want %d of each, not buffered",
			round.NOK, len(records), round.Buffered, requests)
	}
	h := round.Histograms
	if e2e := h.E2E.Percentile(50); (e2e-took).Abs() > took/100 || h.TTFT.Count()+h.ITL.Count() > 0 {
		t.Errorf("got an end-to-end time of %v, %d TTFTs and %d ITLs; want %v and none of either",
			e2e, h.TTFT.Count(), h.ITL.Count(), took)
	}
	for _, r := range records {
		if r.Error != "" || r.E2E == nil || *r.E2E != result.Millis(took) || r.TTFT != nil || r.ITL != nil {
			t.Errorf("got %+v, want a success that took %v and has no TTFT or ITL", r, took)
		}
	}
}

func TestRoundWaitsForItsStart(t *testing.T) {
	f := newFixture(t, "chat", 2, func(*sim.Config) {})
	f.plan.StartAt = time.Now().Add(100 * time.Millisecond)
	if round, err := f.client.Round(t.Context(), f.plan); err != nil || round.Start.Before(f.plan.StartAt) {
		t.Errorf("got a start at %v (%v), want none before %v", round.Start, err, f.plan.StartAt)
	}
	f.plan.StartAt = time.Now().Add(time.Hour)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := f.client.Round(ctx, f.plan); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("cancelled while waiting: got %v, want the context's error", err)
	}
	prepare, unbuildable := f.plan.Request, errors.New("no second prompt")
	f.plan.Count, f.plan.Request = 2, func(i int) (*Request, error) {
		if i > 0 {
			return nil, unbuildable
		}
		return prepare(i)
	}
	if round, err := f.client.Round(t.Context(), f.plan); !errors.Is(err, unbuildable) || round.NRequests > 0 {
		t.Errorf("a request cannot be built: got %d sent and %v, want none and that error", round.NRequests, err)
	}
}
