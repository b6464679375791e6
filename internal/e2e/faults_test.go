//go:build unix

package e2e

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"screen/result"
)

func TestFailuresAreNotCredited(t *testing.T) {
	slow(t)
	faults := map[string]struct {
		respond func(*exchange)
		says    string
	}{
		"error event": {func(x *exchange) {
			x.chunks(5, 0)
			x.event(x.failure)
			x.raw("data: [DONE]\n\n")
		}, "out of memory"},
		"no finish": {func(x *exchange) { x.chunks(5, 0) }, "truncated"},
		"cut":       {func(x *exchange) { x.chunks(5, 0); panic(http.ErrAbortHandler) }, "truncated"},
		"nothing":   {func(x *exchange) { x.end(0) }, "generated nothing"},
		"no reply":  {func(*exchange) { panic(http.ErrAbortHandler) }, "without answering"},
		"429": {func(x *exchange) {
			http.Error(x, `{"error":"slow down"}`, http.StatusTooManyRequests)
		}, "HTTP 429: slow down"},
		"HTML":     {func(x *exchange) { x.raw("<html><title>Sign in</title></html>") }, "HTML page (Sign in)"},
		"not JSON": {func(x *exchange) { x.chunks(1, 0); x.event(`{"a":`) }, "not JSON"},
		"silence":  {func(x *exchange) { x.chunks(2, 0); x.hang() }, "--idle-timeout"},
		"only pings": {func(x *exchange) {
			x.chunks(1, 0)
			repeatForever(x, ": ping\n\n", 10*time.Millisecond)
		}, "--idle-timeout"},
		"endless text": {func(x *exchange) {
			repeatForever(x, x.framedChunk("a")+x.framedChunk("b"), 0)
		}, "past the output limit"},
	}
	eachDialect(t, func(u *user, d dialect) {
		for name, fault := range faults {
			server := u.mock(d, func(x *exchange) {
				if x.nth == 1 {
					fault.respond(x)
				} else {
					x.answer()
				}
			})
			round := u.round(d.load(1, 3) + "--idle-timeout 1s")
			if round.NOK != 2 || round.NErrors != 1 || !strings.Contains(round.Errors[0], fault.says) {
				u.Errorf("%s: %d ok, errors %q; want 2 and %q", name, round.NOK, round.Errors, fault.says)
			}
			equal(u, name+": credited tokens", round.Tally.OutputTokens, 8)
			equal(u, name+": credited gaps", round.Histograms.ChunkGap.Count(), 6)
			equal(u, name+": credited TTFTs", round.Histograms.TTFT.Count(), 2)
			equal(u, name+": requests that the server saw", len(server.seen()), 3)
		}
	})
}

func repeatForever(x *exchange, text string, gap time.Duration) {
	for x.raw(text) && x.request.Context().Err() == nil {
		time.Sleep(gap)
	}
}

func TestBrokenRepliesEndInOneMessage(t *testing.T) {
	t.Parallel()
	megabyte := strings.Repeat("x", 1<<20)
	hijacked := func(head, endless string) func(*exchange) {
		return func(x *exchange) {
			conn, _, _ := http.NewResponseController(x).Hijack()
			defer conn.Close()
			_, err := io.WriteString(conn, head)
			for err == nil && endless != "" {
				_, err = io.WriteString(conn, endless)
			}
		}
	}
	for says, respond := range map[string]func(*exchange){
		"limit for one event": func(x *exchange) { x.raw("data: "); repeatForever(x, megabyte, 0) },
		"HTTP 500: xxx": func(x *exchange) {
			x.WriteHeader(http.StatusInternalServerError)
			repeatForever(x, megabyte, 0)
		},
		"headers are over the": hijacked("HTTP/1.1 200 OK\r\n", "X-More: more\r\n"),
		"not HTTP":             hijacked("SSH-2.0-OpenSSH\r\n\r\n", ""),
		"not as a stream": func(x *exchange) {
			x.raw(`{"choices":[{"message":{"content":"hi"},"finish_reason":"stop"}]}`)
		},
		"raise --timeout": (*exchange).hang,
	} {
		t.Run(says, func(t *testing.T) {
			u := parallelUser(t)
			u.mock(chat, respond)
			timeout := "--timeout 60"
			if says == "raise --timeout" {
				timeout = "--timeout 0.3"
			}
			u.sh("screen --repeat 1 --format table" + chat.load(1, 1) + timeout).exits(2).says(says)
		})
	}
}

