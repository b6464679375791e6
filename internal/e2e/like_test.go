//go:build unix

package e2e

import (
	"testing"
	"time"

	"screen/internal/sim"
)

func TestLikeRepeatsAnyWorkload(t *testing.T) {
	u := parallelUser(t)
	u.simulate(nil)
	u.write("rows.txt", "one\ntwo\n")
	u.write("trace.jsonl", trace)
	for workload, data := range map[string]string{
		small + "--seed 7 --slo ttft:1s --api completions --no-tag":              "",
		"-c 1 -n 2 --prompt-kind code,synthetic --output-tokens 2-4 --image 8x8": "",
		"--rate 50,80 --arrival gamma:2 --duration 0.1s --output-tokens 2":       "",
		"--batch 2 --input-tokens 200 --output-tokens 2 --cache-hit-rate 0.5":    "",
		"-c 1 --output-tokens 2": "--dataset rows.txt",
		"--speed 50":             "--trace trace.jsonl",
	} {
		u.sh("screen --repeat 2 -l A -o a.json " + workload + " " + data).exits(0)
		for _, name := range []string{"A", "a.json"} {
			u.sh("screen --repeat 2 -l B --like " + name + " " + data).exits(0)
			a, b := u.saved("A"), u.saved("B")
			equal(u, workload+": fingerprint", b.Fingerprint, a.Fingerprint)
			equal(u, workload+": SLO", b.Config.SLO, a.Config.SLO)
		}
	}
}

func TestLikeRefusesWhatWouldDiffer(t *testing.T) {
	u := parallelUser(t)
	u.simulate(nil)
	u.write("rows.txt", "one\ntwo\n")
	u.write("other.txt", "three\n")
	u.sh("screen --repeat 1 -l 'my rows' -c 1 --output-tokens 2 --dataset rows.txt").exits(0)
	u.sh("screen --like 'my rows'").refuses("give the same one", "--dataset")
	u.sh("screen --like 'my rows' --dataset other.txt").refuses("not the one")
	u.sh("screen --like 'my rows' --dataset rows.txt -c 2").refuses("leave out --concurrency")
	u.sh("screen --like nothing").refuses("--like", "nothing")
	u.sh("screen --repeat 1 -l B" + small + "| screen diff 'my rows' -").exits(2).says("`--like 'my rows'`")
}

func TestPairOfSweepsIsSizedAlike(t *testing.T) {
	u := parallelUser(t)
	step := func(d time.Duration) func(*sim.Config) { return func(c *sim.Config) { c.Step = d } }
	u.simulate(step(10 * time.Millisecond))
	u.sh("screen -c 2 --budget 4s -l A").exits(0).says("first request: TTFT", "sized to the server")
	u.simulate(step(time.Millisecond))
	u.sh("screen -c 2 --budget 4s -l B").exits(0).says(`as in the run "A"`)
	equal(u, "fingerprint", u.saved("B").Fingerprint, u.saved("A").Fingerprint)
	u.sh("screen report B --require 'ttft_ms_p50<60000'").exits(1)
	u.sh("screen report B --require 'error_rate<0.5'").exits(0)
}
