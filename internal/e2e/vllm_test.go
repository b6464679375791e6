//go:build unix

package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tidwall/gjson"

	"screen/result"
)

func (u *user) vllm(variables, flags string) string {
	u.Helper()
	port := u.freePort()
	command := fmt.Sprintf("VLLM_SERVER_DEV_MODE=1 %s vllm-on-cpu --port %d %s", variables, port, flags)
	return u.serve(command, port, "/v1/models")
}

func TestVLLM(t *testing.T) {
	u := engineUser(t, "vllm-on-cpu", "vllm-rs", "vllm-router")
	python := u.vllm("", `--profiler-config '{"profiler":"cuda"}' --enable-prompt-tokens-details`)
	rust := u.vllm("VLLM_USE_RUST_FRONTEND=1", "")
	plain := result.Server{Kind: "vllm", Context: 4096, Slots: 8, KVTokens: 8192}

	u.part("recipes", python, func(u *user) {
		u.followRecipes(python, "--batch 16", "--batch 8",
			" --profile-steps 20 --profile-by-stage --profile-dir /tmp/profiles", "")
	})
	for frontend, url := range map[string]string{"": python, "rust": rust} {
		u.part("frontend "+frontend, url, func(u *user) {
			want := plain
			want.Frontend = frontend
			u.recognises(want)
			u.agreesWithMetrics(url, "chat")
			u.agreesWithMetrics(url, "completions")
			u.sh("screen --batch 8,9 --repeat 1 --input-tokens 64 --output-tokens 4").exits(0).says("skipped: batch=9")
			u.within(u.round("-c 2 --input-tokens 1k --output-tokens 4 --cache-hit-rate 0.5 --flush-cache"),
				result.CacheHitRate, 0.43, 0.51)
			u.sh("screen check --skip retrieval").exits(0).says("answer pass", "context pass", "abort pass")
		})
	}
	u.part("own client", python, func(u *user) { u.agreesWithOwnClient(python) })
	u.part("simulator", python, func(u *user) { u.streamsLike(python, "vllm") })
	u.part("frontends compare", python, func(u *user) { u.comparesWith(rust) })
	u.part("blocks", python, func(u *user) {
		u.sh("screen -c 1 --repeat 1 --input-tokens 200 --output-tokens 1 --cache-hit-rate 0.5").
			exits(0).says("not 50%", "blocks of 64 tokens")
	})
	u.part("no profiler", rust, func(u *user) { u.sh("screen --profile" + small).exits(2).says("--profiler-config") })
	u.part("router", u.route("vllm-router", python, rust), func(u *user) {
		u.recognises(result.Server{Kind: "vllm", Frontend: "router", Workers: 2, Context: 4096, KVTokens: 8192})
		_, known := u.round(small).Values[result.ServerPromptTokens]
		equal(u, "one worker's counters are taken for all", known, false)
		u.sh("screen --flush-cache" + small).exits(2).says("cannot reach all 2 workers")
	})
}

// agreesWithOwnClient compares two runs. The worker sleeps through its steps, so a busy machine changes them little.
// There is one stream, since which requests share a first batch is a matter of chance.
func (u *user) agreesWithOwnClient(url string) {
	command, err := exec.LookPath("vllm-on-cpu")
	if err != nil {
		u.Fatal(err)
	}
	u.sh("vllm-rs bench serve --backend openai --base-url " + url + " --model smol --tokenizer " +
		filepath.Join(filepath.Dir(command), "../model") + " --dataset-name random --random-input-len 512 " +
		"--random-output-len 32 --ignore-eos --num-prompts 7 --max-concurrency 1 --temperature 0 --save-result " +
		"--result-dir . --result-filename own.json").exits(0)
	own := gjson.Parse(u.read("own.json"))
	round := u.round("--api completions -c 1 -n 7 --input-tokens 512 --output-tokens 32")
	for metric, field := range map[result.MetricName]string{
		result.Throughput: "output_throughput", result.TTFTP50: "median_ttft_ms",
		result.ITLP50: "median_tpot_ms", result.GapP50: "median_itl_ms",
	} {
		got, want := round.Values[metric], own.Get(field).Num
		u.Logf("%s against vLLM's client: %+.2f%%", metric, 100*(got/want-1))
		if round.Starved == "" && !near(got, want, 0.25) {
			u.Errorf("%s is %.1f, and vLLM's client has %.1f", metric, got, want)
		}
	}
}

func TestVLLMWithTwoEnginesAndSpeculation(t *testing.T) {
	u := engineUser(t, "vllm-on-cpu")
	u.vllm("", `--data-parallel-size 2 --api-server-count 1 `+
		`--speculative-config '{"method":"ngram","num_speculative_tokens":4}'`)
	u.recognises(result.Server{Kind: "vllm", Context: 4096, Slots: 16, KVTokens: 16384})
	round := u.round("--batch 12 --input-tokens 900 --output-tokens 31")
	u.succeeded(round, 12)
	u.within(round, result.AcceptLength, 2.9, 3.1)
}
