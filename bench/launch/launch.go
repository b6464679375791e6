// Package launch starts servers and makes sure that they stop.
//
// [Start] runs a command through the shell in a process group of its own, and returns once the server is ready.
// [Server.Stop] ends the whole group. On Unix a guard process does so even if this program is killed outright.
//
// Each server has two goroutines: one waits for its shell to exit, and one reads its output, hides the secrets
// in it and writes the log.
package launch

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"time"

	"screen/redact"
	"screen/result"
	"screen/setting"
)

const (
	pollInterval = 10 * time.Millisecond
	// grace is how long a server has, after TERM, to save its state and free its GPU.
	grace = 20 * time.Second
)

// A Spec describes a server to start.
type Spec struct {
	// Command runs through the shell.
	Command  string
	HostPort string
	// LogPath may be empty, to keep only the last lines, for a Failure.
	LogPath string
	Timeout time.Duration
	// Ready reports whether the server can take requests.
	Ready   func(context.Context) bool
	Secrets redact.Secrets
}

// A Server is a running command with all its children.
type Server struct {
	spec    Spec
	process *process
	log     log
	exited  chan struct{}
	exitErr error
	startup time.Duration
}

// FreePort returns a loopback port that nothing listens on.
func FreePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	listener.Close()
	// A child of ours that is between fork and exec keeps it open a moment longer.
	eventually(time.Second, func() bool { return !Listening(listener.Addr().String()) })
	return listener.Addr().(*net.TCPAddr).Port, nil
}

// Listening reports whether anything accepts connections at hostPort.
func Listening(hostPort string) bool {
	conn, err := net.DialTimeout("tcp", hostPort, time.Second)
	if err == nil {
		conn.Close()
	}
	return err == nil
}

// Start runs the command and waits until it is ready. On an error nothing is left running.
func Start(ctx context.Context, spec Spec) (_ *Server, err error) {
	if Listening(spec.HostPort) {
		return nil, fmt.Errorf("%s is in use, so another server would be measured; "+
			"stop that one, or use {port} with no URL", spec.HostPort)
	}
	s := &Server{spec: spec, exited: make(chan struct{})}
	if spec.LogPath != "" {
		s.log.file, err = os.OpenFile(spec.LogPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return nil, fmt.Errorf("cannot keep the server's log: %w", err)
		}
	}
	cmd, began := shell(spec.Command), time.Now()
	s.process, err = startProcess(cmd, spec.Secrets.ForLogOf(spec.Command), s.log.add)
	if err != nil {
		s.log.file.Close()
		return nil, fmt.Errorf("cannot start the server: %w", err)
	}
	go func() {
		s.exitErr = cmd.Wait()
		close(s.exited)
	}()
	if err := s.awaitReady(ctx); err != nil {
		_, stopErr := s.Stop()
		return nil, errors.Join(err, stopErr)
	}
	s.startup = time.Since(began)
	return s, nil
}

func (s *Server) awaitReady(ctx context.Context) error {
	timedOut := errors.New("timed out")
	ctx, cancel := context.WithTimeoutCause(ctx, s.spec.Timeout, timedOut)
	defer cancel()
	for wait := pollInterval; !s.spec.Ready(ctx); wait = min(wait+wait/8, 500*time.Millisecond) {
		if err := s.Died(0); err != nil {
			return err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			if cause := context.Cause(ctx); !errors.Is(cause, timedOut) {
				return cause
			}
			return s.failure(fmt.Sprintf("the server was not ready on %s after %v; check its port, or raise %s",
				s.spec.HostPort, s.spec.Timeout, setting.StartupTimeout))
		}
	}
	return nil
}

// A Failure is a server's death or silence, with the end of its log.
type Failure struct {
	What, LogPath string
	Tail          []string
}

func (f *Failure) Error() string {
	if f.LogPath == "" {
		return f.What + "; its output ended: " + strings.Join(f.Tail[max(0, len(f.Tail)-3):], " | ")
	}
	return f.What + "; its log is " + f.LogPath
}

func (s *Server) failure(what string) error { return &Failure{what, s.spec.LogPath, s.log.tail()} }

// Died returns a *Failure if the server has ended, or does within the wait.
func (s *Server) Died(wait time.Duration) error {
	select {
	case <-s.exited:
	case <-time.After(wait):
		return nil
	}
	if s.exitErr == nil && s.process.alive() {
		return nil // the shell left the server running in the background
	}
	s.process.drain()
	status := "exit status 0"
	if s.exitErr != nil {
		status = s.exitErr.Error()
	}
	return s.failure("the server ended (" + status + ")")
}

// PIDs lists the server's processes. Outside Linux it is empty.
func (s *Server) PIDs() []int { return s.process.pids() }

// PeakMemoryMB adds up the highest resident sizes of those processes so far. It is nil if they are unknown.
func (s *Server) PeakMemoryMB() *float64 { return s.process.peakMemoryMB() }

// Stop ends the whole process group and waits for the port to close.
func (s *Server) Stop() (result.Launch, error) {
	launch := result.Launch{StartupS: s.startup.Seconds(), PeakMemoryMB: s.PeakMemoryMB(), Log: s.spec.LogPath}
	gone := func() bool { return !s.process.alive() }
	s.process.terminate()
	if !eventually(grace, gone) {
		s.process.kill()
		eventually(grace, gone)
	}
	s.process.release()
	s.process.drain()
	s.log.file.Close()
	if !eventually(grace, func() bool { return !Listening(s.spec.HostPort) }) {
		return launch, fmt.Errorf("%s is still open after the server was stopped; "+
			"the command must keep its server in the foreground", s.spec.HostPort)
	}
	return launch, nil
}

func eventually(limit time.Duration, condition func() bool) bool {
	for deadline := time.Now().Add(limit); !condition(); time.Sleep(pollInterval) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// Hook runs a command to its end, with its output going to show and none to
// stdout. runFile, if any, is its $1 and $SCREEN_RUN_FILE.
func Hook(ctx context.Context, command, runFile string, secrets redact.Secrets, show func(line string)) error {
	cmd := shell(command, runFile)
	cmd.Env = append(os.Environ(), "SCREEN_RUN_FILE="+runFile)
	secrets.AddCommand(command) // its files of keys may be new
	p, err := startProcess(cmd, secrets, show)
	if err != nil {
		return err
	}
	defer p.release()
	defer context.AfterFunc(ctx, p.kill)()
	err = cmd.Wait()
	p.drain()
	if _, exited := errors.AsType[*exec.ExitError](err); exited && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
