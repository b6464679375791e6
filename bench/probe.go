package bench

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"strings"

	"screen/attack"
	"screen/prompt"
	"screen/result"
	"screen/targets"
)

const (
	// Unmeasured requests stay this small, so that none costs a deep prefill.
	cheapInput, cheapOutput = 2 << 10, 16
	probeTries              = 3
)

// smallTalk is what to say where the workload's own prompts must stay unseen.
var smallTalk = prompt.Literal("Describe how a harbour town changes between dawn and noon.")

func warmOutput(cell result.Cell) int { return min(cheapOutput, cmp.Or(cell.Output, cheapOutput)) }

func freshTag() string { return prompt.Tag(rand.Uint64()) }

// ask sends one unmeasured request.
func (s *side) ask(ctx context.Context, ask targets.Ask, adjust func(*attack.Shot, *attack.Timeouts)) (attack.Answer, error) {
	shot, err := s.load(ctx, ask)
	if err != nil {
		return attack.Answer{}, err
	}
	timeouts := s.plan.timeouts(ask.Prompts[0].InputTokens)
	if adjust != nil {
		adjust(shot, &timeouts)
	}
	return s.client.Ask(ctx, shot, timeouts)
}

// probe is ask that learns which optional fields the server refuses.
func (s *side) probe(ctx context.Context, p prompt.Prompt, maxTokens int) (answer attack.Answer, err error) {
	err = s.target.Negotiate(func() (err error) {
		answer, err = s.ask(ctx, targets.Ask{Prompts: []prompt.Prompt{p}, MaxTokens: maxTokens}, nil)
		return err
	})
	return answer, err
}

// fatal passes an unmeasured request's error on only if measuring is pointless.
// Any other failure is for the rounds to count.
func fatal(ctx context.Context, err error) error {
	_, gone := errors.AsType[*attack.Unreachable](err)
	if refusal, ok := errors.AsType[*targets.Refusal](err); gone || ok && refusal.Final() || ctx.Err() != nil {
		return err
	}
	return nil
}

// greet finds an unknown server's refusals before measuring, and makes Ollama
// load its model. With a literal prompt and no warm-up, nothing may be generated.
func (s *side) greet(ctx context.Context) error {
	if s.plan.Warmup == 0 && (s.target.Known() || s.plan.Prompt != "") {
		return nil
	}
	s.Progress.Doing("warming up")
	maxTokens := 1
	if s.plan.Warmup > 0 {
		maxTokens = warmOutput(s.plan.Cells[0])
	}
	for range max(1, s.plan.Warmup) {
		p, err := smallTalk(0, freshTag())
		if err != nil {
			return err
		}
		if _, err = s.probe(ctx, p, maxTokens); err != nil {
			if fatal(ctx, err) != nil {
				return err
			}
			s.note("a request before the measurement failed: %v", err)
		}
	}
	s.target.Refresh(ctx)
	return nil
}

func (s *side) noteRefused() {
	if refused := s.target.Refused; len(refused) > 0 {
		s.note("the server refuses %s, so requests go without", strings.Join(refused, ", "))
	}
}

// counter counts by the server's tokenizer, or else by the usage of one-token requests.
func (s *side) counter(ctx context.Context) (prompt.Counter, error) {
	if s.tokenizes() {
		return s.target.Counter(ctx, s.reportedSize(ctx))
	}
	return s.reportedSize(ctx), nil
}

// tokenizes is false with images, whose tokens only usage counts.
func (s *side) tokenizes() bool { return s.target.Tokenizes() && s.plan.Image == "" }

func (s *side) promptSizer(ctx context.Context) (*prompt.Sizer, error) {
	if s.sizer == nil {
		count, err := s.counter(ctx)
		if err != nil {
			return nil, err
		}
		largestProbe := 0
		if !s.tokenizes() {
			largestProbe = min(cheapInput, cmp.Or(s.target.Server.Context*3/4, cheapInput))
		}
		s.sizer = prompt.NewSizer(count, largestProbe)
	}
	return s.sizer, nil
}

// reportedSize counts by usage. Once that has failed it guesses, and the run says so.
func (s *side) reportedSize(ctx context.Context) prompt.Counter {
	guessing := false
	return func(p prompt.Prompt) (int, error) {
		for try := 1; !guessing; try++ {
			answer, err := s.probe(ctx, s.withImage(p, freshTag()), 1)
			if answer.Usage.Prompt > 0 {
				return answer.Usage.Prompt, nil
			}
			if err := fatal(ctx, err); err != nil {
				return 0, err
			}
			guessing = err == nil || try == probeTries || errors.Is(err, attack.ErrTimeout)
		}
		s.note("the server gave no count of prompt tokens, so prompts are sized at four characters a token")
		return len(p.Text()) / 4, nil
	}
}

func (s *side) withImage(p prompt.Prompt, tag string) prompt.Prompt {
	if size := s.plan.ImageSize; size.X > 0 {
		return p.WithImage(prompt.Image(size.X, size.Y, tag))
	}
	return p
}

// warm sends one cheap wave at each load level of cells, so that the server
// has built its graphs and buffers for that batch size.
func (s *side) warm(ctx context.Context, cells []result.Cell) error {
	if s.plan.Warmup == 0 {
		return nil
	}
	warmed := map[string]bool{}
	for _, cell := range cells {
		if warmed[cell.Load()] {
			continue
		}
		warmed[cell.Load()] = true
		s.Progress.Doing("warming up " + cell.Load())
		wave := max(1, s.plan.share(cell.Concurrency))
		err := s.unmeasured(ctx, wave, wave, s.speakers[cell].warmUp)
		if err := fatal(ctx, err); err != nil {
			return err
		}
	}
	return nil
}

// unmeasured runs a round for its effect on the server.
func (s *side) unmeasured(ctx context.Context, count, concurrency int, ask func(int) (targets.Ask, error)) error {
	round, err := s.client.Round(ctx, attack.Plan{
		Count: count, Concurrency: concurrency, Timeouts: s.plan.timeouts(0), OnRequest: func(*result.Request) {},
		Shot: func(i int) (*attack.Shot, error) {
			next, err := ask(i)
			if err != nil {
				return nil, err
			}
			return s.load(ctx, next)
		},
	})
	if err == nil && round.NErrors > 0 {
		return errors.New(round.Errors[0])
	}
	return err
}

func (s *side) load(ctx context.Context, ask targets.Ask) (*attack.Shot, error) {
	request, err := s.target.Request(ctx, ask)
	if err != nil {
		return nil, err
	}
	return s.client.Load(request), nil
}
