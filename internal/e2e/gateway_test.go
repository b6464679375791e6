//go:build unix

package e2e

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"screen/result"
)

// A call is a request that a gateway sees.
type call struct {
	http.ResponseWriter
	*http.Request
	body gjson.Result
}

func (c call) generates() bool { return strings.HasSuffix(c.URL.Path, "/completions") }

func (c call) refuse(status int, message string) bool {
	http.Error(c.ResponseWriter, message, status)
	return true
}

// gateway stands before a backend, as the default server. It passes on what intercept does not answer.
func (u *user) gateway(backend string, intercept func(call) (answered bool)) string {
	address, _ := url.Parse(backend)
	relay := httputil.NewSingleHostReverseProxy(address)
	relay.ErrorLog = log.New(io.Discard, "", 0)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if !intercept(call{w, r, gjson.ParseBytes(body)}) {
			relay.ServeHTTP(w, r)
		}
	}))
	u.Cleanup(server.Close)
	u.use(server.URL)
	return server.URL
}

const gatewayLoad = " -c 2 -n 4 --input-tokens 64 --output-tokens 24 "

// served measures one round, and checks that no request failed.
func (u *user) served(flags string) result.Round {
	u.Helper()
	round := u.round(flags)
	if round.NErrors > 0 {
		u.Errorf("%s: got the errors %q, want none", flags, round.Errors)
	}
	return round
}

func TestGatewayThatRefusesEveryProbe(t *testing.T) {
	slow(t)
	t.Parallel()
	ways := map[string]func(call){
		"reset": func(call) { panic(http.ErrAbortHandler) },
		"HTML":  func(c call) { fmt.Fprint(c.ResponseWriter, "<html><title>Sign in</title></html>") },
	}
	for _, status := range []int{302, 400, 401, 403, 404, 429, 500, 503} {
		ways[fmt.Sprint(status)] = func(c call) { c.refuse(status, "not here") }
	}
	for name, refuse := range ways {
		t.Run(name, func(t *testing.T) {
			u := parallelUser(t)
			var measured atomic.Int32
			u.gateway(u.simulate(as("llama")).URL(), func(c call) bool {
				if !c.generates() || c.body.Get("max_tokens").Int() != 24 {
					refuse(c)
					return true
				}
				// One failure makes the run ask whether the server is still there.
				return measured.Add(1) == 20 && c.refuse(http.StatusBadGateway, "lost")
			})
			u.sh("screen --label x --repeat 8" + gatewayLoad).exits(0)
			if all := result.Pool(u.saved("x").Rounds); all.NOK < 31 {
				t.Errorf("%d succeeded, errors %q; want at least 31", all.NOK, all.Errors)
			}
		})
	}
}

func TestGatewayThatLeavesProbesUnanswered(t *testing.T) {
	slow(t)
	if testing.Short() {
		t.Skip("it waits for a probe's time to run out")
	}
	u := parallelUser(t)
	u.gateway(u.simulate(as("vllm")).URL(), func(c call) bool {
		hangs := c.URL.Path != "/v1/models" && (!c.generates() || c.body.Get("max_tokens").Int() == 1)
		if hangs {
			<-c.Context().Done()
		}
		return hangs
	})
	u.within(u.served(gatewayLoad+"--timeout 3"), result.PromptTokens, 60, 68)
}

func TestLowestOutputLimit(t *testing.T) {
	u := parallelUser(t)
	u.gateway(u.simulate(as("vllm")).URL(), func(c call) bool {
		tooLow := c.generates() && c.body.Get("max_tokens").Int() < 16
		return tooLow && c.refuse(http.StatusBadRequest, "max_completion_tokens must be at least 16") ||
			c.URL.Path == "/tokenize" && c.refuse(http.StatusForbidden, "no")
	})
	u.within(u.served(gatewayLoad+"--input-tokens 600 --shared-prefix 300"), result.PromptTokens, 590, 610)
	if notes := u.saved("one").Notes; strings.Contains(fmt.Sprint(notes), "refuses") {
		t.Errorf("got the notes %q, want no field dropped", notes)
	}
}

func TestTokenizerThatIsRefusedLater(t *testing.T) {
	u := parallelUser(t)
	backend := u.simulate(as("vllm")).URL()
	for _, allowed := range []int32{1, 2, 4} {
		for _, load := range []string{"-c 2", "--batch 2"} {
			var calls atomic.Int32
			u.gateway(backend, func(c call) bool {
				return c.URL.Path == "/tokenize" && calls.Add(1) > allowed &&
					c.refuse(http.StatusTooManyRequests, "enough")
			})
			u.within(u.served(load+" --input-tokens 600 --output-tokens 4"), result.PromptTokens, 590, 610)
		}
	}
}

