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

// A dialect writes events as one API does.
type dialect struct {
	api string
	// text takes a JSON string; finish takes the counts of prompt and output tokens.
	text, finish, empty, failure string
	frame                        string
}

const sse = "data: %s\n\n"

var dialects = []dialect{
	{
		"chat", `{"choices":[{"index":0,"delta":{"content":%q}}]}`,
		`{"choices":[{"index":0,"delta":{},"finish_reason":"length"}],"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`,
		`{"choices":[{"index":0,"delta":{"role":"assistant","content":null}}]}`, `{"error":{"message":"out of memory"}}`, sse,
	},
	{
		"completions", `{"choices":[{"index":0,"text":%q}]}`,
		`{"choices":[{"index":0,"text":"","finish_reason":"length"}],"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`,
		`{"choices":[{"index":0,"text":""}]}`, `{"error":"out of memory"}`, sse,
	},
	{
		"llama", `{"content":%q,"stop":false}`,
		`{"content":"","stop":true,"stop_type":"limit","tokens_evaluated":%d,"tokens_predicted":%d}`,
		`{"content":"","stop":false}`, `{"error":{"code":500,"message":"out of memory"}}`, sse,
	},
	{
		"sglang", `{"text":%q,"meta_info":{"finish_reason":null}}`,
		`{"text":"","meta_info":{"finish_reason":{"type":"length"},"prompt_tokens":%d,"completion_tokens":%d}}`,
		`{"text":"","meta_info":{}}`, `{"text":"","meta_info":{"finish_reason":{"type":"abort","message":"out of memory"}}}`, sse,
	},
	{
		"ollama", `{"message":{"role":"assistant","content":%q},"done":false}`,
		`{"message":{"content":""},"done":true,"done_reason":"length","prompt_eval_count":%d,"eval_count":%d}`,
		`{"message":{"role":"assistant","content":""},"done":false}`, `{"error":"out of memory"}`, "%s\n",
	},
}

func eachDialect(t *testing.T, test func(*user, dialect)) {
	t.Parallel()
	for _, d := range dialects {
		t.Run(d.api, func(t *testing.T) { test(parallelUser(t), d) })
	}
}

// A play is one request to a scripted server.
type play struct {
	http.ResponseWriter
	dialect
	request *http.Request
	body    gjson.Result
	// nth counts the server's requests for tokens, from 0.
	nth, sent int
}

func (p *play) raw(text string) bool {
	_, err := io.WriteString(p, text)
	return err == nil && http.NewResponseController(p.ResponseWriter).Flush() == nil
}

func (p *play) event(json string) bool { return p.raw(fmt.Sprintf(p.frame, json)) }

// chunks sends n different chunks, a gap apart.
func (p *play) chunks(n int, gap time.Duration) {
	for i := range n {
		if i > 0 {
			time.Sleep(gap)
		}
		if p.sent++; !p.event(fmt.Sprintf(p.text, fmt.Sprintf(" w%d.", p.sent))) {
			return
		}
	}
}

func (p *play) prompt() string {
	return p.body.Get("messages.0.content").Str + p.body.Get("prompt").Str + p.body.Get("text").Str
}

// end counts a token to three characters of the prompt.
func (p *play) end(outputTokens int) { p.event(fmt.Sprintf(p.finish, len(p.prompt())/3, outputTokens)) }

func (p *play) answer() {
	p.chunks(4, time.Millisecond)
	p.end(4)
}

func (p *play) hang() { <-p.request.Context().Done() }

// A stage is a server of no known kind whose replies are scripted.
type stage struct {
	*httptest.Server
	mu    sync.Mutex
	plays []*play
}

func (p *play) Unwrap() http.ResponseWriter { return p.ResponseWriter }

func newStage(d dialect, script func(*play)) *stage {
	s := &stage{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch {
		case strings.HasSuffix(r.URL.Path, "/v1/models"):
			_, _ = io.WriteString(w, `{"data":[{"id":"m","owned_by":"nobody"}]}`)
		case !gjson.GetBytes(body, "stream").Bool():
			http.NotFound(w, r)
		default:
			s.mu.Lock()
			p := &play{ResponseWriter: w, dialect: d, request: r, body: gjson.ParseBytes(body), nth: len(s.plays)}
			s.plays = append(s.plays, p)
			s.mu.Unlock()
			script(p)
		}
	}))
	return s
}

func (u *user) stage(d dialect, script func(*play)) *stage {
	s := newStage(d, script)
	s.Start()
	u.Cleanup(s.Close)
	u.use(s.URL)
	return s
}

func (s *stage) seen() []*play {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.plays
}

// bare are flags with which a scripted server sees the measured requests and no others.
func (d dialect) bare(concurrency, requests int) string {
	return fmt.Sprintf(" --api %s --prompt hello --warmup 0 --output-tokens 4 --concurrency %d --num-requests %d ", d.api, concurrency, requests)
}
