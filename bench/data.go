package bench

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"screen/prompt"
	"screen/result"
	"screen/targets"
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

// model returns the model to ask for. Without a flag, the rows choose among a server's several.
func (s *side) model(ctx context.Context) string {
	if named := s.data.needs.Models; s.subject.Model == "" && len(named) > 0 {
		return targets.BaseModel(ctx, s.address, s.client.Fetch, named)
	}
	return s.subject.Model
}

// sendsModel reports whether a row's request goes to the model that it names.
// Often that is only the model for which, or by which, the row was written.
func (s *side) sendsModel(name string) bool { return s.subject.Model == "" && s.target.Lists(name) }

// checkData refuses a cell that cannot send the rows as they are.
func (s *side) checkData(cell result.Cell) error {
	needs := s.data.needs
	switch {
	case int(cell.Load.LevelOf(result.Batched)) > 1 && needs.UnlikeModels && len(s.otherModels(true)) > 0:
		return errors.New("the rows differ in their models, and a batch has one; use --concurrency, or give --model")
	case needs.Chat && !s.target.Dialect.Traits().Chat:
		return fmt.Errorf("a row holds tools or images, which the %s API does not take; use --api chat",
			s.target.Dialect.Traits().Name)
	case int(cell.Load.LevelOf(result.Batched)) > 1 && needs.UnlikeOptions:
		return fmt.Errorf("the rows differ in their options, and a batch has one set; "+
			"use --concurrency, or add --ignore-fields %s", strings.Join(needs.Options, ","))
	case int(cell.Load.LevelOf(result.Batched)) > 1 && needs.UnlikeLengths && cell.Output == 0:
		return errors.New("the rows differ in their output lengths, and a batch has one; " +
			"use --concurrency, or give --output-tokens")
	}
	s.noteData()
	return nil
}

// otherModels returns the rows' models, but for the run's own, that are sent or else those that are not.
func (s *side) otherModels(sent bool) []string {
	return slices.DeleteFunc(slices.Clone(s.data.needs.Models), func(name string) bool {
		return name == s.target.Model || s.sendsModel(name) != sent
	})
}

// noteData says where the requests are not what the flags or the rows alone would make them.
func (s *side) noteData() {
	noteNames := func(format string, names []string) {
		if len(names) > 0 {
			s.note(format, strings.Join(names, ", "))
		}
	}
	noteNames("rows set their own %s; --ignore-fields leaves a field out", s.data.needs.Options)
	noteNames("these fields of the rows are not sent: %s", s.data.needs.Unsent)
	noteNames("rows go to the models that they name: %s; --model sends all to one", s.otherModels(true))
	if s.subject.Model != "" {
		noteNames("--model takes the place of the rows' own: %s", s.otherModels(false))
	} else {
		noteNames("the run's model takes the place of those that the server does not list: %s", s.otherModels(false))
	}
	if trace := s.data.trace; trace != nil && trace.UnitAssumed {
		s.note("the trace's timestamps are read as milliseconds, so its %d requests span %v; --trace-unit gives their unit",
			trace.Len(), trace.Offset(trace.Len()-1).Round(time.Millisecond))
	}
}

func digest(kind, text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%s:%x", kind, sum[:8])
}
