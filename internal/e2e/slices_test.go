//go:build linux

package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"screen/result"
)

// busyAB compares two launched servers that compute. Each writes its process ID to a file named after its side.
func busyAB(a, b string) string {
	const command = " --%[1]s-cmd 'echo $$ > %[1]s.pid; exec busyserver -port {port} %[2]s'"
	return "screen ab --prompt hello -c 1 -n 4 --output-tokens 16" +
		fmt.Sprintf(command, "a", a) + fmt.Sprintf(command, "b", b)
}

// stateOf returns the state of a side's server, or "" if it has ended.
func (u *user) stateOf(side string) string {
	pid, _ := strconv.Atoi(strings.TrimSpace(u.read(side + ".pid")))
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return ""
	}
	stat, _ := proc.Stat()
	return strings.TrimPrefix(stat.State, "Z")
}

func TestComputingServersShareTheCPUsInSlices(t *testing.T) {
	u := soleUser(t)
	u.sh(busyAB("-work 4", "-work 12")).exits(1).says("time slices")
	u.sh("screen diff A B").exits(1).says("time slices")
	equal(u, "the servers' states", u.stateOf("a")+u.stateOf("b"), "")
	u.sh(busyAB("-work 4", "-work 12") + " --in-turn").exits(1).says("Samples: launches")
}

// A sleep that went on while its server was suspended would count for about half its length.
func TestSlicesCountEverySleepInFull(t *testing.T) {
	for _, others := range []string{"-work 8", "-work 8 -spinner"} {
		u := soleUser(t)
		j := u.sh(busyAB(others, others+" -sleep 30ms")+" --budget 4s").exits(1, 3)
		if !u.saved("B").Pair.Sliced {
			j.says("would not be sound") // on a busy machine the examination may be unsure, which is safe
			continue
		}
		var long, sleeps int64
		for _, round := range u.saved("B").Rounds {
			sleeps += round.Tally.OutputTokens / 8
			for gap, count := range round.Histograms.ChunkGap.Buckets {
				long += count * int64(oneIf(gap >= 30*time.Millisecond))
			}
		}
		if sleeps == 0 || long < sleeps*9/10 {
			t.Errorf("%s: got %d gaps of 30 ms or more, want one for each of %d sleeps", others, long, sleeps)
		}
	}
}

func TestSlicesFindAServerThatSpinsOnTheClock(t *testing.T) {
	u := soleUser(t)
	j := u.sh(busyAB("-work 8", "-work 8 -busy-wait 200ms")+" --budget 4s").exits(1, 3)
	if !u.saved("B").Pair.Sliced {
		j.says("would not be sound") // the examination may find it first
		return
	}
	a, b := result.Pool(u.saved("A").Rounds).Tally.Polling, result.Pool(u.saved("B").Rounds).Tally.Polling
	if a.Over == 0 || b.Sum < 2 || b.Value() < 2*a.Value() {
		t.Errorf("got polling in %+v of A's slices and %+v of B's, want it mostly in B's", a, b)
	}
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func TestServersTakeTurnsWhereSlicesWouldBeUnsound(t *testing.T) {
	for _, c := range []struct{ name, a, b, why string }{
		{"device", "", "-work 12 -hold /dev/full", "B uses /dev/full"},
		{"mostly asleep", "-work 1 -sleep 100ms", "-work 1 -sleep 300ms", "A spends most of its time waiting"},
		{"timetable", "", "-timetable 6", "would not be sound: B"},
		{"asleep beside the work", "-work 8", "-work 24 -hold-back 150ms", "would not be sound: B waits for something"},
		{"one lock", "-lock l", "-work 12 -lock l", "they do not run side by side"},
	} {
		t.Run(c.name, func(t *testing.T) {
			u := soleUser(t)
			u.sh(busyAB(c.a, c.b)+" --repeat 1 -n 1 --budget 1m").exits(1).says(c.why, "Samples: launches")
		})
	}
}

func TestHungServerIsCutOffInSlices(t *testing.T) {
	u := soleUser(t)
	u.sh(busyAB("", "-hang-after 5") + " --budget 6s").exits(1).says("B had not finished a round")
	if a := u.saved("A"); !a.Pair.Sliced || a.Overrun != nil || result.Pool(a.Rounds).NErrors > 0 {
		t.Errorf("got %+v and the overrun %v for A, want it sliced and unharmed", a.Pair, a.Overrun)
	}
}

func TestNoServerIsLeftSuspended(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		u := soleUser(t)
		j := u.start("exec " + busyAB("", "") + " --margin 0.001%")
		u.awaitRounds(2)
		u.eventually("a suspended server", func() bool { return u.stateOf("a") == "T" || u.stateOf("b") == "T" })
		if err := j.cmd.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		j.wait()
		u.eventually("both servers to end", func() bool { return u.stateOf("a")+u.stateOf("b") == "" })
		if signal == syscall.SIGINT {
			j.says("throughput", "interrupted")
		}
	}
}
