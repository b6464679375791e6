//go:build unix

package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"screen/internal/sim"
	"screen/result"
	"screen/runfile"
	"screen/store"
)

const repository = "../.."

// binDir holds the program under test, as "screen", and "busyserver".
var binDir string

func TestMain(m *testing.M) {
	code, err := buildAndRun(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(code)
}

func buildAndRun(m *testing.M) (code int, err error) {
	binDir, err = os.MkdirTemp("", "screen-e2e")
	if err != nil {
		return 1, err
	}
	defer os.RemoveAll(binDir)
	build := exec.Command("go", "build", fmt.Sprintf("-race=%t", raceDetecting()), "-o", binDir,
		"./cmd/screen", "./internal/e2e/busyserver")
	build.Dir = repository
	if out, err := build.CombinedOutput(); err != nil {
		return 1, fmt.Errorf("%w: %s", err, out)
	}
	return m.Run(), nil
}

func raceDetecting() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// The test cache knows only of files that a test looks at, not of those that it builds.
func TestSourcesAreKnownToTheTestCache(t *testing.T) {
	sources := 0
	err := filepath.WalkDir(repository, func(path string, _ fs.DirEntry, err error) error {
		if err == nil && filepath.Ext(path) == ".go" {
			sources++
			_, err = os.Stat(path)
		}
		return err
	})
	if err != nil || sources == 0 {
		t.Fatalf("found %d sources, with the error %v; want some, and no error", sources, err)
	}
}

// A user has a folder, a store and locks of their own.
type user struct {
	*testing.T
	dir string
	env []string
	// timeLimit limits each command.
	timeLimit time.Duration
}

func newUser(t *testing.T) *user {
	t.Helper()
	dir := t.TempDir()
	return &user{t, dir, []string{
		"PATH=" + binDir + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + dir, "TMPDIR=" + t.TempDir(), "GORACE=atexit_sleep_ms=0",
		"SCREEN_BASE_URL=127.0.0.1:1", // never look for the developer's own server
	}, 3 * time.Minute}
}

// slow keeps a test out of the everyday run, which should take under two minutes.
func slow(t *testing.T) {
	t.Helper()
	if os.Getenv("SCREEN_SLOW_TESTS") == "" {
		t.Skip("it is slow; set SCREEN_SLOW_TESTS=1")
	}
}

// soleUser is for slow tests that need the CPUs to themselves.
func soleUser(t *testing.T) *user {
	t.Helper()
	slow(t)
	if raceDetecting() {
		t.Skip("the client would be the limit")
	}
	return newUser(t)
}

// parallelUser is for tests that other tests' use of the CPU cannot upset.
func parallelUser(t *testing.T) *user {
	t.Helper()
	t.Parallel()
	return newUser(t)
}

func (u *user) set(name, value string) { u.env = append(u.env, name+"="+value) }
func (u *user) use(url string)         { u.set("SCREEN_BASE_URL", url) }

// simulate starts a quick simulator and makes it the default server.
func (u *user) simulate(adjust func(*sim.Config)) *sim.Server {
	u.Helper()
	config := sim.Defaults()
	config.Step, config.FirstToken, config.Prefill = 2*time.Millisecond, 2*time.Millisecond, 0
	if adjust != nil {
		adjust(&config)
	}
	server, err := sim.Start("127.0.0.1:0", config)
	if err != nil {
		u.Fatal(err)
	}
	u.Cleanup(func() { server.Close() })
	u.use(server.URL())
	return server
}

func as(kind string) func(*sim.Config) { return func(c *sim.Config) { c.As = kind } }

// A job is a shell command line, running or ended.
type job struct {
	*user
	cmd            *exec.Cmd
	stdout, stderr bytes.Buffer
	code           int
}

func (u *user) start(line string) *job {
	u.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), u.timeLimit)
	u.Cleanup(cancel)
	j := &job{user: u, cmd: exec.CommandContext(ctx, "/bin/sh", "-c", line)}
	j.cmd.Dir, j.cmd.Env, j.cmd.Stdout, j.cmd.Stderr, j.cmd.WaitDelay = u.dir, u.env, &j.stdout, &j.stderr, time.Second
	if err := j.cmd.Start(); err != nil {
		u.Fatal(err)
	}
	return j
}

func (j *job) wait() *job {
	j.Helper()
	if err := j.cmd.Wait(); err != nil && !errors.As(err, new(*exec.ExitError)) && !errors.Is(err, exec.ErrWaitDelay) {
		j.Fatal(err)
	}
	j.code = j.cmd.ProcessState.ExitCode()
	return j.omits("panic:", "DATA RACE")
}

func (u *user) sh(line string) *job {
	u.Helper()
	return u.start(line).wait()
}

