package result

import (
	"bytes"
	"compress/gzip"
	"errors"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var began = time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC)

// roundOf tallies requests of ten tokens with the given TTFTs, over two seconds.
func roundOf(ttfts []time.Duration) Round {
	r := Round{Cell: Cell{Load: Concurrency(4)}, Start: began, Stats: Stats{NRequests: len(ttfts), NOK: len(ttfts), Tally: Tally{WallS: 2}}}
	for i, ttft := range ttfts {
		r.Histograms.TTFT.Record(ttft)
		r.Tally.OutputTokens += 10
		r.Tally.Prompt.Add(100, 1)
		r.Requests = append(r.Requests, Request{Index: i, TTFT: new(Millis(ttft))})
	}
	r.Compute()
	return r
}

var someTTFTs = rapid.SliceOfN(rapid.Map(rapid.Int64Range(0, 3600e6), func(n int64) time.Duration { return time.Duration(n) * time.Microsecond }), 1, 50)

func logOf(run *Run) string {
	var log strings.Builder
	if err := WriteLog(&log, run); err != nil {
		return err.Error()
	}
	return log.String()
}

func summaryOf(run *Run) string {
	var document strings.Builder
	if err := WriteSummary(&document, run); err != nil {
		return err.Error()
	}
	return document.String()
}

func TestWriteThenReadIsTheIdentity(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		run := &Run{
			Header: Header{FormatVersion: FormatVersion, Kind: SweepRun, Label: rapid.String().Draw(t, "label"), Time: began, Cells: []Cell{{Load: Concurrency(4)}}},
			End:    End{Status: rapid.SampledFrom([]Status{Complete, Failed, Unfinished}).Draw(t, "status")},
		}
		for _, ttfts := range rapid.SliceOfN(someTTFTs, 0, 2).Draw(t, "rounds") {
			run.Rounds = append(run.Rounds, roundOf(ttfts))
		}
		var packed bytes.Buffer
		zip := gzip.NewWriter(&packed)
		_, _ = zip.Write([]byte(logOf(run) + summaryOf(run)))
		zip.Close()
		read, err := Read(&packed, "both", WithRequests)
		if err != nil || len(read) != 2 || logOf(read[0]) != logOf(run) || summaryOf(read[1]) != summaryOf(run) {
			t.Fatal(err, read)
		}
	})
}

func TestMergingShardsEqualsMeasuringTogether(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOfN(someTTFTs, 1, 5).Draw(t, "shards")
		var shards []*Run
		for i, ttfts := range parts {
			shards = append(shards, &Run{Header: Header{Shard: &Shard{Index: i, Count: len(parts)}}, End: End{Status: Complete}, Rounds: []Round{roundOf(ttfts)}})
		}
		merged, together := MergeShards(rapid.Permutation(shards).Draw(t, "order")), roundOf(slices.Concat(parts...))
		for name, want := range together.Values {
			if got := merged[0].Rounds[0].Values[name]; len(merged) != 1 || merged[0].Status != Complete || got != want {
				t.Fatalf("%s is %v, want %v", name, got, want)
			}
		}
	})
}

func TestStarvedRoundLosesItsTimesButNotItsFailures(t *testing.T) {
	sound, starved := roundOf([]time.Duration{time.Millisecond}), roundOf([]time.Duration{time.Second, time.Second})
	starved.Starved, starved.NErrors, starved.NRequests = "yes", 1, 3
	sound.Values[ServerQueue], starved.Values[ServerQueue] = 0, 9
	if got := Summarise([]Round{sound, starved}).Values; got[TTFTP99] != 1 || got[ErrorRate] != 0.25 {
		t.Error(got)
	}
	if got := Pool([]Round{starved, sound}).Values[ServerQueue]; got != 9 {
		t.Errorf("longest queue %v", got)
	}
}

func TestLateShardIsReported(t *testing.T) {
	var shards []*Run
	for i := range 2 {
		round := roundOf([]time.Duration{1})
		round.Start = began.Add(time.Duration(i) * time.Second)
		shards = append(shards, &Run{Header: Header{Shard: &Shard{Index: i, Count: 2}}, End: End{Status: Complete}, Rounds: []Round{round}})
	}
	if merged := MergeShards(shards)[0]; merged.Status != Failed || !strings.Contains(merged.Error, "shard 1 began round 1 of c=4 1.00 s late") {
		t.Error(merged.End)
	}
}

