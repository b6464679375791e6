//go:build unix

package e2e

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"screen/internal/sim"
	"screen/prompt"
	"screen/result"
)

func TestCommandLineAndFieldsOfThePythonPredecessor(t *testing.T) {
	u := parallelUser(t)
	server := u.simulate(func(c *sim.Config) { c.Step = 500 * time.Microsecond })
	u.sh("screen --base-url "+server.URL()+"/v1 --model sim --concurrency 1,4,8 --num-requests 4 --output-tokens 256 "+
		"--prompt-kind synthetic --repeat 2 --out runs/x.json --tokenizer a/b --timeout 600.0").
		exits(0).says("c=8 cannot be reached", "own tokenizer")
	summary := u.read("runs/x.json")
	levels := gjson.Get(summary, "levels").Array()
	if len(levels) != 6 || levels[5].Get("concurrency").Int() != 8 || levels[5].Get("repeat").Int() != 1 {
		t.Fatalf("want 6 levels, the last at concurrency 8 and repeat 1; got\n%s", summary)
	}
	for field := range strings.FieldsSeq(`n_requests n_ok n_errors wall_s aggregate_output_tok_s
		decode_tok_s_per_req_p50 ttft_ms_p50 itl_ms_p50 itl_ms_p95 chunk_gap_ms_p50 chunk_gap_ms_p95
		out_tokens_mean prompt_tokens_mean`) {
		if levels[0].Get(field).Type != gjson.Number {
			t.Errorf("%s is %q, want a number", field, levels[0].Get(field).Raw)
		}
	}
	for _, field := range []string{
		"spec_accept_len_req_mean", "server_avg_accept_len_before", "server_avg_accept_len_after",
	} {
		equal(u, field, levels[0].Get(field).Raw, "null")
	}
}

func TestMistakesGetOneLine(t *testing.T) {
	u := parallelUser(t)
	u.simulate(func(c *sim.Config) { c.Context = 2048 })
	u.write("team.yaml", "concurency: 4\n")
	for flags, remedy := range map[string]string{
		"--base-url 127.0.0.1:1":    "--base-url",
		"--base-url ftp://x":        "http://127.0.0.1:8080",
		"--model other":             "one of: sim",
		"--input-tokens 8k":         "lower --input-tokens",
		"--output-tokens 4k":        "lower --output-tokens",
		"--concurrency 0":           "from 1 to",
		"--concurrency 1000000":     "from 1 to",
		"--concurrency 1 4":         "1,4,8",
		"--rate 5 --concurrency 2":  "leave one out",
		"--turns 2":                 "needs --dataset",
		"--api gpt":                 "choose one of",
		"--out x.txt":               ".jsonl",
		"--extra-body '{top_k: 1}'": "JSON object",
		"--slo ttft:500":            "units",
		"--require 'ttft<5'":        "ttft_ms_p50",
		"--dataset missing.jsonl":   "missing.jsonl",
		"--batch 2 --api chat":      "completions",
		"--serve true":              "in use",
		"--config team.yaml":        `line 1: there is no flag "concurency"`,
		"-c 9999 --input-tokens 1m": "at once",
		"--no-such-flag":            "--help",
		"-c $(seq -s, 40) --output-tokens $(seq -s, 40)": "limit is 1000",
	} {
		u.sh("screen " + flags).refuses(remedy)
	}
}

func TestAddressForms(t *testing.T) {
	u := parallelUser(t)
	server := u.mock(chat, (*exchange).answer)
	for form, path := range map[string]string{
		"": "", "/": "", "/v1": "", "/v1/": "", "/v1/chat/completions": "",
		"/llm": "/llm", "/llm/v1/chat/completions/": "/llm",
	} {
		u.round(chat.load(1, 1) + "--base-url " + strings.TrimPrefix(server.URL, "http://") + form)
		equal(u, "the path for "+server.URL+form, server.last().request.URL.Path, path+"/v1/chat/completions")
	}
}

func TestTagsDifferAndBodiesDoNot(t *testing.T) {
	eachDialect(t, func(u *user, d dialect) {
		server := u.mock(d, (*exchange).answer)
		for range 2 {
			u.sh("screen --label x -c 1 --repeat 2 --warmup 0 --output-tokens 4 --input-tokens 600 --api " + d.api).
				exits(0)
			for _, round := range u.saved("x").Rounds {
				u.within(round, result.PromptTokens, 594, 606)
			}
		}
		tags, bodies := map[string]bool{}, map[string]int{}
		for _, x := range server.seen() {
			if strings.Contains(x.body.Raw, `:4,`) || strings.Contains(x.body.Raw, `:4}`) {
				tags[x.prompt()[:prompt.TagLength]] = true
				bodies[x.prompt()[prompt.TagLength:]]++
			}
		}
		equal(u, "different tags in 16 requests", len(tags), 16)
		equal(u, "different bodies in 16 requests", len(bodies), 4)
	})
}

