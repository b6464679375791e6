package runfile

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"screen/result"
)

// format1 returns a file that the first release wrote, against its own simulator. The run's "command" says how.
// These files must open, whole, in every later release. Never rewrite them.
func format1(tb testing.TB, name string) string {
	tb.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", "format1", name))
	if err != nil {
		tb.Fatal(err)
	}
	return string(content)
}

// format1Kinds names the files, each of which is there as a log and as a summary.
var format1Kinds = map[string]result.RunKind{
	"run": result.SweepRun, "sweep": result.SweepRun, "rate": result.SweepRun, "batch": result.SweepRun,
	"trace": result.SweepRun, "shard-0": result.SweepRun, "shard-1": result.SweepRun,
	"ab": result.ABRun, "search": result.SearchRun, "check": result.CheckRun,
}

// documentsIn decodes JSON without any of this program's types.
func documentsIn(t *testing.T, text string) (documents []any) {
	t.Helper()
	for decoder := json.NewDecoder(strings.NewReader(text)); decoder.More(); {
		var document any
		if err := decoder.Decode(&document); err != nil {
			t.Fatal(err)
		}
		documents = append(documents, document)
	}
	return documents
}

// wantWithin fails for each value of want that got lacks or has otherwise. Got may have more fields.
func wantWithin(t *testing.T, path string, got, want any) {
	t.Helper()
	switch want := want.(type) {
	case map[string]any:
		object, _ := got.(map[string]any)
		for key, value := range want {
			if _, ok := object[key]; !ok {
				t.Errorf("%s.%s is lost, want %v", path, key, value)
			} else if key != "cells" || value != nil { // reading fills in the cells of a search
				wantWithin(t, path+"."+key, object[key], value)
			}
		}
	case []any:
		list, ok := got.([]any)
		if !ok || len(list) != len(want) {
			t.Fatalf("%s: got %v, want a list of %d", path, got, len(want))
		}
		for i := range want {
			wantWithin(t, fmt.Sprintf("%s[%d]", path, i), list[i], want[i])
		}
	default:
		if strings.Contains(path, ".histograms.") { // another compressor may give other bytes for the same times
			got, want = bucketsOf(t, got), bucketsOf(t, want)
		}
		if got != want {
			t.Errorf("%s: got %v, want %v", path, got, want)
		}
	}
}

func bucketsOf(t *testing.T, encoded any) (buckets string) {
	t.Helper()
	var h result.Histogram
	if err := h.UnmarshalJSON(fmt.Appendf(nil, "%q", encoded)); err != nil || h.IsZero() {
		t.Fatalf("got the error %v or no times in %v, want a histogram", err, encoded)
	}
	for d, count := range h.Buckets {
		buckets += fmt.Sprintf("%v×%d ", d, count)
	}
	return buckets
}

func TestFormat1OpensWhole(t *testing.T) {
	for name, kind := range format1Kinds {
		t.Run(name, func(t *testing.T) {
			log, summary := format1(t, name+".jsonl"), format1(t, name+".json")
			fromLog, fromSummary := read(t, log), read(t, summary)
			wantWithin(t, "log", documentsIn(t, written(WriteLog, fromLog...)), documentsIn(t, log))
			for path, runs := range map[string][]*result.Run{"summary": fromSummary, "summary of log": fromLog} {
				wantWithin(t, path, documentsIn(t, written(WriteSummary, runs...)), documentsIn(t, summary))
			}
			for _, run := range slices.Concat(fromLog, fromSummary) {
				if run.Kind != kind {
					t.Errorf("got the kind %q, want %q", run.Kind, kind)
				}
			}
		})
	}
}

func TestFormat1MetricsFollowFromTheirSums(t *testing.T) {
	for name := range format1Kinds {
		for _, round := range read(t, format1(t, name+".jsonl"))[0].Rounds {
			derived := result.Pool([]result.Round{round}).Values
			for metric, want := range round.Values {
				if got, ok := derived[metric]; !ok || got != want {
					t.Errorf("%s, %s: derived %v for %s, want the file's %v", name, round.Cell, got, metric, want)
				}
			}
		}
	}
}

func TestFormat1KindNeedsOnlyOneSign(t *testing.T) {
	for name, want := range format1Kinds {
		log := format1(t, name+".jsonl")
		command := read(t, log)[0].Command
		for sign, text := range map[string]string{
			"no command":       strings.ReplaceAll(log, `"command":`, `"unknown":`),
			"only the command": fmt.Sprintf(`{"type":"run","format_version":1,"command":%q}`, command),
		} {
			if got := read(t, text)[0].Kind; got != want {
				t.Errorf("%s with %s: got %q, want %q", name, sign, got, want)
			}
		}
	}
}

func TestFormat1ShardsMerge(t *testing.T) {
	shards := read(t, format1(t, "shard-1.jsonl")+format1(t, "shard-0.json"))
	merged := result.MergeShards(shards)
	if run := merged[0]; len(merged) != 1 || run.Status != result.Complete || run.Shards != 2 {
		t.Fatalf("got %d runs, the first %+v; want one complete run of 2 shards", len(merged), run.End)
	}
	got, want := merged[0].Rounds[0].Histograms.TTFT.Count(), shards[0].Rounds[0].NOK+shards[1].Rounds[0].NOK
	if got != int64(want) {
		t.Errorf("got %d TTFTs, want %d", got, want)
	}
}

func TestOldRunGainsNewMetricsAndKeepsThoseItStates(t *testing.T) {
	log := format1(t, "sweep.jsonl")
	if strings.Contains(log, string(result.TTFTMax)) {
		t.Fatalf("the file states %s, want a metric that is newer than it", result.TTFTMax)
	}
	round := read(t, log)[0].Rounds[0]
	longest := result.Millis(round.Histograms.TTFT.Percentile(100))
	for stated, want := range map[string]float64{``: longest, `"ttft_ms_max":77,`: 77, `"ttft_ms_max":null,`: 0} {
		values := read(t, strings.Replace(log, `"n_ok":`, stated+`"n_ok":`, 1))[0].Rounds[0].Values
		if got, ok := values[result.TTFTMax]; got != want || ok != (want > 0) {
			t.Errorf("with %q: got %v (measured: %t), want %v", stated, got, ok, want)
		}
	}
}
