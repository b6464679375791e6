package bench

import (
	"cmp"
	"context"
	"errors"

	"screen/prompt"
	"screen/targets"
)

// errNoUsage ends the sizing that was under way when the server gave no count.
var errNoUsage = errors.New("the server gave no count of prompt tokens")

// contextLength is 0 if the server does not state it.
func (s *server) contextLength() int { return s.target.Server.Context }

// tokenizes is false with images, whose tokens only usage counts.
func (s *server) tokenizes() bool { return s.target.Tokenizes() && !s.plan.hasImage() }

// sizePrompts calls size, and starts it afresh whenever a way of counting tokens is
// lost, since the counts of two ways do not fit together.
func (s *server) sizePrompts(size func() error) error {
	for {
		err := size()
		if !errors.Is(err, targets.ErrTokenizerLost) && !errors.Is(err, errNoUsage) {
			return err
		}
		s.sizer = nil
	}
}

func (s *server) promptSizer(ctx context.Context) (*prompt.Sizer, error) {
	if s.sizer != nil {
		return s.sizer, nil
	}
	count, err := s.counter(ctx)
	if err != nil {
		return nil, err
	}
	largestProbe := 0
	if !s.tokenizes() {
		largestProbe = min(cheapInput, cmp.Or(s.contextLength()*3/4, cheapInput))
	}
	s.sizer = prompt.NewSizer(count, largestProbe)
	return s.sizer, nil
}

// counter counts by the server's tokenizer, or else by the usage of one-token requests.
func (s *server) counter(ctx context.Context) (prompt.Counter, error) {
	if s.tokenizes() {
		return s.target.Counter(ctx, s.countByUsage(ctx))
	}
	return s.countByUsage(ctx), nil
}

func guessSize(p prompt.Prompt) (int, error) { return len(p.Text()) / 4, nil }

// countByUsage asks the server for one token, and reads how many the prompt had.
// Once that has failed it guesses, and the run says so.
func (s *server) countByUsage(ctx context.Context) prompt.Counter {
	if s.probes.noUsage {
		return guessSize
	}
	return func(p prompt.Prompt) (int, error) {
		answer, err := s.askWithRetries(ctx, 1, func(bool) (prompt.Prompt, error) {
			return s.plan.withImage(p, freshTag()), nil
		})
		if answer.Usage.Prompt > 0 {
			return answer.Usage.Prompt, nil
		}
		if isGone(ctx, err) || isOverlong(err) {
			return 0, err
		}
		// Without a warm-up, this may be the first that is heard of a wrong key or a refused field.
		if err != nil && !s.probes.tried {
			if err := s.trial(ctx, 1); err != nil {
				return 0, err
			}
		}
		s.probes.noUsage = true
		s.note("%v, so prompts are sized at four characters a token", errNoUsage)
		return 0, errNoUsage
	}
}
