package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"screen/attack"
	"screen/prompt"
	"screen/targets"
)

const (
	probeTries = 3
	// shortPatience is how long a small request is waited for, where there is a reason to think that it may hang.
	shortPatience = 15 * time.Second
)

// probing is what unmeasured requests have shown of a server.
type probing struct {
	// greeted says that a trial was made, and did not end the run.
	greeted bool
	// fewestOutput is an output limit that the server took after it had refused a lower one.
	fewestOutput int
	// patience, if above 0, limits the wait for a probe.
	patience time.Duration
	noUsage  bool
}

// greet finds an unknown server's refusals before measuring, and makes Ollama load its model. With
// a literal prompt and no warm-up, nothing is generated unless the address or the model is in doubt.
func (s *side) greet(ctx context.Context) error {
	if s.plan.Warmup == 0 && (s.target.Known() || s.plan.Prompt != "") && !s.target.Unproven() {
		return nil
	}
	s.Progress.Doing("warming up")
	if s.target.ListingHung() {
		s.patience = shortPatience / probeTries
	}
	maxTokens := 1
	if s.plan.Warmup > 0 {
		maxTokens = warmOutput(s.plan.Cells[0])
	}
	for range max(1, s.plan.Warmup) {
		if err := s.trial(ctx, maxTokens); err != nil {
			return err
		}
	}
	s.target.Refresh(ctx)
	return nil
}

// trial sends a small request, and returns an error only if measuring is pointless.
// A gateway may refuse just what is small, so the last try is like the workload's requests.
func (s *side) trial(ctx context.Context, maxTokens int) error {
	began := time.Now()
	answer, err := s.insist(ctx, maxTokens, func(try int) (prompt.Prompt, error) {
		if try == probeTries {
			return s.likeTheWorkload()
		}
		return smallTalk(0, freshTag())
	})
	if isGone(ctx, err) {
		return err
	}
	if err == nil {
		// The longest probe has under a hundred times the tokens of this one.
		s.patience = shortPatience + 100*time.Since(began)
		if s.target.Unlisted() {
			s.note("%s", s.target.AnsweredAs(answer.Model))
		}
	} else if !s.greeted {
		if hopeless := s.target.WhyUnusable(err); hopeless != nil {
			return hopeless
		}
		s.note("a request before the measurement failed: %v", err)
	}
	s.greeted = true
	return nil
}

func (s *side) likeTheWorkload() (prompt.Prompt, error) {
	if s.plan.Prompt != "" {
		return prompt.Literal(s.plan.Prompt)(0, freshTag())
	}
	const usualInput = 256
	tokens := min(cmp.Or(s.plan.Cells[0].Input, usualInput), cheapInput, cmp.Or(s.target.Server.Context/2, cheapInput))
	source, err := prompt.NewSizer(guessSize, 0).Generate(prompt.Spec{Kind: prompt.Synthetic, Tokens: tokens})
	if err != nil {
		return prompt.Prompt{}, err
	}
	return source(0, freshTag())
}

// insist sends a probe until it works, a few times at most, and learns what the server refuses.
// Each try allows more output, since some servers have a lowest limit.
func (s *side) insist(
	ctx context.Context, maxTokens int, say func(try int) (prompt.Prompt, error),
) (answer attack.Answer, err error) {
	limitRefused := false
	for i, limit := range s.outputLimits(maxTokens) {
		p, sayErr := say(i + 1)
		if sayErr != nil {
			return answer, sayErr
		}
		earlier := err
		err = s.target.Try(func() (err error) {
			answer, err = s.ask(ctx, targets.Ask{Prompts: []prompt.Prompt{p}, MaxTokens: limit, Keep: true}, s.bePatient)
			return err
		})
		timedOut := errors.Is(err, attack.ErrTimeout)
		switch {
		case err == nil && limitRefused:
			s.fewestOutput = limit
			return answer, nil
		case isOverlong(err):
			return answer, cmp.Or(earlier, err)
		case err == nil, isGone(ctx, err), timedOut && !s.worthAnotherWait(limit):
			return answer, err
		}
		refusal, refused := errors.AsType[*targets.Refusal](err)
		limitRefused = timedOut || refused && refusal.Final()
	}
	return answer, err
}

// worthAnotherWait reports whether to try again after a probe has timed out:
// if the run would end otherwise, or if the fault may be a limit of one token.
func (s *side) worthAnotherWait(limit int) bool {
	if s.greeted {
		return limit == 1
	}
	return s.target.Unproven()
}

// outputLimits lists the limits for the tries of an unmeasured request, up to that of the workload.
func (s *side) outputLimits(first int) [probeTries]int {
	first = max(first, s.fewestOutput)
	second := max(first, cheapOutput)
	return [...]int{first, second, max(second, cmp.Or(s.plan.Cells[0].Output, DefaultOutputTokens))}
}

func (s *side) bePatient(_ *attack.Request, t *attack.Timeouts) {
	if s.patience > 0 {
		t.Total = min(t.Total, s.patience)
	}
}

// isGone reports an error after which nothing more can be sent.
func isGone(ctx context.Context, err error) bool {
	return err != nil && (errors.Is(err, targets.ErrUnreachable) || ctx.Err() != nil)
}

func isOverlong(err error) bool {
	refusal, refused := errors.AsType[*targets.Refusal](err)
	return refused && refusal.Overlong()
}

func (s *side) noteRefused() {
	if refused := s.target.Refused; len(refused) > 0 {
		s.note("the server refuses %s, so requests go without", strings.Join(refused, ", "))
	}
}

// stillAnswers returns an error if the server is gone, or has stopped answering altogether.
// A gateway may drop the request for its models, so one for tokens has the last word.
func (s *side) stillAnswers(ctx context.Context) error {
	if s.target.ListsModels(ctx) {
		return nil
	}
	p, err := smallTalk(0, freshTag())
	if err != nil {
		return err
	}
	hurried := func(_ *attack.Request, t *attack.Timeouts) { t.Total = min(t.Total, shortPatience) }
	for _, limit := range s.outputLimits(cheapOutput) {
		answer, askErr := s.ask(ctx, targets.Ask{Prompts: []prompt.Prompt{p}, MaxTokens: limit}, hurried)
		if err = askErr; answer.Begun {
			return nil
		}
		if errors.Is(err, attack.ErrTimeout) {
			return fmt.Errorf("%s did not answer a small request; check that the server is up and not stuck", s.address)
		}
	}
	return err
}
