package runfile

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"screen/result"
)

// written returns what write makes of the runs, or the text of its error.
func written(write func(io.Writer, *result.Run) error, runs ...*result.Run) string {
	var text strings.Builder
	for _, run := range runs {
		if err := write(&text, run); err != nil {
			return err.Error()
		}
	}
	return text.String()
}

func read(t *testing.T, text string) []*result.Run {
	t.Helper()
	runs, err := NewReader(WithRequests).Read(strings.NewReader(text), "input")
	if err != nil {
		t.Fatal(err)
	}
	return runs
}

func someRound(t *rapid.T) result.Round {
	r := result.Round{Cell: result.Cell{Load: result.Concurrency(4)}, Start: time.Unix(1e9, 0).UTC()}
	for i, micros := range rapid.SliceOfN(rapid.Int64Range(0, 3600e6), 1, 50).Draw(t, "ttfts") {
		ttft := time.Duration(micros) * time.Microsecond
		r.Histograms.TTFT.Record(ttft)
		r.Tally.OutputTokens += 10
		r.Tally.Prompt.Add(100, 1)
		r.Requests = append(r.Requests, result.Request{Index: i, TTFT: new(result.Millis(ttft))})
	}
	r.NRequests, r.NOK, r.Tally.WallS = len(r.Requests), len(r.Requests), 2
	r.Compute()
	return r
}

func TestWriteThenReadIsTheIdentity(t *testing.T) {
	statuses := []result.Status{result.Complete, result.Failed, result.Unfinished}
	kinds := []result.RunKind{result.SweepRun, result.SearchRun}
	rapid.Check(t, func(t *rapid.T) {
		run := &result.Run{
			Header: result.Header{
				FormatVersion: result.FormatVersion, Label: rapid.String().Draw(t, "label"),
				Kind: rapid.SampledFrom(kinds).Draw(t, "kind"), Time: time.Unix(1e9, 0).UTC(),
				Cells: []result.Cell{{Load: result.Concurrency(4)}},
			},
			End:    result.End{Status: rapid.SampledFrom(statuses).Draw(t, "status")},
			Rounds: rapid.SliceOfN(rapid.Custom(someRound), 0, 2).Draw(t, "rounds"),
		}
		want := written(WriteLog, run) + written(WriteSummary, run)
		var packed bytes.Buffer
		zip := gzip.NewWriter(&packed)
		_, _ = io.WriteString(zip, want)
		zip.Close()
		runs, err := NewReader(WithRequests).Read(&packed, "both")
		if err != nil || len(runs) != 2 {
			t.Fatalf("got %d runs and the error %v, want 2 runs", len(runs), err)
		}
		if got := written(WriteLog, runs[0]) + written(WriteSummary, runs[1]); got != want {
			t.Fatalf("got\n%s\nwant\n%s", got, want)
		}
	})
}

func TestCutOffLogIsUnfinished(t *testing.T) {
	log := strings.TrimSpace(format1(t, "run.jsonl"))
	for cut := strings.Index(log, "\n"); cut < len(log); cut += 37 {
		runs, err := NewReader(RoundsOnly).Read(strings.NewReader(log[:cut]), "cut")
		if err != nil {
			t.Fatalf("cut at %d: %v", cut, err)
		}
		want := strings.Count(log[:strings.LastIndex(log[:cut+1], "\n")], `{"type":"round"`)
		if run := runs[0]; run.Status != result.Unfinished || len(run.Rounds) != want {
			t.Fatalf("cut at %d: got %d rounds, %s; want %d, unfinished", cut, len(run.Rounds), run.Status, want)
		}
	}
}

func TestDamagedFilesNameTheCause(t *testing.T) {
	log, summary := format1(t, "run.jsonl"), format1(t, "run.json")
	histogram := regexp.MustCompile(`"(HISTF.{20})[^"]*"`)
	lastRound := regexp.MustCompile(`{"type":"round","concurrency":2,.*"repeat":1.*\n`)
	for want, content := range map[string]string{
		"line 4: damaged histogram": histogram.ReplaceAllString(log, `"$1"`),
		"damaged histogram":         histogram.ReplaceAllString(log, `""`),
		"upgrade":                   strings.Replace(log, `"format_version":1`, `"format_version":99`, 1),
		"start of the log":          log[strings.Index(log, "\n"):],
		"line 2: not part of a run": strings.Replace(log, "\n", "\nBuilding...\n", 1),
		"cut off":                   summary[:500],
		"not a number":              strings.Replace(log, `"itl_ms_p50":`, `"itl_ms_p50":"x","y":`, 1),
		"the log holds 3":           lastRound.ReplaceAllString(log, ""),
		"there twice":               strings.ReplaceAll(log, `"repeat":1,`, `"repeat":0,`),
		"do not add up":             strings.ReplaceAll(log, `"n_ok":2`, `"n_ok":400`),
		`field "label"`:             strings.Replace(log, `"label":"v1"`, `"label":1`, 1),
		"line 4: invalid character": strings.Replace(summary, `"label":`, `"label"`, 1),
		"no run":                    "cell  ok  throughput",
	} {
		_, err := NewReader(RoundsOnly).Read(strings.NewReader(content), "the.file")
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "the.file") {
			t.Errorf("got %v, want the file's name and %q", err, want)
		}
	}
	if _, err := NewReader(RoundsOnly).Read(strings.NewReader("\n"), ""); !errors.Is(err, ErrEmpty) {
		t.Errorf("got %v for a blank line, want %v", err, ErrEmpty)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(format1(f, "run.jsonl"))
	f.Add(format1(f, "run.json"))
	f.Add(`{"label":"a","time":1e9,"config":{"concurrency":"1"},` +
		`"levels":[{"concurrency":1,"n_ok":1,"itl_ms_p50":NaN}]}`)
	f.Add(`{"duration":1,"completed":2,"total_output_tokens":3,"output_throughput":3,"request_rate":Infinity,` +
		`"ttfts":[0.1],"itls":[[0.2]],"errors":[""]}`)
	f.Fuzz(func(t *testing.T, content string) {
		runs, _ := NewReader(WithRequests).Read(strings.NewReader(content), "fuzz")
		for _, run := range result.MergeShards(runs) {
			run.Summary()
			log := written(WriteLog, run)
			if got := len(read(t, log)[0].Rounds); got != len(run.Rounds) {
				t.Fatalf("got %d rounds, want %d, from\n%s", got, len(run.Rounds), log)
			}
		}
	})
}
