package timeslice

import (
	"context"
	"runtime"
	"slices"
	"time"

	"screen/attack/wire"
)

// Unsound says why slices would not measure a server truly. Examine leaves out the subject of the sentence.
type Unsound string

func (u Unsound) Error() string { return string(u) }

const mostlyWaits = Unsound("spends most of its time waiting, not computing on this machine")

// Examine returns an Unsound error unless a warm and watched server can be measured in slices. Each of rounds has it
// answer requests like those to be measured, and is called a few times. The first should be the shortest.
// Any other error is a round's.
func (p *Process) Examine(ctx context.Context, rounds []func() error) error {
	defer p.open()()
	device, err := p.device()
	switch {
	case len(p.members) == 0:
		return Unsound("cannot be watched on this system")
	case err != nil:
		return Unsound("hides its open files, so it may use a GPU")
	case device != "":
		return Unsound("uses " + device)
	case p.hasOwnControlGroup():
		return Unsound("runs in a control group of its own, whose CPU quota would refill while it is suspended")
	case p.seen.share(slices.Min(p.waits(p.seen))) > 0.75: // that much is plain without further requests
		return mostlyWaits
	}
	// Other work on the machine takes the place of waits, so the shortest round is tried in quiet moments.
	const quietTries = 3
	var calm patience
	for i, round := range rounds {
		for try := 0; ; try++ {
			if i == 0 {
				p.suspend() // its threads may still be spinning
				calm.await(ctx, isQuietFor(p))
				p.resume()
			}
			contended, err := p.examineRound(round)
			if err != nil {
				return err
			}
			if !contended || i > 0 || calm.lasting || try == quietTries-1 {
				break
			}
		}
	}
	return nil
}

// examineRound compares the server's waits with and without suspensions.
// It reports whether other work on the machine kept it from doing so.
func (p *Process) examineRound(round func() error) (contended bool, err error) {
	const confirmations = 2 // a single hiccup can look like a wait
	for range confirmations {
		alone, err := p.watch(undisturbed(round))
		switch {
		case err != nil:
			return false, err
		case alone.share(slices.Min(p.waits(alone))) > 0.5:
			return false, mostlyWaits
		case p.contended(alone):
			return true, nil
		case alone.share(slices.Max(p.waits(alone))) <= negligibleWait:
			return false, nil
		}
		sliced, err := p.watch(p.interrupted(round))
		if err != nil || !p.losesWaits(alone, sliced) {
			return false, err
		}
	}
	return false, Unsound("waits for something that goes on while it is suspended")
}

// negligibleWait is the share of its time that a server may wait unseen. It is well within the usual margins.
const negligibleWait = 0.015

func (p *Process) losesWaits(alone, sliced activity) bool {
	const byChance = 0.8 // two rounds do not wait exactly as long
	kept := p.waits(sliced)
	for i, wait := range p.waits(alone) {
		if alone.share(kept[i]) < byChance*alone.share(wait)-negligibleWait {
			return true
		}
	}
	return false
}

// contended reports that the server had to queue for CPUs, though it has no more busy threads than there are.
func (p *Process) contended(a activity) bool {
	const noticeable = 0.15
	queued := func(t thread) bool { return a.share(a.queued[t]) > noticeable }
	return len(p.active) <= runtime.NumCPU() && slices.ContainsFunc(p.steady, queued)
}

// interrupted returns work, during which the server is suspended as it would be in slices.
func (p *Process) interrupted(work func() error) func() (time.Duration, error) {
	return func() (suspended time.Duration, err error) {
		s := newShare(p, nil)
		go func() {
			defer s.setEnded()
			err = work()
		}()
		defer s.resume()
		for !s.hasEnded() {
			length := sliceLength()
			s.runFor(length)
			sleep(length, s.ended)
		}
		return wire.Now() - s.Clock.Now(), err
	}
}