func TestWrongKeyOrBrokenServerGetsOneLine(t *testing.T) {
	u := parallelUser(t)
	backend := u.simulate(as("llama")).URL()
	for _, c := range []struct {
		open   string
		status int
		says   string
	}{
		{"", http.StatusUnauthorized, "--api-key"},
		{"", http.StatusForbidden, "--api-key"},
		{"/v1/models", http.StatusUnauthorized, "--api-key"},
		{"", http.StatusServiceUnavailable, "loaded its model"},
		{"", http.StatusNotFound, "lists no model"},
	} {
		u.gateway(backend, func(call call) bool { return call.URL.Path != c.open && call.refuse(c.status, "no") })
		u.sh("screen" + gatewayLoad).refuses(c.says)
		u.sh("screen" + chat.load(1, 1)).refuses(c.says)
	}
}

func TestUnlistedModelIsTried(t *testing.T) {
	u := parallelUser(t)
	u.mock(chat, func(x *exchange) {
		switch x.body.Get("model").Str {
		case "quiet":
			x.answer()
		case "alias":
			x.event(`{"model":"m","choices":[]}`)
			x.answer()
		default:
			http.Error(x, "no healthy upstream", http.StatusServiceUnavailable)
		}
	})
	u.sh("screen --repeat 1 --model quiet" + small).exits(0).says("does not list it")
	u.sh("screen --repeat 1 --model alias --label x" + small).exits(0).says(`answers for it with "m"`)
	if model := u.saved("x").Server.Model; model != "m" {
		t.Errorf("the server's model is recorded as %q, want m", model)
	}
	u.sh("screen --model wrong"+chat.load(1, 1)).refuses("no healthy upstream", "one of: m")
}

func TestBaseURLOfAnSDK(t *testing.T) {
	u := parallelUser(t)
	backend := u.mock(chat, (*exchange).answer).URL
	for _, status := range []int{http.StatusNotFound, http.StatusForbidden} {
		for _, lists := range []bool{false, true} {
			root := u.gateway(backend, func(c call) bool {
				route := strings.TrimPrefix(c.URL.Path, "/v1beta/openai")
				c.URL.Path = "/v1" + route
				exists := route == "/chat/completions" || lists && route == "/models"
				return !exists && c.refuse(status, "no such route")
			})
			u.use(root + "/v1beta/openai")
			u.served(small + "--model m")
			u.served(chat.load(1, 1) + "--model m")
		}
	}
}

func TestBaseURLOfAnSDKOnAGatewayThatAnswersEveryRoute(t *testing.T) {
	u := parallelUser(t)
	backend := u.mock(chat, (*exchange).answer).URL
	for _, page := range []string{`{"status":"ok"}`, `{"error":"Unexpected endpoint"}`, "<html></html>", ""} {
		root := u.gateway(backend, func(c call) bool {
			exists := c.URL.Path == "/api/chat/completions"
			c.URL.Path = "/v1/chat/completions"
			return !exists && c.refuse(http.StatusOK, page)
		})
		u.use(root + "/api")
		u.served(small + "--model m")
	}
}

func TestRefusalOfAnyStatusDropsTheFieldThatItNames(t *testing.T) {
	u := parallelUser(t)
	backend := u.mock(chat, (*exchange).answer).URL
	for _, status := range []int{http.StatusForbidden, http.StatusInternalServerError} {
		u.gateway(backend, func(c call) bool {
			return c.body.Get("ignore_eos").Exists() && c.refuse(status, "forbidden parameter ignore_eos") ||
				c.body.Get("temperature").Exists() && c.refuse(status, "forbidden parameter temperature")
		})
		u.sh("screen --repeat 1" + small).exits(0).says("refuses ignore_eos, temperature, so").omits("HTTP")
		if status == http.StatusForbidden {
			u.sh("screen --temperature 1" + small).refuses("your own temperature")
		}
	}
}

func TestPassingFaultThatQuotesTheRequestDropsNoField(t *testing.T) {
	u := parallelUser(t)
	u.mock(chat, func(x *exchange) {
		if x.nth < 3 {
			http.Error(x, "no upstream for "+x.body.Raw, http.StatusBadGateway)
			return
		}
		x.answer()
	})
	u.sh("screen --repeat 1" + small).exits(0).omits("refuses")
}

func TestRefusedFlagEndsTheRunWithItsCause(t *testing.T) {
	u := parallelUser(t)
	u.gateway(u.mock(chat, (*exchange).answer).URL, func(c call) bool {
		return c.body.Get("temperature").Exists() && c.refuse(http.StatusBadRequest, "this model takes no temperature")
	})
	u.served(small)
	for _, flag := range []string{"--temperature 0.7", "--temperature 0"} {
		u.sh("screen "+flag+small).refuses("takes no temperature", "your own temperature")
	}
}
