//go:build unix

package launch

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"screen/redact"
)

// specFor describes a command that is ready once it has made the file "ready" in a new working directory.
func specFor(t *testing.T, command string) Spec {
	t.Chdir(t.TempDir())
	port, err := FreePort()
	if err != nil {
		t.Fatal(err)
	}
	return Spec{
		Command: command, HostPort: "127.0.0.1:" + strconv.Itoa(port), LogPath: "log", Timeout: time.Minute,
		Ready: func(context.Context) bool {
			_, err := os.Stat("ready")
			return err == nil
		},
	}
}

// wantEnded checks the process whose ID is in the file "pid".
func wantEnded(t *testing.T) {
	t.Helper()
	text, _ := os.ReadFile("pid")
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		t.Fatalf("got the process ID %q, want a number", text)
	}
	if process, err := procfs.NewProc(pid); err == nil {
		if stat, err := process.Stat(); err == nil && stat.State != "Z" {
			t.Errorf("got process %d in the state %s, want it ended", pid, stat.State)
		}
	}
}

func TestStopEndsTheChildrenAndKeepsALogWithoutKeys(t *testing.T) {
	const key = "sk-9f8e7d6c5b4a39281706"
	spec := specFor(t, "sleep 600 & echo $! > pid; echo key is "+key+"; touch ready; wait")
	spec.Secrets.Add(key)
	server, err := Start(t.Context(), spec)
	if err != nil {
		t.Fatal(err)
	}
	if err := server.Died(0); err != nil {
		t.Errorf("got %v, want the server alive", err)
	}
	launch, err := server.Stop()
	if err != nil || launch.StartupS <= 0 || launch.Log != "log" {
		t.Errorf("got %+v and %v, want a time of start-up, the log's path and no error", launch, err)
	}
	wantEnded(t)
	if log, _ := os.ReadFile("log"); string(log) != "key is "+redact.Mark+"\n" {
		t.Errorf("got the log %q, want its line with the key hidden", log)
	}
}

func TestServerThatDiesIsReportedWithItsLastLines(t *testing.T) {
	for logPath, want := range map[string]string{
		"log": "the server ended (exit status 3); its log is log",
		"":    "the server ended (exit status 3); its output ended: 98 | 99 | 100",
	} {
		spec := specFor(t, "seq 100; exit 3")
		spec.LogPath = logPath
		_, err := Start(t.Context(), spec)
		failure, ok := errors.AsType[*Failure](err)
		if !ok || err.Error() != want {
			t.Fatalf("got %v, want the failure %q", err, want)
		}
		if len(failure.Tail) != tailLines || failure.Tail[tailLines-1] != "100" {
			t.Errorf("got the tail %q, want the last %d lines", failure.Tail, tailLines)
		}
		if files, _ := filepath.Glob("*"); strings.Join(files, "") != logPath {
			t.Errorf("got the files %q, want only %q", files, logPath)
		}
	}
}

func TestServerThatIsNotWaitedForIsStopped(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	spec := specFor(t, "echo $$ > pid; touch ready; exec sleep 600")
	started := spec.Ready
	spec.Ready = func(ctx context.Context) bool {
		if started(ctx) {
			interrupt()
		}
		return false
	}
	if _, err := Start(ctx, spec); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the interruption", err)
	}
	wantEnded(t)

	spec = specFor(t, "exec sleep 600")
	spec.Timeout = 50 * time.Millisecond
	if _, err := Start(t.Context(), spec); err == nil || !strings.Contains(err.Error(), "raise StartupTimeout") {
		t.Errorf("got %v, want a timeout that names its setting", err)
	}
}

func TestPortInUseIsRefused(t *testing.T) {
	spec := specFor(t, "touch ready")
	listener, err := net.Listen("tcp", spec.HostPort)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	if _, err := Start(t.Context(), spec); err == nil || !strings.Contains(err.Error(), "is in use") {
		t.Errorf("got %v, want the port refused", err)
	}
}

func TestHookGetsTheRunsFileAndShowsItsOutput(t *testing.T) {
	var lines []string
	show := func(line string) { lines = append(lines, line) }
	err := Hook(t.Context(), `echo "$1"; echo "$SCREEN_RUN_FILE" >&2; exit 4`, "a b.json", nil, show)
	if want := []string{"a b.json", "a b.json"}; !slices.Equal(lines, want) {
		t.Errorf("got the lines %q, want %q", lines, want)
	}
	if err == nil || err.Error() != "exit status 4" {
		t.Errorf("got %v, want exit status 4", err)
	}
}

func TestInterruptedHookIsKilled(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	err := Hook(ctx, "echo begun; sleep 600", "", nil, func(string) { interrupt() })
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the interruption", err)
	}
}
