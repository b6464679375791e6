//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"
)

// oneRound is a sweep of one short round that keeps its table to itself.
const oneRound = "screen --repeat 1" + small + "2>/dev/null "

// userWithRuns has a simulator, and a complete run under each label, in that order.
func userWithRuns(t *testing.T, labels ...string) *user {
	t.Helper()
	u := parallelUser(t)
	u.simulate(nil)
	for _, label := range labels {
		u.sh(oneRound + "--label " + label).exits(0)
	}
	return u
}

// compares checks that a diff took the given runs as its baseline and its candidate.
func (u *user) compares(line, base, head string) {
	u.Helper()
	j := u.sh(line + " --format json").exits(compared...)
	var ids []string
	for _, match := range regexp.MustCompile(`"id": *"(\w+)"`).FindAllStringSubmatch(j.stdout.String(), -1) {
		ids = append(ids, match[1])
	}
	if got, want := strings.Join(ids, " "), u.saved(base).ID+" "+u.saved(head).ID; got != want {
		u.Errorf("compared the runs %q, want %q\n%s", got, want, j)
	}
}

func TestPipelineThatBreaksOffComparesNothing(t *testing.T) {
	u := userWithRuns(t, "A", "B")
	halfway := "(" + oneRound + "-l A && false && " + oneRound + "-l B) | screen diff "
	for operands, cause := range map[string]string{
		"A -": "same run twice", "A": "same run twice", "": "needs two runs", "A B": `candidate "B" was not`,
	} {
		u.sh(halfway + operands).refuses(cause)
	}
	u.sh("(" + oneRound + "-l A; " + oneRound + "-l A) | screen diff").refuses("samples of one side")
	u.sh(oneRound + "-l B").exits(0)
	u.sh("(sleep 1; false && " + oneRound + "-l B) | screen diff A B").refuses("without measuring the candidate")
	u.sh("mkfifo named; (sleep 1; " + oneRound + "-l A) > named & screen diff A named").exits(2).says("given twice")
	u.sh("(sleep 1; " + oneRound + "-l A -o a.json && false) | screen diff A B").exits(2).omits("throughput")
	u.sh(oneRound + "-l B --no-such-flag | screen diff A -").refuses("stdin is empty")
}

func TestDiffWaitsForALateWriter(t *testing.T) {
	u := userWithRuns(t, "A", "B")
	u.compares("(sleep 1; "+oneRound+"-l B) | screen diff A B", "A", "B")
	u.compares("(sleep 1; "+oneRound+"-l B > /dev/null; true) | screen diff A B", "A", "B")
	u.sh("(sleep 1; " + oneRound + "-l B --repeat x; true) | screen diff A B").exits(2).says("--repeat")
	shown := u.sh("(sleep 1; " + oneRound + "-l B) | screen report B --format json").exits(0)
	shown.says(u.saved("B").ID)
}

func TestStdinThatFeedsNoRunIsLeftAlone(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux shows the writers of a pipe")
	}
	u := userWithRuns(t, "A", "B")
	u.timeLimit = 30 * time.Second
	u.sh("mkdir runs; for l in A B; do screen report $l --format json > runs/$l.json; done; mkfifo idle").exits(0)
	// The shell keeps the writing end open, as a caller with subprocess.PIPE does.
	const idle = "exec 3<>idle 4>idle 5<idle 3>&-; trap : EXIT; <&5 "
	u.compares(idle+"screen diff A B", "A", "B")
	u.compares(idle+"screen diff runs", "A", "B")

	list := u.sh("(echo A; sleep 1; echo A; echo A) | while read base; do screen diff $base B; done")
	if got := strings.Count(list.stdout.String(), "B: B ·"); got != 3 {
		t.Errorf("a list of 3 gave %d comparisons, want 3\n%s", got, list)
	}
	u.sh("yes | screen diff A B").exits(2).says("no run", "/dev/null")
	u.compares("(echo building; sleep 1; "+oneRound+"-l B -o b.json) | screen diff A B", "A", "B")
}

