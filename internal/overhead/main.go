//go:build linux

// Command overhead measures what load-testing clients cost, and how true their figures are.
//
// A scenario is a set of loads, and becomes one markdown table with a row for each client and load. For each run of a
// row, it starts `screen sim` on one core and the client on another, takes the client's CPU time and memory from the
// kernel, and compares the client's report with the times at which the simulator really wrote. Runs never overlap.
//
// A new peer is an entry in clients, a new table one in scenarios, and a new figure a column in table.go.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"
)

type options struct {
	scenarios, clients []string
	programs           map[string]string
	tokenizer          string
	runs, shrink       int
	clientCPU, simCPU  int
	timeout            time.Duration
}

func main() {
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil && !errors.Is(err, pflag.ErrHelp) {
		log.Fatal("overhead: ", err)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	if len(args) > 0 && args[0] == baselineName {
		return runBaseline(args[1:])
	}
	if len(args) > 0 && args[0] == floorName {
		return runFloor(args[1:])
	}
	o, err := parseFlags(args)
	if err != nil {
		return err
	}
	chosen, err := choose(scenarios, o.scenarios)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "overhead")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	b := &bench{options: o, dir: dir}
	defer b.stopVLLM()
	if err := b.provideScreen(ctx); err != nil {
		return err
	}
	if err := b.findClients(); err != nil {
		return err
	}
	for _, s := range chosen {
		rows, failures := b.runScenario(ctx, s)
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
		err = errors.Join(err, failures, writeTable(out, s, rows, o.shrink))
	}
	return err
}

func parseFlags(args []string) (o options, err error) {
	f := pflag.NewFlagSet("overhead", pflag.ContinueOnError)
	f.StringSliceVar(&o.scenarios, "scenarios", nil, "any of "+names(scenarios)+" (default all)")
	f.StringSliceVar(&o.clients, "clients", nil, "any of "+names(clients)+" (default all that are found)")
	f.StringToStringVar(&o.programs, "program", nil,
		"`NAME=PATH` of a program; otherwise screen is built, and peers are sought on PATH")
	f.StringVar(&o.tokenizer, "tokenizer", "", "`folder` with a Hugging Face tokenizer, which the peers need")
	f.IntVar(&o.runs, "runs", 3, "runs of which each figure is the median")
	f.IntVar(&o.shrink, "shrink", 1, "divide streams and requests by this, for a quick trial")
	f.IntVar(&o.clientCPU, "client-cpu", 0, "core of the client")
	f.IntVar(&o.simCPU, "sim-cpu", 1, "core of the simulator")
	f.DurationVar(&o.timeout, "timeout", 10*time.Minute, "limit for one run of one client")
	if err := f.Parse(args); err != nil {
		return o, err
	}
	if f.NArg() > 0 {
		return o, fmt.Errorf("unexpected argument %q", f.Arg(0))
	}
	if o.runs < 1 || o.shrink < 1 {
		return o, errors.New("--runs and --shrink must be at least 1")
	}
	if o.tokenizer != "" {
		o.tokenizer, err = filepath.Abs(o.tokenizer)
	}
	return o, err
}

func names[T fmt.Stringer](all []T) string {
	var list []string
	for _, item := range all {
		list = append(list, item.String())
	}
	return strings.Join(list, ", ")
}

// choose returns the wanted items, or all if none is named.
func choose[T fmt.Stringer](all []T, wanted []string) (chosen []T, _ error) {
	if len(wanted) == 0 {
		return all, nil
	}
	for _, name := range wanted {
		i := slices.IndexFunc(all, func(item T) bool { return item.String() == name })
		if i < 0 {
			return nil, fmt.Errorf("%q is none of %s", name, names(all))
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

// findClients skips a missing peer unless it was asked for.
func (b *bench) findClients() error {
	chosen, err := choose(clients, b.clients)
	if err != nil {
		return err
	}
	for _, c := range chosen {
		c.path, err = b.findProgram(c.program)
		switch {
		case err == nil:
			b.found = append(b.found, c)
		case len(b.clients) > 0 || b.programs[c.program] != "":
			return fmt.Errorf("%s: %w", c, err)
		default:
			log.Printf("skipping %s: %v", c, err)
		}
	}
	return nil
}

// provideScreen builds screen unless a path was given, since the one on PATH may well be GNU screen.
func (b *bench) provideScreen(ctx context.Context) (err error) {
	if path, given := b.programs[screenName]; given {
		b.screen, err = absoluteProgram(path)
		return err
	}
	b.screen = filepath.Join(b.dir, screenName)
	output, err := exec.CommandContext(ctx, "go", "build", "-o", b.screen, "screen/cmd/screen").CombinedOutput()
	if err != nil {
		return fmt.Errorf("building screen: %w\n%s", err, output)
	}
	return nil
}

func (b *bench) findProgram(name string) (string, error) {
	switch {
	case name == screenName:
		return b.screen, nil
	case name == baselineName, name == floorName:
		return os.Executable()
	case b.tokenizer == "":
		return "", errors.New("peers need --tokenizer")
	}
	return absoluteProgram(cmp.Or(b.programs[name], name))
}

// absoluteProgram gives a path that still holds in the folder in which a client runs.
func absoluteProgram(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}
