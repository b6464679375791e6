package timeslice

import (
	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/prometheus/procfs"
)

// FreeMemoryMB returns the memory that new processes can have, within a container's limit. It is 0 if unknown.
func FreeMemoryMB() float64 {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return 0
	}
	info, err := proc.Meminfo()
	if err != nil || info.MemAvailableBytes == nil {
		return 0
	}
	free := *info.MemAvailableBytes
	if limit, err := memlimit.FromCgroup(); err == nil {
		free = min(free, limit)
	}
	return float64(free) / 1e6
}
