package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"screen/attack"
	"screen/prompt"
	"screen/result"
	"screen/targets"
)

const (
	// A probe is an unmeasured request. It stays this small, so that none costs a deep prefill.
	cheapInput, cheapOutput = 2 << 10, 16
	probeTries              = 3
	// shortTimeout is how long a probe is waited for, where there is a reason to think that it may hang.
	shortTimeout = 15 * time.Second
)

// probeHistory is what probes have shown of a server.
type probeHistory struct {
	// warmedUp says that this launch of the server has had its first requests, and watched that its threads are known.
	warmedUp, watched bool
	// tried says that a trial request was made, and did not end the run.
	tried bool
	// fewestOutput is an output limit that the server took after it had refused a lower one.
	fewestOutput int
	// timeout, if above 0, limits the wait for a probe.
	timeout time.Duration
	// noUsage says that the server gave no count of prompt tokens.
	noUsage bool
	first   firstReply
}

// A firstReply has the times of the first request that a server answered. They are 0 if it has answered none.
type firstReply struct{ ttft, itl time.Duration }

// show tells the user the figures, if there are any.
func (r firstReply) show(progress Progress, label string) {
	if r.itl > 0 {
		progress.Note(fmt.Sprintf("%s: first request: TTFT %.0f ms, then %.1f tok/s",
			label, result.Millis(r.ttft), 1/r.itl.Seconds()))
	}
}

// loading returns the part of the wait that no short prompt explains, as when Ollama loads its model.
func (r firstReply) loading() time.Duration {
	const longestPrefill = 50 // in decode steps
	return max(0, r.ttft-longestPrefill*r.itl)
}

// smallTalk is what to say where the workload's own prompts must stay out of the server's cache.
var smallTalk = prompt.Literal("Describe how a harbour town changes between dawn and noon.")

// warmOutput is shorter where a round is a single wave, or else warming would take as long as measuring.
func (p *checkedPlan) warmOutput(cell result.Cell) int {
	longest := cheapOutput
	if p.OneWave {
		longest /= 4
	}
	return min(longest, cmp.Or(cell.Output, longest))
}

func freshTag() string { return prompt.Tag(rand.Uint64()) }

func askFor(p prompt.Prompt, maxTokens int) targets.Ask {
	return targets.Ask{Prompts: []prompt.Prompt{p}, MaxTokens: maxTokens}
}

// ask sends one probe. A timeout above 0 shortens the plan's.
func (s *server) ask(ctx context.Context, ask targets.Ask, timeout time.Duration) (attack.Answer, error) {
	request, err := s.encode(ctx, ask)
	if err != nil {
		return attack.Answer{}, err
	}
	return s.client.Ask(ctx, request, s.timeouts(ask, timeout))
}

func (s *server) timeouts(ask targets.Ask, timeout time.Duration) attack.Timeouts {
	timeouts := s.plan.timeouts(ask.Prompts[0].InputTokens)
	if timeout > 0 {
		timeouts.Total = min(timeouts.Total, timeout)
	}
	return timeouts
}

// askMany sends a round of probes, for its effect on the server.
func (s *server) askMany(ctx context.Context, plan attack.Plan, build func(int) (targets.Ask, error)) error {
	plan.Timeouts = s.plan.timeouts(0)
	plan.Request = func(i int) (*attack.Request, error) {
		ask, err := build(i)
		if err != nil {
			return nil, err
		}
		ask.MaxTokens = max(ask.MaxTokens, s.probes.fewestOutput)
		return s.encode(ctx, ask)
	}
	round, err := s.client.Round(ctx, plan)
	if err == nil && round.NErrors > 0 {
		return errors.New(round.Errors[0])
	}
	return err
}

// warmUp sends the first requests of a launch. They find what an unknown server refuses, and make Ollama load its
// model. With warming turned off they are sent only to a server of which something is in doubt.
func (s *server) warmUp(ctx context.Context) error {
	if s.probes.warmedUp {
		return nil
	}
	s.probes.warmedUp = true
	inDoubt := s.target.Unproven() || !s.target.Known() && s.plan.Prompt == ""
	if s.plan.warmup == 0 && !inDoubt {
		return nil
	}
	s.progress.Doing("warming up")
	if s.target.ListingHung() {
		s.probes.timeout = shortTimeout / probeTries
	}
	maxTokens := 1
	if s.plan.warmup > 0 {
		maxTokens = s.plan.warmOutput(s.plan.cells[0])
	}
	for range max(1, s.plan.warmup) {
		if err := s.trial(ctx, maxTokens); err != nil {
			return s.explain(err)
		}
	}
	s.target.Refresh(ctx)
	return nil
}

