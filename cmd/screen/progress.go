package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/olekukonko/tablewriter/pkg/twwidth"

	"screen/attack"
	"screen/redact"
	"screen/report"
	"screen/result"
)

// A progress shows how a measurement is going: a line per round and, on a terminal, one more that is redrawn.
type progress struct {
	out   io.Writer
	width int // 0 for plain lines

	mu               sync.Mutex
	doing, standing  string
	running          []running
	began, ends      time.Time
	redraw           *time.Timer
	stopped, midLine bool
	// mayEndSooner says that ends is a limit, and no estimate.
	mayEndSooner bool
}

// running is the round that one run has under way.
type running struct {
	label string
	attack.Reading
}

const redrawEvery, clearToEnd = 250 * time.Millisecond, "\x1b[K"

func (a *app) newProgress() *progress {
	p := &progress{out: a.stderr, width: terminalWidth(a.stderr)}
	if os.Getenv("TERM") == "dumb" {
		p.width = 0
	}
	return p
}

// update makes a change under the lock, and redraws the line.
func (p *progress) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	if p.width == 0 || p.stopped {
		return
	}
	line := report.Plain(p.line())
	if twwidth.Width(line) >= p.width { // Truncate would add its mark to a line that fits, too
		line = twwidth.Truncate(line, p.width-1, "…")
	}
	fmt.Fprint(p.out, "\r", line, clearToEnd)
	if p.redraw == nil {
		p.redraw = time.AfterFunc(redrawEvery, func() { p.update(func() {}) })
	}
	p.redraw.Reset(redrawEvery)
}

func (p *progress) line() string {
	const barWidth = 16
	text := p.doing
	for _, r := range p.running {
		if len(p.running) > 1 {
			text += " · " + r.label
		}
		text += ": " + report.RunningLine(r.Ended, r.TTFT, r.Gap)
	}
	if p.standing != "" {
		text += "; " + p.standing
	}
	if p.ends.IsZero() {
		return text
	}
	total := max(time.Millisecond, p.ends.Sub(p.began))
	done := int(barWidth * min(time.Since(p.began), total) / total)
	return fmt.Sprintf("%s%s %s  %s", strings.Repeat("█", done), strings.Repeat("░", barWidth-done), p.left(), text)
}

func (p *progress) left() string {
	left := max(time.Second, time.Until(p.ends).Round(time.Second)).String() + " left"
	if p.mayEndSooner {
		return "at most " + left
	}
	return "about " + left
}

func (p *progress) println(text string) {
	if p.width > 0 {
		fmt.Fprint(p.out, "\r", clearToEnd)
	}
	if p.midLine {
		fmt.Fprintln(p.out)
	}
	p.midLine = false
	fmt.Fprintln(p.out, report.Plain(text))
}

func (p *progress) Note(text string)  { p.update(func() { p.println(text) }) }
func (p *progress) Doing(text string) { p.update(func() { p.doing = text }) }

func (p *progress) Expect(left time.Duration)       { p.expect(left, false) }
func (p *progress) ExpectAtMost(left time.Duration) { p.expect(left, true) }

func (p *progress) expect(left time.Duration, mayEndSooner bool) {
	p.update(func() {
		p.ends, p.mayEndSooner = time.Now().Add(left), mayEndSooner
		if p.began.IsZero() {
			p.began = time.Now()
		}
	})
}

func (p *progress) Running(run *result.Run, now attack.Reading) {
	p.update(func() {
		p.forget(run)
		p.running = append(p.running, running{run.Label, now})
		slices.SortFunc(p.running, func(a, b running) int { return strings.Compare(a.label, b.label) })
	})
}

func (p *progress) forget(run *result.Run) {
	p.running = slices.DeleteFunc(p.running, func(r running) bool { return r.label == run.Label })
}

func (p *progress) Finished(run *result.Run, round result.Round) {
	p.update(func() {
		p.forget(run)
		line := run.Label + ": " + report.RoundLine(round, run.Cells)
		if p.width == 0 && time.Until(p.ends) > time.Second {
			line += "; " + p.left()
		}
		p.println(line)
	})
}

// stand shows how a comparison stands.
func (p *progress) stand(text string) {
	p.update(func() {
		p.standing = text
		if p.width == 0 && text != "" {
			p.println("  " + text)
		}
	})
}

// stop clears the line for the result.
func (p *progress) stop() {
	p.update(func() {
		if p.width > 0 {
			fmt.Fprint(p.out, "\r", clearToEnd)
		}
		p.stopped = true
	})
}

// A narrator shows generated text as it comes, in place of the bar.
type narrator struct {
	progress *progress
	secrets  *redact.Secrets
	held     string // the end of the text so far, if it could be the start of a secret
}

func (p *progress) narrate(secrets *redact.Secrets) io.Writer {
	p.width = 0
	return &narrator{progress: p, secrets: secrets}
}

func (n *narrator) Write(text []byte) (int, error) {
	shown := n.secrets.Hide(n.held + string(text))
	cut := len(shown) - n.secrets.Undecided(shown)
	shown, n.held = shown[:cut], shown[cut:]
	lines := strings.Split(shown, "\n")
	for i, line := range lines {
		lines[i] = report.Plain(line)
	}
	n.progress.update(func() {
		fmt.Fprint(n.progress.out, strings.Join(lines, "\n"))
		n.progress.midLine = lines[len(lines)-1] != ""
	})
	return len(text), nil
}
