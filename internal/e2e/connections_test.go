//go:build unix

package e2e

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"screen/internal/sim"
	"screen/result"
)

var chat = dialects[0]

func TestAllStreamsAreReallyInFlight(t *testing.T) {
	u := parallelUser(t)
	const streams = 600
	var arrived sync.WaitGroup
	arrived.Add(streams)
	u.stage(chat, func(p *play) { arrived.Done(); arrived.Wait(); p.answer() })
	if round := u.round(chat.bare(streams, streams) + "--timeout 60"); round.NOK != streams {
		t.Error(round.Errors)
	}
}

func TestDescriptorLimitIsRefusedBeforehand(t *testing.T) {
	u := parallelUser(t)
	server := u.stage(chat, (*play).answer)
	u.sh("ulimit -n 64; screen"+chat.bare(128, 128)).refuses("64", "ulimit -n")
	if len(server.seen()) > 0 {
		t.Error("requests were sent")
	}
}

func TestSlowRequestHoldsOnlyItsOwnSlot(t *testing.T) {
	u := parallelUser(t)
	last := make(chan struct{})
	u.stage(chat, func(p *play) {
		switch p.nth {
		case 0:
			<-last
		case 15:
			close(last)
		}
		p.answer()
	})
	if round := u.round(chat.bare(2, 16) + "--timeout 30"); round.NOK != 16 {
		t.Error(round.Errors)
	}
}

func TestClosedConnectionsCostNoRequest(t *testing.T) {
	unannounced := func(p *play) {
		conn, _, _ := http.NewResponseController(p).Hijack()
		defer conn.Close()
		body := fmt.Sprintf(sse, fmt.Sprintf(p.text, "a")) + fmt.Sprintf(sse, fmt.Sprintf(p.finish, 1, 1))
		fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
		time.Sleep(time.Millisecond) // the next request would arrive now
	}
	announced := func(p *play) {
		if p.nth%3 == 0 {
			p.Header().Set("Connection", "close")
		}
		p.answer()
	}
	for name, script := range map[string]func(*play){"unannounced": unannounced, "announced": announced} {
		t.Run(name, func(t *testing.T) {
			u := parallelUser(t)
			server := u.stage(chat, script)
			if round := u.round(chat.bare(2, 200)); round.NOK != 200 || len(server.seen()) != 200 {
				t.Errorf("%d ok, %d seen, errors %q", round.NOK, len(server.seen()), round.Errors)
			}
		})
	}
}

func TestIdleConnectionsAreReplacedAndBusyOnesKept(t *testing.T) {
	u := parallelUser(t)
	server := newStage(chat, (*play).answer)
	server.Config.IdleTimeout = 150 * time.Millisecond
	server.Start()
	defer server.Close()
	u.use(server.URL)
	if round := u.round("--prompt hi --warmup 0 --rate 3 --arrival constant --num-requests 4"); round.NOK != 4 || len(server.seen()) != 4 {
		t.Errorf("%d seen, errors %q", len(server.seen()), round.Errors)
	}

	busy := u.stage(chat, (*play).answer)
	u.round(chat.bare(1, 300))
	clients := map[string]bool{}
	for _, p := range busy.seen() {
		clients[p.request.RemoteAddr] = true
	}
	if len(clients) > 150 {
		t.Errorf("300 requests used %d connections", len(clients))
	}
}

func TestDeadServerEndsTheRunAndKeepsItsRounds(t *testing.T) {
	u := parallelUser(t)
	server := u.simulate(nil)
	j := u.start("screen --label B --repeat 100000" + small)
	u.awaitRounds(2)
	server.Close()
	j.wait().exits(2).says("went away")
	if run := u.saved("B"); run.Status != result.Failed || len(run.Rounds) < 2 {
		t.Errorf("status %s, %d rounds", run.Status, len(run.Rounds))
	}
}

func TestCellThatOnlyTimesOutIsNotRepeated(t *testing.T) {
	u := parallelUser(t)
	server := u.stage(chat, func(p *play) {
		if p.body.Get("max_tokens").Int() == 9 {
			p.hang()
		}
		p.answer()
	})
	u.sh("screen --repeat 3 --timeout 1" + chat.bare(1, 2) + "--output-tokens 9,4").exits(2).says("nothing succeeded at c=1 out=9")
	if n := len(server.seen()); n != 2+3*2 {
		t.Errorf("the server saw %d requests", n)
	}
}

func TestCertificates(t *testing.T) {
	u := parallelUser(t)
	u.simulate(func(c *sim.Config) { c.HTTPSCert = u.dir + "/cert.pem" })
	u.sh("screen"+small).refuses("certificate", "--ca-cert")
	u.sh("screen --ca-cert /dev/null" + small).refuses("no certificate")
	for _, flag := range []string{"--ca-cert cert.pem", "--insecure"} {
		u.within(u.round(small+flag), result.OutputTokens, 8, 8)
	}
}

func TestProxyVariables(t *testing.T) {
	u := parallelUser(t)
	plain, secure := u.stage(chat, (*play).answer), newStage(chat, (*play).answer)
	secure.StartTLS()
	defer secure.Close()
	u.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})))
	// The proxy sends everything to our own servers, whatever the name; loopback itself is never proxied.
	backend, _ := url.Parse(plain.URL)
	relay := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(backend) }, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0)}
	var unauthorized atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") == "" || !strings.HasPrefix(r.Host, "example.com") {
			unauthorized.Add(1)
		}
		if r.Method != http.MethodConnect {
			// Otherwise the reply's first byte closes the request's body under the relay, which then aborts.
			_ = http.NewResponseController(w).EnableFullDuplex()
			relay.ServeHTTP(w, r)
			return
		}
		client, _, _ := http.NewResponseController(w).Hijack()
		defer client.Close()
		server, _ := net.Dial("tcp", secure.Listener.Addr().String())
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(server, client); server.Close() }()
		_, _ = io.Copy(client, server)
	}))
	defer proxy.Close()
	address := strings.Replace(proxy.URL, "//", "//me:hunter22@", 1)
	u.set("HTTP_PROXY", address)
	u.set("https_proxy", address)
	for scheme, server := range map[string]*stage{"http": plain, "https": secure} {
		round := u.round(chat.bare(1, 2) + "--ca-cert ca.pem --base-url " + scheme + "://example.com")
		if round.NOK != 2 || len(server.seen()) != 2 || unauthorized.Load() > 0 {
			t.Errorf("%s: errors %q, %d seen, %d unauthorized", scheme, round.Errors, len(server.seen()), unauthorized.Load())
		}
	}
}

func TestOneTimeoutCostsOneRequest(t *testing.T) {
	u := parallelUser(t)
	server := u.stage(chat, func(p *play) {
		if p.nth == 0 || p.nth == 4 {
			p.hang()
		}
		p.answer()
	})
	if u.sh("screen --repeat 4 --timeout 1" + chat.bare(1, 2)).exits(0).says("6/8"); len(server.seen()) != 8 {
		t.Errorf("the server saw %d requests", len(server.seen()))
	}
}
