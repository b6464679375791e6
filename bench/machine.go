package bench

import (
	"context"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"screen/result"
)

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

// A machine is where a run is made.
type machine struct {
	git  result.Git
	host result.Host
}

func describeMachine() machine {
	var m machine
	status := commandOutput("git", "--no-optional-locks",
		"status", "--porcelain=v2", "--branch", "--untracked-files=no")
	for _, line := range status {
		if commit, ok := strings.CutPrefix(line, "# branch.oid "); ok && commit != "(initial)" {
			m.git.Commit = commit
		} else if branch, ok := strings.CutPrefix(line, "# branch.head "); ok && branch != "(detached)" {
			m.git.Branch = branch
		} else if line[0] != '#' {
			m.git.Dirty = true
		}
	}
	m.host = result.Host{OS: runtime.GOOS + "/" + runtime.GOARCH, CPUs: runtime.NumCPU(), GPUs: gpuNames()}
	m.host.Name, _ = os.Hostname() // unknown is empty
	return m
}

func gpuNames() []string {
	names := commandOutput("nvidia-smi", "--query-gpu=name", "--format=csv,noheader")
	for _, line := range commandOutput("rocm-smi", "--showproductname") {
		line = strings.Replace(line, "Card series:", "Card Series:", 1) // as older versions write it
		if _, name, found := strings.Cut(line, "Card Series:"); found {
			names = append(names, strings.TrimSpace(name))
		}
	}
	if runtime.GOOS == "darwin" && runtime.GOARCH == "arm64" {
		names = append(names, commandOutput("sysctl", "-n", "machdep.cpu.brand_string")...)
	}
	return names
}
