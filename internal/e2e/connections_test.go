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

func TestAllStreamsAreReallyInFlight(t *testing.T) {
	u := parallelUser(t)
	const streams = 600
	var arrived sync.WaitGroup
	arrived.Add(streams)
	u.mock(chat, func(x *exchange) { arrived.Done(); arrived.Wait(); x.answer() })
	u.succeeded(u.round(chat.load(streams, streams)+"--timeout 60"), streams)
}

func TestDescriptorLimitIsRefusedBeforehand(t *testing.T) {
	u := parallelUser(t)
	server := u.mock(chat, (*exchange).answer)
	u.sh("ulimit -n 64; screen"+chat.load(128, 128)).refuses("64", "ulimit -n")
	u.received(server, 0)
}

func TestSlowRequestHoldsOnlyItsOwnSlot(t *testing.T) {
	u := parallelUser(t)
	last := make(chan struct{})
	u.mock(chat, func(x *exchange) {
		switch x.nth {
		case 0:
			<-last
		case 15:
			close(last)
		}
		x.answer()
	})
	u.succeeded(u.round(chat.load(2, 16)+"--timeout 30"), 16)
}

func TestClosedConnectionsCostNoRequest(t *testing.T) {
	t.Parallel()
	unannounced := func(x *exchange) {
		conn, _, _ := http.NewResponseController(x).Hijack()
		defer conn.Close()
		body := x.framedChunk("a") + fmt.Sprintf(sse, fmt.Sprintf(x.finish, 1, 1))
		fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
		time.Sleep(time.Millisecond) // the next request would arrive now
	}
	announced := func(x *exchange) {
		if x.nth%3 == 0 {
			x.Header().Set("Connection", "close")
		}
		x.answer()
	}
	for name, respond := range map[string]func(*exchange){"unannounced": unannounced, "announced": announced} {
		t.Run(name, func(t *testing.T) {
			u := parallelUser(t)
			server := u.mock(chat, respond)
			u.succeeded(u.round(chat.load(2, 200)), 200)
			u.received(server, 200)
		})
	}
}

func TestIdleConnectionsAreReplacedAndBusyOnesKept(t *testing.T) {
	u := parallelUser(t)
	server := newMockServer(chat, (*exchange).answer)
	server.Config.IdleTimeout = 150 * time.Millisecond
	server.Start()
	defer server.Close()
	u.use(server.URL)
	u.succeeded(u.round("--prompt hi --warmup 0 --rate 3 --arrival constant --num-requests 4"), 4)
	u.received(server, 4)

	busy := u.mock(chat, (*exchange).answer)
	u.round(chat.load(1, 300))
	clients := map[string]bool{}
	for _, x := range busy.seen() {
		clients[x.request.RemoteAddr] = true
	}
	if len(clients) > 150 {
		t.Errorf("300 requests used %d connections, want at most 150", len(clients))
	}
}

func TestDeadServerEndsTheRunAndKeepsItsRounds(t *testing.T) {
	u := parallelUser(t)
	server := u.simulate(nil)
	j := u.start("screen --label B --repeat 100000" + small)
	u.awaitRounds(2)
	server.Close()
	j.wait().exits(2).says("went away")
	u.ended("B", result.Failed, 2)
}

func TestCellThatOnlyTimesOutIsNotRepeated(t *testing.T) {
	u := parallelUser(t)
	server := u.mock(chat, func(x *exchange) {
		if x.body.Get("max_tokens").Int() == 9 {
			x.hang()
		}
		x.answer()
	})
	u.sh("screen --repeat 3 --timeout 1" + chat.load(1, 2) + "--output-tokens 9,4").
		exits(2).says("nothing succeeded at c=1 out=9")
	u.received(server, 2+3*2)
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
	plain, secure := u.mock(chat, (*exchange).answer), newMockServer(chat, (*exchange).answer)
	secure.StartTLS()
	defer secure.Close()
	u.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})))
	// The proxy sends everything to our own servers, whatever the name; loopback itself is never proxied.
	backend, _ := url.Parse(plain.URL)
	relay := &httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.SetURL(backend) },
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
	}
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
	for scheme, server := range map[string]*mockServer{"http": plain, "https": secure} {
		round := u.round(chat.load(1, 2) + "--ca-cert ca.pem --base-url " + scheme + "://example.com")
		u.succeeded(round, 2)
		equal(u, "requests over "+scheme, len(server.seen()), 2)
		equal(u, "requests to the proxy without its login or the server's name", unauthorized.Load(), 0)
	}
}

func TestOneTimeoutCostsOneRequest(t *testing.T) {
	u := parallelUser(t)
	server := u.mock(chat, func(x *exchange) {
		if x.nth == 0 || x.nth == 4 {
			x.hang()
		}
		x.answer()
	})
	u.sh("screen --repeat 4 --timeout 1" + chat.load(1, 2)).exits(0).says("6/8")
	u.received(server, 8)
}
