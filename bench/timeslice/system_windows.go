package timeslice

import "time"

// Examine refuses every server here, so these are never called.

func (p *Process) suspend() {}
func (p *Process) resume()  {}

func nap(d time.Duration) { time.Sleep(d) }
