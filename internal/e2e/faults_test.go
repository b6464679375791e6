//go:build unix

package e2e

import (
	"compress/gzip"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"screen/result"
)

func TestFailuresAreNotCredited(t *testing.T) {
	faults := map[string]struct {
		script func(*play)
		says   string
	}{
		"error event": {func(p *play) { p.chunks(5, 0); p.event(p.failure); p.raw("data: [DONE]\n\n") }, "out of memory"},
		"no finish":   {func(p *play) { p.chunks(5, 0) }, "truncated"},
		"cut":         {func(p *play) { p.chunks(5, 0); panic(http.ErrAbortHandler) }, "truncated"},
		"nothing":     {func(p *play) { p.end(0) }, "generated nothing"},
		"no reply":    {func(*play) { panic(http.ErrAbortHandler) }, "without answering"},
		"429":         {func(p *play) { http.Error(p, `{"error":"slow down"}`, http.StatusTooManyRequests) }, "HTTP 429: slow down"},
		"HTML":        {func(p *play) { p.raw("<html><title>Sign in</title></html>") }, "HTML page (Sign in)"},
		"not JSON":    {func(p *play) { p.chunks(1, 0); p.event(`{"a":`) }, "not JSON"},
		"silence":     {func(p *play) { p.chunks(2, 0); p.hang() }, "--idle-timeout"},
		"only pings":  {func(p *play) { p.chunks(1, 0); forever(p, ": ping\n\n", 10*time.Millisecond) }, "--idle-timeout"},
		"endless text": {func(p *play) {
			forever(p, fmt.Sprintf(p.frame, fmt.Sprintf(p.text, "a"))+fmt.Sprintf(p.frame, fmt.Sprintf(p.text, "b")), 0)
		}, "past the output limit"},
	}
	eachDialect(t, func(u *user, d dialect) {
		for name, fault := range faults {
			server := u.stage(d, func(p *play) {
				if p.nth == 1 {
					fault.script(p)
				} else {
					p.answer()
				}
			})
			round := u.round(d.bare(1, 3) + "--idle-timeout 1s")
			if round.NOK != 2 || round.NErrors != 1 || !strings.Contains(round.Errors[0], fault.says) {
				u.Errorf("%s: %d ok, errors %q; want 2 and %q", name, round.NOK, round.Errors, fault.says)
			}
			if h := round.Histograms; round.Tally.OutputTokens != 8 || h.ChunkGap.Count() != 6 || h.TTFT.Count() != 2 {
				u.Errorf("%s: credited %d tokens, %d gaps, %d TTFTs", name, round.Tally.OutputTokens, h.ChunkGap.Count(), h.TTFT.Count())
			}
			if len(server.seen()) != 3 {
				u.Errorf("%s: the server saw %d requests, want 3", name, len(server.seen()))
			}
		}
	})
}

func forever(p *play, text string, gap time.Duration) {
	for p.raw(text) && p.request.Context().Err() == nil {
		time.Sleep(gap)
	}
}

func TestHostileRepliesEndInOneMessage(t *testing.T) {
	megabyte := strings.Repeat("x", 1<<20)
	hijacked := func(head, endless string) func(*play) {
		return func(p *play) {
			conn, _, _ := http.NewResponseController(p).Hijack()
			defer conn.Close()
			for _, err := conn.Write([]byte(head)); err == nil && endless != ""; _, err = conn.Write([]byte(endless)) {
			}
		}
	}
	for says, script := range map[string]func(*play){
		"limit for one event":  func(p *play) { p.raw("data: "); forever(p, megabyte, 0) },
		"HTTP 500: xxx":        func(p *play) { p.WriteHeader(http.StatusInternalServerError); forever(p, megabyte, 0) },
		"headers are over the": hijacked("HTTP/1.1 200 OK\r\n", "X-More: more\r\n"),
		"not HTTP":             hijacked("SSH-2.0-OpenSSH\r\n\r\n", ""),
		"not as a stream":      func(p *play) { p.raw(`{"choices":[{"message":{"content":"hi"},"finish_reason":"stop"}]}`) },
		"raise --timeout":      (*play).hang,
	} {
		t.Run(says, func(t *testing.T) {
			u := parallelUser(t)
			u.stage(dialects[0], script)
			timeout := "--timeout 60"
			if says == "raise --timeout" {
				timeout = "--timeout 0.3"
			}
			u.sh("screen --repeat 1 --format table" + dialects[0].bare(1, 1) + timeout).exits(2).says(says)
		})
	}
}

