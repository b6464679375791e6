package bench

import (
	"context"
	"errors"
	"slices"
	"time"

	"screen/prompt"
	"screen/result"
)

// surveyTime is how long after the server is ready the user has an estimate.
const surveyTime = 8 * time.Second

// A survey times a few small waves, to learn how fast a server is before anything long is asked of it.
type survey struct {
	m        measurer
	estimate *estimator
	clock    clock
	ends     time.Time
	// steps are those of the ladder that the server may take, the largest first.
	steps []step
}

// newSurvey takes an open measurer, and the time at which its server was ready.
func newSurvey(m measurer, estimate *estimator, clock clock, ready time.Time) *survey {
	server := m.run().Server
	estimate.speed.slots = server.Slots
	tooLong := func(s step) bool { return server.Context > 0 && s.input+s.output > server.Context }
	return &survey{m, estimate, clock, ready.Add(surveyTime), slices.DeleteFunc(slices.Clone(ladder), tooLong)}
}

// run times ever longer prompts, while there is time and longest says that they may be needed.
// A server that fails a wave is left to the rounds, which report failures.
func (s *survey) run(ctx context.Context, longest func() int) error {
	const spacing = 4 // closer sizes add little
	timed := 0
	for _, next := range slices.Backward(slices.Clone(s.steps)) {
		if next.input < spacing*timed {
			continue
		}
		if timed > 0 && next.input >= spacing*longest() {
			return nil
		}
		err := s.timeSize(ctx, next.input, timed == 0)
		switch {
		case errors.Is(err, prompt.ErrTooFewTokens): // the chat template alone is longer
			s.steps = slices.DeleteFunc(s.steps, func(other step) bool { return other == next })
		case isGone(ctx, err):
			return err
		case err != nil:
			return nil
		default:
			timed = next.input
		}
	}
	return nil
}

// timeSize times one request, and then as many at once as the plan has and the time allows.
// The first size is timed however long it takes.
func (s *survey) timeSize(ctx context.Context, input int, first bool) error {
	speed := &s.estimate.speed
	left := func() float64 { return s.ends.Sub(s.clock.now()).Seconds() }
	fits := func(streams int) bool { return speed.seconds(streams, input, surveyOutput) <= left() }
	if !first && !fits(1) {
		return nil
	}
	if err := s.time(ctx, 1, input); err != nil {
		return err
	}
	streams := s.mostStreams()
	if first { // the server may take requests one after another
		streams = min(streams, max(2, int(left()/speed.seconds(1, input, surveyOutput))))
	}
	if streams == 1 || !first && !fits(streams) {
		return nil
	}
	return s.time(ctx, streams, input)
}

// surveyOutput is enough tokens to time a step.
const surveyOutput = 8

func (s *survey) time(ctx context.Context, streams, input int) error {
	w, err := s.m.timeWave(ctx, result.Cell{Load: result.Concurrency(streams), Input: input, Output: surveyOutput})
	if err == nil {
		s.estimate.learnWaves(w)
	}
	return err
}

// mostStreams is the plan's highest load, so that the server is given no more than the user meant it to.
func (s *survey) mostStreams() (most int) {
	const enough = 64
	for _, cell := range s.estimate.plan.cells {
		most = max(most, promptsAtOnce(cell))
	}
	return min(most, enough)
}

// largest returns the largest step that fits. If none does, it is the largest that is about as quick as any,
// as when the user has given a duration. Of a server that could not be timed it is the usual one.
func (s *survey) largest(fits func(*estimator) bool) *checkedPlan {
	const aboutAsQuick = 1.4
	plan := s.estimate.plan
	if len(s.estimate.speed.waves) == 0 || len(s.steps) == 0 {
		return plan.at(ladder[0])
	}
	pass := func(e *estimator) float64 { return e.of(e.plan.cells...).Seconds() }
	smallest := s.estimate.with(plan.at(s.steps[len(s.steps)-1]))
	for _, next := range s.steps {
		if e := s.estimate.with(plan.at(next)); fits(e) || pass(e) <= aboutAsQuick*pass(smallest) {
			return e.plan
		}
	}
	return smallest.plan
}

// warmsSlowly guesses from the server's first reply that its warm-up would leave the user waiting for an estimate.
func warmsSlowly(plan *checkedPlan, first firstReply) bool {
	const prefillPerStep = 10 // as on a CPU
	if plan.warmup == 0 || plan.longestInput() == 0 {
		return false
	}
	steps := 0
	for _, cell := range firstOfEachLoad(plan.cells) {
		steps += promptsAtOnce(cell)*min(cell.Input, cheapInput)/prefillPerStep + plan.warmOutput(cell)
	}
	return time.Duration(steps)*first.itl > surveyTime
}
