//go:build unix

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// A dialect holds the events of one API, for a mock server to send.
type dialect struct {
	api string
	// frame wraps an event for the wire. text takes a string, and finish the counts of prompt and output tokens.
	frame, text, finish string
	empty, failure      string
}

const (
	sse         = "data: %s\n\n"
	openAIUsage = `"usage":{"prompt_tokens":%d,"completion_tokens":%d}`
)

var (
	chat = dialect{
		api: "chat", frame: sse,
		text:    `{"choices":[{"index":0,"delta":{"content":%q}}]}`,
		finish:  `{"choices":[{"index":0,"delta":{},"finish_reason":"length"}],` + openAIUsage + `}`,
		empty:   `{"choices":[{"index":0,"delta":{"role":"assistant","content":null}}]}`,
		failure: `{"error":{"message":"out of memory"}}`,
	}
	completions = dialect{
		api: "completions", frame: sse,
		text:    `{"choices":[{"index":0,"text":%q}]}`,
		finish:  `{"choices":[{"index":0,"text":"","finish_reason":"length"}],` + openAIUsage + `}`,
		empty:   `{"choices":[{"index":0,"text":""}]}`,
		failure: `{"error":"out of memory"}`,
	}
	llama = dialect{
		api: "llama", frame: sse,
		text:    `{"content":%q,"stop":false}`,
		finish:  `{"content":"","stop":true,"stop_type":"limit","tokens_evaluated":%d,"tokens_predicted":%d}`,
		empty:   `{"content":"","stop":false}`,
		failure: `{"error":{"code":500,"message":"out of memory"}}`,
	}
	sglang = dialect{
		api: "sglang", frame: sse,
		text: `{"text":%q,"meta_info":{"finish_reason":null}}`,
		finish: `{"text":"","meta_info":{"finish_reason":{"type":"length"},` +
			`"prompt_tokens":%d,"completion_tokens":%d}}`,
		empty:   `{"text":"","meta_info":{}}`,
		failure: `{"text":"","meta_info":{"finish_reason":{"type":"abort","message":"out of memory"}}}`,
	}
	ollama = dialect{
		api: "ollama", frame: "%s\n",
		text:    `{"message":{"role":"assistant","content":%q},"done":false}`,
		finish:  `{"message":{"content":""},"done":true,"done_reason":"length","prompt_eval_count":%d,"eval_count":%d}`,
		empty:   `{"message":{"role":"assistant","content":""},"done":false}`,
		failure: `{"error":"out of memory"}`,
	}
)

func (d dialect) framedChunk(text string) string {
	return fmt.Sprintf(d.frame, fmt.Sprintf(d.text, text))
}

func eachDialect(t *testing.T, test func(*user, dialect)) {
	t.Parallel()
	for _, d := range []dialect{chat, completions, llama, sglang, ollama} {
		t.Run(d.api, func(t *testing.T) { test(parallelUser(t), d) })
	}
}

// An exchange is one request to a mock server, with the means to reply to it.
type exchange struct {
	http.ResponseWriter
	dialect
	request *http.Request
	body    gjson.Result
	// nth numbers the server's requests for tokens, from 0. sent counts the chunks of this reply.
	nth, sent int
}

// Unwrap lets http.ResponseController reach the connection.
func (x *exchange) Unwrap() http.ResponseWriter { return x.ResponseWriter }

// raw sends text at once, and reports whether the client is still there.
func (x *exchange) raw(text string) bool {
	_, err := io.WriteString(x, text)
	return err == nil && http.NewResponseController(x.ResponseWriter).Flush() == nil
}

func (x *exchange) event(json string) { x.raw(fmt.Sprintf(x.frame, json)) }

func (x *exchange) chunk(text string) bool { return x.raw(x.framedChunk(text)) }

// chunks sends n different chunks, a gap apart.
func (x *exchange) chunks(n int, gap time.Duration) {
	for i := range n {
		if i > 0 {
			time.Sleep(gap)
		}
		x.sent++
		if !x.chunk(fmt.Sprintf(" w%d.", x.sent)) {
			return
		}
	}
}

func (x *exchange) prompt() string {
	return x.body.Get("messages.0.content").Str + x.body.Get("prompt").Str + x.body.Get("text").Str
}

// end finishes the reply. It counts three characters of the prompt as a token.
func (x *exchange) end(outputTokens int) {
	x.event(fmt.Sprintf(x.finish, len(x.prompt())/3, outputTokens))
}

func (x *exchange) answer() {
	x.chunks(4, time.Millisecond)
	x.end(4)
}

func (x *exchange) hang() { <-x.request.Context().Done() }

// A mockServer is a server of no known kind whose replies to requests for tokens are written by a test.
type mockServer struct {
	*httptest.Server
	mu        sync.Mutex
	exchanges []*exchange
}

func newMockServer(d dialect, respond func(*exchange)) *mockServer {
	s := &mockServer{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch {
		case strings.HasSuffix(r.URL.Path, "/v1/models"):
			_, _ = io.WriteString(w, `{"data":[{"id":"m","owned_by":"nobody"}]}`)
		case !gjson.GetBytes(body, "stream").Bool():
			http.NotFound(w, r)
		default:
			s.mu.Lock()
			x := &exchange{ResponseWriter: w, dialect: d, request: r, body: gjson.ParseBytes(body)}
			x.nth = len(s.exchanges)
			s.exchanges = append(s.exchanges, x)
			s.mu.Unlock()
			respond(x)
		}
	}))
	return s
}

// mock starts a mock server and makes it the default server.
func (u *user) mock(d dialect, respond func(*exchange)) *mockServer {
	s := newMockServer(d, respond)
	s.Start()
	u.Cleanup(s.Close)
	u.use(s.URL)
	return s
}

func (s *mockServer) seen() []*exchange {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.exchanges
}

func (s *mockServer) last() *exchange {
	seen := s.seen()
	return seen[len(seen)-1]
}

func (u *user) received(s *mockServer, requests int) {
	u.Helper()
	equal(u, "requests that the server saw", len(s.seen()), requests)
}

// load returns flags with which a mock server sees the measured requests and no others.
func (d dialect) load(concurrency, requests int) string {
	return fmt.Sprintf(" --api %s --prompt hello --warmup 0 --output-tokens 4 --concurrency %d --num-requests %d ",
		d.api, concurrency, requests)
}
