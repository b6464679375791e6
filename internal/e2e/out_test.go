//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"screen/result"
)

// holds checks the content of one of the user's files.
func (u *user) holds(name, want string) {
	u.Helper()
	if got, err := os.ReadFile(filepath.Join(u.dir, name)); string(got) != want {
		u.Errorf("%s holds %.200q (%v), want %.200q", name, got, err, want)
	}
}

const bothSides = "ab --a $SCREEN_BASE_URL --b $SCREEN_BASE_URL --budget 0.1"

func TestOutNeverDestroysAnInput(t *testing.T) {
	u := userWithRuns(t, "kept")
	const rows = `{"prompt": "hello"}` + "\n"
	u.write("d.jsonl", rows)
	u.write("c.yaml", "dataset: d.jsonl\nout: d.jsonl\n")
	u.sh("ln -s d.jsonl soft.jsonl; ln d.jsonl hard.jsonl; mkdir sub; ln .screen/run-* stored.jsonl").exits(0)
	for _, line := range []string{
		"--dataset d.jsonl -o d.jsonl", "--dataset d.jsonl -o soft.jsonl", "--dataset soft.jsonl -o hard.jsonl",
		"--trace d.jsonl -o $PWD/sub/../d.jsonl", "check --cases d.jsonl -o d.jsonl", "--config d.jsonl -o d.jsonl",
		"--ca-cert d.jsonl -o d.jsonl", "--attach x=d.jsonl -o d.jsonl", "--attach x=later.json -o ./later.json",
		"--pin d.jsonl=$(printf %064d 0) -o d.jsonl", "--config c.yaml", bothSides + " --dataset d.jsonl -o d.jsonl",
		"--dataset d.jsonl -o d.jsonl --repeat x", "--pin d.jsonl=x -o d.jsonl", "-o stored.jsonl",
		"-o $(ls .screen/run-* | head -1)",
	} {
		u.sh("screen " + line).exits(2).says("give --out another name")
		u.holds("d.jsonl", rows)
	}
	u.sh("screen --datset d.jsonl -o d.jsonl").refuses("unknown flag")
	u.holds("d.jsonl", rows)
	if status := u.saved("kept").Status; status != result.Complete {
		t.Errorf("the stored run is %s, want it complete", status)
	}
}

func TestFailedRunKeepsTheEarlierOutAside(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"b.json", "b.jsonl"} {
		t.Run(name, func(t *testing.T) {
			u := userWithRuns(t, "A")
			out, backup := "runs/"+name, "runs/."+name+".1.bak"
			u.write("broken.yaml", "rate: [1\nout: "+out+"\n")
			for _, line := range []string{
				"--base-url 127.0.0.1:1 -o " + out, "--repeat x -o " + out, "--nonsense -o " + out, "search -o " + out,
				"ab -o " + out, "ab -l x --a 127.0.0.1:1 --b 127.0.0.1:1 -o " + out, "--config broken.yaml",
			} {
				u.sh("rm -rf runs; " + oneRound + "-l B -o " + out).exits(0)
				earlier := u.read(out)
				good := u.saved("B").ID
				u.sh("screen " + line).exits(2).says("is kept as " + backup)
				u.holds(backup, earlier)
				for _, operand := range []string{out, "runs", "'runs/*'", "runs/*"} {
					u.sh("screen report --format json " + operand).omits(good)
				}
			}
		})
	}
}

func TestBackupsOfOutStayOnlyWhileNeeded(t *testing.T) {
	u := userWithRuns(t)
	for _, line := range []string{"--repeat 2", bothSides} {
		for _, name := range []string{"b.json", "b.jsonl"} {
			for range 2 {
				u.sh("screen " + line + small + "-o runs/" + name).omits("is kept as")
			}
		}
	}
	if got := u.sh("ls -A runs").stdout.String(); got != "b.json\nb.jsonl\n" {
		t.Errorf("the folder holds %q, want only the two results", got)
	}
	for _, notes := range []string{"mine", "mine too"} {
		u.write("notes.json", notes)
		u.sh("screen --repeat 1 -o notes.json" + small).exits(0).says("is kept as")
	}
	u.holds(".notes.json.1.bak", "mine")
	u.holds(".notes.json.2.bak", "mine too")
	u.sh("SCREEN_DIR=other screen --repeat 1 -o notes.json" + small).exits(0).says(".notes.json.3.bak")
}

func TestSecondRunLeavesTheFirstOnesOutWhole(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"b.json", "b.jsonl"} {
		t.Run(name, func(t *testing.T) {
			u := userWithRuns(t)
			first := u.start("exec screen --label first --repeat 100000 -o " + name + small)
			u.awaitRounds(2)
			u.sh("screen -o " + name + small).refuses("another run is writing")
			u.simulate(nil)
			u.sh("TMPDIR=$PWD SCREEN_DIR=other screen -o ./" + name + small).refuses("another run is writing")
			u.sh("screen " + bothSides + " -o " + name).refuses("another run is writing")
			u.sh("screen --repeat x -o " + name).exits(2)
			_ = first.cmd.Process.Signal(os.Interrupt)
			first.wait().exits(130)
			stored := u.sh("screen report first --format json").stdout.String()
			if shown := u.sh("screen report --format json " + name); shown.stdout.String() != stored {
				t.Errorf("want the stored run, %.300s\n%s", stored, shown)
			}
		})
	}
}

func TestOutFollowsLinksAndFeedsStreams(t *testing.T) {
	u := userWithRuns(t)
	for _, extension := range []string{".json", ".jsonl"} {
		u.set("x", extension)
		u.sh("mkfifo fifo$x; ln -s /dev/stdout stdout$x; ln -s far$x link$x").exits(0)
		for _, line := range []string{
			oneRound + "-o fifo$x > /dev/null & screen report - --format json < fifo$x; wait; test -p fifo$x",
			oneRound + "-o stdout$x | screen report - --format json",
			oneRound + "-o stdout$x > copy && screen report copy --format json && test -L stdout$x",
			oneRound + "-o link$x > /dev/null && screen report far$x --format json && test -L link$x",
		} {
			shown := u.sh(line).exits(0)
			shown.says(`"status": "complete"`, u.saved("run").ID)
		}
	}
}

func TestRedirectionOfARefusedRunHoldsNoRun(t *testing.T) {
	u := userWithRuns(t, "A")
	u.sh(oneRound + "-l B > b.jsonl; " + oneRound + "-l B --repeat x > b.jsonl; screen diff A b.jsonl").
		refuses("is empty")
}

func TestSlipBeforeOutLeavesNoStaleFile(t *testing.T) {
	u := userWithRuns(t)
	u.sh(oneRound + "-l A -o base.json").exits(0)
	for _, slip := range []string{"--api-key $UNSET -o head.json", "--output head.json", "--out-file=head.json"} {
		u.sh(oneRound + "-l B -o head.json").exits(0)
		u.sh(oneRound + "-l B " + slip).exits(2)
		u.sh("screen diff base.json head.json").refuses("head.json")
	}
}
