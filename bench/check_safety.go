package bench

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"screen/attack"
	"screen/prompt"
	"screen/result"
	"screen/setting"
	"screen/targets"
)

// question is a request whose answer stops by itself.
func question(text string) targets.Ask {
	ask := askFor(userSays(text), DefaultAnswerTokens)
	ask.Natural, ask.Template, ask.Keep = true, true, true
	return ask
}

// checkContext sends a prompt beyond the context. It must be refused, and the next request must work.
func checkContext(ctx context.Context, s *server, givenLimit int) result.Check {
	ordinary := question(prompt.KnownAnswer().Prompt)
	if _, err := s.ask(ctx, ordinary, 0); err != nil {
		return failed("an ordinary request failed: %v", err)
	}
	s.target.Refresh(ctx)
	limit := cmp.Or(givenLimit, s.contextLength())
	if limit == 0 {
		return skipped("the server does not state its context; give it with " + setting.Context.String())
	}
	length := limit + max(limit/10, 64)
	var overlong prompt.Prompt
	err := s.sizePrompts(func() error {
		sizer, err := s.promptSizer(ctx)
		if err == nil {
			overlong, err = generateOne(sizer, prompt.Spec{Kind: prompt.Synthetic, Seed: s.plan.seed, Tokens: length})
		}
		return err
	})
	if err != nil {
		return failed("cannot build the prompt: %v", err)
	}
	// A server that refuses a very low output limit would seem to refuse the prompt.
	answer, err := s.ask(ctx, askFor(overlong, max(cheapOutput, s.probes.fewestOutput)), 0)
	switch {
	case err == nil && answer.Usage.Prompt > 0:
		return failed("a prompt of %d tokens was taken, and counted as %d, in a context of %d",
			length, answer.Usage.Prompt, limit)
	case err == nil:
		return failed("a prompt of %d tokens was taken in a context of %d", length, limit)
	case !isDeliberate(err):
		return failed("a prompt of %d tokens was not refused, but: %v", length, err)
	}
	if _, err := s.ask(ctx, ordinary, 0); err != nil {
		return failed("the request after the refusal failed: %v", err)
	}
	return passed("refused %d tokens in a context of %d, then worked", length, limit)
}

// isDeliberate tells a server's own refusal from one that is merely busy, or a gateway that has lost it.
func isDeliberate(err error) bool {
	if refusal, refused := errors.AsType[*targets.Refusal](err); refused {
		if refusal.Final() || refusal.Status == http.StatusInternalServerError {
			return true
		}
	}
	return errors.Is(err, targets.ErrReported)
}

// abortMarker is a word of the aborted streams that no other answer should hold.
const abortMarker = "zephyrquill"

// checkAbort hangs up on one long stream per slot. If the server went on
// generating for them, the next question would have to wait.
func checkAbort(ctx context.Context, s *server) result.Check {
	const unknownSlots, mostAborts = 8, 256
	const notFreed = ": their slots were not freed"
	ordinary := question(prompt.KnownAnswer().Prompt)
	var before [2]attack.Answer // two, to see whether the answer is the same each time
	var usual time.Duration
	for i := range before {
		began := time.Now()
		answer, err := s.ask(ctx, ordinary, 0)
		if err != nil {
			return failed("an ordinary request failed: %v", err)
		}
		before[i], usual = answer, time.Since(began)
	}
	timeout := (4*usual + 3*time.Second).Round(100 * time.Millisecond)

	s.target.Refresh(ctx)
	runningBefore, showsRunning := s.target.Running(ctx)
	aborts := min(cmp.Or(s.target.Server.Slots, unknownSlots), mostAborts)
	for i := range aborts {
		switch err := abortStream(ctx, s, timeout); {
		case err == nil:
			return skipped("the stream ended before it could be aborted")
		case errors.Is(err, attack.ErrTimeout):
			return failed("after %d aborted streams, the next did not start within %v"+notFreed, i, timeout)
		case !errors.Is(err, attack.ErrHungUp):
			return failed("after %d aborted streams, the next failed: %v", i, err)
		}
	}
	// A stream still in the batch could change a near tie, and that is no leak.
	time.Sleep(250 * time.Millisecond)
	after, err := s.ask(ctx, ordinary, timeout)
	changed := before[0].Text == before[1].Text && after.Text != before[0].Text
	switch {
	case errors.Is(err, attack.ErrTimeout):
		return failed("after %d aborted streams, a question was not answered within %v"+notFreed, aborts, timeout)
	case err != nil:
		return failed("after %d aborted streams, a question failed: %v", aborts, err)
	case changed || strings.Contains(strings.ToLower(after.Text), abortMarker):
		return failed("after the aborts, the answer changed from %.60q to %.60q", before[0].Text, after.Text)
	}
	for deadline := time.Now().Add(timeout); showsRunning && ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		running, _ := s.target.Running(ctx)
		if running <= runningBefore {
			break
		}
		if time.Now().After(deadline) {
			return failed("%v after %d aborted streams, the server still runs %.0f requests"+notFreed,
				timeout, aborts, running)
		}
	}
	if !showsRunning && aborts != s.target.Server.Slots && !s.target.HasFewSlots() {
		return skipped("aborted streams leaked nothing, but the server does not show whether it freed their slots")
	}
	return passed("aborted %d streams; the next answer was prompt and clean", aborts)
}

// abortStream asks for a very long answer, and hangs up after its first chunks.
func abortStream(ctx context.Context, s *server, timeout time.Duration) error {
	const longAnswer, promptRoom, unknownContext = 16 << 10, 256, 4 << 10
	const story = "Write a very long story about a ship named " + abortMarker + ", and use that name in every sentence."
	ask := question(story)
	room := cmp.Or(s.contextLength(), unknownContext) - promptRoom
	ask.Natural, ask.MaxTokens = false, max(DefaultAnswerTokens, min(longAnswer, room))
	request, err := s.encode(ctx, ask)
	if err != nil {
		return err
	}
	request.HangUpAfter = 3
	_, err = s.client.Ask(ctx, request, s.timeouts(ask, timeout))
	return err
}
