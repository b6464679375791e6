package result

import (
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// The vLLM and SGLang files in testdata/import were written by those tools,
// against a simulated server with a step of 10 ms.
func importedFile(t *testing.T, name string) *Run {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", "import", name))
	if err != nil {
		t.Fatal(err)
	}
	return importedText(t, string(text))
}

func importedText(t *testing.T, text string) *Run {
	t.Helper()
	runs, err := Read(strings.NewReader(text), "input", WithRequests)
	if err != nil || len(runs) != 1 {
		t.Fatalf("got %d runs, error %v", len(runs), err)
	}
	return runs[0]
}

func wantImported(t *testing.T, round Round, want Values) {
	t.Helper()
	for name, value := range want {
		if got, ok := round.Values[name]; !ok || math.Abs(got-value) > 0.001*value {
			t.Errorf("%s is %v, want %v", name, got, value)
		}
	}
}

func importedRounds(run *Run) string {
	var names []string
	for _, r := range run.Rounds {
		names = append(names, fmt.Sprintf("%s #%d %d/%d", r.Cell, r.Repeat, r.NOK, r.NRequests))
	}
	return strings.Join(names, "; ")
}

func TestImportedRunsReadBackTheSameAndHoldNoSecret(t *testing.T) {
	files, _ := os.ReadDir(filepath.Join("testdata", "import"))
	for _, file := range files {
		var first, second strings.Builder
		if err := WriteSummary(&first, importedFile(t, file.Name())); err != nil {
			t.Fatal(err)
		}
		if err := WriteSummary(&second, importedText(t, first.String())); err != nil || first.String() != second.String() {
			t.Errorf("%s changed, error %v:\n%s\n%s", file.Name(), err, &first, &second)
		}
		if strings.Contains(first.String(), "planted-secret") {
			t.Errorf("%s leaks:\n%s", file.Name(), &first)
		}
	}
}

func TestImportScript(t *testing.T) {
	run := importedFile(t, "screen-py.json")
	if run.Tool != "screen.py" || run.Status != Complete || run.Label != "before" || run.Config.BaseURL != "http://127.0.0.1:9000/v1" {
		t.Errorf("got %+v", run.Header)
	}
	if got := importedRounds(run); got != "c=1 doc in=4k out=256 #0 4/4; c=4 doc in=4k out=256 #0 0/8" {
		t.Error(got)
	}
	wantImported(t, run.Summary()[0], Values{Throughput: 97.5, ITLP50: 9.9, GapP95: 11, ServerAcceptAfter: 2.6, ErrorRate: 0})
	if failed := run.Rounds[1]; !maps.Equal(failed.Values, Values{Wall: 0.2, ErrorRate: 1}) || !strings.HasSuffix(failed.Errors[0], "is NaN") {
		t.Errorf("the failed round is %v, %v", failed.Values, failed.Errors)
	}
}

func TestImportScriptConfigs(t *testing.T) {
	for config, want := range map[string]Cell{
		`null`: {},
		`{"concurrency": [1], "prompt_kind": null, "input_tokens": null, "model": null}`: {},
		`{"prompt_kind": "synthetic", "input_tokens": 0, "output_tokens": "64"}`:         {Prompts: "synthetic", Input: 1024, Output: 64},
		`{"prompt_kind": "code", "input_tokens": 0}`:                                     {Prompts: "code"},
		`{"prompt_kind": "doc", "input_tokens": 300}`:                                    {Prompts: "doc", Input: 300},
	} {
		want.Load = Concurrency(1)
		if got := importedText(t, `{"config": `+config+`, "levels": [{"concurrency": 1, "n_ok": 4}]}`).Cells[0]; got != want {
			t.Errorf("%s gives %+v", config, got)
		}
	}
}

func TestImportScriptTimes(t *testing.T) {
	utc, local := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC), time.Date(2026, 3, 1, 12, 0, 0, 0, time.Local)
	for text, want := range map[string]time.Time{
		`1772366400`: utc, `"1772366400.0"`: utc, `"2026-03-01T13:00:00+01:00"`: utc, `"2026-03-01 12:00:00.000000+00:00"`: utc,
		`"2026-03-01 12:00:00"`: local, `"2026-03-01T12:00:00.000000"`: local, `"Sun Mar  1 12:00:00 2026"`: local, `"20260301-120000"`: local,
		`null`: {}, `"teatime"`: {}, `1e300`: {},
	} {
		if got := importedText(t, `{"time": `+text+`, "levels": [{"concurrency": 1, "n_ok": 4}]}`).Time; !got.Equal(want) {
			t.Errorf("%s gives %v", text, got)
		}
	}
}

