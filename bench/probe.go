package bench

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"

	"screen/attack"
	"screen/prompt"
	"screen/result"
	"screen/targets"
)

const (
	// Unmeasured requests stay this small, so that none costs a deep prefill.
	cheapInput, cheapOutput = 2 << 10, 16
)

// smallTalk is what to say where the workload's own prompts must stay unseen.
var smallTalk = prompt.Literal("Describe how a harbour town changes between dawn and noon.")

func warmOutput(cell result.Cell) int { return min(cheapOutput, cmp.Or(cell.Output, cheapOutput)) }

func freshTag() string { return prompt.Tag(rand.Uint64()) }

// ask sends one unmeasured request.
func (s *side) ask(ctx context.Context, ask targets.Ask, adjust func(*attack.Request, *attack.Timeouts)) (attack.Answer, error) {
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
		if warmed[cell.Load.String()] {
			continue
		}
		warmed[cell.Load.String()] = true
		s.Progress.Doing("warming up " + cell.Load.String())
		wave := max(1, s.plan.share(int(cell.Load.LevelOf(result.ClosedLoop))))
		err := s.unmeasured(ctx, wave, wave, s.speakers[cell].warmUp)
		if isGone(ctx, err) {
			return err
		}
	}
	return nil
}

// unmeasured runs a round for its effect on the server.
func (s *side) unmeasured(ctx context.Context, count, concurrency int, ask func(int) (targets.Ask, error)) error {
	round, err := s.client.Round(ctx, attack.Plan{
		Count: count, Concurrency: concurrency, Timeouts: s.plan.timeouts(0), OnRequest: func(*result.Request) {},
		Request: func(i int) (*attack.Request, error) {
			next, err := ask(i)
			if err != nil {
				return nil, err
			}
			next.MaxTokens = max(next.MaxTokens, s.fewestOutput)
			return s.load(ctx, next)
		},
	})
	if err == nil && round.NErrors > 0 {
		return errors.New(round.Errors[0])
	}
	return err
}

func (s *side) load(ctx context.Context, ask targets.Ask) (*attack.Request, error) {
	request, err := s.target.Request(ctx, ask)
	if err != nil {
		return nil, err
	}
	return s.client.Prepare(request), nil
}
