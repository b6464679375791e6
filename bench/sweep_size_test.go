package bench

import (
	"math"
	"strings"
	"testing"
	"time"

	"screen/result"
	"screen/threshold"
)

// A fakeSpeed is a server with so many tokens a second for one stream.
type fakeSpeed struct {
	decode, prefill float64
	// batching is the share of a step that a further stream adds, and slots how many run at once.
	batching float64
	slots    int
}

func (s fakeSpeed) wave(streams, input, _ int) wave {
	atOnce := min(streams, s.slots)
	attention := 1 + float64(input)/4096
	return wave{
		streams: atOnce, input: input, full: atOnce < streams,
		prefill: float64(atOnce*input) / s.prefill * attention,
		step:    (1 + s.batching*float64(atOnce-1)) / s.decode * attention,
	}
}

var (
	gpu     = fakeSpeed{decode: 150, prefill: 20000, batching: 0.02, slots: 64}
	laptop  = fakeSpeed{decode: 60, prefill: 1500, batching: 0.2, slots: 8}
	slowCPU = fakeSpeed{decode: 10, prefill: 100, batching: 0.4, slots: 8}
)

// sized runs a sweep on a fake server, and returns its lab and its run.
func sized(
	t *testing.T, s Sweep, speed fakeSpeed, header result.Header, earlier ...result.Header,
) (*fakeLab, *result.Run) {
	t.Helper()
	plan, err := s.check()
	wantError(t, "the sweep's check", err, "")
	lab := &fakeLab{plan: plan}
	m := lab.measurer(header.Label)
	m.speed, m.recorded.Header = speed.wave, header
	err = lab.sweepWith(t, &sweeper{m: m, budget: s.Budget, imprecise: s.Imprecise, earlier: earlier})
	wantError(t, "sweep", err, "")
	run := m.run()
	run.Kind, run.Config.Sized = result.SweepRun, plan.sizable
	run.Fingerprint = result.Fingerprint(plan.workload(), plan.cells)
	return lab, run
}

func TestSweepFitsItsTimeAndSaysSoAtOnce(t *testing.T) {
	for _, decode := range []float64{10, 13, 20, 35, 60, 100, 300} {
		for _, timesFaster := range []float64{4, 20, 200} {
			for _, slots := range []int{1, 4, 64} {
				for _, batching := range []float64{0, 0.3, 1} {
					speed := fakeSpeed{decode, timesFaster * decode, batching, slots}
					lab, _ := sized(t, Sweep{}, speed, result.Header{})
					took, promised := lab.clock.elapsed, lab.firstExpected+lab.expected[0]
					if took > DefaultSweepBudget {
						t.Errorf("%+v: took %v at %s, want at most 3m", speed, took, lab.plan.sizes())
					}
					late := timesFaster > 4 && lab.firstExpected > 10*time.Second // three short prompts take so long
					if late || math.Abs(promised.Seconds()/took.Seconds()-1) > 0.3 {
						t.Errorf("%+v: promised %v after %v, and took %v; want it right to 30%%, within 10 s",
							speed, promised, lab.firstExpected, took)
					}
				}
			}
		}
	}
}

func TestSweepSizesOnlyWhatIsLeftOpen(t *testing.T) {
	limit, err := threshold.Parse("ttft_ms_p50<500")
	wantError(t, "limit", err, "")
	for _, c := range []struct {
		name  string
		sweep Sweep
		speed fakeSpeed
		want  string
	}{
		{"fast", Sweep{}, gpu, "1k+256 tokens"},
		{"slower", Sweep{}, laptop, "128+32 tokens, one wave a round"},
		{"slow", Sweep{}, slowCPU, "64+8 tokens, one wave a round"},
		{"more time", Sweep{Budget: time.Hour}, laptop, "1k+256 tokens"},
		{"less time", Sweep{Budget: time.Minute}, gpu, "128+32 tokens, one wave a round"},
		{"a length", Sweep{Plan: Plan{OutputTokens: []Length{{Tokens: 100}}}}, slowCPU, "1k+100 tokens"},
		{"a count", Sweep{Plan: Plan{NumRequests: 8}}, slowCPU, "1k+256 tokens"},
		{"rounds", Sweep{Plan: Plan{Repeat: 5}}, slowCPU, "1k+256 tokens"},
		{"a rate", Sweep{Plan: Plan{Rate: []float64{4}}}, slowCPU, "1k+256 tokens"},
		{"an SLO", Sweep{Plan: Plan{SLO: result.SLO{TTFT: 500}}}, slowCPU, "1k+256 tokens"},
		{"a limit", Sweep{Require: []threshold.Threshold{limit}, Budget: time.Minute}, slowCPU, "1k+256 tokens"},
		{
			"a length and a time",
			Sweep{Plan: Plan{InputTokens: []Length{{Tokens: 300}}}, Budget: time.Minute}, slowCPU,
			"300+16 tokens, one wave a round",
		},
	} {
		if lab, _ := sized(t, c.sweep, c.speed, result.Header{}); lab.plan.sizes() != c.want {
			t.Errorf("%s: got %s, want %s", c.name, lab.plan.sizes(), c.want)
		}
	}
}

