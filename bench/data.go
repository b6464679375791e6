package bench

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"screen/prompt"
	"screen/result"
)

// data is the user's own prompts, opened once for all sides.
type data struct {
	dataset *prompt.Dataset
	trace   *prompt.Trace
	needs   prompt.Needs
	digest  string
}

func openData(plan *Plan) (d data, err error) {
	switch {
	case plan.Dataset != "":
		if d.dataset, err = prompt.OpenDataset(plan.Dataset, plan.IgnoreFields...); err == nil {
			d.needs, d.digest = d.dataset.Needs, "dataset:"+d.dataset.Digest()
		}
	case plan.Trace != "":
		options := prompt.TraceOptions{Unit: plan.TraceUnit, Speed: plan.Speed, Ignore: plan.IgnoreFields}
		if d.trace, err = prompt.OpenTrace(plan.Trace, options); err == nil {
			d.needs, d.digest = d.trace.Needs, "trace:"+d.trace.Digest()
		}
	case plan.Prompt != "":
		d.digest = digest("prompt", plan.Prompt)
	}
	return d, err
}

// checkData refuses a cell that cannot send the rows as they are.
func (s *side) checkData(cell result.Cell) error {
	needs, model := s.data.needs, s.subject.Model
	switch other := slices.IndexFunc(needs.Models, func(name string) bool { return name != model }); {
	case model != "" && other >= 0:
		return fmt.Errorf("a row asks for the model %.80q and the flags for %q; "+
			"leave the flag out, or add --ignore-fields model", needs.Models[other], model)
	case needs.Chat && !s.target.Dialect.Chat:
		return fmt.Errorf("a row holds tools or images, which the %s API does not take; use --api chat",
			s.target.Dialect.Name)
	case cell.Batch > 1 && needs.UnlikeOptions:
		return fmt.Errorf("the rows differ in their options, and a batch has one set; "+
			"use --concurrency, or add --ignore-fields %s", strings.Join(needs.Options, ","))
	case cell.Batch > 1 && needs.UnlikeLengths && cell.Output == 0:
		return errors.New("the rows differ in their output lengths, and a batch has one; " +
			"use --concurrency, or give --output-tokens")
	}
	if len(needs.Options) > 0 {
		s.note("rows set their own %s; --ignore-fields leaves a field out", strings.Join(needs.Options, ", "))
	}
	if trace := s.data.trace; trace != nil && trace.UnitAssumed {
		s.note("the trace's timestamps are read as milliseconds, so its %d requests span %v; --trace-unit gives their unit",
			trace.Len(), trace.Offset(trace.Len()-1).Round(time.Millisecond))
	}
	return nil
}

func digest(kind, text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%s:%x", kind, sum[:8])
}
