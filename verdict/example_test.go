package verdict_test

import (
	"fmt"

	"screen/result"
	"screen/verdict"
)

// runAt makes up a run of five rounds on a server that takes about so many milliseconds a token.
func runAt(label string, itl float64) []*result.Run {
	cell := result.Cell{Load: result.Concurrency(1), Input: 256, Output: 32}
	run := &result.Run{Label: label, Status: result.Complete}
	for repeat, noise := range []float64{1, 1.004, 0.997, 1.002, 0.999} {
		values := result.Values{result.Throughput: 1000 / (itl * noise), result.ITLP50: itl * noise, result.TTFTP50: 60}
		stats := result.Stats{NRequests: 8, NOK: 8, Values: values}
		run.Rounds = append(run.Rounds, result.Round{Cell: cell, Repeat: repeat, Stats: stats})
	}
	return []*result.Run{run}
}

// A reason is data. Package report's Reason puts it into a sentence.
func ExampleCompare() {
	baseline := runAt("main", 10)
	candidates := [][]*result.Run{runAt("refactor", 10.1), runAt("new kernel", 12)}
	for i, c := range verdict.Compare(baseline, candidates, verdict.Options{}) {
		fmt.Printf("%s: %s\n", candidates[i][0].Label, c.Verdict)
		if worse, ok := c.Reason.(verdict.WorseRows); ok {
			fmt.Printf("%s changed by %+.0f%%\n", worse.Row.Metric, 100**worse.Row.Change)
		}
	}
	// Output:
	// refactor: pass
	// new kernel: regression
	// itl_ms_p50 changed by +20%
}
