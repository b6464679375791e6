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
	"screen/targets"
)

// checkContext sends a prompt beyond the context. It must be refused, and the next request must work.
func (s *side) checkContext(ctx context.Context, limit int) result.Check {
	ordinary := question(prompt.KnownAnswer().Prompt)
	if _, err := s.ask(ctx, ordinary, nil); err != nil {
		return failed("an ordinary request failed: %v", err)
	}
	s.target.Refresh(ctx)
	if limit = cmp.Or(limit, s.target.Server.Context); limit == 0 {
		return skipped("the server does not state its context; give it with --context")
	}
	length := limit + max(limit/10, 64)
	var overlong prompt.Prompt
	err := s.sizing(func() (err error) {
		overlong, err = s.prose(ctx, length)
		return err
	})
	if err != nil {
		return failed("cannot build the prompt: %v", err)
	}
	// A server that refuses a very low output limit would seem to refuse the prompt.
	ask := targets.Ask{Prompts: []prompt.Prompt{overlong}, MaxTokens: max(cheapOutput, s.fewestOutput)}
	answer, err := s.ask(ctx, ask, nil)
	refusal, refused := errors.AsType[*targets.Refusal](err)
	refused = refused && (refusal.Final() || refusal.Status == http.StatusInternalServerError) // not merely busy, or a gateway's loss
	switch {
	case err == nil && answer.Usage.Prompt > 0:
		return failed("a prompt of %d tokens was taken, and counted as %d, in a context of %d", length, answer.Usage.Prompt, limit)
	case err == nil:
		return failed("a prompt of %d tokens was taken in a context of %d", length, limit)
	case !refused && !errors.Is(err, targets.ErrReported):
		return failed("a prompt of %d tokens was not refused, but: %v", length, err)
	}
	if _, err := s.ask(ctx, ordinary, nil); err != nil {
		return failed("the request after the refusal failed: %v", err)
	}
	return passed("refused %d tokens in a context of %d, then worked", length, limit)
}

func (s *side) prose(ctx context.Context, tokens int) (prompt.Prompt, error) {
	sizer, err := s.promptSizer(ctx)
	if err != nil {
		return prompt.Prompt{}, err
	}
	source, err := sizer.Generate(prompt.Spec{Kind: prompt.Synthetic, Seed: s.plan.Seed, Tokens: tokens})
	if err != nil {
		return prompt.Prompt{}, err
	}
	return source(0, freshTag())
}

// checkAbort hangs up on one long stream per slot. If the server went on
// generating for them, the next question would have to wait.
func (s *side) checkAbort(ctx context.Context) result.Check {
	const (
		marker                   = "zephyrquill"
		unknownSlots, mostAborts = 8, 256
		longAnswer, promptRoom   = 16 << 10, 256
	)
	ordinary := question(prompt.KnownAnswer().Prompt)
	var before [2]attack.Answer
	var usual time.Duration
	for i := range before {
		began := time.Now()
		var err error
		if before[i], err = s.ask(ctx, ordinary, nil); err != nil {
			return failed("an ordinary request failed: %v", err)
		}
		usual = time.Since(began)
	}
	patience := (4*usual + 3*time.Second).Round(100 * time.Millisecond)
	impatient := func(_ *attack.Request, t *attack.Timeouts) { t.Total = min(t.Total, patience) }

	s.target.Refresh(ctx)
	runningBefore, counted := s.target.Running(ctx)
	aborts := min(cmp.Or(s.target.Server.Slots, unknownSlots), mostAborts)
	long := question("Write a very long story about a ship named " + marker + ", and use that name in every sentence.")
	long.Natural, long.MaxTokens = false, max(AnswerTokens, min(longAnswer, cmp.Or(s.target.Server.Context, 4<<10)-promptRoom))
	for i := range aborts {
		_, err := s.ask(ctx, long, func(shot *attack.Request, t *attack.Timeouts) { impatient(shot, t); shot.HangUpAfter = 3 })
		switch {
		case err == nil:
			return skipped("the stream ended before it could be aborted")
		case errors.Is(err, attack.ErrTimeout):
			return failed("after %d aborted streams, the next did not start within %v: their slots were not freed", i, patience)
		case !errors.Is(err, attack.ErrHungUp):
			return failed("after %d aborted streams, the next failed: %v", i, err)
		}
	}
	// A stream still in the batch could change a near tie, and that is no leak.
	time.Sleep(250 * time.Millisecond)
	after, err := s.ask(ctx, ordinary, impatient)
	switch {
	case errors.Is(err, attack.ErrTimeout):
		return failed("after %d aborted streams, a question was not answered within %v: their slots were not freed", aborts, patience)
	case err != nil:
		return failed("after %d aborted streams, a question failed: %v", aborts, err)
	case strings.Contains(strings.ToLower(after.Text), marker), before[0].Text == before[1].Text && after.Text != before[0].Text:
		return failed("after the aborts, the answer changed from %.60q to %.60q", before[0].Text, after.Text)
	}
	for deadline := time.Now().Add(patience); counted && ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		if running, _ := s.target.Running(ctx); running <= runningBefore {
			break
		} else if time.Now().After(deadline) {
			return failed("%v after %d aborted streams, the server still runs %.0f requests: their slots were not freed", patience, aborts, running)
		}
	}
	if !counted && aborts != s.target.Server.Slots && !s.target.HasFewSlots() {
		return skipped("aborted streams leaked nothing, but the server does not show whether it freed their slots")
	}
	return passed("aborted %d streams; the next answer was prompt and clean", aborts)
}