func TestEveryRequestFailing(t *testing.T) {
	eachDialect(t, func(u *user, d dialect) {
		flags := small + "--repeat 2 --api " + d.api
		u.mock(d, (*exchange).answer)
		u.sh("screen --label A" + flags).exits(0)
		u.mock(d, func(x *exchange) { http.Error(x, "boom", http.StatusInternalServerError) })
		u.sh("screen --label B"+flags).exits(2).says("nothing succeeded", "boom")
		metrics := []result.MetricName{result.Throughput, result.TTFTP50, result.ITLP50, result.OutputTokens}
		for _, name := range metrics {
			if value, measured := u.saved("B").Rounds[0].Values[name]; measured {
				u.Errorf("%s is %v, want null", name, value)
			}
		}
		u.sh("screen diff A B --allow-inconclusive").exits(1)
		u.sh("screen diff B A --allow-inconclusive").exits(2)
	})
}

func TestTokensAreTheServers(t *testing.T) {
	eachDialect(t, func(u *user, d dialect) {
		u.mock(d, func(x *exchange) { x.chunks(5, 20*time.Millisecond); x.end(20) })
		round := u.round(d.load(1, 1) + "--output-tokens 512")
		u.within(round, result.OutputTokens, 20, 20)
		u.within(round, result.TokensPerChunk, 4, 4)
		equal(u, "short replies", round.Tally.Short, 1)
		if r := round.Requests[0]; *r.ITL*16 > *r.E2E-*r.TTFT+1e-6 {
			u.Errorf("got an ITL of %v ms, want at most a 16th of the %v ms of decoding", *r.ITL, *r.E2E-*r.TTFT)
		}
		u.sh("screen report one").says("fewer tokens")

		u.mock(d, func(x *exchange) { x.chunks(3, time.Millisecond); x.end(0) })
		u.within(u.round(d.load(1, 1)), result.OutputTokens, 3, 3)
		u.sh("screen report one").says("chunks")
	})
}

func TestEmptyEventsAreNotTheFirstToken(t *testing.T) {
	eachDialect(t, func(u *user, d dialect) {
		u.mock(d, func(x *exchange) { x.event(x.empty); time.Sleep(200 * time.Millisecond); x.answer() })
		u.atLeast(u.round(d.load(1, 1)), result.TTFTP50, 199)
	})
}

func TestBufferedStreamIsNeverAWin(t *testing.T) {
	eachDialect(t, func(u *user, d dialect) {
		flags := d.load(1, 2) + "--repeat 3 --output-tokens 40"
		u.mock(d, func(x *exchange) { x.chunks(40, 2*time.Millisecond); x.end(40) })
		u.sh("screen --label A" + flags).exits(0)
		u.mock(d, func(x *exchange) {
			for burst := range 2 {
				time.Sleep(20 * time.Millisecond)
				var held strings.Builder
				for i := range 20 {
					held.WriteString(x.framedChunk(fmt.Sprintf(" %d-%d.", burst, i)))
				}
				x.raw(held.String())
			}
			x.end(40)
		})
		u.sh("screen --label B" + flags).exits(0)
		for _, round := range u.saved("B").Rounds {
			if !round.Buffered && round.Starved == "" {
				u.Errorf("round %d came in two bursts and has no mark, want it buffered or starved", round.Repeat)
			}
		}
		u.sh("screen diff A B --allow-inconclusive").exits(2)
	})
}

func TestUnusualButValidReplies(t *testing.T) {
	eachDialect(t, func(u *user, d dialect) {
		for name, respond := range map[string]func(*exchange){
			"long headers": func(x *exchange) { x.Header().Set("Set-Cookie", strings.Repeat("c", 20_000)); x.answer() },
			"early hints":  func(x *exchange) { x.WriteHeader(http.StatusEarlyHints); x.answer() },
			"large event": func(x *exchange) {
				x.chunks(3, 0)
				x.chunk(strings.Repeat("深", 1<<20/3))
				x.end(4)
			},
			"gzip": func(x *exchange) {
				x.Header().Set("Content-Encoding", "gzip")
				packed := gzip.NewWriter(x)
				defer packed.Close()
				for _, word := range []string{"a", "b", "c", "d"} {
					fmt.Fprint(packed, x.framedChunk(word))
					packed.Flush()
				}
				fmt.Fprintf(packed, x.frame, fmt.Sprintf(x.finish, 1, 4))
			},
		} {
			u.mock(d, respond)
			if round := u.round(d.load(1, 2)); round.NOK != 2 || round.Tally.Chunks != 8 {
				u.Errorf("%s: got %d ok, %d chunks and the errors %q; want 2 ok and 8 chunks",
					name, round.NOK, round.Tally.Chunks, round.Errors)
			}
		}
	})
}

func TestOpenStreamAfterDoneIsNotWaitedFor(t *testing.T) {
	u := parallelUser(t)
	u.mock(chat, func(x *exchange) { x.answer(); x.event("[DONE]"); x.hang() })
	u.succeeded(u.round(chat.load(1, 2)), 2)
}
