package timeslice

import (
	"time"
)

// Unsound says why slices would not measure a server truly. Examine leaves out the subject of the sentence.
type Unsound string

func (u Unsound) Error() string { return string(u) }

// Examine returns an Unsound error unless a warm and watched server can be measured in slices. Each of waves has it answer
// some requests like those to be measured, and is called once or twice. Any other error is a wave's.
func (p *Process) Examine(waves []func() error) error {
	defer p.open()()
	if len(p.members) == 0 {
		return Unsound("cannot be watched on this system")
	}
	device, err := p.device()
	if err != nil {
		return Unsound("hides its open files, so it may use a GPU")
	}
	if device != "" {
		return Unsound("uses " + device)
	}
	const mostlyWaits = Unsound("spends most of its time waiting, not computing on this machine")
	if p.seen.working <= p.seen.total/4 { // that much is plain without further requests
		return mostlyWaits
	}

	alone, err := p.watchAll(waves, func() {})
	// A wait that slices could hide is tolerated up to this share of the time, which is well within the usual margins.
	const negligible = 0.015
	switch {
	case err != nil:
		return err
	case alone.working <= alone.total/2:
		return mostlyWaits
	case alone.waiting.Seconds() <= negligible*alone.total.Seconds():
		return nil
	}
	sliced, err := p.watchAll(waves, p.interrupter())
	// Looks only sample the waits, so the two sums differ a little by chance.
	const byChance = 0.75
	if err == nil && sliced.waiting.Seconds() < byChance*alone.waiting.Seconds()-negligible*alone.total.Seconds() {
		return Unsound("waits for something that goes on while it is suspended")
	}
	return err
}

func (p *Process) watchAll(waves []func() error, between func()) (sum activity, err error) {
	for _, wave := range waves {
		seen, err := p.watch(wave, between)
		if err != nil {
			return sum, err
		}
		sum.add(seen)
	}
	return sum, nil
}

// interrupter returns a function that, called often, suspends the server as Alternate would.
func (p *Process) interrupter() func() {
	sliceEnds := time.Now()
	return func() {
		if time.Now().Before(sliceEnds) || !p.computing() {
			return
		}
		length := sliceLength()
		p.suspend()
		time.Sleep(length)
		p.resume()
		sliceEnds = time.Now().Add(length)
	}
}
