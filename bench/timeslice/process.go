package timeslice

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/prometheus/procfs"

	"screen/internal/lists"
)

// A Process is a running server, with all the processes that it consists of. One goroutine at a time may use it.
type Process struct {
	list func() []int
	pids []int
	// members receive the signals. Unlike its number, a handle cannot come to mean another process.
	members []*os.Process
	// steady threads nearly always run when the server works, and active ones use much of its CPU time.
	steady, active []thread
	// seen is what Watch saw last.
	seen activity
	// busy holds the threads that were last found runnable.
	busy []thread
	code knownCode
}

// knownCode is where the members read the kernel's clock, and where their threads wait for each other.
type knownCode struct{ clocks, barriers []addresses }

// addresses is a stretch of a process's memory.
type addresses struct{ from, to uint64 }

// New takes a function that lists the server's processes.
func New(list func() []int) *Process { return &Process{list: list} }

// open finds the server's processes anew, and returns the function that lets go of them.
func (p *Process) open() (release func()) {
	p.pids = p.list()
	p.code = p.findCode()
	for _, pid := range p.pids {
		if member, err := os.FindProcess(pid); err == nil {
			p.members = append(p.members, member)
		}
	}
	return func() {
		for _, member := range p.members {
			_ = member.Release() // it only closes the handle
		}
		p.members = nil
	}
}

func (p *Process) signal(s os.Signal) {
	for _, member := range p.members {
		_ = member.Signal(s) // one that has died is noticed by the requests to it
	}
}

// A thread is its entry in /proc.
type thread struct{ procfs.Proc }

// threads lists those of all members.
func (p *Process) threads() (all []thread) {
	for _, pid := range p.pids {
		found, _ := procfs.AllThreads(pid) // a process that has ended has none
		for _, t := range found {
			all = append(all, thread{t})
		}
	}
	return all
}

// isRunnable holds also for a thread that waits for nothing but a CPU.
func (t thread) isRunnable() bool {
	stat, _ := t.Stat() // one that has ended has no state
	return stat.State == "R"
}

// computing reports that suspending the server now would hold up all of its work. It takes every steady thread,
// since a worker may spin while the thread that feeds it sleeps.
func (p *Process) computing() bool {
	if len(p.steady) == 0 { // the work moves from thread to thread
		return p.anyRunnable()
	}
	p.busy = p.steady
	return !slices.ContainsFunc(p.steady, func(t thread) bool { return !t.isRunnable() })
}

func (p *Process) anyRunnable() bool {
	p.busy = lists.Filter(p.threads(), thread.isRunnable)
	return len(p.busy) > 0
}

// device returns the path of a device that the server holds, such as a GPU, or "" if there is none.
func (p *Process) device() (string, error) {
	for _, pid := range p.pids {
		proc, err := procfs.NewProc(pid)
		if err != nil {
			return "", err
		}
		paths, err := proc.FileDescriptorTargets()
		if err != nil {
			return "", err
		}
		if i := slices.IndexFunc(paths, isDevice); i >= 0 {
			return paths[i], nil
		}
	}
	return "", nil
}

// hasOwnControlGroup reports a member that is not under the same limits as this program.
func (p *Process) hasOwnControlGroup() bool {
	groups := func(pid int) string {
		list, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", pid)) // a kernel may have none
		return string(list)
	}
	return slices.ContainsFunc(p.pids, func(pid int) bool { return groups(pid) != groups(os.Getpid()) })
}

// isDevice counts whatever is not known to be harmless, since accelerators come under many names.
func isDevice(path string) bool {
	harmless := []string{"null", "zero", "random", "urandom", "tty", "pts", "ptmx", "shm", "hugepages", "mqueue"}
	name, inDev := strings.CutPrefix(path, "/dev/")
	first, _, _ := strings.Cut(name, "/")
	return inDev && !slices.Contains(harmless, first)
}
