//go:build unix

package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"screen/internal/sim"
	"screen/result"
)

// compared are the exits of a diff that found two sound runs, or runs that a busy machine starved.
var compared = []int{0, 1, 2, 3}

func TestWaysToDiff(t *testing.T) {
	u := parallelUser(t)
	u.simulate(nil)
	sweep := "screen --repeat 2" + small + "2>/dev/null --label "
	u.sh(sweep + "A --out a.json && " + sweep + "B > b.jsonl && gzip -k b.jsonl && cat a.json b.jsonl > both").exits(0)
	for _, line := range []string{
		"screen diff A B", "screen diff a.json b.jsonl.gz", "screen diff both", "screen diff - B < a.json",
		"screen diff < both", sweep + "B | screen diff A -", sweep + "B | screen diff A",
		"(" + sweep + "A; " + sweep + "B) | screen diff",
		"(" + sweep + "B; " + sweep + "A) | screen diff A -", "true | screen diff both",
	} {
		u.sh(line).exits(compared...).says("A: A ·", "B: B ·", "throughput tok/s")
	}
	u.sh(sweep+"new | screen diff new -").refuses("same run twice", "different labels")
	earlier := u.saved("new").ID
	u.sh(sweep+"new | screen diff new -").refuses("same run twice", earlier)
	u.sh(sweep + "new | screen diff " + earlier + " -").exits(compared...).says("throughput tok/s")
	u.sh(sweep + "B --format table | screen diff A -").refuses("--format jsonl")
	u.sh("true | screen diff A").refuses("stdin is empty")
	u.sh("screen diff A").refuses("needs two runs")
	u.sh("screen diff A A").exits(2)
	u.sh("mkdir new; cp a.json new; screen diff new B").refuses("both a label and a path", "./new")
	u.sh("screen diff ./new B").exits(compared...).says("A: A ·")
	u.sh("echo text > B; screen diff A B").exits(compared...).says("B: B ·")
	u.sh(sweep + "C --seed 2 | screen diff A - --allow-inconclusive").exits(2).says("seed")
	u.sh("screen __complete diff ''").exits(0).says("A", "new")
}

func TestCrashedRunHidesTheOlderOne(t *testing.T) {
	u := parallelUser(t)
	u.simulate(nil)
	u.sh("screen --repeat 2 --label A" + small + "&& screen --repeat 2 --label B" + small).exits(0)
	for flags, cause := range map[string]string{
		"--base-url 127.0.0.1:1": "cannot reach", "--no-such-flag 1": "unknown flag", "--extra-body x": "JSON",
	} {
		u.sh("screen " + flags + " --label B").exits(2)
		u.sh("screen diff A B --allow-inconclusive").exits(2).says(cause)
	}
}

func TestSignalsKeepFinishedRounds(t *testing.T) {
	t.Parallel()
	for signal, status := range map[syscall.Signal]result.Status{
		syscall.SIGINT: result.Interrupted, syscall.SIGTERM: result.Interrupted, syscall.SIGHUP: result.Interrupted,
		syscall.SIGKILL: result.Unfinished,
	} {
		t.Run(signal.String(), func(t *testing.T) {
			u := parallelUser(t)
			const serve = "'screen sim --step 1ms --port {port}'"
			j := u.start("exec screen --label B --repeat 100000 --out b.json --serve " + serve + small)
			u.awaitRounds(3)
			if err := j.cmd.Process.Signal(signal); err != nil {
				t.Fatal(err)
			}
			j.wait()
			if signal != syscall.SIGKILL {
				j.exits(130)
			}
			u.ended("B", status, 3)
			url := u.saved("B").Config.BaseURL
			u.eventually("the server to stop", func() bool { return !listening(url) })
			u.sh("screen report b.json --format json").exits(0).says(`"status": "` + string(status))
			u.sh("screen report B --require 'error_rate<1'").exits(2)
		})
	}
}

func TestAnyTextIsALabel(t *testing.T) {
	u := parallelUser(t)
	u.simulate(nil)
	labels := []string{"feature/x", "../../up", ".", "two words", "深圳", "a.json", "*", "con"}
	for _, label := range append(labels, strings.Repeat("long", 100)) {
		u.sh("screen --repeat 1 --label '" + label + "'" + small).exits(0)
		u.sh("screen report --format json '" + label + "'").exits(0).says(`"label": "` + label + `"`)
	}
	others := u.sh("ls -A; ls -A .screen | grep -v '^run-'").stdout.String()
	equal(u, "files other than runs", others, ".screen\n.gitignore\n")
}

func TestTwoRunsShareAStoreButNotAServer(t *testing.T) {
	u := parallelUser(t)
	first := u.simulate(nil)
	holder := u.start("exec screen --label first --repeat 100000" + small)
	u.awaitRounds(1)
	u.sh("screen --label clash --base-url "+strings.Replace(first.URL(), "127.0.0.1", "localhost", 1)).
		refuses("another measurement", `label "first"`)
	u.sh("screen --label first").refuses("another measurement")
	u.simulate(nil)
	u.sh("screen --label second --repeat 3" + small).exits(0)
	_ = holder.cmd.Process.Signal(os.Interrupt)
	holder.wait().exits(130)
	u.sh("screen diff second first").exits(2).says("another measurement")
	u.sh("screen list").exits(0).says("first", "interrupted", "second", "complete")
}

func TestPlacesThatCannotBeWritten(t *testing.T) {
	u := parallelUser(t)
	server := u.simulate(nil)
	u.write("file", "")
	u.sh("SCREEN_DIR=file/store screen" + small).refuses("SCREEN_DIR")
	equal(u, "requests of a run that could not be saved", server.Truth().Requests, 0)
	u.sh("screen --out file/x.json" + small).refuses("--out")

	// A limit on file size fails writes as a full disk does.
	const onFullDisk = "trap '' XFSZ; ulimit -f 40; screen --repeat 50" + small
	u.sh(onFullDisk+"--label full --format table").exits(2).says("make room", "throughput")
	u.sh("("+onFullDisk+") | screen report -").says("make room", "rounds finished")
	u.ended("full", result.Unfinished, 1)
}

func TestClosedPipeLosesNothing(t *testing.T) {
	u := parallelUser(t)
	u.simulate(func(c *sim.Config) { c.Step = 10 * time.Millisecond })
	u.sh("screen --label x --repeat 3"+small+"| true").says("broken pipe", "saved")
	equal(u, "the status", u.saved("x").Status, result.Complete)
	equal(u, "rounds", len(u.saved("x").Rounds), 3)
}

func TestStepSummary(t *testing.T) {
	u := parallelUser(t)
	u.simulate(nil)
	u.set("GITHUB_STEP_SUMMARY", "summary.md")
	u.sh("screen --repeat 1 --label A" + small + "&& screen --repeat 1 --label B" + small).exits(0)
	u.sh("screen diff A B --no-github-summary; test ! -e summary.md").exits(0)
	u.sh("echo earlier > summary.md; screen diff A B > /dev/null; cat summary.md").says("earlier", "| throughput")
}
