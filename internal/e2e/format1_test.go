//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"testing"
)

// withFormat1 returns a user whose folder holds the runs that the first release wrote.
func withFormat1(t *testing.T) *user {
	t.Helper()
	u := parallelUser(t)
	if err := os.CopyFS(u.dir, os.DirFS(filepath.Join(repository, "runfile", "testdata", "format1"))); err != nil {
		t.Fatal(err)
	}
	return u
}

func TestFormat1Reports(t *testing.T) {
	u := withFormat1(t)
	for name, phrase := range map[string]string{
		"sweep": "4096 tokens does not fit", "ab": "ab-B", "rate": "rate=40/s", "batch": "batch=4",
		"trace": "3/3", "search": "c=2 meets the SLO", "check": "aborted 256 streams",
		"shard-*": "merged from 2 shards",
	} {
		for _, file := range []string{name + ".json", name + ".jsonl"} {
			report := "screen report " + file + " --format "
			for _, format := range []string{"table", "markdown", "html"} {
				u.sh(report + format).exits(0).says(phrase)
			}
			for _, format := range []string{"json", "jsonl", "csv"} {
				u.sh(report+format).exits(0).says("ttft_ms_p50", "ttft_ms_geomean")
			}
			u.sh(report + "hgrm").exits(0).says("Percentile")
		}
		u.sh("screen report " + name + ".jsonl --format vegeta").exits(0).says("latency")
	}
}

func TestFormat1Diffs(t *testing.T) {
	u := withFormat1(t)
	for _, extension := range []string{".json", ".jsonl"} {
		u.sh("screen diff ab"+extension).exits(0).says("PASS", "paired rounds, 6 a side")
		// The candidate is a copy under another ID and label, so the two sides have the same figures.
		// One round a cell is inconclusive; the rate has two, and the sweep failed a threshold.
		for name, exit := range map[string]int{
			"sweep": 1, "rate": 0, "batch": 3, "trace": 3, "search": 3, "check": 3, "shard-*": 3,
		} {
			u.sh(`cat ` + name + extension + ` > a && sed -E 's/"(id|label)": ?"/&new-/' a > b`).exits(0)
			u.sh("screen diff ./a ./b").exits(exit).says("throughput", "0.0%")
		}
	}
}