func TestEveryKindOfServerGetsTheWorkAsked(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ as, api, kind string }{
		{"llama", "chat", "llama.cpp"}, {"llama", "llama", "llama.cpp"},
		{"vllm", "chat", "vllm"}, {"vllm", "completions", "vllm"},
		{"sglang", "chat", "sglang"}, {"sglang", "sglang", "sglang"},
		{"ollama", "ollama", "ollama"}, {"ollama", "chat", "ollama"},
	} {
		t.Run(c.as+" "+c.api, func(t *testing.T) {
			u := parallelUser(t)
			server := u.simulate(as(c.as))
			u.sh("screen --label x -c 2 --repeat 1 --warmup 0 --output-tokens 6 --prompt-kind synthetic,doc,code " +
				"--input-tokens 700,16k --api " + c.api).exits(0)
			run := u.saved("x")
			for _, round := range run.Rounds {
				u.within(round, result.PromptTokens, 0.99*float64(round.Cell.Input), 1.01*float64(round.Cell.Input))
				u.within(round, result.OutputTokens, 6, 6)
			}
			equal(u, "the kind of server", run.Server.Kind, c.kind)
			equal(u, "rounds", len(run.Rounds), 6)
			if c.as != "ollama" {
				equal(u, "tokens from the cache", server.Truth().CachedTokens, 0)
				equal(u, "requests that the server saw", server.Truth().Requests, 3*(4+2))
			}
		})
	}
}

func TestRefusedFieldsAreDroppedBeforeMeasuring(t *testing.T) {
	t.Parallel()
	for name, message := range map[string]string{"named": "unknown field %s", "unnamed": "bad request%.0s"} {
		t.Run(name, func(t *testing.T) {
			u := parallelUser(t)
			server := u.mock(chat, func(x *exchange) {
				for _, field := range []string{"skip_special_tokens", "chat_template_kwargs"} {
					if x.body.Get(field).Exists() {
						http.Error(x, fmt.Sprintf(message, field), http.StatusBadRequest)
						return
					}
				}
				x.answer()
			})
			const body = `'{"stream_options":{"x":1},"temperature":null}'`
			u.sh("screen --label x --repeat 1 --extra-body "+body+small).
				exits(0).says("refuses", "skip_special_tokens", "chat_template_kwargs")
			equal(u, "errors", u.saved("x").Rounds[0].NErrors, 0)
			for field, want := range map[string]string{
				"ignore_eos": "true", "temperature": "",
				"stream_options.include_usage": "true", "stream_options.x": "1",
			} {
				equal(u, field+" in the last request", server.last().body.Get(field).Raw, want)
			}
		})
	}
}

func TestFieldRefusedInsideTheStreamIsDropped(t *testing.T) {
	u := parallelUser(t)
	u.mock(sglang, func(x *exchange) {
		if x.body.Get("sampling_params.skip_special_tokens").Exists() {
			x.event(x.failure)
		}
		x.answer()
	})
	u.served(small + "--api sglang")
}

func TestCutPromptIsReported(t *testing.T) {
	u := parallelUser(t)
	u.mock(chat, func(x *exchange) {
		x.chunks(1, 0)
		x.event(fmt.Sprintf(x.finish, min(len(x.prompt())/3, 3000), 1))
	})
	u.sh("screen --repeat 1 -c 1 --input-tokens 8k --output-tokens 1").
		exits(0).says("counted 3000 prompt tokens where 8192")
}

func TestDepthsThatDoNotFit(t *testing.T) {
	u := parallelUser(t)
	server := u.simulate(func(c *sim.Config) { c.As, c.Context = "llama", 32<<10 })
	u.sh("screen --label x --api llama -c 1 --input-tokens 8k,32k,128k --output-tokens 8 --repeat 1").
		exits(0).says("shortened", "skipped: c=1 in=128k")
	rounds := u.saved("x").Rounds
	u.within(rounds[1], result.OutputTokens, 8, 8)
	u.atLeast(rounds[1], result.ServerDecode, 1)
	if truth := server.Truth(); truth.PromptTokens > (8+32+3)<<10 {
		t.Errorf("the server prefilled %d tokens, want at most 3k beyond the two prompts that fit", truth.PromptTokens)
	}
}

func TestSpeculationStatistics(t *testing.T) {
	t.Parallel()
	for kind, api := range map[string]string{"sglang": "chat", "vllm": "chat", "llama": "llama"} {
		t.Run(kind, func(t *testing.T) {
			u := parallelUser(t)
			u.simulate(func(c *sim.Config) { c.As, c.TokensPerStep = kind, 4 })
			round := u.round(small + "--output-tokens 41 --api " + api)
			u.within(round, result.AcceptRate, 0.1, 1)
			if kind != "llama" {
				u.within(round, result.AcceptLength, 3.5, 4.2)
			}
			if kind == "sglang" {
				u.within(round, result.ServerAcceptBefore, 2, 4.2)
				u.within(round, result.ServerAcceptAfter, 2, 4.2)
			}
			equal(u, "speculation was taken for buffering", round.Buffered, false)
		})
	}
}

