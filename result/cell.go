package result

import (
	"fmt"
	"strconv"
)

// A Cell is one point of a sweep. One of Concurrency, Rate and Batch gives its
// load; a trace has none. A zero length means that the data decides, or that an
// imported file does not say.
type Cell struct {
	Concurrency int     `json:"concurrency,omitempty"`
	Rate        float64 `json:"rate,omitempty"` // requests per second
	Batch       int     `json:"batch,omitempty"`
	Kind        string  `json:"prompt_kind,omitempty"`
	Input       int     `json:"input_tokens,omitempty"`
	InputMax    int     `json:"input_tokens_max,omitempty"` // set for a range
	Output      int     `json:"output_tokens,omitempty"`
	OutputMax   int     `json:"output_tokens_max,omitempty"` // set for a range
}

// Load names the cell's load, such as "c=4".
func (c Cell) Load() string {
	switch {
	case c.Batch > 0:
		return fmt.Sprintf("batch=%d", c.Batch)
	case c.Rate > 0:
		return "rate=" + strconv.FormatFloat(c.Rate, 'g', 6, 64) + "/s"
	case c.Concurrency > 0:
		return fmt.Sprintf("c=%d", c.Concurrency)
	}
	return "all"
}

// String names the cell in full.
func (c Cell) String() string { return c.Among([]Cell{{}}) }

// Among names the cell by its load and by whatever else varies among cells.
func (c Cell) Among(cells []Cell) string {
	var kind, input, output bool
	for i := range cells {
		other := &cells[i]
		kind = kind || other.Kind != c.Kind
		input = input || other.Input != c.Input || other.InputMax != c.InputMax
		output = output || other.Output != c.Output || other.OutputMax != c.OutputMax
	}
	name := c.Load()
	if kind && c.Kind != "" {
		name += " " + c.Kind
	}
	if input {
		name += lengths(" in=", c.Input, c.InputMax)
	}
	if output {
		name += lengths(" out=", c.Output, c.OutputMax)
	}
	return name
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

// Tokens writes a length as the flags take it: 8192 is "8k".
func Tokens(n int) string {
	if n > 0 && n%1024 == 0 {
		return strconv.Itoa(n/1024) + "k"
	}
	return strconv.Itoa(n)
}
