package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"screen/internal/sim"
)

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "demo",
		Short:   "Sweep and compare two simulated servers",
		Args:    noOperands,
		Example: "  $0 demo\n  $0 diff demo-A demo-B --format html > demo.html",
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.demo(cmd.Context()) },
	}
}

func (a *app) demo(ctx context.Context) error {
	fmt.Fprintln(a.stdout, "Both servers here are simulated. B's decode steps take 25% longer than A's.")
	for i, label := range []string{"demo-A", "demo-B"} {
		config := sim.Defaults()
		config.Step = time.Duration(8+2*i) * time.Millisecond
		config.StepPerSeq = config.Step / 40
		config.Prefill, config.Noise, config.Seed = 50*time.Microsecond, 0.03, uint64(i)
		server, err := sim.Start("127.0.0.1:0", config)
		if err != nil {
			return err
		}
		fmt.Fprintf(a.stdout, "\n$ %s --concurrency 1,4,8 --label %s\n", a.name, label)
		err = a.invoke(ctx, "--base-url", server.URL(), "--concurrency", "1,4,8", "--label", label,
			"--input-tokens", "128", "--output-tokens", "12", "--format", "table")
		if err := errors.Join(err, server.Close()); err != nil {
			return err
		}
	}
	fmt.Fprintf(a.stdout, "\n$ %s diff demo-A demo-B\n", a.name)
	err := a.invoke(ctx, "diff", "demo-A", "demo-B", "--no-github-summary")
	if errors.As(err, new(exitCode)) {
		return nil // any verdict is a demonstration
	}
	return err
}

// invoke runs another command line of this program.
func (a *app) invoke(ctx context.Context, args ...string) error {
	inner := *a
	inner.args, inner.stdin = args, nil
	return inner.execute(ctx)
}