func TestSecondSweepTakesTheWorkloadOfTheFirst(t *testing.T) {
	header := func(label, model, url string) result.Header {
		return result.Header{Label: label, Config: result.Config{Model: model, BaseURL: url}}
	}
	halfAsFast := fakeSpeed{gpu.decode / 2.5, gpu.prefill / 2.5, gpu.batching, gpu.slots}
	for _, c := range []struct {
		name         string
		first, speed fakeSpeed
		second       result.Header
		budget       time.Duration
		same         bool
	}{
		{"slower", gpu, halfAsFast, header("B", "m", "here"), 0, true},
		{"faster", slowCPU, gpu, header("B", "m", "here"), 0, true},
		{"elsewhere", gpu, halfAsFast, header("B", "m", "there"), 0, true},
		{"another model in its place", gpu, halfAsFast, header("B", "q4", "here"), 0, true},
		{"another model elsewhere", gpu, halfAsFast, header("B", "q4", "there"), 0, false},
		{"a far slower model", gpu, slowCPU, header("B", "huge", "here"), 0, false},
		{"the first again, far slower", gpu, slowCPU, header("A", "m", "here"), 0, false},
		{"the first again, a step slower", gpu, fakeSpeed{85, 20000, 0.02, 64}, header("A", "m", "here"), 0, true},
		{"another time", slowCPU, gpu, header("B", "m", "here"), 3 * time.Minute, false},
	} {
		_, a := sized(t, Sweep{}, c.first, header("A", "m", "here"))
		lab, b := sized(t, Sweep{Budget: c.budget}, c.speed, c.second, a.Header)
		if same := a.Fingerprint == b.Fingerprint; same != c.same || lab.clock.elapsed > DefaultSweepBudget {
			t.Errorf("%s: got the same workload: %t, in %v; want %t, in time", c.name, same, lab.clock.elapsed, c.same)
		}
	}
}

func TestOnlyNoisyCellsGetMoreRoundsAndOnlyInTime(t *testing.T) {
	firstCell := func(run *result.Run) []result.Cell { return run.Cells[:1] }
	lab, run := sized(t, Sweep{Imprecise: firstCell}, gpu, result.Header{})
	noisy, steady := len(run.RoundsOf(run.Cells[0])), len(run.RoundsOf(run.Cells[1]))
	if noisy <= steady || steady != DefaultSweepRepeat || lab.clock.elapsed > DefaultSweepBudget {
		t.Errorf("got %d and %d rounds in %v; want more than 5, and 5, in time", noisy, steady, lab.clock.elapsed)
	}
	if last := lab.notes[len(lab.notes)-1]; !strings.Contains(last, "c=1 still vary") {
		t.Errorf("got the note %q, want it to name the noisy cell", last)
	}
	for _, plan := range []Plan{{Repeat: 5}, {NumRequests: 8}, {InputTokens: []Length{{Tokens: 64, Max: 128}}}} {
		if _, run := sized(t, Sweep{Plan: plan, Imprecise: firstCell}, gpu, result.Header{}); len(run.Rounds) != 15 {
			t.Errorf("%+v: got %d rounds, want 5 of each of 3 cells", plan, len(run.Rounds))
		}
	}
}

func TestReducedSweepGivesNoisyCellsEqualSharesOfAllItsTime(t *testing.T) {
	everyCell := func(run *result.Run) []result.Cell { return run.Cells }
	unbatched := fakeSpeed{decode: 300, prefill: 6000, batching: 1, slots: 8}
	lab, run := sized(t, Sweep{Imprecise: everyCell}, unbatched, result.Header{})
	if took := lab.clock.elapsed; took < DefaultSweepBudget*9/10 || took > DefaultSweepBudget {
		t.Errorf("took %v at %s, want nearly 3m", took, lab.plan.sizes())
	}
	further := func(cell int) int { return len(run.RoundsOf(run.Cells[cell])) - smallRounds }
	if quick, slow := further(0), further(2); slow < 1 || quick < 2*slow {
		t.Errorf("got %d and %d further rounds, want several of the quick cell for each of the slow one", quick, slow)
	}
}

func TestWaveOfRequestsThatQueue(t *testing.T) {
	var requests []result.Request
	for i := range 4 { // two at a time, each with 100 ms of prefill and 10 steps of 20 ms
		waited := float64(i / 2 * 300)
		requests = append(requests,
			result.Request{TTFT: new(waited + 100), ITL: new(20.0), Elapsed: waited + 300, OutputTokens: new(11)})
	}
	want := wave{streams: 2, input: 64, prefill: 0.1, step: 0.02, full: true}
	if got, timed := waveOf(requests, 64); !timed || got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
