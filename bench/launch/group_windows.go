package launch

import (
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/windows"
)

// shell passes the command line as it is; cmd.exe has no positional arguments.
func shell(command string, _ ...string) *exec.Cmd {
	cmd := exec.Command("cmd.exe")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		CmdLine: `cmd.exe /S /C "` + command + `"`, CreationFlags: windows.CREATE_NEW_PROCESS_GROUP,
	}
	return cmd
}

// A group is a process and its descendants.
type group struct {
	pid     int
	process windows.Handle
}

func startGroup(cmd *exec.Cmd) (*group, error) {
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	process, err := windows.OpenProcess(windows.SYNCHRONIZE, false, uint32(cmd.Process.Pid))
	return &group{cmd.Process.Pid, process}, err
}

// terminate kills at once: a console program cannot be asked politely.
func (g *group) terminate() { g.kill() }

func (g *group) kill() {
	_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(g.pid)).Run() // it may be gone already
}

func (g *group) release() { _ = windows.CloseHandle(g.process) }

func (g *group) alive() bool {
	event, _ := windows.WaitForSingleObject(g.process, 0)
	return event == uint32(windows.WAIT_TIMEOUT)
}

func (g *group) pids() []int { return nil }

func (g *group) peakMemoryMB() *float64 { return nil }