func TestImportVLLM(t *testing.T) {
	run := importedFile(t, "vllm.json")
	if got := importedRounds(run); got != "c=4 #0 12/12; c=4 #1 12/12" || run.Label != "base" || run.Config.API != "chat" || run.Time.IsZero() {
		t.Errorf("%s in %+v", got, run.Header)
	}
	// The file's p99_tpot_ms is 10.193 and its p99_itl_ms 14.152.
	wantImported(t, run.Rounds[0], Values{Throughput: 379.66, TTFTP50: 24.396, ITLP99: 10.193, GapP99: 14.152, Decode: 100.07, PromptTokens: 77, OutputTokens: 32})
}

func TestImportSGLangServing(t *testing.T) {
	run := importedFile(t, "sglang-serving.jsonl")
	if got := importedRounds(run); got != "c=4 random-ids in=64 out=32 #0 12/12; c=4 random-ids in=64 out=32 #1 12/12" || run.Server.Model != "gpt2" {
		t.Errorf("%s in %+v", got, run.Header)
	}
	wantImported(t, run.Rounds[0], Values{Throughput: 374.87, E2EP50: 333.9, E2EP95: 344.99, PromptTokens: 64})
	if !slices.ContainsFunc(run.Notes, func(note string) bool { return strings.Contains(note, "--output-details") }) {
		t.Errorf("nothing says that failures are not counted: %q", run.Notes)
	}
}

func TestImportSGLangOneBatch(t *testing.T) {
	run := importedFile(t, "sglang-one-batch.jsonl")
	if got := importedRounds(run); got != "batch=1 in=64 out=32 #0 1/1; batch=4 in=64 out=32 #0 4/4; batch=1 in=64 out=32 #1 1/1" {
		t.Error(got)
	}
	wantImported(t, run.Rounds[1], Values{BatchLatency: 0.3337, LastTTFT: 25.2, Throughput: 128 / 0.3337, ITLP50: 4000 / 414.92, CacheHitRate: 0})
	if v, ok := run.Rounds[1].Values[ServerAcceptAfter]; ok {
		t.Errorf("an absent accept length is %v", v)
	}
}

func TestImportServingLoadsAndFailures(t *testing.T) {
	line := func(fields string) string {
		return `{"duration": 1, "total_output_tokens": 80, "median_ttft_ms": 0, ` + fields + "}\n"
	}
	depth := func(tokens int) string {
		return line(fmt.Sprintf(`"completed": 10, "max_concurrency": 2, "total_input_tokens": %d`, 10*tokens))
	}
	for text, want := range map[string]string{
		line(`"completed": 8, "failed": 2, "request_rate": 2.5, "max_concurrency": 4`):            "rate=2.5/s #0 8/10",
		line(`"completed": 8, "num_prompts": 10, "request_rate": "inf", "max_concurrency": null`): "c=10 #0 8/10",
		line(`"completed": 1, "dataset_name": "a", "request_rate": "trace", "errors": ["", "x"]`): "all a #0 1/2",
		depth(100) + depth(104):               "c=2 #0 10/10; c=2 #1 10/10",
		depth(100) + depth(4000) + depth(104): "c=2 in=100 out=8 #0 10/10; c=2 in=4000 out=8 #0 10/10; c=2 in=100 out=8 #1 10/10",
	} {
		if got := importedRounds(importedText(t, text)); got != want {
			t.Errorf("%sgives %s", text, got)
		}
	}
	failed := importedText(t, line(`"completed": 0, "output_throughput": 0.0, "errors": ["Traceback:\n  here\nOSError: refused\n"]`)).Rounds[0]
	if !maps.Equal(failed.Values, Values{Wall: 1, ErrorRate: 1}) || !slices.Equal(failed.Errors, []string{"OSError: refused"}) {
		t.Errorf("a round of failures is %v, %q", failed.Values, failed.Errors)
	}
}

func TestImportRefusals(t *testing.T) {
	for text, want := range map[string]string{
		`{"name": "package"}`:                           "neither a run nor",
		`{"levels": []}`:                                "nothing was measured",
		`{"levels": 3}`:                                 "levels cannot be a JSON number",
		`{"levels": [{"n_ok": 4}]}`:                     "level 1 lacks",
		`{"levels": [{"concurrency": 1, "n_ok": -4}]}`:  "negative",
		`{"levels": [{"concurrency": 1, "n_ok": "4"}]}`: "n_ok cannot be a JSON string",
		`{"total_output_tokens": 1}`:                    `lacks "completed"`,
		`{"last_ttft": "soon"}`:                         "not a number",
	} {
		if _, err := Read(strings.NewReader(text), "input", RoundsOnly); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
