package bench

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"screen/prompt"
	"screen/result"
	"screen/setting"
)

// data is the user's own prompts, opened once for all subjects.
type data struct {
	dataset *prompt.Dataset
	trace   *prompt.Trace
	needs   prompt.Needs
	digest  string
}

func openData(plan *checkedPlan) (data, error) {
	switch {
	case plan.Dataset != "":
		dataset, err := prompt.OpenDataset(plan.Dataset, plan.IgnoreFields...)
		if err != nil {
			return data{}, err
		}
		return data{dataset: dataset, needs: dataset.Needs, digest: "dataset:" + dataset.Digest()}, nil
	case plan.Trace != "":
		options := prompt.TraceOptions{Unit: plan.TraceUnit, Speed: plan.Speed, Ignore: plan.IgnoreFields}
		trace, err := prompt.OpenTrace(plan.Trace, options)
		if err != nil {
			return data{}, err
		}
		return data{trace: trace, needs: trace.Needs, digest: "trace:" + trace.Digest()}, nil
	case plan.Prompt != "":
		return data{digest: "prompt:" + digest(plan.Prompt)}, nil
	}
	return data{}, nil
}

// sourceOf returns the setting that gave the data of a digest, or "" if there was none.
func sourceOf(digest string) setting.Name {
	kind, _, _ := strings.Cut(digest, ":")
	return map[string]setting.Name{"dataset": setting.Dataset, "trace": setting.Trace, "prompt": setting.Prompt}[kind]
}

func digest(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

// sendsModel reports whether a row's request goes to the model that it names.
// Often that is only the model for which, or by which, the row was written.
func (w *workload) sendsModel(name string) bool {
	_, given := w.server.model()
	return !given && w.server.lists(name)
}

// otherModels returns the rows' models but for the run's own: those that are sent, and those that it replaces.
func (w *workload) otherModels() (sent, replaced []string) {
	own, _ := w.server.model()
	for _, name := range w.data.needs.Models {
		if name == own {
			continue
		}
		if w.sendsModel(name) {
			sent = append(sent, name)
		} else {
			replaced = append(replaced, name)
		}
	}
	return sent, replaced
}

// checkRows refuses a cell that cannot send the rows as they are.
func (w *workload) checkRows(cell result.Cell) error {
	needs, api, several := w.data.needs, w.server.api(), shapeOf(cell).batch() > 1
	otherModels, _ := w.otherModels()
	switch {
	case w.data.trace != nil && w.data.trace.Len() < w.plan.shard.Count:
		return fmt.Errorf("a trace of %d requests cannot be shared among %d shards; use fewer",
			w.data.trace.Len(), w.plan.shard.Count)
	case several && needs.UnlikeModels && len(otherModels) > 0:
		return fmt.Errorf("the rows differ in their models, and a batch has one; use %s, or give %s",
			setting.Concurrency, setting.Model)
	case needs.Chat && !api.Chat:
		return fmt.Errorf("a row holds tools or images, which the %s API does not take; use %s chat",
			api.Name, setting.API)
	case several && needs.UnlikeOptions:
		return fmt.Errorf("the rows differ in their options, and a batch has one set; use %s, or add %s %s",
			setting.Concurrency, setting.IgnoreFields, strings.Join(needs.Options, ","))
	case several && needs.UnlikeLengths && cell.Output == 0:
		return fmt.Errorf("the rows differ in their output lengths, and a batch has one; use %s, or give %s",
			setting.Concurrency, setting.OutputTokens)
	}
	return nil
}

// noteRows says where the requests are not what the plan or the rows alone would make them.
func (w *workload) noteRows() {
	list := func(names []string) string { return strings.Join(names, ", ") }
	needs := w.data.needs
	sent, replaced := w.otherModels()
	if len(needs.Options) > 0 {
		w.note("rows set their own %s; %s leaves a field out", list(needs.Options), setting.IgnoreFields)
	}
	if len(needs.Unsent) > 0 {
		w.note("these fields of the rows are not sent: %s", list(needs.Unsent))
	}
	if len(sent) > 0 {
		w.note("rows go to the models that they name: %s; %s sends all to one", list(sent), setting.Model)
	}
	if _, given := w.server.model(); len(replaced) > 0 && given {
		w.note("%s takes the place of the rows' own: %s", setting.Model, list(replaced))
	} else if len(replaced) > 0 {
		w.note("the run's model takes the place of those that the server does not list: %s", list(replaced))
	}
	if trace := w.data.trace; trace != nil && trace.UnitAssumed {
		w.note("the trace's timestamps are read as milliseconds, so its %d requests span %v; %s gives their unit",
			trace.Len(), trace.Offset(trace.Len()-1).Round(time.Millisecond), setting.TraceUnit)
	}
}