// trial sends a small request, and returns an error only if measuring is pointless.
// A gateway may refuse just what is small, so the last try is like the workload's requests.
func (s *server) trial(ctx context.Context, maxTokens int) error {
	began := time.Now()
	answer, err := s.askWithRetries(ctx, maxTokens, func(lastTry bool) (prompt.Prompt, error) {
		if lastTry {
			return s.typicalPrompt()
		}
		return smallTalk(0, freshTag())
	})
	switch {
	case isGone(ctx, err):
		return err
	case err == nil:
		// The longest probe has under a hundred times the tokens of this one.
		s.probes.timeout = shortTimeout + 100*time.Since(began)
		s.probes.first = cmp.Or(s.probes.first, firstReply{answer.TTFT, answer.ITL})
		if s.target.Unlisted() {
			s.note("%s", s.target.AnsweredAs(answer.Model))
		}
	case !s.probes.tried:
		if fatal := s.target.WhyUnusable(err); fatal != nil {
			return fatal
		}
		s.note("a request before the measurement failed: %v", err)
	}
	s.probes.tried = true
	return nil
}

// typicalPrompt returns one that is like the workload's, and still cheap.
func (s *server) typicalPrompt() (prompt.Prompt, error) {
	if s.plan.Prompt != "" {
		return prompt.Literal(s.plan.Prompt)(0, freshTag())
	}
	const unknownInput = 256
	tokens := min(cmp.Or(s.plan.cells[0].Input, unknownInput), cheapInput, cmp.Or(s.contextLength()/2, cheapInput))
	return generateOne(prompt.NewSizer(guessSize, 0), prompt.Spec{Kind: prompt.Synthetic, Tokens: tokens})
}

func generateOne(sizer *prompt.Sizer, spec prompt.Spec) (prompt.Prompt, error) {
	source, err := sizer.Generate(spec)
	if err != nil {
		return prompt.Prompt{}, err
	}
	return source(0, freshTag())
}

// askWithRetries sends a probe until it works, a few times at most, and learns what the server refuses.
// Each try allows more output, since some servers have a lowest limit.
func (s *server) askWithRetries(
	ctx context.Context, maxTokens int, build func(lastTry bool) (prompt.Prompt, error),
) (answer attack.Answer, err error) {
	limitRefused := false
	for try, limit := range s.outputLimits(maxTokens) {
		p, buildErr := build(try == probeTries-1)
		if buildErr != nil {
			return answer, buildErr
		}
		ask, earlier := askFor(p, limit), err
		ask.Keep = true
		err = s.target.Try(func() (err error) {
			answer, err = s.ask(ctx, ask, s.probes.timeout)
			return err
		})
		timedOut := errors.Is(err, attack.ErrTimeout)
		switch {
		case err == nil && limitRefused:
			s.probes.fewestOutput = limit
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
func (s *server) worthAnotherWait(limit int) bool {
	if s.probes.tried {
		return limit == 1
	}
	return s.target.Unproven()
}

// outputLimits lists the limits for the tries of a probe, up to that of the workload.
func (s *server) outputLimits(first int) [probeTries]int {
	first = max(first, s.probes.fewestOutput)
	second := max(first, cheapOutput)
	return [...]int{first, second, max(second, cmp.Or(s.plan.cells[0].Output, DefaultOutputTokens))}
}

// stillAnswers returns an error if the server is gone, or has stopped answering altogether.
// A gateway may drop the request for its models, so one for tokens has the last word.
func (s *server) stillAnswers(ctx context.Context) error {
	if s.target.ListsModels(ctx) {
		return nil
	}
	p, err := smallTalk(0, freshTag())
	if err != nil {
		return err
	}
	for _, limit := range s.outputLimits(cheapOutput) {
		var answer attack.Answer
		answer, err = s.ask(ctx, askFor(p, limit), shortTimeout)
		if answer.Begun {
			return nil
		}
		if errors.Is(err, attack.ErrTimeout) {
			err = fmt.Errorf("%s did not answer a small request; check that the server is up and not stuck", s.address)
			break
		}
	}
	return s.wentAway(err)
}
