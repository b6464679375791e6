package bench

import (
	"cmp"
	"context"

	"screen/attack"
	"screen/prompt"
	"screen/result"
	"screen/targets"
)

// A speaker says what one cell's requests say.
type speaker struct {
	*side
	cell   result.Cell
	source prompt.Source
	// replay takes the place of source for a trace.
	replay     func(roundTag string) prompt.Source
	warmSource prompt.Source
	// natural lets answers stop by themselves.
	natural bool
}

// A script is a speaker's part in one round.
type script struct {
	*speaker
	source prompt.Source
	tags   uint64 // the serial of the first
	repeat int
	// outputs, if set, gives the lengths of a range.
	outputs func(index int) int
	// primed, if above 0, is how many prompts there are before they come round again.
	primed int
	// intended sums the sizes aimed at, over the prompts built.
	intended result.Ratio
}

func (sp *speaker) script(tags uint64) *script {
	sc := &script{speaker: sp, source: sp.source, tags: tags}
	if sp.cell.OutputMax > 0 {
		sc.outputs = prompt.Lengths(sp.cell.Output, sp.cell.OutputMax, sp.plan.Seed, 1)
	}
	if sp.replay != nil {
		sc.source = sp.replay(prompt.Tag(tags))
	}
	return sc
}

// untagged reports that prompts go exactly as the user wrote them.
func (sp *speaker) untagged() bool {
	p := sp.plan
	onlyRequest := p.Repeat == 1 && p.requests(sp.cell) == 1 && int(sp.cell.Load.LevelOf(result.Batched)) <= 1
	return p.NoTag || onlyRequest && (p.Prompt != "" && len(p.Cells) == 1 || sp.natural && p.Warmup == 0)
}

// prompt returns the index-th prompt of this shard.
func (sc *script) prompt(index int) (prompt.Prompt, error) {
	unique := prompt.Tag(sc.tags + uint64(sc.plan.wholeIndex(index)))
	tag := unique
	if sc.untagged() {
		tag = ""
	}
	if sc.primed > 0 {
		index %= sc.primed
	}
	p, err := sc.source(sc.firstPrompt()+sc.plan.wholeIndex(index), tag)
	if len(sc.data.needs.Models) > 0 {
		p = p.WithModels(sc.sendsModel)
	}
	return sc.withImage(p, unique), err
}

func (sc *script) ask(index int) (targets.Ask, error) {
	literal := sc.plan.Prompt != "" || sc.natural
	ask := targets.Ask{Batch: int(sc.cell.Load.LevelOf(result.Batched)) > 0, Natural: sc.natural, Template: literal, Keep: literal}
	size := max(1, int(sc.cell.Load.LevelOf(result.Batched)))
	for i := range size {
		p, err := sc.prompt(index*size + i)
		if err != nil {
			return ask, err
		}
		if p.InputTokens > 0 {
			sc.intended.Add(float64(p.InputTokens), 1)
		}
		ask.Prompts = append(ask.Prompts, p)
	}
	ask.MaxTokens = sc.outputTokens(ask.Prompts, sc.plan.wholeIndex(index))
	return ask, nil
}

// outputTokens returns the length for the request at a place in the whole round.
// A batch has one length, so it gets the mean of its rows'.
func (sc *script) outputTokens(prompts []prompt.Prompt, wholeIndex int) int {
	if sc.outputs != nil {
		return sc.outputs(sc.start(prompt.RangeSteps, 1) + wholeIndex)
	}
	total := 0
	for _, p := range prompts {
		total += cmp.Or(sc.cell.Output, p.OutputTokens, DefaultOutputTokens)
	}
	return total / len(prompts)
}

// shot builds the index-th request, and arranges for the turns that follow it.
func (sc *script) shot(ctx context.Context, index int) (*attack.Request, error) {
	ask, err := sc.ask(index)
	if err != nil {
		return nil, err
	}
	return sc.turn(ctx, ask, sc.plan.wholeIndex(index), 0)
}

func (sc *script) turn(ctx context.Context, ask targets.Ask, index, turn int) (*attack.Request, error) {
	p := ask.Prompts[0]
	continues := len(p.FollowUps) > 0 && !ask.Batch
	ask.Keep = ask.Keep || continues
	shot, err := sc.load(ctx, ask)
	if err != nil {
		return nil, err
	}
	shot.Index, shot.Turn, shot.Show = index, turn, sc.plan.Show
	if continues {
		shot.Next = func(answer string) (*attack.Request, error) {
			ask.Prompts = []prompt.Prompt{p.Continued(answer)}
			ask.MaxTokens = sc.outputTokens(ask.Prompts, index)
			return sc.turn(ctx, ask, index, turn+1)
		}
	}
	return shot, nil
}

// warmUp returns a cheap request of the cell's shape.
func (sp *speaker) warmUp(index int) (targets.Ask, error) {
	ask := targets.Ask{Batch: int(sp.cell.Load.LevelOf(result.Batched)) > 0, MaxTokens: warmOutput(sp.cell)}
	for i := range max(1, int(sp.cell.Load.LevelOf(result.Batched))) {
		tag := freshTag()
		p, err := sp.warmSource(index+i, tag)
		if err != nil {
			return ask, err
		}
		ask.Prompts = append(ask.Prompts, sp.withImage(p, tag))
	}
	return ask, nil
}
