package report

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/olekukonko/tablewriter/pkg/twwidth"

	"screen/result"
	"screen/verdict"
)

func depthRun() *result.Run {
	cells := levels(1, 1, 1)
	cells[0].Input, cells[1].Input, cells[2].Input = 512, 8192, 32768
	run := edited(madeUpRun("depth", 8000, cells), func(r *result.Round) {
		r.Tally.ServerPrefill.Add(r.Values[result.Prefill], 0.98)
		r.Tally.ServerDecode.Add(r.Values[result.Decode], 0.99)
	})
	tooLong := cells[0]
	tooLong.Input = 131072
	run.Skipped = []result.Skip{{Cell: tooLong, Reason: "the context holds 65536 tokens"}}
	run.Launches = []result.Launch{{StartupS: 12.34, PeakMemoryMB: new(5120.0), Log: ".screen/server.log"}}
	return run
}

func batchRun() *result.Run {
	cells := []result.Cell{
		{Load: result.Batch(1), Input: 1024, Output: 16}, {Load: result.Batch(16), Input: 1024, Output: 16},
	}
	run := edited(madeUpRun("batch", 8000, cells), func(r *result.Round) {
		r.Tally.BatchLatency.Add(r.Tally.WallS, 1)
		r.Tally.BatchPrefill.Add(r.Tally.Prompt.Sum, r.Tally.WallS/4)
		r.Tally.BatchDecode.Add(float64(r.Tally.OutputTokens), r.Tally.WallS)
		r.Tally.AcceptLength.Add(2.5, 1)
		r.Tally.Cached.Add(2, 5)
		r.Tally.CostPerHour = 2
	})
	run.Config.CacheHitRate, run.Server = 0.4, result.Server{Kind: result.Simulator}
	return run
}

func troubledRun() *result.Run {
	cells := []result.Cell{
		{Load: result.Rate(5), Input: 256, Output: 16}, {Load: result.Rate(20), Input: 256, Output: 16},
	}
	run := edited(madeUpRun("troubled", 8000, cells), func(r *result.Round) {
		r.Notes, r.Tally.Uncounted = []string{"ignore_eos was refused"}, 1
		if r.Cell.Load.LevelOf(result.OpenLoop) == 20 {
			r.NRequests, r.NErrors, r.Errors = r.NRequests+2, 2, []string{"HTTP 429: busy", "HTTP 429: busy"}
			r.Overloaded, r.Buffered, r.LateS, r.Tally.Unsent, r.Tally.Short = true, true, 1.5, 4, 1
		} else if r.Repeat == 0 {
			r.Starved = "it read 40 ms late"
		}
	})
	run.Notes, run.Status, run.Error = []string{"ignore_eos was refused"}, result.Failed, "the server died"
	return run
}

func searchRun() *result.Run {
	cells := levels(8, 16, 12)
	run := edited(madeUpRun("search", 8000, cells), func(r *result.Round) {
		r.Tally.SLO.Add(float64(min(r.NOK, 24)), float64(r.NOK))
	})
	run.Rounds, run.Search = run.Rounds[:3], &result.Search{Attainment: 0.99, Highest: &cells[2], Missed: &cells[1]}
	return run
}

func checkRun() *result.Run {
	cell := result.Cell{Load: result.Concurrency(1), Prompts: "answer", Input: 30, Output: 4}
	run := madeUpRun("check", 8000, []result.Cell{cell})
	run.Kind = result.CheckRun
	run.Checks = []result.Check{
		{Name: "answer", Outcome: result.CheckPassed},
		{Name: "overlong", Outcome: result.CheckFailed, Detail: "a prompt of 9000 tokens was answered, " +
			"though the context holds 8192, so the server cut it without saying so"},
	}
	return run
}

func oneRequestRun() *result.Run {
	run := madeUpRun("once", 8000, levels(1))
	run.Rounds = []result.Round{madeUpRound(seeded(1), run.Cells[0], 8000, 1)}
	return run
}

func TestTablesFitEveryWidth(t *testing.T) {
	runs := []*result.Run{
		madeUpRun("main", 8000, levels(1, 4, 8)),
		depthRun(), batchRun(), troubledRun(), searchRun(), checkRun(), oneRequestRun(),
	}
	for _, width := range []int{60, 80, 100, 120} {
		o := later
		o.Width = width
		var list bytes.Buffer
		if err := List(&list, runs, o); err != nil {
			t.Fatal(err)
		}
		texts := map[string]string{
			"runs": runsText(t, Table, o, runs...), "diff": diffText(t, Table, o, slowerDiff()), "list": list.String(),
		}
		o.Detail = true
		texts["detail"] = runsText(t, Table, o, runs[0])
		for name, text := range texts {
			if width == 100 || width == 80 && name == "diff" {
				golden(t, fmt.Sprintf("%s-%d.txt", name, width), text)
			}
			for row := range strings.SplitSeq(text, "\n") {
				if twwidth.Width(row) > width {
					t.Errorf("%s is wider than %d columns: %s", name, width, row)
				}
			}
		}
	}
}

