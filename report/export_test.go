package report

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"

	vegeta "github.com/tsenart/vegeta/v12/lib"
	"github.com/tsenart/vegeta/v12/lib/plot"

	"screen/result"
	"screen/verdict"
)

// records returns a CSV file's rows as values by column name.
func records(t *testing.T, text string) []map[string]string {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return each(rows[1:], func(row []string) map[string]string {
		record := map[string]string{}
		for i, name := range rows[0] {
			record[name] = row[i]
		}
		if len(record) != len(row) {
			t.Errorf("a column name repeats in %v", rows[0])
		}
		return record
	})
}

func TestCSV(t *testing.T) {
	run, d := madeUpRun("main", 8000, levels(1, 4)), slowerDiff()
	rounds := records(t, runsText(t, CSV, later, run))
	ttft, _ := strconv.ParseFloat(rounds[1]["ttft_ms_p50"], 64)
	if r := rounds[1]; len(rounds) != 6 || r["concurrency"] != "4" || r["rate"] != "" || r["goodput_req_s"] != "" || ttft != run.Rounds[1].Values[result.TTFTP50] {
		t.Errorf("%d rounds, the second %v", len(rounds), r)
	}
	requests := records(t, runsText(t, CSV, Options{Requests: true}, run))
	if r := requests[len(requests)-1]; len(requests) != 30 || r["repeat"] != "2" || r["out_tokens"] != "64" || r["cached_tokens"] != "" {
		t.Errorf("%d requests, the last %v", len(requests), r)
	}
	rows := records(t, diffText(t, CSV, later, d))
	if r := rows[0]; len(rows) != len(d.Rows) || r["limit"] != "-0.05" || r["finding"] != "worse" || r["verdict"] != "regression" {
		t.Errorf("%d rows, the first %v", len(rows), r)
	}
}

func TestForeignTextStaysText(t *testing.T) {
	d, o := hostileDiff(), Options{Detail: true}
	var list strings.Builder
	if err := List(&list, d.a, o); err != nil {
		t.Fatal(err)
	}
	sheets := []string{runsText(t, CSV, o, d.a...), runsText(t, CSV, Options{Requests: true}, d.a...), diffText(t, CSV, o, d)}
	for i, text := range append(sheets, list.String(), RoundLine(d.a[0].Rounds[0], d.a[0].Cells), runsText(t, HGRM, o, d.a...),
		runsText(t, Table, o, d.a...), diffText(t, Table, o, d), runsText(t, Markdown, o, d.a...), diffText(t, Markdown, o, d)) {
		if strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) }) || strings.Contains(text, "\n# e") {
			t.Errorf("output %d has a control character: %q", i, text)
		}
	}
	for _, record := range slices.Concat(each(sheets, func(sheet string) []map[string]string { return records(t, sheet) })...) {
		for name, value := range record {
			if strings.HasPrefix(value, "=") {
				t.Errorf("%s is a formula: %s", name, value)
			}
		}
	}
}

func TestDiffJSON(t *testing.T) {
	d := slowerDiff()
	var got struct {
		verdict.Comparison
		B []runIdentity
	}
	if err := json.Unmarshal([]byte(diffText(t, JSON, later, d)), &got); err != nil {
		t.Fatal(err)
	}
	if got.Verdict != verdict.Regression || len(got.Rows) != len(d.Rows) || got.B[0].Label != "patch" {
		t.Errorf("got %+v", got)
	}
}

func TestVegetaReadsTheExport(t *testing.T) {
	run := madeUpRun("main", 8000, levels(1, 4))
	run.Rounds[1].Requests[0].Error = "aborted inside a 200"
	decode := vegeta.NewJSONDecoder(strings.NewReader(runsText(t, Vegeta, later, run)))
	var metrics vegeta.Metrics
	chart := plot.New()
	for {
		var hit vegeta.Result
		if err := decode(&hit); errors.Is(err, io.EOF) {
			break
		} else if err := errors.Join(err, chart.Add(&hit)); err != nil {
			t.Fatal(err)
		}
		metrics.Add(&hit)
	}
	metrics.Close()
	if metrics.Requests != 30 || metrics.StatusCodes["200"] != 29 || metrics.BytesIn.Mean != 64 {
		t.Errorf("got %+v", metrics)
	}
	if longest := run.Summary()[1].Histograms.E2E.Percentile(100); math.Abs(metrics.Latencies.Max.Seconds()/longest.Seconds()-1) > 0.002 {
		t.Errorf("the longest request took %v, not %v", longest, metrics.Latencies.Max)
	}
}

func TestHGRMIsInMilliseconds(t *testing.T) {
	run := madeUpRun("main", 8000, levels(4))
	gaps, _, _ := strings.Cut(runsText(t, HGRM, later, run), "TTFT")
	for row := range strings.Lines(gaps) {
		var value, fraction float64
		if n, _ := fmt.Sscan(row, &value, &fraction); n == 2 && fraction == 0.5 {
			if want := run.Summary()[0].Values[result.GapP50]; math.Abs(value/want-1) > 0.002 {
				t.Errorf("the median is %v, not %v", want, value)
			}
			return
		}
	}
	t.Errorf("no median in:\n%s", gaps)
}

func TestMissingDataComesWithItsRemedy(t *testing.T) {
	summary := edited(madeUpRun("main", 8000, levels(1)), func(r *result.Round) { r.Requests = nil })
	imported := &result.Run{Header: result.Header{Tool: "screen.py"}, Rounds: []result.Round{{}}}
	for _, c := range []struct {
		format Format
		run    *result.Run
		want   string
	}{
		{Vegeta, summary, ".jsonl file"}, {CSV, summary, ".jsonl file"}, {HGRM, imported, "imported from screen.py"},
		{HGRM, &result.Run{}, "run it again"}, {"xml", summary, "choose one of"},
	} {
		var out strings.Builder
		if err := Runs(&out, c.format, []*result.Run{c.run}, Options{Requests: true}); err == nil || !strings.Contains(err.Error(), c.want) || out.Len() > 0 {
			t.Errorf("%s: got %v after %d bytes", c.format, err, out.Len())
		}
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func TestEveryFormatReportsAFailedWrite(t *testing.T) {
	d := slowerDiff()
	for _, f := range RunFormats() {
		if err := Runs(fullDisk{}, f, d.a, later); !errors.Is(err, io.ErrShortWrite) {
			t.Errorf("runs as %s: got %v", f, err)
		}
	}
	for _, f := range DiffFormats() {
		if err := Diff(fullDisk{}, f, d.a, d.b, d.Comparison, later); !errors.Is(err, io.ErrShortWrite) {
			t.Errorf("a diff as %s: got %v", f, err)
		}
	}
}

func TestRunsWithNothingMeasured(t *testing.T) {
	failed := result.Round{Cell: levels(1)[0], Stats: result.Stats{NRequests: 4, NErrors: 4, Errors: []string{"HTTP 500"}}}
	failed.Compute()
	for _, run := range []*result.Run{{End: result.End{Status: result.Unfinished}}, {Rounds: []result.Round{failed}}} {
		d := diff{verdict.Comparison{Verdict: verdict.Unusable}, []*result.Run{run}, nil}
		for _, f := range DiffFormats() {
			if got := runsText(t, f, Options{Detail: true}, run) + diffText(t, f, later, d); f != HTML && strings.Contains(got, "NaN") {
				t.Errorf("%s:\n%s", f, got)
			}
		}
	}
}
