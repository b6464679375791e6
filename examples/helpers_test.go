//go:build unix

// These tests run the GitHub action and the examples as their users would, against the simulator.
package examples_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// program is the binary that the action's own build step made.
var program string

func TestMain(m *testing.M) {
	flag.Parse()
	if testing.Short() {
		fmt.Println("skipped under -short: these tests build and run the program")
		return
	}
	if err := buildAndRun(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func buildAndRun(m *testing.M) error {
	dir, err := os.MkdirTemp("", "screen-examples")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	program = filepath.Join(dir, "llm-screen")
	if err := runBuildStep(dir); err != nil {
		return err
	}
	m.Run() // The test binary exits with its result.
	return nil
}

// quick is a tiny workload with one gate, so wide that a busy machine still gives the right verdict.
// A round in which the client was starved can make a comparison unusable, so a round is one long wait for one token:
// there is no second chunk to read too late, and a late send is a small share of the round.
const quick = "--concurrency 1 --num-requests 1 --input-tokens 64 --output-tokens 1 --repeat 1 --budget 30s " +
	"--gate aggregate_output_tok_s=off --gate itl_ms_p50=off --gate ttft_ms_p50=100% " + noStalls

// noStalls turns off the search for rare stalls, which would take dozens of launches to gather its requests.
const noStalls = "--gate ttft_ms_max=off --gate chunk_gap_ms_max=off --gate e2e_ms_max=off"

// tooShort ends a comparison after one launch a side, which never gives a verdict.
const tooShort = quick + " --budget 1ms"

// tooFine asks for a margin that no number of launches can show, so that only noise is left.
const tooFine = quick + " --budget 6s --gate ttft_ms_p50=off --gate error_rate=off " +
	"--gate requests_per_s=0.001%"

const (
	fastServer   = "llm-screen sim --port {port} --first-token 200ms"
	slowServer   = "llm-screen sim --port {port} --first-token 1s"
	brokenServer = "exit 1 # {port}"
)

// A sandbox is a folder and an environment with a store and locks of their own.
type sandbox struct {
	*testing.T
	dir string
	env []string
}

func newSandbox(t *testing.T) *sandbox {
	t.Parallel()
	return &sandbox{T: t, dir: t.TempDir(), env: []string{
		"PATH=" + filepath.Dir(program) + ":" + os.Getenv("PATH"),
		"HOME=" + t.TempDir(), "TMPDIR=" + t.TempDir(), "SCREEN_DIR=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1",
	}}
}

func (s *sandbox) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Env = s.dir, slices.Clone(s.env)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

func (s *sandbox) run(args ...string) (output string, code int) {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), 2*time.Minute)
	defer cancel()
	cmd := s.command(ctx, args...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil || ctx.Err() != nil {
		s.Fatalf("%q: %v\n%s", args, err, out)
	}
	return string(out), cmd.ProcessState.ExitCode()
}

func (s *sandbox) must(args ...string) string {
	s.Helper()
	output, code := s.run(args...)
	if code != 0 {
		s.Fatalf("%q: exit %d\n%s", args, code, output)
	}
	return strings.TrimSpace(output)
}

func (s *sandbox) write(name, content string) {
	s.Helper()
	if err := os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o666); err != nil {
		s.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func absolute(t *testing.T, path string) string {
	t.Helper()
	path, err := filepath.Abs(path)
	if err != nil {
		t.Fatal(err)
	}
	return path
}
