package attack

import (
	"math"
	"time"

	"golang.org/x/sys/windows"
)

func cpuTime() time.Duration {
	var created, exited, kernel, user windows.Filetime
	_ = windows.GetProcessTimes(windows.CurrentProcess(), &created, &exited, &kernel, &user) // cannot fail on itself
	const tick = 100 * time.Nanosecond
	ticks := func(t windows.Filetime) int64 { return int64(t.HighDateTime)<<32 | int64(t.LowDateTime) }
	return time.Duration(ticks(kernel)+ticks(user)) * tick
}

// OpenFileLimit returns how many descriptors this process may hold.
func OpenFileLimit() int { return math.MaxInt32 }