func (j *job) String() string {
	return fmt.Sprintf("$ %s\nexit %d\nstdout:\n%.3000s\nstderr:\n%.3000s", j.cmd.Args[2], j.code, &j.stdout, &j.stderr)
}

func (j *job) exits(codes ...int) *job {
	j.Helper()
	if !slices.Contains(codes, j.code) {
		j.Fatalf("want exit %v\n%s", codes, j)
	}
	return j
}

// text is all output on one line, since tables wrap their messages.
func (j *job) text() string {
	return strings.Join(strings.Fields(j.stdout.String()+" "+j.stderr.String()), " ")
}

func (j *job) says(phrases ...string) *job {
	j.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(j.text(), phrase) {
			j.Fatalf("want %q\n%s", phrase, j)
		}
	}
	return j
}

func (j *job) omits(phrases ...string) *job {
	j.Helper()
	for _, phrase := range phrases {
		if strings.Contains(j.text(), phrase) {
			j.Fatalf("unwanted %q\n%s", phrase, j)
		}
	}
	return j
}

// refuses checks for exit 2 and a single line on stderr.
func (j *job) refuses(phrases ...string) {
	j.Helper()
	j.exits(2).says(phrases...)
	if strings.Count(j.stderr.String(), "\n") != 1 {
		j.Fatalf("want one line on stderr\n%s", j)
	}
}

// saved returns the newest run with a label.
func (u *user) saved(label string) *result.Run {
	u.Helper()
	runs, err := store.Store{Dir: filepath.Join(u.dir, ".screen")}.Find(label, runfile.WithRequests)
	if err != nil || len(runs) == 0 {
		u.Fatalf("got no run and the error %v, want a run labelled %q", err, label)
	}
	return runs[0]
}

// round measures one round, and returns it as it was saved.
func (u *user) round(flags string) result.Round {
	u.Helper()
	j := u.sh("screen --repeat 1 --label one --format table " + flags).exits(0)
	rounds := u.saved("one").Rounds
	if len(rounds) != 1 {
		u.Fatalf("want one round\n%s", j)
	}
	return rounds[0]
}

func (u *user) write(name, content string) {
	u.Helper()
	if err := os.WriteFile(filepath.Join(u.dir, name), []byte(content), 0o777); err != nil {
		u.Fatal(err)
	}
}

func (u *user) read(name string) string {
	u.Helper()
	content, err := os.ReadFile(filepath.Join(u.dir, name))
	if err != nil {
		u.Fatal(err)
	}
	return string(content)
}

func equal[T comparable](u *user, what string, got, want T) {
	u.Helper()
	if got != want {
		u.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func (u *user) succeeded(round result.Round, requests int) {
	u.Helper()
	if round.NOK != requests {
		u.Errorf("%d requests succeeded, want %d; errors %q", round.NOK, requests, round.Errors)
	}
}

// ended checks the status of a saved run, and that it kept at least so many rounds.
func (u *user) ended(label string, status result.Status, rounds int) {
	u.Helper()
	if run := u.saved(label); run.Status != status || len(run.Rounds) < rounds {
		u.Errorf("run %q is %s with %d rounds, want %s with at least %d",
			label, run.Status, len(run.Rounds), status, rounds)
	}
}

func (u *user) within(round result.Round, name result.MetricName, low, high float64) {
	u.Helper()
	if value, ok := round.Values[name]; !ok || value < low || value > high {
		u.Errorf("%s at %s is %v (measured: %t), want %v to %v; errors %q",
			name, round.Cell, value, ok, low, high, round.Errors)
	}
}

func (u *user) atLeast(round result.Round, name result.MetricName, low float64) {
	u.Helper()
	u.within(round, name, low, math.Inf(1))
}

func (u *user) eventually(what string, condition func() bool) {
	u.Helper()
	for deadline := time.Now().Add(u.timeLimit); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			u.Fatal("still waiting for " + what)
		}
	}
}

// awaitRounds waits until the store holds so many finished rounds.
func (u *user) awaitRounds(n int) {
	u.Helper()
	var logs string
	deadline := time.Now().Add(30 * time.Second)
	for ; strings.Count(logs, `{"type":"round"`) < n; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			u.Fatalf("still waiting for %d rounds; the store holds\n%s", n, logs)
		}
		paths, _ := filepath.Glob(filepath.Join(u.dir, ".screen", "run-*"))
		logs = ""
		for _, path := range paths {
			log, _ := os.ReadFile(path)
			logs += string(log)
		}
	}
}

// small is a workload that takes a few milliseconds a round.
const small = " --concurrency 2 --input-tokens 64 --output-tokens 8 "
