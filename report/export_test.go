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
	ttft := strconv.FormatFloat(run.Rounds[1].Values[result.TTFTP50], 'f', -1, 64)
	for _, c := range []struct {
		name, sheet  string
		count, index int
		want         map[string]string
	}{
		{"rounds", runsText(t, CSV, later, run), 6, 1,
			map[string]string{"concurrency": "4", "rate": "", "goodput_req_s": "", "ttft_ms_p50": ttft}},
		{"requests", runsText(t, CSV, Options{Requests: true}, run), 30, 29,
			map[string]string{"repeat": "2", "out_tokens": "64", "cached_tokens": ""}},
		{"diff", diffText(t, CSV, later, d), len(d.Rows), 0,
			map[string]string{"limit": "-0.05", "finding": "worse", "verdict": "regression"}},
	} {
		all := records(t, c.sheet)
		if len(all) != c.count {
			t.Fatalf("%s: got %d records, want %d", c.name, len(all), c.count)
		}
		for column, want := range c.want {
			if got, ok := all[c.index][column]; !ok || got != want {
				t.Errorf("%s: record %d is %v, want %s to be %q", c.name, c.index, all[c.index], column, want)
			}
		}
	}
}

func TestForeignTextStaysText(t *testing.T) {
	d, o := hostileDiff(), Options{Detail: true}
	var list strings.Builder
	if err := List(&list, d.a, o); err != nil {
		t.Fatal(err)
	}
	sheets := []string{
		runsText(t, CSV, o, d.a...), runsText(t, CSV, Options{Requests: true}, d.a...), diffText(t, CSV, o, d),
	}
	others := []string{
		list.String(), RoundLine(d.a[0].Rounds[0], d.a[0].Cells), runsText(t, HGRM, o, d.a...),
		runsText(t, Table, o, d.a...), diffText(t, Table, o, d),
		runsText(t, Markdown, o, d.a...), diffText(t, Markdown, o, d),
	}
	isControl := func(r rune) bool { return r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) }
	for i, text := range slices.Concat(sheets, others) {
		if strings.ContainsFunc(text, isControl) || strings.Contains(text, "\n# e") {
			t.Errorf("output %d is %q, want no control character or line break from foreign text", i, text)
		}
	}
	for _, sheet := range sheets {
		for _, record := range records(t, sheet) {
			for name, value := range record {
				if strings.HasPrefix(value, "=") {
					t.Errorf("%s is %q, want no formula", name, value)
				}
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
		t.Errorf("got %+v, want a regression with %d rows, and patch as B", got, len(d.Rows))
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
		err := decode(&hit)
		if errors.Is(err, io.EOF) {
			break
		}
		if err := errors.Join(err, chart.Add(&hit)); err != nil {
			t.Fatal(err)
		}
		metrics.Add(&hit)
	}
	metrics.Close()
	if metrics.Requests != 30 || metrics.StatusCodes["200"] != 29 || metrics.BytesIn.Mean != 64 {
		t.Errorf("got %+v, want 30 requests, 29 with status 200, and a mean of 64 bytes in", metrics)
	}
	longest := run.Summary()[1].Histograms.E2E.Percentile(100)
	if math.Abs(metrics.Latencies.Max.Seconds()/longest.Seconds()-1) > 0.002 {
		t.Errorf("the longest request took %v, want %v", metrics.Latencies.Max, longest)
	}
}

func TestHGRMIsInMilliseconds(t *testing.T) {
	run := madeUpRun("main", 8000, levels(4))
	gaps, _, _ := strings.Cut(runsText(t, HGRM, later, run), "TTFT")
	for row := range strings.Lines(gaps) {
		var value, fraction float64
		if n, _ := fmt.Sscan(row, &value, &fraction); n == 2 && fraction == 0.5 {
			if want := run.Summary()[0].Values[result.GapP50]; math.Abs(value/want-1) > 0.002 {
				t.Errorf("the median is %v, want %v", value, want)
			}
			return
		}
	}
	t.Errorf("no median in:\n%s", gaps)
}

func TestMissingDataComesWithItsRemedy(t *testing.T) {
	summary := edited(madeUpRun("main", 8000, levels(1)), func(r *result.Round) { r.Requests = nil })
	imported := &result.Run{Tool: "screen.py", Rounds: []result.Round{{}}}
	for _, c := range []struct {
		format Format
		run    *result.Run
		want   string
	}{
		{Vegeta, summary, ".jsonl file"}, {CSV, summary, ".jsonl file"}, {HGRM, imported, "imported from screen.py"},
		{HGRM, &result.Run{}, "run it again"}, {"xml", summary, "choose one of"},
	} {
		var out strings.Builder
		err := Runs(&out, c.format, []*result.Run{c.run}, Options{Requests: true})
		if err == nil || !strings.Contains(err.Error(), c.want) || out.Len() > 0 {
			t.Errorf("%s: got %v after %d bytes, want an error with %q and no output", c.format, err, out.Len(), c.want)
		}
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func TestEveryFormatReportsAFailedWrite(t *testing.T) {
	d := slowerDiff()
	for _, f := range RunFormats() {
		if err := Runs(fullDisk{}, f, d.a, later); !errors.Is(err, io.ErrShortWrite) {
			t.Errorf("runs as %s: got %v, want %v", f, err, io.ErrShortWrite)
		}
	}
	for _, f := range DiffFormats() {
		if err := Diff(fullDisk{}, f, d.a, d.b, d.Comparison, later); !errors.Is(err, io.ErrShortWrite) {
			t.Errorf("a diff as %s: got %v, want %v", f, err, io.ErrShortWrite)
		}
	}
}

func TestRunsWithNothingMeasured(t *testing.T) {
	failed := result.Round{Cell: levels(1)[0]}
	failed.NRequests, failed.NErrors, failed.Errors = 4, 4, []string{"HTTP 500"}
	failed.Compute()
	for _, run := range []*result.Run{{Status: result.Unfinished}, {Rounds: []result.Round{failed}}} {
		d := diff{Verdict: verdict.Unusable, a: []*result.Run{run}}
		for _, f := range DiffFormats() {
			got := runsText(t, f, Options{Detail: true}, run) + diffText(t, f, later, d)
			if f != HTML && strings.Contains(got, "NaN") {
				t.Errorf("%s: want no NaN, got:\n%s", f, got)
			}
		}
	}
}
