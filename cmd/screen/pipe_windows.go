package main

import (
	"os"
	"time"
)

// staysOpen waits, and reports that file is a pipe. Whether its writer has gone cannot be seen without reading.
func staysOpen(file *os.File, wait time.Duration) bool {
	if info, err := file.Stat(); err != nil || info.Mode()&os.ModeNamedPipe == 0 {
		return false
	}
	time.Sleep(wait)
	return true
}
