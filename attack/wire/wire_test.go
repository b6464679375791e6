package wire

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"time"
)

func dial(t *testing.T, server *httptest.Server) *Conn {
	root, _ := url.Parse(server.URL)
	endpoint, _ := NewEndpoint(root, Options{})
	conn, err := endpoint.Dial(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return conn
}

func TestLateReadKeepsTheTimeOfArrival(t *testing.T) {
	if Clock != "kernel" {
		t.Skip("reads are stamped as they return")
	}
	proceed, wrote := make(chan struct{}), make(chan [2]Instant)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-proceed
		before := Now()
		_, _ = io.WriteString(w, "x")
		_ = http.NewResponseController(w).Flush()
		wrote <- [2]Instant{before, Now()}
		<-proceed
	}))
	defer server.Close()
	defer close(proceed)
	conn := dial(t, server)
	defer conn.Close()
	response, err := conn.Send(conn.endpoint.Encode("/", nil))
	if err != nil {
		t.Fatal(err)
	}
	const late, slack = 300 * time.Millisecond, 100 * time.Millisecond
	time.Sleep(slack) // for the kernel to start stamping
	proceed <- struct{}{}
	window := <-wrote
	time.Sleep(late)
	if _, err := response.Body.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	got := conn.Arrival()
	if got.At < window[0]-time.Millisecond || got.At > window[1]+slack || got.Lag < late-slack {
		t.Errorf("got %+v, want an arrival within %v and a lag of about %v", got, window, late)
	}
}

func TestPauseKeepsItsLimits(t *testing.T) {
	const ms = time.Millisecond
	for _, c := range []struct {
		chunks          int
		gap, request    time.Duration
		lowest, highest time.Duration
	}{
		{20, 20 * ms, time.Minute, 0, 0},
		{2500, 20 * ms, time.Minute, 2 * ms, 4 * ms},
		{2500, 4 * ms, time.Minute, ms / 2, ms},
		{2500, 20 * ms, 100 * ms, ms / 2, ms},
		{2500, 0, time.Minute, 0, 0},
	} {
		var g Gatherer
		for range c.chunks {
			g.ObserveGap(c.gap, c.request)
		}
		g.update(gatherWindow)
		if g.pause < c.lowest || g.pause > c.highest {
			t.Errorf("%d gaps of %v in requests of %v: got a pause of %v, want %v to %v",
				c.chunks, c.gap, c.request, g.pause, c.lowest, c.highest)
		}
	}
}

func TestConnectionCarriesAnotherRequestAfterATrailer(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Trailer", "X-Tokens")
		_, _ = io.WriteString(w, "body")
		w.Header().Set("X-Tokens", "1")
	}))
	defer server.Close()
	conn := dial(t, server)
	defer conn.Close()
	for i := range 2 {
		if _, err := conn.Send(conn.endpoint.Encode("/", nil)); err != nil {
			t.Fatalf("request %d: got %v, want a response", i, err)
		}
		conn.Drain(make([]byte, 16))
		if chunked := conn.body == &conn.chunks; !chunked || !conn.atRest() {
			t.Fatalf("request %d: got chunked %t and at rest %t, want both", i, chunked, conn.atRest())
		}
	}
}
