package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"screen/attack"
	"screen/prompt"
	"screen/result"
)

// A misfit is why a cell cannot run on this server.
type misfit struct{ error }

// prepare opens the server and readies the plan's cells, but does not warm their load levels.
func (s *side) prepare(ctx context.Context) error {
	if err := s.open(ctx); err != nil {
		return err
	}
	if err := s.greet(ctx); err != nil {
		return s.explain(err)
	}
	s.Progress.Doing("sizing prompts")
	s.speakers = map[result.Cell]*speaker{}
	for _, cell := range s.plan.Cells {
		err := s.addCell(ctx, cell)
		if _, unfit := errors.AsType[misfit](err); unfit || isOverlong(err) {
			s.run.Skipped = append(s.run.Skipped, result.Skip{Cell: cell, Reason: s.Secrets.Message(err)})
		} else if err != nil {
			return s.explain(err)
		} else {
			s.run.Cells = append(s.run.Cells, cell)
			s.noteLoad(cell)
		}
	}
	if len(s.run.Cells) == 0 {
		return errors.New(s.run.Skipped[0].Reason)
	}
	s.noteRefused()
	return nil
}

func (s *side) addCell(ctx context.Context, cell result.Cell) error {
	if err := cmp.Or(s.checkLoad(cell), s.checkData(cell)); err != nil {
		return err
	}
	sp := &speaker{side: s, cell: cell, warmSource: smallTalk}
	var err error
	switch {
	case s.data.dataset != nil:
		sp.source = s.data.dataset.Source(s.plan.Seed, max(1, s.plan.Turns))
	case s.data.trace != nil:
		err = s.sizing(func() error { return s.replay(ctx, sp) })
	case s.plan.Prompt != "":
		sp.source = prompt.Literal(s.plan.Prompt)
	default:
		err = s.sizing(func() error { return s.generate(ctx, sp) })
	}
	s.speakers[cell] = sp
	return err
}

// reservedFiles are for the store, the poller, probes and connections being opened.
const reservedFiles = 48

func (s *side) checkLoad(cell result.Cell) error {
	server := s.target.Server
	streams := s.plan.share(max(int(cell.Load.LevelOf(result.ClosedLoop)), s.plan.MaxInflight))
	if limit := attack.OpenFileLimit(); streams+reservedFiles > limit {
		return fmt.Errorf("%d streams need %d open files, and the limit is %d; raise it with ulimit -n", streams, streams+reservedFiles, limit)
	}
	switch tokens := int(cell.Load.LevelOf(result.Batched)) * (max(cell.Input, cell.InputMax) + max(cell.Output, cell.OutputMax)); {
	case server.Slots > 0 && int(cell.Load.LevelOf(result.Batched)) > server.Slots:
		return misfit{fmt.Errorf("a batch of %d is above the server's limit of %d running requests; lower --batch", int(cell.Load.LevelOf(result.Batched)), server.Slots)}
	case server.KVTokens > 0 && tokens > server.KVTokens:
		return misfit{fmt.Errorf("the batch needs %d tokens of KV cache, and the server has %d; lower --batch or the lengths", tokens, server.KVTokens)}
	}
	return nil
}

func (s *side) noteLoad(cell result.Cell) {
	switch server, count := s.target.Server, s.plan.requests(cell); {
	case count > 0 && count < int(cell.Load.LevelOf(result.ClosedLoop)):
		s.note("%s cannot be reached with %d requests a round; raise --num-requests", cell.Load.String(), count)
	case server.Slots > 0 && int(cell.Load.LevelOf(result.ClosedLoop)) > server.Slots:
		s.note("%s is above the server's %d slots, so requests queue, and TTFT includes the wait", cell.Load.String(), server.Slots)
	}
}

func (s *side) replay(ctx context.Context, sp *speaker) error {
	if limit, longest := s.target.Server.Context, s.data.trace.Longest(); limit > 0 && longest > limit {
		s.note("the trace's longest request has %d tokens, and the server's context is %d", longest, limit)
	}
	sizer, err := s.promptSizer(ctx)
	if err == nil {
		sp.replay, err = sizer.Replay(s.data.trace, s.plan.Seed)
	}
	return err
}

func (s *side) generate(ctx context.Context, sp *speaker) error {
	spec := prompt.Spec{
		Kind: prompt.Kind(sp.cell.Prompts), Seed: s.plan.Seed, Tokens: sp.cell.Input, MaxTokens: sp.cell.InputMax,
		CachedShare: s.plan.CacheHitRate, SharedPrefix: s.plan.SharedPrefix, PrefixGroups: s.plan.PrefixGroups,
	}
	if err := s.fit(&spec, sp.cell); err != nil {
		return err
	}
	sizer, err := s.promptSizer(ctx)
	if err != nil {
		return err
	}
	if sp.source, err = sizer.Generate(spec); err != nil || s.plan.Warmup == 0 {
		return err
	}
	// Sizing is good to 1%, so this stays under the limit.
	sp.warmSource, err = sizer.Generate(prompt.Spec{Kind: spec.Kind, Seed: spec.Seed, Tokens: min(spec.Tokens, cheapInput*98/100)})
	return err
}

// fit shortens a prompt that fits the context, but not with its output.
func (s *side) fit(spec *prompt.Spec, cell result.Cell) error {
	const slack = 16 // sizing is not exact, and some servers keep a token back
	limit, output := s.target.Server.Context, cmp.Or(cell.OutputMax, cell.Output)
	longest, room := max(spec.Tokens, spec.MaxTokens), limit-output-slack
	if !s.tokenizes() {
		room -= limit / 100
	}
	switch {
	case limit == 0 || longest <= room:
	case longest > limit:
		return misfit{fmt.Errorf("a prompt of %d tokens does not fit the server's context of %d; lower --input-tokens, or start the server with a larger context", longest, limit)}
	case room < max(longest/4, slack):
		return misfit{fmt.Errorf("%d output tokens leave no room for the prompt in the server's context of %d; lower --output-tokens, or start the server with a larger context", output, limit)}
	default:
		s.note("prompts of %s tokens are shortened to %d, to fit the context of %d with %d output tokens", result.Tokens(longest), room, limit, output)
		spec.Tokens, spec.MaxTokens = min(spec.Tokens, room), min(spec.MaxTokens, room)
	}
	return nil
}
