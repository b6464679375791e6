//go:build !linux

package timeslice

// Examine refuses every server here, so these have nothing to find.

func (p *Process) findCode() knownCode    { return knownCode{} }
func (p *Process) wasPolling(thread) bool { return true }
