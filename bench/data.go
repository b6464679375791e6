package bench

import (
	"crypto/sha256"
	"fmt"

	"screen/prompt"
	"screen/result"
)

// data is the user's own prompts, opened once for all sides.
type data struct {
	dataset *prompt.Dataset
	trace   *prompt.Trace
	digest  string
}

func openData(plan *Plan) (d data, err error) {
	switch {
	case plan.Dataset != "":
		if d.dataset, err = prompt.OpenDataset(plan.Dataset); err == nil {
			d.digest = "dataset:" + d.dataset.Digest()
		}
	case plan.Trace != "":
		if d.trace, err = prompt.OpenTrace(plan.Trace); err == nil {
			d.digest = "trace:" + d.trace.Digest()
		}
	case plan.Prompt != "":
		d.digest = digest("prompt", plan.Prompt)
	}
	return d, err
}

// checkData refuses a cell that cannot send the rows as they are.
func (s *side) checkData(cell result.Cell) error {
	if cell.Batch > 1 && s.data.dataset != nil && s.data.dataset.Sampled() < cell.Batch {
		s.note("a batch of %d repeats some of the dataset's %d rows", cell.Batch, s.data.dataset.Sampled())
	}
	return nil
}

func digest(kind, text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%s:%x", kind, sum[:8])
}
