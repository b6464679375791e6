//go:build unix

package main

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// staysOpen reports that file is a pipe whose writer does not close it in the given time. It reads nothing.
func staysOpen(file *os.File, wait time.Duration) bool {
	if info, err := file.Stat(); err != nil || info.Mode()&os.ModeNamedPipe == 0 {
		return false
	}
	for deadline := time.Now().Add(wait); time.Now().Before(deadline); {
		// With no events asked for, only a hang-up is reported.
		if n, _ := unix.Poll([]unix.PollFd{{Fd: int32(file.Fd())}}, int(time.Until(deadline).Milliseconds())+1); n > 0 {
			return false
		}
	}
	return true
}
