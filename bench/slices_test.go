package bench

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"screen/bench/timeslice"
	"screen/result"
)

type fakeSlicer struct {
	*fakeAB
	unsound  [2]error
	tooLarge error
}

func (s fakeSlicer) examine(_ context.Context, side int) error { return s.unsound[side] }
func (s fakeSlicer) fitTogether() error                        { return s.tooLarge }
func (s fakeSlicer) dismiss()                                  {}

func (s fakeSlicer) measure(ctx context.Context, spec roundSpec, _ time.Duration) (attempts [2]attempt) {
	for i, side := range []*fakeMeasurer{s.a, s.b} {
		attempts[i].round, attempts[i].err = side.measure(ctx, spec)
	}
	return attempts
}

// wereUpTogether reports that one side was started while the other was up.
func (f *fakeAB) wereUpTogether() bool {
	up := map[string]bool{}
	for _, call := range f.calls {
		side, what, _ := strings.Cut(call, " ")
		up[side] = what == "start" || up[side] && what != "stop"
		if up["A"] && up["B"] {
			return true
		}
	}
	return false
}

func TestSlicesAreChosenOnlyWhereSound(t *testing.T) {
	const no = timeslice.Unsound("uses a GPU")
	for name, c := range map[string]struct {
		slicer fakeSlicer
		sliced bool
	}{
		"sound":     {fakeSlicer{}, true},
		"A unsound": {fakeSlicer{unsound: [2]error{no, nil}}, false},
		"B unsound": {fakeSlicer{unsound: [2]error{nil, no}}, false},
		"B dies":    {fakeSlicer{unsound: [2]error{nil, errors.New("the server went away")}}, false},
		"too large": {fakeSlicer{tooLarge: no}, false},
	} {
		f := newFakeAB(t, 1)
		c.slicer.fakeAB = f
		f.pair.Relaunched, f.slicer = true, c.slicer
		wantError(t, name, f.run(t, needing(1, 4)), "")
		f.wantRounds(t, 4, 4)
		wantEqual(t, name+": headers", f.callsWith("begin"), []string{"A begin", "B begin"})
		for _, pair := range []*result.Pair{f.a.run().Pair, f.b.run().Pair} {
			if pair.Sliced != c.sliced || pair.Relaunched == c.sliced || f.wereUpTogether() != c.sliced {
				t.Errorf("%s: got %+v after %q; want slices, and both up, to be %t", name, pair, f.calls, c.sliced)
			}
		}
	}
}

func TestSlicedServersAreLaunchedAnewIfThatIsCheap(t *testing.T) {
	for warmTime, want := range map[time.Duration]int{time.Second: 2, time.Minute: 0} {
		f := newFakeAB(t, 1)
		f.slicer, f.a.warmTime, f.b.warmTime = fakeSlicer{fakeAB: f}, warmTime, warmTime
		wantError(t, "ab", f.run(t, needing(1, 24)), "")
		if got := f.b.run().Rounds[23].Launch; got != want {
			t.Errorf("with a warm-up of %v: got %d further launches, want %d", warmTime, got, want)
		}
	}
}

func TestRoundsInALaunchGoByTheNoise(t *testing.T) {
	for name, c := range map[string]struct {
		ofRound, ofLaunch float64
		want              int
	}{"launches differ": {0.002, 0.05, 1}, "rounds differ": {0.05, 0, 6}} {
		lab := newFakeLab(t, Plan{Concurrency: []int{1}})
		lab.plan.Repeat = DefaultABRepeat
		f := &fakeAB{fakeLab: lab, a: lab.measurer("A"), b: lab.measurer("B"), pair: result.Pair{Relaunched: true}}
		f.a.warmTime, f.b.warmTime = 5*time.Second, 5*time.Second
		alternating := func(n int) float64 { return float64(1 - n%2*2) }
		for i, side := range []*fakeMeasurer{f.a, f.b} {
			side.alter = func(spec roundSpec, round *result.Round) error {
				change := float64(i) * (c.ofRound*alternating(spec.repeat) + c.ofLaunch*alternating(round.Launch))
				round.Histograms.E2E.Record(seconds(math.Exp(change)))
				return nil
			}
		}
		wantError(t, name, f.run(t, needing(4, 30)), "")
		rounds := f.b.run().Rounds
		inEarlierLaunch := func(r result.Round) bool { return r.Launch != rounds[len(rounds)-1].Launch }
		if got := len(slices.DeleteFunc(slices.Clone(rounds), inEarlierLaunch)); got != c.want {
			t.Errorf("%s: got %d rounds in the last launch, want %d", name, got, c.want)
		}
	}
}

func TestABSizesItsRoundsToA(t *testing.T) {
	for speed, want := range map[fakeSpeed]string{gpu: "256+64 tokens", slowCPU: "64+8 tokens, one wave a round"} {
		plan, err := AB{A: Subject{BaseURL: "a:1"}, B: Subject{BaseURL: "b:1"}}.check()
		wantError(t, "check", err, "")
		lab := &fakeLab{plan: plan}
		f := &fakeAB{fakeLab: lab, a: lab.measurer("A"), b: lab.measurer("B")}
		f.a.speed, f.b.speed = speed.wave, gpu.wave
		wantError(t, "ab", f.run(t, needing(1, 1)), "")
		if plan.sizes() != want || !slices.Equal(f.a.run().Cells, f.b.run().Cells) {
			t.Errorf("%+v: got %s and the cells %v in B, want %s on both sides",
				speed, plan.sizes(), f.b.run().Cells, want)
		}
	}
}
