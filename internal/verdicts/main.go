// Command verdicts is the benchmark of how soon, and how rightly, screen gives its verdict on real servers.
// It repeats one comparison, and prints each outcome and then their counts. docs/verdict-speed.md has its results.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"screen/result"
	"screen/verdict"
)

var (
	program = pflag.String("program", "llm-screen", "the build of screen to time")
	a       = pflag.String("a", "", "the command of server A")
	b       = pflag.String("b", "", "the command of server B (default A's)")
	sweeps  = pflag.Bool("sweeps", false, "compare two sweeps, rather than run ab")
	noisy   = pflag.Bool("noisy", false, "keep other work on the CPUs, in bursts")
	runs    = pflag.Int("runs", 10, "number of comparisons")
	limit   = pflag.Duration("limit", 15*time.Minute, "time after which a comparison is given up")
	keep    = pflag.String("keep", "", "folder in which to keep the runs (default a temporary one)")
)

func main() {
	log.SetFlags(0)
	pflag.Parse()
	if *a == "" || *runs < 1 {
		log.Fatal("usage: verdicts --a COMMAND [--b COMMAND] [flags] [-- FLAGS OF SCREEN]")
	}
	if *b == "" {
		*b = *a
	}
	if *noisy {
		workers := runtime.NumCPU() + 1
		runtime.GOMAXPROCS(workers + 1)
		for range workers {
			go makeNoise()
		}
	}

	counts := map[verdict.Verdict]int{}
	var times []time.Duration
	for range *runs {
		began := time.Now()
		ended, err := compare()
		if err != nil {
			log.Fatal(err)
		}
		took := time.Since(began).Round(time.Second)
		counts[ended.Verdict]++
		times = append(times, took)
		fmt.Printf("%-12s %6v  %s\n", ended.Verdict, took, ended)
	}
	slices.Sort(times)
	fmt.Printf("%v; median %v, longest %v\n", counts, (times[(*runs-1)/2]+times[*runs/2])/2, times[*runs-1])
}

// makeNoise is busy for about a second, and then rests for about two.
func makeNoise() {
	about := func(mean time.Duration) time.Duration {
		return time.Duration(min(5, rand.ExpFloat64()) * float64(mean))
	}
	for {
		for until := time.Now().Add(about(time.Second)); time.Now().Before(until); {
			continue
		}
		time.Sleep(about(2 * time.Second))
	}
}

// An outcome is the part of a diff's JSON that is shown.
type outcome struct {
	Verdict verdict.Verdict
	Method  verdict.Method
	Reason  string
	Rows    []verdict.Row
}

func (o outcome) String() string {
	text := string(o.Method) + "; throughput"
	for _, row := range o.Rows {
		if row.Metric != result.Throughput || row.Change == nil {
			continue
		}
		text += fmt.Sprintf(" %s %+.1f%%", row.Cell.Load, 100**row.Change)
		if row.Low != nil {
			text += fmt.Sprintf(" (%+.1f..%+.1f)", 100**row.Low, 100**row.High)
		}
	}
	if o.Verdict != verdict.Pass {
		text += "; " + o.Reason
	}
	return text
}

// compare makes one comparison, in a store of its own.
func compare() (ended outcome, err error) {
	store, err := os.MkdirTemp(*keep, "verdicts")
	if err != nil {
		return ended, err
	}
	if *keep == "" {
		defer os.RemoveAll(store)
	}
	commands := [][]string{append([]string{"ab", "--a-cmd", *a, "--b-cmd", *b, "--format", "json"}, pflag.Args()...)}
	if *sweeps {
		commands = [][]string{
			append([]string{"--serve", *a, "--label", "A"}, pflag.Args()...),
			append([]string{"--serve", *b, "--label", "B"}, pflag.Args()...),
			{"diff", "A", "B", "--format", "json"},
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), *limit)
	defer cancel()
	var out []byte
	for _, args := range commands {
		cmd := exec.CommandContext(ctx, *program, args...)
		cmd.Env = append(os.Environ(), "SCREEN_DIR="+store)
		cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
		out, err = cmd.Output()
		if ctx.Err() != nil {
			return outcome{Verdict: "given up"}, nil
		}
		const refused = 2 // the other codes are verdicts
		if exit, exited := errors.AsType[*exec.ExitError](err); exited && exit.ExitCode() == refused && len(out) == 0 {
			return ended, fmt.Errorf("%w: %s", err, exit.Stderr)
		} else if err != nil && !exited {
			return ended, err
		}
	}
	err = json.Unmarshal(out, &ended)
	return ended, err
}
