package bench

import (
	"cmp"
	"math"

	"screen/prompt"
	"screen/result"
	"screen/targets"
)

// roundPrompts are the prompts of one round, and the lengths of their answers.
type roundPrompts struct {
	workload *workload
	spec     roundSpec
	shape    loadShape
	cellPrompts
	source prompt.Source
	// outputs, if set, gives the lengths of a range.
	outputs func(index int) int
	// cycle, if above 0, is how many prompts there are before they come round again.
	cycle int
	// intended sums the sizes aimed at, over the prompts built.
	intended result.Ratio
}

func (w *workload) round(spec roundSpec) *roundPrompts {
	cell := spec.cell
	r := &roundPrompts{workload: w, spec: spec, shape: shapeOf(cell), cellPrompts: w.cells[cell]}
	r.source = r.forRound(prompt.Tag(spec.firstTag))
	if cell.OutputMax > 0 {
		r.outputs = prompt.Lengths(cell.Output, cell.OutputMax, w.plan.seed, 1)
	}
	return r
}

func (r *roundPrompts) promptsPerRequest() int { return cmp.Or(r.shape.batch(), 1) }

// untagged reports that prompts go exactly as the user wrote them.
// A prompt that is sent only once needs no tag to miss the cache.
func (r *roundPrompts) untagged() bool {
	plan := r.workload.plan
	oncePerCell := plan.Repeat == 1 && r.spec.size.requests == 1 && r.promptsPerRequest() == 1
	sentNowhereElse := plan.Prompt != "" && len(plan.cells) == 1 || r.natural && plan.warmup == 0
	return plan.NoTag || oncePerCell && sentNowhereElse
}

// prompt returns the index-th prompt of this shard.
func (r *roundPrompts) prompt(index int) (prompt.Prompt, error) {
	w := r.workload
	unique := r.tag(w.plan.wholeIndex(index))
	tag := unique
	if r.untagged() {
		tag = ""
	}
	if r.cycle > 0 {
		index %= r.cycle
	}
	p, err := r.source(r.firstPrompt()+w.plan.wholeIndex(index), tag)
	if len(w.data.needs.Models) > 0 {
		p = p.WithModels(w.sendsModel)
	}
	return w.plan.withImage(p, unique), err
}

// ask returns the index-th request of this shard.
func (r *roundPrompts) ask(index int) (targets.Ask, error) {
	literal := r.workload.plan.Prompt != "" || r.natural
	ask := targets.Ask{Batch: r.shape.batch() > 0, Natural: r.natural, Template: literal, Keep: literal}
	for i := range r.promptsPerRequest() {
		p, err := r.prompt(index*r.promptsPerRequest() + i)
		if err != nil {
			return ask, err
		}
		if p.InputTokens > 0 {
			r.intended.Add(float64(p.InputTokens), 1)
		}
		ask.Prompts = append(ask.Prompts, p)
	}
	ask.MaxTokens = r.outputTokens(ask.Prompts, index)
	return ask, nil
}

// outputTokens returns the length of the answer to this shard's index-th request.
// A batch has one length, so it gets the mean of its rows'.
func (r *roundPrompts) outputTokens(prompts []prompt.Prompt, index int) int {
	if r.outputs != nil {
		return r.outputs(r.start(prompt.RangeSteps, 1) + r.workload.plan.wholeIndex(index))
	}
	total := 0
	for _, p := range prompts {
		total += cmp.Or(r.spec.cell.Output, p.OutputTokens, DefaultOutputTokens)
	}
	return total / len(prompts)
}

// firstPrompt returns the index of the round's first prompt in its source.
func (r *roundPrompts) firstPrompt() int {
	if dataset := r.workload.data.dataset; dataset != nil {
		return r.start(dataset.Sampled(), r.promptsPerRequest())
	}
	if r.spec.cell.InputMax > 0 {
		return r.start(prompt.RangeSteps, r.promptsPerRequest())
	}
	return 0
}

// start returns where the round begins in a list of rows or lengths, of which each request takes perRequest.
// Rounds go on through the list, so that they do not all send the same few. The place depends on no measurement,
// so all sides and shards agree on it.
func (r *roundPrompts) start(listLength, perRequest int) int {
	size, rate := r.spec.size, r.shape.perSecond()
	requests := size.requests
	if arrivals := int(math.Ceil(rate * size.duration.Seconds())); arrivals > 0 {
		requests = min(cmp.Or(requests, arrivals), arrivals)
	}
	start := r.spec.repeat * cmp.Or(requests*perRequest, listLength)
	if size.duration > 0 && rate == 0 {
		// Time may end a round after only a few rows. The golden ratio
		// starts each pass through the list far from where the others started.
		_, share := math.Modf(float64(start/listLength) * math.Phi)
		start += int(share * float64(listLength))
	}
	return start
}
