package timeslice

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"time"

	"screen/attack"
	"screen/attack/wire"
)

// Unsound says why slices would not measure a server truly. Examine leaves out the subject of the sentence.
type Unsound string

func (u Unsound) Error() string { return string(u) }

const mostlyWaits = Unsound("spends most of its time waiting, not computing on this machine")

// A Rehearsal has a server answer requests like those to be measured. It returns typical times of theirs by a clock,
// which may be nil: always the same kinds of time, or none if the requests failed.
type Rehearsal func(*attack.OwnClock) ([]time.Duration, error)

// Examine returns an Unsound error unless a warm and watched server can be measured in slices.
// It calls each of rounds a few times. The first should be the shortest. Any other error is a round's.
func (p *Process) Examine(ctx context.Context, rounds []Rehearsal) error {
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
	if err := p.examineInQuiet(ctx, rounds[0]); err != nil {
		return err
	}
	for _, round := range rounds[1:] {
		if err := p.compare(round, optional); err != nil && !errors.Is(err, errContended) {
			return err
		}
	}
	return nil
}

var errContended = errors.New("other work on the machine was in the way")

// examineInQuiet tries for a quiet moment, since other work on the machine takes the place of waits.
func (p *Process) examineInQuiet(ctx context.Context, round Rehearsal) error {
	const quietTries = 3
	var calm patience
	for try := 1; ; try++ {
		p.suspend() // its threads may still be spinning
		calm.await(ctx, isQuietFor(p))
		p.resume()
		if calm.lasting || try == quietTries {
			return p.compare(round, evenIfContended)
		}
		if err := p.compare(round, unlessContended); !errors.Is(err, errContended) {
			return err
		}
	}
}

// An insistence says when a round is compared with and without suspensions.
type insistence int

const (
	// optional also spares a slow round that shows no waits.
	optional insistence = iota
	unlessContended
	evenIfContended
)

// compare checks that the server's threads wait as long with suspensions as without.
// Its requests must also take as long, since one of them can wait while the server computes.
func (p *Process) compare(round Rehearsal, insist insistence) error {
	const confirmations, slow = 3, 2 * time.Second // a hiccup can look like a wait
	var quickest []time.Duration
	for range confirmations {
		var times []time.Duration
		alone, err := p.watch(undisturbed(func() (err error) {
			times, err = round(nil)
			return err
		}))
		contended, waits := p.contended(alone), p.waits(alone)
		switch {
		case err != nil:
			return err
		case alone.share(slices.Min(waits)) > 0.5:
			return mostlyWaits
		case contended && insist != evenIfContended:
			return errContended
		case insist == optional && alone.total > slow && alone.share(slices.Max(waits)) <= inQuiet.wait:
			return nil
		}
		quickest = eachLeast(times, quickest)
		sliced, err := p.watch(p.interrupted(func(clock *attack.OwnClock) (err error) {
			times, err = round(clock)
			return err
		}))
		chance := inQuiet
		if contended {
			chance = inContention
		}
		if err != nil || !chance.losesWaits(waits, p.waits(sliced), alone.total) && !chance.shrank(quickest, times) {
			return err
		}
	}
	return Unsound("waits for something that goes on while it is suspended")
}

// A tolerance is by how much two rounds may differ by chance: in a thread's
// waits, as a share of the round, and in a request's time, as a share of that.
type tolerance struct{ wait, request float64 }

var inQuiet, inContention = tolerance{0.015, 0.05}, tolerance{0.1, 0.25}

// eachLeast lowers each of times to the earlier one of its kind, if there is one.
func eachLeast(times, earlier []time.Duration) []time.Duration {
	for i := range min(len(times), len(earlier)) {
		times[i] = min(times[i], earlier[i])
	}
	return times
}

func (t tolerance) shrank(alone, sliced []time.Duration) bool {
	const jitter = 2 * time.Millisecond
	for i := range min(len(alone), len(sliced)) {
		if (alone[i] - sliced[i] - jitter).Seconds() > t.request*alone[i].Seconds() {
			return true
		}
	}
	return false
}

func (t tolerance) losesWaits(alone, sliced []time.Duration, round time.Duration) bool {
	const kept = 0.8 // two rounds do not wait exactly as long
	for i := range alone {
		if sliced[i].Seconds() < kept*alone[i].Seconds()-t.wait*round.Seconds() {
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

// interrupted returns work, during which the server is suspended as in slices.
// The suspensions are longer, so that more of a wait would be hidden.
func (p *Process) interrupted(work func(*attack.OwnClock) error) func() (time.Duration, error) {
	return func() (suspended time.Duration, err error) {
		s := newShare(p, nil)
		go func() {
			defer s.setEnded()
			err = work(&s.Clock)
		}()
		defer s.resume()
		for !s.hasEnded() {
			length := sliceLength()
			s.run(length, s.await)
			s.await(2 * length)
		}
		return wire.Now() - s.Clock.Now(), err
	}
}