func TestBatchGrid(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"sglang", "vllm", "llama"} {
		t.Run(kind, func(t *testing.T) {
			u := parallelUser(t)
			u.simulate(func(c *sim.Config) {
				c.As, c.Slots, c.Step, c.Prefill = kind, 8, 10*time.Millisecond, 200*time.Microsecond
			})
			u.sh("screen --label x --batch 4,16 --input-tokens 256 --output-tokens 24 --repeat 1 --cost-per-hour 3.6").
				exits(0).says("skipped: batch=16")
			round := u.saved("x").Rounds[0]
			u.within(round, result.PromptTokens, 252, 260)
			u.atLeast(round, result.LastTTFT, 4*250*0.2)
			u.succeeded(round, 4)
			equal(u, "output tokens", round.Tally.OutputTokens, 96)
			// The first prompts decode while the last is prefilled, and those tokens are outside the window.
			if got := round.Tally.BatchDecode.Sum; got >= 92 {
				t.Errorf("got %v tokens in the decode window, want fewer than 92", got)
			}
			cost, rate := round.Values[result.OutputCost], round.Values[result.BatchOutput]
			if math.Abs(cost*rate-1000) > 1e-6 {
				t.Errorf("got $%v per million at %v tok/s, want $%v", cost, rate, 1000/rate)
			}
		})
	}
}

func TestCacheOptions(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"sglang", "vllm", "llama"} {
		t.Run(kind, func(t *testing.T) {
			u := parallelUser(t)
			server := u.simulate(as(kind))
			const flags = "--input-tokens 1000 --output-tokens 2 "
			u.within(u.round(flags+"-c 2 --cache-hit-rate 0.4 --flush-cache"), result.CacheHitRate, 0.36, 0.42)
			u.within(u.round(flags+"--batch 4 --cache-hit-rate 40%"), result.CacheHitRate, 0.36, 0.42)
			shared := u.round(flags + "--rate 200 -n 8 --shared-prefix 600 --prefix-groups 3")
			u.within(shared, result.CacheHitRate, 0.56, 0.63)
			if server.Truth().Flushes == 0 {
				t.Error("the server saw no flush of its cache, want some")
			}
		})
	}
	u := newUser(t)
	u.mock(chat, (*exchange).answer)
	u.sh("screen --flush-cache" + small).refuses("cannot flush")
}

func TestProfileRoundIsNotMeasured(t *testing.T) {
	u := parallelUser(t)
	server := u.simulate(as("sglang"))
	round := u.round(small + "--warmup 0 --profile --profile-steps 5 --profile-dir /profiles")
	equal(u, "profiles", server.Truth().Profiles, 1)
	equal(u, "requests that the server saw", server.Truth().Requests, 2*round.NRequests)
}

func TestImagesAreUnique(t *testing.T) {
	u := parallelUser(t)
	server := u.mock(chat, (*exchange).answer)
	u.round(chat.load(1, 3) + "--image 16x8")
	var images []string
	for _, x := range server.seen() {
		images = append(images, x.body.Get("messages.0.content.#.image_url.url|0").Str)
	}
	if !strings.HasPrefix(images[0], "data:image/png;base64,") || len(slices.Compact(images)) != 3 {
		t.Errorf("got the images %.60q, want 3 different PNG data URLs", images)
	}
}

func TestConfigFile(t *testing.T) {
	u := parallelUser(t)
	server := u.mock(chat, (*exchange).answer)
	u.write("team.yaml", "\ufeff# ours\r\nconcurrency: [1, 2]\r\nOutput_Tokens: 4\r\nprompt: hi\r\nrepeat: 1\r\n"+
		"label: 1.10\r\nmargin: 3%\r\nextra-body: {top_k: 1}\r\nheader:\r\n- 'X-A: alpha'\r\n")
	u.sh("screen --config team.yaml").exits(0)
	equal(u, "rounds", len(u.saved("1.10").Rounds), 2)
	equal(u, "top_k in the body", server.last().body.Get("top_k").Int(), 1)
	equal(u, "the header X-A", server.last().request.Header.Get("X-A"), "alpha")
	u.sh("screen --config team.yaml --rate 500 -n 2 --label r").exits(0)
	if cells := u.saved("r").Cells; len(cells) != 1 || cells[0].Load.LevelOf(result.OpenLoop) != 500 {
		t.Errorf("got the cells %v, want one at a rate of 500", cells)
	}
}

func TestHelpUsesTheNameThatItWasCalledBy(t *testing.T) {
	u := parallelUser(t)
	u.sh("ln -s $(command -v screen) llm-screen").exits(0)
	for _, command := range []string{"", "run", "diff", "ab", "report", "search", "check", "list", "sim", "demo"} {
		u.sh("./llm-screen "+command+" --help").exits(0).says("Examples: llm-screen").omits("$0", " screen ")
	}
	u.sh("./llm-screen diff A B").refuses("'llm-screen list'")
	u.sh("./llm-screen --version").exits(0).says("llm-screen version")
}