func TestPercentilesAreNearestRank(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ttfts, percent := someTTFTs.Draw(t, "values"), rapid.SampledFrom([]int{50, 95, 99, 100}).Draw(t, "percent")
		got := roundOf(ttfts).Histograms.TTFT.Percentile(float64(percent))
		slices.Sort(ttfts)
		if want := ttfts[(percent*len(ttfts)+99)/100-1]; math.Abs(float64(got-want)) > float64(want)/1000 {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestValueAboveTheRangeIsCounted(t *testing.T) {
	var h Histogram
	if h.Record(math.MaxInt64); h.Count() != 1 || h.Percentile(50) < MaxDuration*999/1000 {
		t.Error(h.Count(), h.Percentile(50))
	}
}

func version1(tb testing.TB, name string) string {
	content, err := os.ReadFile("testdata/format1/" + name)
	if err != nil {
		tb.Fatal(err)
	}
	return string(content)
}

// These files must open, whole, in every later release. Never rewrite them.
func TestFormatVersion1(t *testing.T) {
	runs, err := Read(strings.NewReader(version1(t, "run.jsonl")+version1(t, "run.json")), "v1", WithRequests)
	if err != nil || len(runs) != 2 || len(runs[0].Rounds[0].Requests) != 2 {
		t.Fatal(err, runs)
	}
	for _, run := range runs {
		rewritten := summaryOf(run)
		for line := range strings.Lines(version1(t, "run.json")) {
			if line = strings.TrimRight(line, ",\n"); !strings.Contains(rewritten, line) && !strings.Contains(line, "HISTF") && !strings.Contains(line, "format_version") {
				t.Errorf("lost: %s", line)
			}
		}
		stored := run.Rounds[0]
		recomputed := Pool(run.Rounds[:1])
		for _, name := range []MetricName{Throughput, TTFTP50, ITLP50, GapP99, E2EP95} {
			if stored.Values[name] == 0 || recomputed.Values[name] != stored.Values[name] {
				t.Errorf("%s: stored %v, recomputed %v", name, stored.Values[name], recomputed.Values[name])
			}
		}
	}
}

func TestCutOffLogIsUnfinished(t *testing.T) {
	log := strings.TrimSpace(version1(t, "run.jsonl"))
	for cut := strings.Index(log, "\n"); cut < len(log); cut += 37 {
		runs, err := Read(strings.NewReader(log[:cut]), "cut", RoundsOnly)
		whole := strings.Count(log[:strings.LastIndex(log[:cut+1], "\n")], `{"type":"round"`)
		if err != nil || runs[0].Status != Unfinished || len(runs[0].Rounds) != whole {
			t.Fatalf("cut at %d: %v, %+v", cut, err, runs)
		}
	}
}

func TestDamagedFilesNameTheCause(t *testing.T) {
	log, histogram := version1(t, "run.jsonl"), regexp.MustCompile(`"(HISTF.{20})[^"]*"`)
	for want, content := range map[string]string{
		"line 4: damaged histogram": histogram.ReplaceAllString(log, `"$1"`),
		"damaged histogram":         histogram.ReplaceAllString(log, `""`),
		"upgrade":                   strings.Replace(log, `"format_version":1`, `"format_version":99`, 1),
		"start of the log":          log[strings.Index(log, "\n"):],
		"line 2: not part of a run": strings.Replace(log, "\n", "\nBuilding...\n", 1),
		"cut off":                   version1(t, "run.json")[:500],
		"not a number":              strings.Replace(log, `"itl_ms_p50":`, `"itl_ms_p50":"x","y":`, 1),
		"the log holds 3":           regexp.MustCompile(`{"type":"round","concurrency":2,.*"repeat":1.*\n`).ReplaceAllString(log, ""),
		"there twice":               strings.ReplaceAll(log, `"repeat":1,`, `"repeat":0,`),
		"do not add up":             strings.ReplaceAll(log, `"n_ok":2`, `"n_ok":400`),
		`field "label"`:             strings.Replace(log, `"label":"v1"`, `"label":1`, 1),
		"line 4: invalid character": strings.Replace(version1(t, "run.json"), `"label":`, `"label"`, 1),
		"no run":                    "cell  ok  throughput",
	} {
		if _, err := Read(strings.NewReader(content), "the.file", RoundsOnly); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "the.file") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := Read(strings.NewReader("\n"), "", RoundsOnly); !errors.Is(err, ErrEmpty) {
		t.Error(err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(version1(f, "run.jsonl"))
	f.Add(version1(f, "run.json"))
	f.Add(`{"label":"a","time":1e9,"config":{"concurrency":"1"},"levels":[{"concurrency":1,"n_ok":1,"itl_ms_p50":NaN}]}`)
	f.Add(`{"duration":1,"completed":2,"output_throughput":3,"request_rate":Infinity,"ttfts":[0.1],"itls":[[0.2]],"errors":[""]}`)
	f.Fuzz(func(t *testing.T, content string) {
		runs, _ := Read(strings.NewReader(content), "fuzz", WithRequests)
		for _, run := range MergeShards(runs) {
			run.Summary()
			if again, err := Read(strings.NewReader(logOf(run)), "again", WithRequests); err != nil || len(again[0].Rounds) != len(run.Rounds) {
				t.Fatalf("%v: %s", err, logOf(run))
			}
		}
	})
}