func TestMarkdown(t *testing.T) {
	golden(t, "diff.md", diffText(t, Markdown, later, slowerDiff()))
	golden(t, "hostile.md", runsText(t, Markdown, later, hostileDiff().a...))
}

func TestColorOnlyPaints(t *testing.T) {
	colored := later
	colored.Color = true
	got := diffText(t, Table, colored, slowerDiff())
	if !strings.Contains(got, "\x1b[1;31mworse") {
		t.Errorf("a worse row is not red:\n%s", got)
	}
	stripped, want := escapeSequences().ReplaceAllString(got, ""), diffText(t, Table, later, slowerDiff())
	if stripped != want {
		t.Errorf("colour moved the text:\n%s\nwant:\n%s", stripped, want)
	}
}

func TestClosingLineIsLastAndWhole(t *testing.T) {
	d := slowerDiff()
	long := strings.Repeat("a long reason ", 20) + "ends"
	d.Reason = verdict.SameOnBothSides{What: long}
	got, want := diffText(t, Table, later, d), "\nREGRESSION: A and B are the same "+long+"\n"
	if !strings.HasSuffix(got, want) {
		t.Errorf("got:\n%s\nwant it to end in:%s", got, want)
	}
}

func TestEveryMetricIsShownSomewhere(t *testing.T) {
	run := madeUpRun("all", 8000, levels(1))
	stats := result.Stats{NOK: 2, NRequests: 2, Values: result.Values{}}
	run.Rounds = []result.Round{{Cell: run.Cells[0], Stats: stats}}
	for i, m := range result.Metrics {
		run.Rounds[0].Values[m.Name] = float64(1001 + i)
	}
	got := runsText(t, Table, Options{Detail: true}, run)
	for i, m := range result.Metrics {
		// The ok column stands for ErrorRate.
		if m.Name != result.ErrorRate && !strings.Contains(got, fmt.Sprint(1001+i)) {
			t.Errorf("no table has %s", m.Name)
		}
	}
}

func TestBar(t *testing.T) {
	for _, c := range []struct {
		metric                   result.MetricName
		change, low, high, limit float64
		want                     string
	}{
		{result.ITLP50, 0, -0.02, 0.045, 0.05, "     ─●─┊    "},
		{result.ITLP50, 0.1, 0.07, 0.13, 0.05, "      │ ┊─●─ "},
		{result.Throughput, -0.1, -0.13, -0.07, -0.05, "      │ ┊─●─ "},
		{result.ITLP50, 0.02, -0.5, 0.5, 0.05, "‹─────┼●┼───›"},
		{result.ITLP50, 1e300, 1e299, 1e301, 0.05, "      │ ┊   »"},
	} {
		row := verdict.Row{Metric: c.metric, Change: &c.change, Low: &c.low, High: &c.high, Limit: c.limit}
		if got := newBar(row).String(); got != c.want {
			t.Errorf("%+v: got %q, want %q", c, got, c.want)
		}
	}
}

func TestChangeWithoutAnIntervalIsHollow(t *testing.T) {
	d := slowerDiff()
	d.Rows[0].Low, d.Rows[0].High = nil, nil
	if got, want := diffText(t, Table, later, d), "none        │ ┊  ○"; !strings.Contains(got, want) {
		t.Errorf("got:\n%s\nwant %q in it", got, want)
	}
}

func TestProgressLines(t *testing.T) {
	d := slowerDiff()
	failed := result.Round{Cell: d.a[0].Cells[1], Repeat: 2, Starved: "late"}
	failed.NRequests, failed.NErrors = 4, 4
	golden(t, "progress.txt", strings.Join([]string{
		RoundLine(d.a[0].Rounds[0], d.a[0].Cells), RoundLine(failed, d.a[0].Cells),
		Closing(d.Rows), Closing(d.Rows[:1]), Closing(nil),
	}, "\n"))
}

func TestWords(t *testing.T) {
	for _, c := range [][2]string{
		{number(0), "0"}, {number(0.01234), "0.0123"}, {number(9.996), "10.0"},
		{number(99.96), "100"}, {number(123456.7), "123457"},
		{signed(-0.0001), "0.0"}, {signed(0.123), "+12.3"}, {signed(2.5), "+250"},
		{age(time.Time{}, noon), "undated"}, {age(noon, noon), "just now"},
		{age(noon, noon.Add(26*time.Hour)), "26 h ago"},
		{Plain("a\x1b[1;31mb\x1b]8;;http://c.test\x1b\\d\u202e\x00\ne 深圳\xff"), "abd e 深圳\ufffd"},
		{inert("- a_b"), `\- a\_b`}, {inert("1. x"), `1\. x`}, {inert("-5.0%"), "-5.0%"},
		{inert("see www.a.test|b"), "see `www.a.test`\\|b"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
