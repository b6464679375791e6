package timeslice

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// A thread that spins until some moment, or until something arrives, is as runnable as one that computes.
// But it must keep asking for the time or for news, and a suspension can find it doing so.

// amongThreads are the system calls by which threads start, wake and wait for each other.
var amongThreads = []int64{unix.SYS_FUTEX, unix.SYS_SCHED_YIELD, unix.SYS_CLONE, unix.SYS_CLONE3}

// openMP matches the libraries in which a thread watches the clock only while it waits for the others.
var openMP = regexp.MustCompile(`/lib[gi]?omp[^/]*$`)

func (p *Process) findCode() (code knownCode) {
	for _, pid := range p.pids {
		proc, err := procfs.NewProc(pid)
		if err != nil {
			continue
		}
		mappings, _ := proc.ProcMaps() // if these are hidden, then so is what wasPolling reads
		for _, m := range mappings {
			at := addresses{uint64(m.StartAddr), uint64(m.EndAddr)}
			if m.Pathname == "[vdso]" {
				code.clocks = append(code.clocks, at)
			} else if openMP.MatchString(m.Pathname) {
				code.barriers = append(code.barriers, at)
			}
		}
	}
	return code
}

// wasPolling reports that a suspended thread was reading the clock or calling the system, or that it may have been.
func (p *Process) wasPolling(t thread) bool {
	const noCall = -1
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/syscall", t.PID))
	if err != nil {
		_, ended := t.Stat()
		return ended == nil
	}
	fields := strings.Fields(string(text)) // the call's number comes first, and the next instruction's address last
	if len(fields) < 2 {
		return false // it has not had a CPU to stop on yet
	}
	if call, _ := strconv.ParseInt(fields[0], 10, 64); call != noCall {
		return !slices.Contains(amongThreads, call)
	}
	next, _ := strconv.ParseUint(fields[len(fields)-1], 0, 64)
	holdsIt := func(a addresses) bool { return a.from <= next && next < a.to }
	if slices.ContainsFunc(p.code.barriers, holdsIt) {
		return false
	}
	return slices.ContainsFunc(p.code.clocks, holdsIt) || t.readsCounterNear(next)
}

// counterReads are the instructions that read the processor's own clock: RDTSC and RDTSCP, or MRS of CNTVCT_EL0.
var counterReads = map[string][]string{"amd64": {"\x0f\x31", "\x0f\x01\xf9"}, "arm64": {"\xe0\x3b\xd5"}}

// readsCounterNear looks at as much code as a tight loop has. Data that looks the same only makes the verdict stricter.
func (t thread) readsCounterNear(address uint64) bool {
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", t.PID))
	if err != nil {
		return false // it has ended, since this takes the same right as seeing where it stopped
	}
	defer memory.Close()
	var code [48]byte
	n, _ := memory.ReadAt(code[:], int64(address)-int64(len(code))/2) // the code may end sooner
	return slices.ContainsFunc(counterReads[runtime.GOARCH], func(instruction string) bool {
		return strings.Contains(string(code[:n]), instruction)
	})
}
