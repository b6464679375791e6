package importer_test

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

	"screen/result"
	"screen/runfile"
)

// The vLLM and SGLang files in testdata were written by those tools,
// against a simulated server with a step of 10 ms.
func importedFile(t *testing.T, name string) *result.Run {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return importedText(t, string(text))
}

func importedText(t *testing.T, text string) *result.Run {
	t.Helper()
	runs, err := runfile.NewReader(runfile.WithRequests).Read(strings.NewReader(text), "input")
	if err != nil || len(runs) != 1 {
		t.Fatalf("got %d runs and the error %v, want one run", len(runs), err)
	}
	return runs[0]
}

func wantImported(t *testing.T, round result.Round, want result.Values) {
	t.Helper()
	for name, value := range want {
		if got, ok := round.Values[name]; !ok || math.Abs(got-value) > 0.001*value {
			t.Errorf("%s is %v, want %v", name, got, value)
		}
	}
}

func importedRounds(run *result.Run) string {
	var names []string
	for _, r := range run.Rounds {
		names = append(names, fmt.Sprintf("%s #%d %d/%d", r.Cell, r.Repeat, r.NOK, r.NRequests))
	}
	return strings.Join(names, "; ")
}

func wantRounds(t *testing.T, run *result.Run, want ...string) {
	t.Helper()
	if got := importedRounds(run); got != strings.Join(want, "; ") {
		t.Errorf("got the rounds %q, want %q", got, want)
	}
}

func summaryOf(t *testing.T, run *result.Run) string {
	t.Helper()
	var summary strings.Builder
	if err := runfile.WriteSummary(&summary, run); err != nil {
		t.Fatal(err)
	}
	return summary.String()
}

func TestImportedRunsReadBackTheSameAndHoldNoSecret(t *testing.T) {
	files, err := os.ReadDir("testdata")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		first := summaryOf(t, importedFile(t, file.Name()))
		if second := summaryOf(t, importedText(t, first)); second != first {
			t.Errorf("%s: got\n%s\nwant\n%s", file.Name(), second, first)
		}
		if strings.Contains(first, "planted-secret") {
			t.Errorf("%s: got\n%s\nwant no planted-secret in it", file.Name(), first)
		}
	}
}

func TestImportScreenPy(t *testing.T) {
	run := importedFile(t, "screen-py.json")
	got := fmt.Sprintln(run.Tool, run.Kind, run.Status, run.Label, run.Config.BaseURL)
	if want := "screen.py sweep complete before http://127.0.0.1:9000/v1\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	wantRounds(t, run, "c=1 doc in=4k out=256 #0 4/4", "c=4 doc in=4k out=256 #0 0/8")
	wantImported(t, run.Summary()[0], result.Values{
		result.Throughput: 97.5, result.ITLP50: 9.9, result.GapP95: 11, result.ServerAcceptAfter: 2.6,
		result.ErrorRate: 0,
	})
	failed, want := run.Rounds[1], result.Values{result.Wall: 0.2, result.ErrorRate: 1}
	if !maps.Equal(failed.Values, want) || !strings.HasSuffix(failed.Errors[0], "is NaN") {
		t.Errorf("the failed round has %v and %q, want %v and an error that ends in NaN",
			failed.Values, failed.Errors, want)
	}
}

func TestImportScreenPyConfigs(t *testing.T) {
	for _, c := range []struct{ config, want string }{
		{`null`, "c=1"},
		{`{"concurrency": [1], "prompt_kind": null, "input_tokens": null, "model": null}`, "c=1"},
		{`{"prompt_kind": "synthetic", "input_tokens": 0, "output_tokens": "64"}`, "c=1 synthetic in=1k out=64"},
		{`{"prompt_kind": "code", "input_tokens": 0}`, "c=1 code"},
		{`{"prompt_kind": "doc", "input_tokens": 300}`, "c=1 doc in=300"},
	} {
		run := importedText(t, `{"config": `+c.config+`, "levels": [{"concurrency": 1, "n_ok": 4}]}`)
		if got := run.Cells[0].String(); got != c.want {
			t.Errorf("%s: got %q, want %q", c.config, got, c.want)
		}
	}
}

func TestImportDates(t *testing.T) {
	utc, local := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC), time.Date(2026, 3, 1, 12, 0, 0, 0, time.Local)
	for text, want := range map[string]time.Time{
		`1772366400`: utc, `"1772366400.0"`: utc, `"2026-03-01T13:00:00+01:00"`: utc, `"2026-03-01T13:00:00+0100"`: utc,
		`"2026-03-01 12:00:00.000000+00:00"`: utc, `"2026-03-01 12:00:00"`: local, `"20260301-120000"`: local,
		`"2026-03-01T12:00:00.000000"`: local, `"Sun Mar  1 12:00:00 2026"`: local,
		`null`: {}, `"teatime"`: {}, `1e300`: {}, `"20260301"`: {},
	} {
		run := importedText(t, `{"time": `+text+`, "levels": [{"concurrency": 1, "n_ok": 4}]}`)
		if !run.Time.Equal(want) {
			t.Errorf("%s: got %v, want %v", text, run.Time, want)
		}
	}
}

