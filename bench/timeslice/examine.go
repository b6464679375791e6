package timeslice

import (
	"context"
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
	e := examination{Process: p}
	for i, round := range rounds {
		if err := e.compare(ctx, round, i > 0); err != nil {
			return err
		}
	}
	return nil
}

// An examination looks at a server in quiet moments, since other work on the machine takes the place of waits.
type examination struct {
	*Process
	calm patience
}

// slowRound is too long to repeat lightly, or to fit between two bursts of other work.
const slowRound = 2 * time.Second

// compare checks that the server's threads wait as long with suspensions as without.
// Its requests must also take as long, since one of them can wait while the server computes.
// An optional round is spared the suspensions if it shows no waits and they would take long.
func (e *examination) compare(ctx context.Context, round Rehearsal, optional bool) error {
	const confirmations = 3 // a hiccup can look like a wait
	spared := func(alone activity) bool {
		waits := e.waits(alone)
		couldLose := inQuiet.losesWaits(waits, make([]time.Duration, len(waits)), alone.total)
		return optional && !couldLose && (alone.total > slowRound || e.calm.expectsBursts())
	}
	var quickest, leastWaits []time.Duration
	for range confirmations {
		alone, times, err := e.alone(ctx, round, spared)
		contended, waits := e.contended(alone), e.waits(alone)
		switch {
		case err != nil:
			return err
		case alone.share(slices.Min(waits)) > 0.5:
			return mostlyWaits
		case spared(alone):
			return nil
		}
		quickest, leastWaits = eachLeast(times, quickest), eachLeast(waits, leastWaits)
		chance := inQuiet
		if contended {
			chance = inContention
		}
		// A round that met other work is compared with one that does not avoid it either.
		sliced, err := e.watch(e.interrupted(ctx, !contended, func(clock *attack.OwnClock) (err error) {
			times, err = round(clock)
			return err
		}))
		hidesWait := chance.losesWaits(leastWaits, e.waits(sliced), alone.total) || chance.shrank(quickest, times)
		if err != nil || !hidesWait {
			return err
		}
	}
	return Unsound("waits for something that goes on while it is suspended")
}

// alone has a round without suspensions. It repeats one that met other work, unless it is enough as it is.
func (e *examination) alone(
	ctx context.Context, round Rehearsal, enough func(activity) bool,
) (seen activity, times []time.Duration, err error) {
	const quietTries = 3
	for range quietTries {
		e.suspend() // its threads may still be spinning
		e.calm.await(ctx, isQuietFor(e.Process))
		e.resume()
		seen, err = e.watch(undisturbed(func() (err error) {
			times, err = round(nil)
			return err
		}))
		if err != nil || !e.contended(seen) || e.calm.lasting || seen.total > slowRound || enough(seen) {
			break
		}
	}
	return seen, times, err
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
		if sliced[i].Seconds() < kept*(alone[i]-tick).Seconds()-t.wait*round.Seconds() {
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
func (e *examination) interrupted(
	ctx context.Context, avoidsBursts bool, work func(*attack.OwnClock) error,
) func() (time.Duration, error) {
	return func() (suspended time.Duration, err error) {
		s := newShare(e.Process, nil)
		go func() {
			defer s.setEnded()
			err = work(&s.Clock)
		}()
		defer s.resume()
		for !s.hasEnded() {
			length := sliceLength()
			s.run(length, &e.calm)
			if s.await(2 * length); avoidsBursts && !s.hasEnded() {
				e.calm.await(ctx, isQuietFor(e.Process))
			}
		}
		return wire.Now() - s.Clock.Now(), err
	}
}
