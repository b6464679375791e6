package result

import (
	"encoding/json"
	"strconv"
)

// A Cell is one point of a sweep: a load, and the prompts that it is made of.
// A zero length means that the data decides, or that an imported file does not say.
type Cell struct {
	Load Load
	// Prompts names what is sent: a kind of generated prompt or, in a check, the question.
	Prompts string
	// Input and Output are lengths in tokens. With a maximum they are the low ends of ranges.
	Input, InputMax, Output, OutputMax int
}

// cellJSON is a cell in a run file, where each kind of load has a field of its own.
type cellJSON struct {
	Concurrency int     `json:"concurrency,omitempty"`
	Rate        float64 `json:"rate,omitempty"`
	Batch       int     `json:"batch,omitempty"`
	Prompts     string  `json:"prompt_kind,omitempty"`
	Input       int     `json:"input_tokens,omitempty"`
	InputMax    int     `json:"input_tokens_max,omitempty"`
	Output      int     `json:"output_tokens,omitempty"`
	OutputMax   int     `json:"output_tokens_max,omitempty"`
}

func (c Cell) toJSON() cellJSON {
	level := c.Load.LevelOf
	return cellJSON{
		Concurrency: int(level(ClosedLoop)), Rate: level(OpenLoop), Batch: int(level(Batched)),
		Prompts: c.Prompts, Input: c.Input, InputMax: c.InputMax, Output: c.Output, OutputMax: c.OutputMax,
	}
}

func (s cellJSON) cell() Cell {
	c := Cell{Prompts: s.Prompts, Input: s.Input, InputMax: s.InputMax, Output: s.Output, OutputMax: s.OutputMax}
	for _, load := range []Load{Concurrency(s.Concurrency), Rate(s.Rate), Batch(s.Batch)} {
		if load.Level != 0 {
			c.Load = load
		}
	}
	return c
}

// MarshalJSON writes the cell as run files have it.
func (c Cell) MarshalJSON() ([]byte, error) { return json.Marshal(c.toJSON()) }

// UnmarshalJSON reads what MarshalJSON wrote.
func (c *Cell) UnmarshalJSON(data []byte) error {
	var stored cellJSON
	err := json.Unmarshal(data, &stored)
	*c = stored.cell()
	return err
}

// String names the cell in full.
func (c Cell) String() string { return c.Among([]Cell{{}}) }

// Among names the cell by its load and by whatever else varies among cells.
func (c Cell) Among(cells []Cell) string {
	var prompts, input, output bool
	for _, other := range cells {
		prompts = prompts || other.Prompts != c.Prompts
		input = input || other.Input != c.Input || other.InputMax != c.InputMax
		output = output || other.Output != c.Output || other.OutputMax != c.OutputMax
	}
	name := c.Load.String()
	if prompts && c.Prompts != "" {
		name += " " + c.Prompts
	}
	if input {
		name += lengths(" in=", c.Input, c.InputMax)
	}
	if output {
		name += lengths(" out=", c.Output, c.OutputMax)
	}
	return name
}

// Sizes words the cell's lengths, such as "1k+256 tokens". It is empty if the data decides both.
func (c Cell) Sizes() string {
	input, output := lengths("", c.Input, c.InputMax), lengths("", c.Output, c.OutputMax)
	switch {
	case input != "" && output != "":
		return input + "+" + output + " tokens"
	case input != "":
		return input + " input tokens"
	case output != "":
		return output + " output tokens"
	}
	return ""
}

func lengths(prefix string, low, high int) string {
	switch {
	case low == 0:
		return ""
	case high == 0:
		return prefix + Tokens(low)
	}
	return prefix + Tokens(low) + "-" + Tokens(high)
}

// Tokens writes a length as users type it: 8192 is "8k".
func Tokens(n int) string {
	if n > 0 && n%1024 == 0 {
		return strconv.Itoa(n/1024) + "k"
	}
	return strconv.Itoa(n)
}
