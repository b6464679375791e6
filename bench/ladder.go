package bench

import (
	"slices"

	"screen/prompt"
	"screen/result"
)

// A step is one size of workload.
type step struct {
	input, output int
	oneWave       bool
}

// ladder has the usual size first. It is short and fixed, so that the runs of similar servers compare.
var ladder = []step{
	{usualInput[prompt.Synthetic], DefaultOutputTokens, false},
	{512, 128, false},
	{256, 64, false},
	{128, 32, true},
	{64, 16, true},
	{64, 8, true},
}

// givesLengthOrCount reports that the user has said how large a round is.
func (p *Plan) givesLengthOrCount() bool {
	noWarming := p.Warmup != nil && *p.Warmup == 0
	lengths := len(p.InputTokens)+len(p.OutputTokens)+p.SharedPrefix > 0 || p.Prompt != "" || p.readsFile()
	return lengths || p.NumRequests > 0 || p.Duration > 0 || p.OneWave || noWarming
}

// scales reports that the plan asks the same question at any step of the ladder. A limit in milliseconds does not:
// the slower a server, the smaller its requests would be, until it met the limit.
// Nor does a rate, which with shorter requests is a lighter load.
func (p *Plan) scales() bool {
	generic := !slices.ContainsFunc(p.PromptKind, func(k prompt.Kind) bool { return k != prompt.Synthetic })
	ownPrompts := p.Prompt != "" || p.readsFile() || p.Image.X > 0
	testsCache := p.CacheHitRate > 0 || p.SharedPrefix > 0
	absolute := p.SLO != result.SLO{} || len(p.Rate) > 0
	return generic && !ownPrompts && !testsCache && !absolute && valueOr(p.Warmup, DefaultWarmup) > 0
}

// at returns the plan with the sizes that the user left open taken from a step.
func (p *checkedPlan) at(s step) *checkedPlan {
	sized := *p
	sized.InputTokens = listOr(p.given.InputTokens, Length{Tokens: s.input})
	sized.OutputTokens = listOr(p.given.OutputTokens, Length{Tokens: s.output})
	closedLoop := len(p.Batch) == 0
	sized.OneWave = p.given.OneWave || s.oneWave && closedLoop && p.NumRequests == 0 && p.Duration == 0
	sized.cells, _ = sized.grid() // the grid was valid with the usual sizes, and these are no larger
	return &sized
}

// sameSizes reports that two steps of one plan come to the same.
func (p *checkedPlan) sameSizes(other *checkedPlan) bool {
	return p.OneWave == other.OneWave && slices.Equal(p.cells, other.cells)
}

func (p *checkedPlan) longestInput() (longest int) {
	for _, cell := range p.cells {
		longest = max(longest, longestInput(cell))
	}
	return longest
}

// sizes words the lengths of the plan's first cell.
func (p *checkedPlan) sizes() string {
	text := p.cells[0].Sizes()
	if p.OneWave {
		text += ", one wave a round"
	}
	return text
}
