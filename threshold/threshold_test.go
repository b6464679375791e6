package threshold

import (
	"slices"
	"strings"
	"testing"
	"time"

	"screen/result"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"ttft_ms_p95<500":         "ttft_ms_p95<500",
		" TPOT_ms_p50 <= 2.5ms ":  "itl_ms_p50<=2.5",
		"slo_attainment>=99%":     "slo_attainment>=0.99",
		"requests_per_s>1e3req/s": "requests_per_s>1000",
	} {
		if got, err := Parse(text); err != nil || got.String() != want {
			t.Errorf("%q: got %v and the error %v, want %s", text, got, err, want)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"ttft_ms_p95=500": "write a metric, < or >",
		"ttft<500":        `no metric "ttft"; use ttft_ms_p50, `,
		"<500":            "docs/metrics.md",
		"ttft_ms_p95<":    "own unit (ms)",
		"ttft_ms_p95<1s":  "own unit (ms)",
		"ttft_ms_p95<5%":  "own unit (ms)",
		"ttft_ms_p95<NaN": "own unit (ms)",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

// runOf returns a run of one round, in which 20 requests had a TTFT of 2 ms.
func runOf(change func(*result.Round)) *result.Run {
	round := result.Round{Cell: result.Cell{Load: result.Concurrency(4)}}
	round.NRequests, round.NOK, round.Tally.WallS = 20, 20, 1
	for range round.NOK {
		round.Histograms.TTFT.Record(2 * time.Millisecond)
	}
	if change != nil {
		change(&round)
	}
	round.Compute()
	return &result.Run{Cells: []result.Cell{round.Cell}, Rounds: []result.Round{round}}
}

func require(t *testing.T, run *result.Run, texts string) []result.Check {
	t.Helper()
	var thresholds []Threshold
	for text := range strings.FieldsSeq(texts) {
		threshold, err := Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		thresholds = append(thresholds, threshold)
	}
	return Require(run, thresholds)
}

func TestRequire(t *testing.T) {
	failing := func(r *result.Round) { r.NRequests, r.NErrors = 25, 5 }
	starved := func(r *result.Round) { r.Starved = "no CPU" }
	buffered := func(r *result.Round) { r.Buffered = true }
	for _, c := range []struct {
		thresholds string
		change     func(*result.Round)
		want       string // of the first threshold
	}{
		{"ttft_ms_p50<3", nil, "pass: measured 2"},
		{"ttft_ms_p50<2", nil, "fail: measured 2"},
		{"ttft_ms_p50<=2", nil, "pass: measured 2"},
		{"ttft_ms_p50>=2", nil, "pass: measured 2"},
		{"ttft_ms_p50>1", nil, "pass: measured 2"},
		{"ttft_ms_p50>=3", nil, "fail: measured 2"},
		{"itl_ms_p99<3", nil, "fail: not measured"},
		{"ttft_ms_p95<3", nil, "pass: measured 2"},
		{"ttft_ms_p99<3", nil, "fail: too few samples: a p99 takes 100 requests, and there are 20; raise NumRequests"},
		{"ttft_ms_p50<3", failing, "fail: 5 of 25 requests failed"},
		{"ttft_ms_p50<3 error_rate<0.5", failing, "pass: measured 2"},
		{"ttft_ms_p50<3", starved, "fail: the client was the limit"},
		{"error_rate<=0", starved, "pass: measured 0"},
		{"ttft_ms_p50<3", buffered, "fail: the stream was buffered"},
		{"error_rate<=0", buffered, "pass: measured 0"},
	} {
		check := require(t, runOf(c.change), c.thresholds)[0]
		if got := string(check.Outcome) + ": " + check.Detail; !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.thresholds, got, c.want)
		}
		if want := strings.Contains(c.want, "too few"); (check.Shortfall != "") != want {
			t.Errorf("%s: got the shortfall %q, want one: %t", c.thresholds, check.Shortfall, want)
		}
	}
}

func TestSkippedCellFailsItsRequirement(t *testing.T) {
	run := runOf(nil)
	run.Skipped = []result.Skip{{Cell: result.Cell{Load: result.Concurrency(8)}}}
	want := []result.Check{
		{Name: "ttft_ms_p50<3 at c=4", Outcome: result.CheckPassed, Detail: "measured 2"},
		{Name: "ttft_ms_p50<3 at c=8", Outcome: result.CheckFailed, Detail: "the cell was skipped"},
	}
	if got := require(t, run, "ttft_ms_p50<3"); !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestIsRequirement(t *testing.T) {
	for name, want := range map[string]bool{"ttft_ms_p50<3 at c=4": true, "ttft_ms_p50<3": false, "look at me": false} {
		if got := IsRequirement(result.Check{Name: name}); got != want {
			t.Errorf("%q: got %t, want %t", name, got, want)
		}
	}
}