func TestRefusedCommandClaimsItsLabel(t *testing.T) {
	u := userWithRuns(t, "A")
	u.needs("git")
	u.sh("git init -q -b topic .").exits(0)
	u.write("b.yaml", "label: B\n")
	u.write("value.yaml", "repeat: x\nlabel: B\n")
	u.write("key.yaml", "nonsense: 1\nlabel: B\n")
	u.write("broken.yaml", "rate: [1\nlabel: B\n")
	for line, label := range map[string]string{
		"--repeat x -l B": "B", "--nonsense -l B": "B", "-l B --nonsense": "B", "-Z -lB": "B", "--- -l B": "B",
		"-label B": "B", "stray -l B": "B", "rnu -l B": "B", "run -l B -v": "B", "-l B --rate 1 -c 1": "B",
		"-l B --repeat": "B", "--model --label B": "B", "-l B --config absent.yaml": "B",
		"-l B -o b.txt": "B", "-l B -host x": "B",
		"--config b.yaml --repeat x": "B", "--config value.yaml": "B", "--config key.yaml": "B",
		"--config broken.yaml": "B",
		"--repeat x":           "topic", "search": "topic-search", "check --only x": "topic-check", "search -l B": "B",
		"ab --budget x": "B", "ab -l pr --nonsense": "pr-B", "ab --nonsense --b-label new": "new",
	} {
		u.sh(oneRound + "-l " + label).exits(0)
		good := u.saved(label).ID
		u.sh("screen " + line).refuses()
		if j := u.sh("screen diff A " + label); j.code != 2 || u.saved(label).ID == good {
			t.Errorf("after 'screen %s', %s still means the old run, want a failed one and exit 2\n%s", line, label, j)
		} else if j := u.sh("screen report " + label); !strings.Contains(j.text(), good) {
			t.Errorf("after 'screen %s', want the last good ID, %s\n%s", line, good, j)
		}
	}
}

func TestRefusalWithAnUnreadableLabelBarsOlderCandidates(t *testing.T) {
	u := userWithRuns(t, "A")
	u.write("typo.yaml", "lable: B\n")
	for _, line := range []string{
		"--config absent.yaml", "--config typo.yaml", "--lable B", "--lable=B",
	} {
		u.sh(oneRound + "-l B").exits(0)
		u.compares("screen diff A B", "A", "B")
		u.sh("screen " + line).exits(2)
		good := u.saved("B").ID
		u.sh("screen diff A B").refuses("label could not be read", good)
		u.sh("screen report B --require 'error_rate<1'").refuses(good)
		u.compares("screen diff A "+good, "A", "B")
	}
}

func TestSlipsThatMeasureNothingClaimNothing(t *testing.T) {
	u := parallelUser(t)
	for _, line := range []string{
		"--help", "-l B --help", "ab --nonsense -h", "--version", "dif A B", "compare A B --format html",
		"--force diff A B", "diff A B --nonsense", "lst", "help ab", "completion bash", "__complete --label ''",
	} {
		u.sh("screen "+line).exits(0, 2)
		if _, err := os.Stat(filepath.Join(u.dir, ".screen")); err == nil {
			t.Fatalf("'screen %s' wrote to the store, want no store", line)
		}
	}
}

func TestFullStoreStillClaims(t *testing.T) {
	u := userWithRuns(t, "A")
	for _, line := range []string{"-l B", "-l B --repeat x", bothSides + " --a-label other"} {
		u.sh(oneRound + "-l B").exits(0)
		good := u.saved("B").ID
		u.sh("trap '' XFSZ; ulimit -f 0; screen " + line).exits(2).says("make room")
		u.sh("screen diff A B").exits(2).says("disk is full", good)
	}
	u.sh("screen list").exits(0).says("failed")
}

func TestBaselineAmongTwoLabels(t *testing.T) {
	u := userWithRuns(t)
	u.sh(oneRound + "-l before -o runs/before.json && " + oneRound + "-l after -o runs/after.json").exits(0)
	for _, line := range []string{"screen diff runs", "screen diff 'runs/*'", "SCREEN_DIR=other screen diff runs"} {
		u.compares(line, "before", "after")
	}
	u.sh("cat runs/* | screen diff").refuses("baseline cannot be told")
	u.sh(oneRound + "-l after -o runs/after2.json").exits(0)
	u.sh("screen diff runs/*").refuses("baseline cannot be told")
	u.sh("screen diff runs/b* runs/a*").exits(compared...).says("A: before ·")
	u.sh(oneRound + "-l before -o runs/before2.json").exits(0)
	u.sh("screen diff runs").refuses("baseline cannot be told")

	u.sh("screen ab --a-label old --b-label new --a $SCREEN_BASE_URL --b $SCREEN_BASE_URL --budget 0.1" + small)
	u.sh("mkdir pair; for l in old new; do screen report $l --format json > pair/$l.json; done").exits(0)
	u.compares("screen diff pair", "old", "new")
}

func TestOldCandidateWithAFileTimeFromAnotherClockIsStillOld(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux shows the writers of a pipe")
	}
	u := userWithRuns(t, "A", "B")
	// A file server whose clock is ahead gives an old run a time that falls within the wait.
	ahead := time.Now().Add(time.Second)
	if err := os.Chtimes(u.saved("B").File, ahead, ahead); err != nil {
		t.Fatal(err)
	}
	u.sh("(sleep 1.5; false) | screen diff A B").exits(2).says("without measuring the candidate")
}
