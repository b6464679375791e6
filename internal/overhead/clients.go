//go:build linux

package main

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	screenName   = "screen"
	baselineName = "baseline"
	floorName    = "floor"
	// peerName is the lightest of the other tools.
	peerName = "vllm-rs"
	// A client runs in an empty folder, and leaves its report there.
	reportFile = "report.json"
)

// A client is a load tester: how to run it, and where its report has what.
type client struct {
	name, program string
	// args are split into words before their {placeholders} are filled in.
	// If they open with -m, they are for the Python that is installed beside program.
	args   string
	fields reportFields
	path   string // where program was found
}

func (c client) String() string { return c.name }

// reportFields are gjson paths; times are in milliseconds.
type reportFields struct{ completed, ttftP50, gapP50, gapP99 string }

// What vLLM and SGLang call ITL is the chunk gap.
var vllmFields = reportFields{"completed", "median_ttft_ms", "median_itl_ms", "p99_itl_ms"}

const (
	screenSweepArgs = "--base-url {url} --warmup 0 --out " + reportFile
	ownArgs         = " --url {url} --streams {streams} --requests {requests} --output-tokens {output}"

	vllmArgs = `--backend openai-chat --endpoint /v1/chat/completions --base-url {url} --model sim
		--tokenizer {tokenizer} --dataset-name random --random-input-len {input} --random-output-len {output}
		--ignore-eos --num-prompts {requests} --max-concurrency {streams} --num-warmups 0 --ready-check-timeout-sec 0
		--disable-tqdm --save-result --result-dir . --result-filename ` + reportFile

	sglangArgs = `--backend vllm-chat --base-url {url} --model {tokenizer} --served-model-name sim
		--tokenizer {tokenizer} --dataset-name random-ids --random-input-len {input} --random-output-len {output}
		--random-range-ratio 1 --num-prompts {requests} --max-concurrency {streams} --warmup-requests 0
		--disable-tqdm --output-file ` + reportFile
)

var clients = []client{
	{
		name: screenName, program: screenName,
		args: screenSweepArgs + ` --api {api} --concurrency {streams} --num-requests {requests}
			--input-tokens {input} --output-tokens {output} --repeat 1`,
		fields: reportFields{
			"levels.0.n_ok", "levels.0.ttft_ms_p50", "levels.0.chunk_gap_ms_p50", "levels.0.chunk_gap_ms_p99",
		},
	},
	likeVLLM(baselineName, baselineName,
		baselineName+ownArgs),
	likeVLLM(floorName, floorName, floorName+ownArgs),
	likeVLLM("vllm-bench", "vllm-bench", vllmArgs),
	likeVLLM(peerName, peerName, "bench serve "+vllmArgs),
	likeVLLM("sglang-rust", "sglang", "-m sglang.benchmark.rust_client "+sglangArgs),
	likeVLLM("vllm", "vllm", "bench serve "+vllmArgs),
	likeVLLM("sglang", "sglang", "-m sglang.benchmark.server_traffic "+sglangArgs),
	{
		name: "aiperf", program: "aiperf",
		// Left to itself, it also polls local ports for GPU telemetry.
		args: `profile --url {url} --model sim --tokenizer {tokenizer} --endpoint-type chat --streaming
			--use-server-token-count --isl {input} --osl {output} --concurrency {streams} --request-count {requests}
			--ui-type none --no-gpu-telemetry --no-server-metrics --export-level summary --artifact-dir .
			--profile-export-prefix report`,
		fields: reportFields{
			"request_count.avg", "time_to_first_token.p50", "inter_chunk_latency.p50", "inter_chunk_latency.p99",
		},
	},
	{
		name: "guidellm", program: "guidellm",
		args: `run --backend kind=openai_http,target={url},model=sim --tokenizer kind=huggingface_auto,model={tokenizer}
			--profile kind=concurrent,streams={streams} --constraint kind=max_requests,count={requests}
			--data kind=synthetic_text,prompt_tokens={input},output_tokens={output}
			--disable-console --output kind=json,path=` + reportFile,
		// It does not report gaps.
		fields: reportFields{
			completed: "benchmarks.0.metrics.request_totals.successful",
			ttftP50:   "benchmarks.0.metrics.time_to_first_token_ms.successful.median",
		},
	},
}

// likeVLLM is a client whose report has the fields of vLLM's.
func likeVLLM(name, program, args string) client {
	return client{name: name, program: program, args: args, fields: vllmFields}
}

func (c client) command(l load, server *server, tokenizer string) []string {
	command, args := []string{c.path}, c.args
	if strings.HasPrefix(args, "-m ") {
		command[0] = filepath.Join(filepath.Dir(c.path), "python")
	}
	if l.streams == 0 {
		args = screenSweepArgs
	}
	if l.https {
		args += " --ca-cert {cert}"
	}
	fill := strings.NewReplacer(
		"{url}", server.url, "{cert}", server.cert, "{tokenizer}", tokenizer, "{api}", cmp.Or(l.api, "chat"),
		"{streams}", strconv.Itoa(l.streams), "{requests}", strconv.Itoa(l.requests),
		"{input}", strconv.Itoa(inputTokens), "{output}", strconv.Itoa(l.tokens))
	for arg := range strings.FieldsSeq(args) {
		command = append(command, fill.Replace(arg))
	}
	return command
}

// A report is what a client says it saw. NaN stands for what it does not say.
type report struct {
	completed, ttftP50, gapP50, gapP99 float64
	// roundSeconds is the time inside screen's rounds.
	roundSeconds float64
	starved      bool
}

func (c client) readReport(dir string) (report, error) {
	raw, err := os.ReadFile(filepath.Join(dir, reportFile))
	if err != nil {
		return report{}, err
	}
	number := func(path string) float64 {
		if value := gjson.GetBytes(raw, path); value.Type == gjson.Number {
			return value.Num
		}
		return math.NaN()
	}
	f := c.fields
	r := report{
		completed: number(f.completed), ttftP50: number(f.ttftP50), gapP50: number(f.gapP50), gapP99: number(f.gapP99),
		starved: gjson.GetBytes(raw, "levels.0.starved").Str != "",
	}
	if math.IsNaN(r.completed) || r.completed <= 0 {
		return r, fmt.Errorf("no request succeeded, by %q of its report", f.completed)
	}
	for _, wall := range gjson.GetBytes(raw, "levels.#.wall_s").Array() {
		r.roundSeconds += wall.Num
	}
	return r, nil
}
