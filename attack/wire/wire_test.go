package wire

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"time"
)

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
	root, _ := url.Parse(server.URL)
	endpoint, _ := NewEndpoint(root, Options{})
	conn, err := endpoint.Dial(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	response, err := conn.Send(endpoint.Encode("/", nil))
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
	if got := conn.Arrival(); got.At < window[0]-time.Millisecond || got.At > window[1]+slack || got.Lag < late-slack {
		t.Errorf("%+v, written within %v", got, window)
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
		var p pacing
		for range c.chunks {
			p.observeGap(c.gap, c.request)
		}
		if p.decide(tempoWindow); p.pause < c.lowest || p.pause > c.highest {
			t.Errorf("%+v: pause %v", c, p.pause)
		}
	}
}
