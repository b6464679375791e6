package report

import (
	"context"
	"encoding/json"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"screen/result"
)

// probed is what testdata/probe.js finds in a page.
type probed struct {
	Figures []probedFigure
	Fetched []string
	Foreign int
	Text    string
}

type probedFigure struct {
	Title, Hover string
	Drawn, Zooms bool
}

func chromium(t *testing.T) string {
	t.Helper()
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("CI") == "true" {
		t.Fatal("CI needs chromium on PATH")
	}
	t.Skip("no chromium on PATH")
	return ""
}

// browse fails on any console message. The page's policy turns an attempt to fetch into one.
func browse(t *testing.T, html string) probed {
	t.Helper()
	browser, dir := chromium(t), t.TempDir()
	probe, err := os.ReadFile("testdata/probe.js")
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(dir, "page.html")
	if err := os.WriteFile(path, []byte(html+"<script>"+string(probe)+"</script>"), 0o666); err != nil {
		t.Fatal(err)
	}
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--enable-logging=stderr", "--window-size=1200,900",
		"--user-data-dir=" + filepath.Join(dir, "profile"), "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it does not start as root otherwise
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, browser, append(args, path)...)
	var log strings.Builder
	command.Stderr, command.WaitDelay = &log, 10*time.Second
	dom, err := command.Output()
	found := regexp.MustCompile(`<body>PROBE (\S+) END`).FindSubmatch(dom)
	if err != nil || found == nil {
		t.Fatalf("the probe did not finish: %v\n%s", err, &log)
	}
	for message := range strings.Lines(log.String()) {
		// The probe causes the warning about willReadFrequently, by reading the canvases.
		if strings.Contains(message, ":CONSOLE") && !strings.Contains(message, "willReadFrequently") {
			t.Errorf("want a silent console, got: %s", message)
		}
	}
	var page probed
	text, _ := url.PathUnescape(string(found[1]))
	if err := json.Unmarshal([]byte(text), &page); err != nil {
		t.Fatal(err)
	}
	return page
}

func TestPagesInABrowser(t *testing.T) {
	for name, c := range map[string]struct {
		html   string
		charts []string
		text   string
	}{
		"diff": {
			diffText(t, HTML, later, hostileDiff()),
			[]string{
				"Rounds over time: throughput", "Chunk gap by percentile", "TTFT by percentile",
				"Requests of B · " + Plain(hostile),
			},
			Plain(hostile),
		},
		"runs": {
			runsText(t, HTML, later, depthRun(), troubledRun()),
			[]string{
				"Throughput against ITL p50", "Prefill against depth", "Decode against depth", "Requests of troubled",
			},
			"screen --label depth",
		},
	} {
		t.Run(name, func(t *testing.T) {
			page := browse(t, c.html)
			if len(page.Fetched) > 0 || page.Foreign > 0 || !strings.Contains(page.Text, c.text) {
				t.Errorf("fetched %v, with %d foreign elements; want neither, and %q in:\n%s",
					page.Fetched, page.Foreign, c.text, page.Text)
			}
			for _, title := range c.charts {
				if !slices.ContainsFunc(page.Figures, func(f probedFigure) bool { return f.Title == title }) {
					t.Errorf("no chart %q in %+v", title, page.Figures)
				}
			}
			for _, f := range page.Figures {
				if !f.Drawn || !f.Zooms || f.Hover == "" || strings.Contains(f.Hover, "NaN") {
					t.Errorf("got the chart %+v, want it drawn, with zoom and with numbers on hover", f)
				}
			}
		})
	}
}

func TestPageOpensWithTheVerdictAndIsSmall(t *testing.T) {
	html := diffText(t, HTML, later, slowerDiff())
	const verdictFirst = "<main>\n" + `<header class="verdict bad"><h1>regression</h1>`
	for _, want := range []string{verdictFirst, "github.com/leeoniya/uPlot"} {
		if !strings.Contains(html, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
	if len(html) > 300<<10 {
		t.Errorf("the page has %d bytes, want at most 300 KiB", len(html))
	}
}

func TestChartsHoldTheRunsFigures(t *testing.T) {
	run := madeUpRun("main", 8000, levels(8, 1))
	sets := []runSet{newRunSet("", run)}
	low := run.Summary()[1].Values
	want := point{low[result.ITLP50], low[result.Throughput], "c=1"}
	if got := loadChart(sets, result.ITLP50).Series[0].Points[0]; got != want {
		t.Errorf("the lowest load is at %+v, want %+v", got, want)
	}
	gaps := newCharts(sets).Cells[1].Charts[0].Series[0].Points
	p99 := gaps[slices.IndexFunc(gaps, func(p point) bool { return p.X == 2 })]
	if p99.Y != low[result.GapP99] {
		t.Errorf("the gap's p99 is drawn at %v, want %v", p99.Y, low[result.GapP99])
	}
	if got := timelines(sets, run.Cells[0], 20)[0]; got.Total != 48 || len(got.Steps) != 20 || len(got.Rounds) != 2 {
		t.Errorf("a timeline with room for 20 is %+v, want 20 of 48 requests, in 2 rounds", got)
	}
}
