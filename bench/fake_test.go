package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"screen/result"
)

// A fakeClock moves only when work takes time on it.
type fakeClock struct {
	elapsed time.Duration
	// deadline is when the work under way is cancelled, if it is above 0.
	deadline time.Duration
}

func (c *fakeClock) now() time.Time { return time.Unix(1e9, 0).Add(c.elapsed) }

func (c *fakeClock) within(ctx context.Context, limit time.Duration, work func(context.Context) error) (bool, error) {
	if limit > 0 {
		c.deadline = c.elapsed + limit
	}
	err := work(ctx)
	expired := err != nil && limit > 0 && c.elapsed == c.deadline
	c.deadline = 0
	return expired, err
}

func (c *fakeClock) take(d time.Duration) error {
	c.elapsed += d
	if c.deadline > 0 && c.elapsed > c.deadline {
		c.elapsed = c.deadline
		return context.Canceled
	}
	return nil
}

// A fakeLab is what the fake measurers of one experiment share. It is their Progress too.
type fakeLab struct {
	silence
	clock fakeClock
	plan  *checkedPlan
	// calls has a line, such as "A measure c=4", for each call of any measurer.
	calls    []string
	notes    []string
	expected []time.Duration
	// firstExpected is when the first estimate came.
	firstExpected time.Duration
}

func (l *fakeLab) Note(text string) { l.notes = append(l.notes, text) }

func (l *fakeLab) Expect(left time.Duration) {
	if l.expected == nil {
		l.firstExpected = l.clock.elapsed
	}
	l.expected = append(l.expected, left)
}

func newFakeLab(t *testing.T, plan Plan) *fakeLab {
	t.Helper()
	checked, err := plan.check(1)
	if err != nil {
		t.Fatalf("got %v, want the test's plan to be valid", err)
	}
	return &fakeLab{plan: checked}
}

// callsWith returns the calls that hold some text.
func (l *fakeLab) callsWith(text string) []string {
	return slices.DeleteFunc(slices.Clone(l.calls), func(call string) bool { return !strings.Contains(call, text) })
}

type fakeMeasurer struct {
	up       bool
	lab      *fakeLab
	recorded result.Run
	specs    []roundSpec
	// roundTime and warmTime are taken on the clock.
	roundTime, warmTime time.Duration
	// speed, if set, times waves and rounds in place of those two.
	speed func(streams, input, output int) wave
	// skips are cells that do not fit the server.
	skips []result.Load
	// alter, if set, changes a round in which all went well.
	alter func(roundSpec, *result.Round) error
}

// measurer returns one whose rounds take a second.
func (l *fakeLab) measurer(label string) *fakeMeasurer {
	return &fakeMeasurer{lab: l, recorded: result.Run{Header: result.Header{Label: label}}, roundTime: time.Second}
}

func (m *fakeMeasurer) called(what string) error {
	m.lab.calls = append(m.lab.calls, m.recorded.Label+" "+what)
	return nil
}

func (m *fakeMeasurer) run() *result.Run { return &m.recorded }
func (m *fakeMeasurer) begin() error     { return m.called("begin") }

func (m *fakeMeasurer) start(context.Context) error {
	m.up = true
	return m.called("start")
}

func (m *fakeMeasurer) stop() error {
	if !m.up {
		return nil
	}
	m.up = false
	return m.called("stop")
}

func (m *fakeMeasurer) open(context.Context) (firstReply, error) {
	if m.speed == nil {
		return firstReply{}, nil
	}
	w := m.speed(1, 40, cheapOutput)
	return firstReply{seconds(w.prefill), seconds(w.step)}, m.takeWave(1, 40, cheapOutput)
}

func (m *fakeMeasurer) takeWave(streams, input, output int) error {
	w := m.speed(streams, input, output)
	err := m.lab.clock.take(seconds(w.prefill + float64(output-1)*w.step))
	if err != nil || w.streams == streams {
		return err
	}
	return m.takeWave(streams-w.streams, input, output)
}

func (m *fakeMeasurer) timeWave(_ context.Context, cell result.Cell) (wave, error) {
	if m.speed == nil {
		return wave{}, errors.New("refused")
	}
	streams := promptsAtOnce(cell)
	return m.speed(streams, cell.Input, cell.Output), m.takeWave(streams, cell.Input, cell.Output)
}

func (m *fakeMeasurer) prepare(context.Context) error {
	for _, cell := range m.lab.plan.cells {
		if slices.Contains(m.skips, cell.Load) {
			m.recorded.Skipped = append(m.recorded.Skipped, result.Skip{Cell: cell, Reason: "no room"})
		} else {
			m.recorded.Cells = append(m.recorded.Cells, cell)
		}
	}
	return m.called("prepare")
}

func (m *fakeMeasurer) warm(ctx context.Context, cells []result.Cell) (waves []wave, err error) {
	for _, cell := range cells {
		cell.Output = m.lab.plan.warmOutput(cell)
		if w, err := m.timeWave(ctx, cell); err == nil {
			waves = append(waves, w)
		}
	}
	if err := m.lab.clock.take(m.warmTime); err != nil {
		return nil, err
	}
	return waves, m.called(fmt.Sprint("warm ", len(cells)))
}

func (m *fakeMeasurer) takeRound(spec roundSpec) error {
	if m.speed == nil {
		return m.lab.clock.take(m.roundTime)
	}
	began, streams := m.lab.clock.elapsed, promptsAtOnce(spec.cell)
	for range max(1, spec.size.requests/streams) {
		if err := m.takeWave(streams, spec.cell.Input, spec.cell.Output); err != nil {
			return err
		}
	}
	m.roundTime = m.lab.clock.elapsed - began
	return nil
}

func (m *fakeMeasurer) measure(_ context.Context, spec roundSpec) (result.Round, error) {
	m.specs = append(m.specs, spec)
	if err := m.takeRound(spec); err != nil {
		return result.Round{}, err
	}
	n := max(1, spec.size.requests)
	if spec.observe != nil {
		waves := n / shapeOf(spec.cell).streams()
		spec.observe(&result.Request{Elapsed: result.Millis(m.roundTime) / float64(waves)})
		spec.observe(&result.Request{Elapsed: 1e9})
	}
	launch := len(m.lab.callsWith(m.recorded.Label + " stop"))
	round := result.Round{Cell: spec.cell, Repeat: spec.repeat, Launch: launch}
	round.NRequests, round.NOK, round.Tally.WallS = n, n, m.roundTime.Seconds()
	round.Tally.SLO.Add(float64(n), float64(n))
	if m.alter != nil {
		if err := m.alter(spec, &round); err != nil {
			return round, err
		}
	}
	round.Compute()
	m.recorded.Rounds = append(m.recorded.Rounds, round)
	return round, m.called("measure " + spec.cell.Load.String())
}

func wantEqual[T comparable](t *testing.T, what string, got, want []T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// wantError checks that err holds some text, or is nil if the text is empty.
func wantError(t *testing.T, what string, err error, text string) {
	t.Helper()
	if (err == nil) != (text == "") || err != nil && !strings.Contains(err.Error(), text) {
		t.Errorf("%s: got the error %v, want %q", what, err, text)
	}
}