func TestEveryRequestFailing(t *testing.T) {
	eachDialect(t, func(u *user, d dialect) {
		flags := small + "--repeat 2 --api " + d.api
		u.stage(d, (*play).answer)
		u.sh("screen --label A" + flags).exits(0)
		u.stage(d, func(p *play) { http.Error(p, "boom", http.StatusInternalServerError) })
		u.sh("screen --label B"+flags).exits(2).says("nothing succeeded", "boom")
		for _, name := range []result.MetricName{result.Throughput, result.TTFTP50, result.ITLP50, result.OutputTokens} {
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
		u.stage(d, func(p *play) { p.chunks(5, 20*time.Millisecond); p.end(20) })
		round := u.round(d.bare(1, 1) + "--output-tokens 512")
		u.within(round, result.OutputTokens, 20, 20)
		u.within(round, result.TokensPerChunk, 4, 4)
		if r := round.Requests[0]; round.Tally.Short != 1 || *r.ITL*16 > *r.E2E-*r.TTFT+1e-6 {
			u.Errorf("short %d, ITL %v of E2E %v", round.Tally.Short, *r.ITL, *r.E2E)
		}
		u.sh("screen report one").says("fewer tokens")

		u.stage(d, func(p *play) { p.chunks(3, time.Millisecond); p.end(0) })
		u.within(u.round(d.bare(1, 1)), result.OutputTokens, 3, 3)
		u.sh("screen report one").says("chunks")
	})
}

func TestEmptyEventsAreNotTheFirstToken(t *testing.T) {
	eachDialect(t, func(u *user, d dialect) {
		u.stage(d, func(p *play) { p.event(p.empty); time.Sleep(200 * time.Millisecond); p.answer() })
		u.atLeast(u.round(d.bare(1, 1)), result.TTFTP50, 199)
	})
}

func TestBufferedStreamIsNeverAWin(t *testing.T) {
	eachDialect(t, func(u *user, d dialect) {
		flags := d.bare(1, 2) + "--repeat 3 --output-tokens 40"
		u.stage(d, func(p *play) { p.chunks(40, 2*time.Millisecond); p.end(40) })
		u.sh("screen --label A" + flags).exits(0)
		u.stage(d, func(p *play) {
			for lump := range 2 {
				time.Sleep(20 * time.Millisecond)
				var held strings.Builder
				for i := range 20 {
					fmt.Fprintf(&held, p.frame, fmt.Sprintf(p.text, fmt.Sprintf(" %d-%d.", lump, i)))
				}
				p.raw(held.String())
			}
			p.end(40)
		})
		u.sh("screen --label B" + flags).exits(0)
		for _, round := range u.saved("B").Rounds {
			if !round.Buffered && round.Starved == "" {
				u.Error("a round of lumps is not marked")
			}
		}
		u.sh("screen diff A B --allow-inconclusive").exits(2)
	})
}

func TestUnusualButValidReplies(t *testing.T) {
	eachDialect(t, func(u *user, d dialect) {
		for name, script := range map[string]func(*play){
			"long headers": func(p *play) { p.Header().Set("Set-Cookie", strings.Repeat("c", 20_000)); p.answer() },
			"early hints":  func(p *play) { p.WriteHeader(http.StatusEarlyHints); p.answer() },
			"large event":  func(p *play) { p.chunks(3, 0); p.event(fmt.Sprintf(p.text, strings.Repeat("深", 1<<20/3))); p.end(4) },
			"gzip": func(p *play) {
				p.Header().Set("Content-Encoding", "gzip")
				packed := gzip.NewWriter(p)
				defer packed.Close()
				for _, word := range []string{"a", "b", "c", "d"} {
					fmt.Fprintf(packed, p.frame, fmt.Sprintf(p.text, word))
					packed.Flush()
				}
				fmt.Fprintf(packed, p.frame, fmt.Sprintf(p.finish, 1, 4))
			},
		} {
			u.stage(d, script)
			if round := u.round(d.bare(1, 2)); round.NOK != 2 || round.Tally.Chunks != 8 {
				u.Errorf("%s: %d ok, %d chunks, errors %q", name, round.NOK, round.Tally.Chunks, round.Errors)
			}
		}
	})
}

func TestOpenStreamAfterDoneIsNotWaitedFor(t *testing.T) {
	u, chat := parallelUser(t), dialects[0]
	u.stage(chat, func(p *play) { p.answer(); p.event("[DONE]"); p.hang() })
	if round := u.round(chat.bare(1, 2)); round.NOK != 2 {
		t.Error(round.Errors)
	}
}
