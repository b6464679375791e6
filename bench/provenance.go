package bench

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"screen/bench/launch"
	"screen/result"
	"screen/store"
)

// Provenance is what makes a run auditable.
type Provenance struct {
	Pins []result.Pin
	// Before runs before any server is launched, and After once it has stopped.
	Before, After string
	Attachments   []Attachment
}

// An Attachment is a JSON file to store in the run.
type Attachment struct{ Name, Path string }

// commandOutput returns a helper program's lines, or none if it is absent or slow.
func commandOutput(name string, args ...string) []string {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	out, err := exec.CommandContext(ctx, name, args...).Output()
	if err != nil {
		return nil
	}
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' || r == '\r' })
}

// Branch returns the git branch of the working directory, if it is on one.
func Branch() string {
	return strings.Join(commandOutput("git", "branch", "--show-current"), "")
}

// surroundings are looked up while the server is being recognised.
type surroundings struct {
	git  result.Git
	host result.Host
}

func lookAround() surroundings {
	var s surroundings
	for _, line := range commandOutput("git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "--untracked-files=no") {
		if commit, ok := strings.CutPrefix(line, "# branch.oid "); ok && commit != "(initial)" {
			s.git.Commit = commit
		} else if branch, ok := strings.CutPrefix(line, "# branch.head "); ok && branch != "(detached)" {
			s.git.Branch = branch
		} else if line[0] != '#' {
			s.git.Dirty = true
		}
	}
	s.host = result.Host{OS: runtime.GOOS + "/" + runtime.GOARCH, CPUs: runtime.NumCPU(), GPUs: gpuNames()}
	s.host.Name, _ = os.Hostname() // unknown is empty
	return s
}

func gpuNames() []string {
	names := commandOutput("nvidia-smi", "--query-gpu=name", "--format=csv,noheader")
	for _, line := range commandOutput("rocm-smi", "--showproductname") {
		if _, name, found := strings.Cut(strings.Replace(line, "Card series:", "Card Series:", 1), "Card Series:"); found {
			names = append(names, strings.TrimSpace(name))
		}
	}
	if runtime.GOOS == "darwin" && runtime.GOARCH == "arm64" {
		names = append(names, commandOutput("sysctl", "-n", "machdep.cpu.brand_string")...)
	}
	return names
}

func checkPin(pin result.Pin) error {
	file, err := os.Open(pin.Path)
	if err != nil {
		return fmt.Errorf("--pin: %w", err)
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return fmt.Errorf("--pin: %w", err)
	}
	if found := fmt.Sprintf("%x", hash.Sum(nil)); found != pin.SHA256 {
		return fmt.Errorf("--pin: %s has SHA-256 %s, not %s; use the pinned file, or update the pin", pin.Path, found, pin.SHA256)
	}
	return nil
}

func (l *Lab) hook(ctx context.Context, flag, command, runFile string) error {
	if command == "" {
		return nil
	}
	l.Progress.Doing("running " + flag)
	if err := launch.Hook(ctx, command, runFile, *l.Secrets, l.Progress.Note); err != nil {
		return fmt.Errorf("the %s command failed: %w", flag, err)
	}
	return nil
}

// afterHook gives the command the run's summary document as it stands.
func (l *Lab) afterHook(ctx context.Context, run *store.Recorder) error {
	if l.After == "" {
		return nil
	}
	path := l.Store.Path(&run.Header, ".after.json")
	if err := run.SaveSummary(path); err != nil {
		return err
	}
	defer os.Remove(path)
	return l.hook(ctx, "--after", l.After, path)
}

const maxAttachment = 16 << 20

func (a Attachment) read(since time.Time) (json.RawMessage, error) {
	const fileClockTick = 20 * time.Millisecond
	info, err := os.Stat(a.Path)
	switch {
	case err != nil:
		return nil, fmt.Errorf("--attach %s: %w; the server must write it before it exits", a.Name, err)
	case info.ModTime().Before(since.Add(-fileClockTick)):
		return nil, fmt.Errorf("--attach %s: %s is older than this run's server, so it is another run's; check where the server writes", a.Name, a.Path)
	case info.Size() > maxAttachment:
		return nil, fmt.Errorf("--attach %s: %s is over the limit of %d MiB; attach a summary of it", a.Name, a.Path, maxAttachment>>20)
	}
	content, err := os.ReadFile(a.Path)
	if err == nil {
		content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	}
	if content = result.WithoutNonFinite(content); err == nil {
		err = json.Unmarshal(content, new(json.RawMessage))
	}
	if err != nil {
		return nil, fmt.Errorf("--attach %s: %s: %w; it must hold one JSON value", a.Name, a.Path, err)
	}
	return content, nil
}
