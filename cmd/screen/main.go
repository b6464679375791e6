// Screen tells whether a change made an LLM inference server slower.
//
// The command turns words into the library's values, and its results into text and an exit code. Each verb has a file
// of its name. It adds flags with define (help.go), which parse themselves (values.go, syntax.go), and marks any flag
// that may hold a secret or names an input with its role (roles.go). A config file gives the same flags (config.go).
//
// The verbs that measure (run, ab, search, check) hand a plan to package bench, all but ab through single.go, and may
// copy the run to --out (outfile.go). The verbs that read (diff, report) turn operands into runs (operands.go,
// sides.go). Both keep one rule: an old run never stands in for a new one that failed. So a refused command still
// records a failed run (refused.go), and a reader first waits for the commands that are piped into it (pipe.go).
//
// A verb runs on the main goroutine. Only the progress line, which has a lock, is shared with timers and requests.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	// A closed pipe must be an error to handle, not the end of a measurement.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop) // a second signal ends the program at once
	os.Exit(run(ctx, os.Args, os.Stdin, os.Stdout, os.Stderr))
}
