package bench

import (
	"cmp"
	"context"
	"fmt"

	"screen/prompt"
	"screen/result"
	"screen/setting"
	"screen/targets"
)

// A workload holds the prompts of each cell, as sized for one server.
type workload struct {
	plan   *checkedPlan
	data   data
	server servedModel
	note   func(format string, args ...any)
	cells  map[result.Cell]cellPrompts
}

// A servedModel is a server as a workload sees it: what its model takes, and how tokens are counted.
type servedModel interface {
	// model returns the run's model, and whether the user named it.
	model() (name string, given bool)
	lists(model string) bool
	api() targets.Traits
	contextLength() int
	// tokenizes reports that counts come from a tokenizer, and so are exact.
	tokenizes() bool
	promptSizer(ctx context.Context) (*prompt.Sizer, error)
}

// cellPrompts are where the prompts of one cell come from.
type cellPrompts struct {
	// forRound returns the source of a round. Only a trace's differs between rounds, by the tag of its blocks.
	forRound func(roundTag string) prompt.Source
	// warmUp gives cheap prompts that leave nothing of the measured ones in the cache.
	warmUp prompt.Source
	// natural lets answers stop by themselves.
	natural bool
}

func everyRound(source prompt.Source) func(string) prompt.Source {
	return func(string) prompt.Source { return source }
}

// A tooLargeError says why a cell does not fit this server. The run goes on without the cell.
type tooLargeError struct{ error }

// add makes the prompts of a cell.
func (w *workload) add(ctx context.Context, cell result.Cell) (err error) {
	prompts := cellPrompts{warmUp: smallTalk}
	switch {
	case w.data.dataset != nil:
		prompts.forRound = everyRound(w.data.dataset.Source(w.plan.seed, max(1, w.plan.Turns)))
	case w.data.trace != nil:
		prompts.forRound, err = w.replayed(ctx)
	case w.plan.Prompt != "":
		prompts.forRound = everyRound(prompt.Literal(w.plan.Prompt))
	default:
		prompts, err = w.generated(ctx, cell)
	}
	if err == nil {
		w.cells[cell] = prompts
	}
	return err
}

func (w *workload) replayed(ctx context.Context) (func(string) prompt.Source, error) {
	if limit, longest := w.server.contextLength(), w.data.trace.Longest(); limit > 0 && longest > limit {
		w.note("the trace's longest request has %d tokens, and the server's context is %d", longest, limit)
	}
	sizer, err := w.server.promptSizer(ctx)
	if err != nil {
		return nil, err
	}
	return sizer.Replay(w.data.trace, w.plan.seed)
}

func (w *workload) generated(ctx context.Context, cell result.Cell) (cellPrompts, error) {
	longest, err := w.roomForPrompt(cell)
	if err != nil {
		return cellPrompts{}, err
	}
	sizer, err := w.server.promptSizer(ctx)
	if err != nil {
		return cellPrompts{}, err
	}
	spec := prompt.Spec{
		Kind: prompt.Kind(cell.Prompts), Seed: w.plan.seed,
		Tokens: min(cell.Input, longest), MaxTokens: min(cell.InputMax, longest),
		CachedShare: w.plan.CacheHitRate, SharedPrefix: w.plan.SharedPrefix, PrefixGroups: w.plan.PrefixGroups,
	}
	source, err := sizer.Generate(spec)
	prompts := cellPrompts{forRound: everyRound(source), warmUp: smallTalk}
	if err != nil || w.plan.warmup == 0 {
		return prompts, err
	}
	const belowCheap = cheapInput * 98 / 100 // sizing is good to 1%
	cheap := prompt.Spec{Kind: spec.Kind, Seed: spec.Seed, Tokens: min(spec.Tokens, belowCheap)}
	prompts.warmUp, err = sizer.Generate(cheap)
	return prompts, err
}

// roomForPrompt returns the length of a cell's longest prompt. One that fits the context,
// but not together with its output, is shortened.
func (w *workload) roomForPrompt(cell result.Cell) (int, error) {
	const slack = 16 // sizing is not exact, and some servers keep a token back
	const remedy = "lower %s, or start the server with a larger context"
	limit, longest, output := w.server.contextLength(), longestInput(cell), longestOutput(cell)
	room := limit - output - slack
	if !w.server.tokenizes() {
		room -= limit / 100
	}
	switch {
	case limit == 0 || longest <= room:
		return longest, nil
	case longest > limit:
		return 0, tooLargeError{fmt.Errorf("a prompt of %d tokens does not fit the server's context of %d; "+remedy,
			longest, limit, setting.InputTokens)}
	case room < max(longest/4, slack):
		return 0, tooLargeError{fmt.Errorf(
			"%d output tokens leave no room for the prompt in the server's context of %d; "+remedy,
			output, limit, setting.OutputTokens)}
	}
	w.note("prompts of %s tokens are shortened to %d, to fit the context of %d with %d output tokens",
		result.Tokens(longest), room, limit, output)
	return room, nil
}

// warmUp returns what builds cheap requests of a cell's shape.
func (w *workload) warmUp(cell result.Cell, maxTokens int) func(index int) (targets.Ask, error) {
	batch := shapeOf(cell).batch()
	return func(index int) (targets.Ask, error) {
		ask := targets.Ask{Batch: batch > 0, MaxTokens: maxTokens}
		for i := range cmp.Or(batch, 1) {
			tag := freshTag()
			p, err := w.cells[cell].warmUp(index+i, tag)
			if err != nil {
				return ask, err
			}
			ask.Prompts = append(ask.Prompts, w.plan.withImage(p, tag))
		}
		return ask, nil
	}
}
