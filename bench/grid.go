package bench

import (
	"cmp"
	"fmt"
	"slices"

	"screen/prompt"
	"screen/result"
	"screen/setting"
)

// usualInput has no length for code, which is a fixed task.
var usualInput = map[prompt.Kind]int{prompt.Synthetic: 1024, prompt.Doc: 4096}

func (p *Plan) loads() []result.Load {
	switch {
	case p.Trace != "":
		return []result.Load{{Kind: result.Replay}}
	case len(p.Rate) > 0:
		return loadsOf(result.Rate, p.Rate)
	case len(p.Batch) > 0:
		return loadsOf(result.Batch, p.Batch)
	}
	return loadsOf(result.Concurrency, listOr(p.Concurrency, DefaultConcurrency...))
}

func loadsOf[T int | float64](at func(T) result.Load, levels []T) (loads []result.Load) {
	for _, level := range levels {
		loads = append(loads, at(level))
	}
	return loads
}

func listOr[T comparable](given []T, usual ...T) []T {
	if len(given) == 0 {
		return usual
	}
	return given
}

// readsFile reports that the prompts come from a file, whose rows may have lengths of their own.
func (p *Plan) readsFile() bool { return p.Dataset != "" || p.Trace != "" }

// grid returns the plan's cells, with the load varying fastest.
func (p *Plan) grid() (cells []result.Cell, err error) {
	usualKind, usualOutput := prompt.Synthetic, Length{Tokens: DefaultOutputTokens}
	if p.readsFile() {
		usualKind, usualOutput = "", Length{}
	} else if p.Prompt != "" {
		usualKind = ""
	}
	kinds, loads := listOr(p.PromptKind, usualKind), p.loads()
	inputs, outputs := listOr(p.InputTokens, Length{}), listOr(p.OutputTokens, usualOutput)
	if n := len(kinds) * len(inputs) * len(outputs) * len(loads); n > maxCells {
		return nil, fmt.Errorf("the grid has %d cells, and the limit is %d; shorten the lists", n, maxCells)
	}
	for _, kind := range kinds {
		for _, input := range inputs {
			for _, output := range outputs {
				for _, load := range loads {
					cell := result.Cell{
						Load: load, Prompts: string(kind),
						Input: cmp.Or(input.Tokens, usualInput[kind]), InputMax: input.Max,
						Output: output.Tokens, OutputMax: output.Max,
					}
					if err := p.checkCell(cell); err != nil {
						return nil, err
					}
					if !slices.Contains(cells, cell) {
						cells = append(cells, cell)
					}
				}
			}
		}
	}
	return cells, nil
}

func (p *Plan) checkCell(cell result.Cell) error {
	const maxTokensInFlight = 1 << 30
	if cell.Output == 0 && !p.readsFile() {
		return fmt.Errorf("%s must be at least 1", setting.OutputTokens)
	}
	if promptsAtOnce(cell)*longestInput(cell) > maxTokensInFlight {
		return fmt.Errorf("%s holds over %dm prompt tokens at once; lower the load or %s",
			cell, maxTokensInFlight>>20, setting.InputTokens)
	}
	return nil
}

func longestInput(cell result.Cell) int  { return max(cell.Input, cell.InputMax) }
func longestOutput(cell result.Cell) int { return max(cell.Output, cell.OutputMax) }
