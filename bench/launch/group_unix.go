//go:build unix

package launch

import (
	"fmt"
	"os/exec"
	"sync"
	"syscall"

	"github.com/prometheus/procfs"
)

func shell(command string, args ...string) *exec.Cmd {
	return exec.Command("/bin/sh", append([]string{"-c", command, "sh"}, args...)...)
}

// A group is a process group led by a guard: a shell that stops the group when
// its input closes, which happens even if this program is killed outright. It also resumes members that were
// suspended, and ignores the hang-up that the kernel sends to an orphaned group that has such members.
type group struct {
	guard *exec.Cmd
	once  sync.Once
}

func startGroup(cmd *exec.Cmd) (*group, error) {
	const script = `trap '' TERM HUP; read -r _; kill -TERM 0; kill -CONT 0; sleep %.0f; kill -KILL 0`
	guard := shell(fmt.Sprintf(script, grace.Seconds()/4))
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	_, err := guard.StdinPipe() // guard holds it open until Wait
	if err == nil {
		err = guard.Start()
	}
	if err != nil {
		return nil, err
	}
	g := &group{guard: guard}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.id()}
	if err := cmd.Start(); err != nil {
		g.release()
		return nil, err
	}
	return g, nil
}

func (g *group) id() int    { return g.guard.Process.Pid }
func (g *group) terminate() { _ = syscall.Kill(-g.id(), syscall.SIGTERM) } // it may be gone already
func (g *group) kill()      { _ = syscall.Kill(-g.id(), syscall.SIGKILL) }

// release dismisses the guard and leaves the rest of the group alone.
func (g *group) release() {
	g.once.Do(func() {
		_ = g.guard.Process.Kill()
		_ = g.guard.Wait()
	})
}

// members lists the group's processes but for the guard and zombies. It needs /proc.
func (g *group) members() ([]procfs.Proc, error) {
	all, err := procfs.AllProcs()
	var members []procfs.Proc
	for _, p := range all {
		if id, err := syscall.Getpgid(p.PID); err != nil || id != g.id() || p.PID == id {
			continue
		}
		if stat, err := p.Stat(); err == nil && (stat.State != "Z" || stat.NumThreads > 1) {
			members = append(members, p)
		}
	}
	return members, err
}

func (g *group) pids() []int {
	members, _ := g.members() // with no /proc they are unknown
	pids := make([]int, len(members))
	for i, p := range members {
		pids[i] = p.PID
	}
	return pids
}

func (g *group) alive() bool {
	members, err := g.members()
	if err != nil {
		g.release() // a signal cannot tell the guard from the others
		return syscall.Kill(-g.id(), 0) == nil
	}
	return len(members) > 0
}

// peakMemoryMB adds up the members' highest resident sizes.
func (g *group) peakMemoryMB() *float64 {
	members, _ := g.members() // with no /proc it is not measured
	var bytes uint64
	for _, p := range members {
		if status, err := p.NewStatus(); err == nil {
			bytes += status.VmHWM
		}
	}
	if bytes == 0 {
		return nil
	}
	return new(float64(bytes) / 1e6)
}