func TestImportVLLM(t *testing.T) {
	run := importedFile(t, "vllm.json")
	wantRounds(t, run, "c=4 #0 12/12", "c=4 #1 12/12")
	if run.Label != "base" || run.Config.API != "chat" || run.Time.IsZero() {
		t.Errorf("got %+v, want the label base, the chat API and a time", run.Header)
	}
	// The file's p99_tpot_ms is 10.193 and its p99_itl_ms 14.152.
	wantImported(t, run.Rounds[0], result.Values{
		result.Throughput: 379.66, result.TTFTP50: 24.396, result.ITLP99: 10.193, result.GapP99: 14.152,
		result.Decode: 100.07, result.PromptTokens: 77, result.OutputTokens: 32,
	})
}

func TestImportSGLangServing(t *testing.T) {
	run := importedFile(t, "sglang-serving.jsonl")
	wantRounds(t, run, "c=4 random-ids in=64 out=32 #0 12/12", "c=4 random-ids in=64 out=32 #1 12/12")
	if run.Server.Model != "gpt2" {
		t.Errorf("got the model %q, want gpt2", run.Server.Model)
	}
	wantImported(t, run.Rounds[0], result.Values{
		result.Throughput: 374.87, result.E2EP50: 333.9, result.E2EP95: 344.99, result.PromptTokens: 64,
	})
	if !slices.ContainsFunc(run.Notes, func(note string) bool { return strings.Contains(note, "--output-details") }) {
		t.Errorf("got the notes %q, want one that says that failures are not counted", run.Notes)
	}
}

func TestImportSGLangOneBatch(t *testing.T) {
	run := importedFile(t, "sglang-one-batch.jsonl")
	wantRounds(t, run, "batch=1 in=64 out=32 #0 1/1", "batch=4 in=64 out=32 #0 4/4", "batch=1 in=64 out=32 #1 1/1")
	wantImported(t, run.Rounds[1], result.Values{
		result.BatchLatency: 0.3337, result.LastTTFT: 25.2, result.Throughput: 128 / 0.3337,
		result.ITLP50: 4000 / 414.92, result.CacheHitRate: 0,
	})
	if v, ok := run.Rounds[1].Values[result.ServerAcceptAfter]; ok {
		t.Errorf("got the accept length %v, want none", v)
	}
}

func TestImportServingLoadsAndFailures(t *testing.T) {
	line := func(fields string) string {
		return `{"duration": 1, "total_output_tokens": 80, "median_ttft_ms": 0, ` + fields + "}\n"
	}
	depth := func(tokens int) string {
		return line(fmt.Sprintf(`"completed": 10, "max_concurrency": 2, "total_input_tokens": %d`, 10*tokens))
	}
	for _, c := range []struct{ text, want string }{
		{line(`"completed": 8, "failed": 2, "request_rate": 2.5, "max_concurrency": 4`), "rate=2.5/s #0 8/10"},
		{line(`"completed": 8, "num_prompts": 10, "request_rate": "inf", "max_concurrency": null`), "c=10 #0 8/10"},
		{line(`"completed": 1, "dataset_name": "a", "request_rate": "trace", "errors": ["", "x"]`), "all a #0 1/2"},
		{line(`"completed": 0`), "all #0 0/0"},
		{depth(100) + depth(104), "c=2 #0 10/10; c=2 #1 10/10"},
		{
			depth(100) + depth(4000) + depth(104),
			"c=2 in=100 out=8 #0 10/10; c=2 in=4000 out=8 #0 10/10; c=2 in=100 out=8 #1 10/10",
		},
	} {
		if got := importedRounds(importedText(t, c.text)); got != c.want {
			t.Errorf("%sgot %q, want %q", c.text, got, c.want)
		}
	}
	const traceback = `"Traceback:\n  here\nOSError: refused\n"`
	failed := importedText(t, line(`"completed": 0, "output_throughput": 0.0, "errors": [`+traceback+`]`)).Rounds[0]
	values, messages := result.Values{result.Wall: 1, result.ErrorRate: 1}, []string{"OSError: refused"}
	if !maps.Equal(failed.Values, values) || !slices.Equal(failed.Errors, messages) {
		t.Errorf("a round of failures has %v and %q, want %v and %q", failed.Values, failed.Errors, values, messages)
	}
}

func TestImportRefusals(t *testing.T) {
	for text, want := range map[string]string{
		`{"name": "package"}`:                           "neither a run nor",
		`{"levels": []}`:                                "nothing was measured",
		`{"levels": 3}`:                                 "levels cannot be a JSON number",
		`{"levels": [{"n_ok": 4}]}`:                     "level 1 lacks",
		`{"levels": [{"concurrency": 1, "n_ok": -4}]}`:  "negative",
		`{"levels": [{"concurrency": 1, "n_ok": "4"}]}`: "level 1: n_ok cannot be a JSON string",
		`{"total_output_tokens": 1}`:                    `lacks "completed"`,
		`{"last_ttft": "soon"}`:                         "not a number",
	} {
		_, err := runfile.NewReader(runfile.RoundsOnly).Read(strings.NewReader(text), "input")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
