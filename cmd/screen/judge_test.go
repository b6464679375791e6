package main

import (
	"testing"

	"screen/result"
	"screen/runfile"
	"screen/verdict"
)

func TestGatesOfAnABApplyOnlyToItsOwnCandidate(t *testing.T) {
	for pairID, want := range map[string]verdict.Verdict{"same": verdict.Pass, "other": verdict.Regression} {
		runs, err := runfile.ReadFile("../../runfile/testdata/format1/ab.json", runfile.RoundsOnly)
		if err != nil {
			t.Fatal(err)
		}
		a, b := runs[0], runs[1]
		a.Pair.ID, b.Pair.ID = "same", pairID
		a.Pair.Gates = []result.Gate{{Metric: result.Throughput, Off: true}, {Metric: result.ITLP50, Margin: 0.05}}
		for i := range b.Rounds {
			b.Rounds[i].Tally.WallS *= 2
			b.Rounds[i].Compute()
		}
		got, err := (&judgeFlags{margin: 0.2}).compare(runs[:1], runs[1:])
		if err != nil || got.Verdict != want {
			t.Errorf("half the throughput in the %s pair: got %s and %v, want %s", pairID, got.Verdict, err, want)
		}
	}
}
