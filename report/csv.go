package report

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"screen/result"
	"screen/verdict"
)

// A field is a column of a CSV file with its value in one record.
type field struct{ name, value string }

// textField keeps a spreadsheet from taking foreign text for a formula.
func textField(name, text string) field {
	text = strings.TrimSpace(Plain(text))
	return field{name, when(strings.IndexAny(text, "=+-@＝＋－＠") == 0, "'") + text}
}

func numberField[N int | float64](name string, n N) field {
	return field{name, strconv.FormatFloat(float64(n), 'f', -1, 64)}
}

func optionalField[N int | float64](name string, n *N) field {
	return field{name, when(n != nil, numberField(name, orZero(n)).value)}
}

func boolField(name string, b bool) field { return field{name, strconv.FormatBool(b)} }

func cellFields(c result.Cell) []field {
	fields := []field{
		numberField("concurrency", int(c.Load.LevelOf(result.ClosedLoop))), numberField("rate", c.Load.LevelOf(result.OpenLoop)), numberField("batch", int(c.Load.LevelOf(result.Batched))),
		numberField("input_tokens", c.Input), numberField("input_tokens_max", c.InputMax),
		numberField("output_tokens", c.Output), numberField("output_tokens_max", c.OutputMax),
	}
	for i, f := range fields {
		fields[i].value = when(f.value != "0", f.value) // zero is "does not apply"
	}
	return append(fields, textField("prompt_kind", c.Prompts))
}

func placeFields(run *result.Run, r *result.Round) []field {
	return slices.Concat([]field{textField("label", run.Label)}, cellFields(r.Cell), []field{
		numberField("repeat", r.Repeat), numberField("launch", r.Launch),
		{"round_start", when(!r.Start.IsZero(), r.Start.UTC().Format(time.RFC3339Nano))},
	})
}

func roundFields(r *result.Round) []field {
	fields := []field{numberField("n_requests", r.NRequests), numberField("n_ok", r.NOK), numberField("n_errors", r.NErrors)}
	for _, m := range result.Metrics {
		value, ok := r.Values[m.Name]
		fields = append(fields, field{string(m.Name), when(ok, numberField("", value).value)})
	}
	return append(fields, textField("starved", r.Starved), boolField("buffered", r.Buffered), boolField("overloaded", r.Overloaded),
		textField("errors", strings.Join(r.Errors, " | ")))
}

func requestFields(r *result.Request) []field {
	return []field{
		numberField("index", r.Index), numberField("turn", r.Turn), numberField("start_ms", r.Start), numberField("elapsed_ms", r.Elapsed),
		optionalField("ttft_ms", r.TTFT), optionalField("itl_ms", r.ITL), optionalField("e2e_ms", r.E2E),
		optionalField("prompt_tokens", r.PromptTokens), optionalField("cached_tokens", r.CachedTokens), optionalField("out_tokens", r.OutputTokens),
		numberField("chunks", r.Chunks), numberField("status", r.Status), textField("finish_reason", r.Finish), textField("error", r.Error),
	}
}

func rowFields(d diff, row verdict.Row) []field {
	return append(cellFields(row.Cell), textField("metric", string(row.Metric)),
		optionalField("a", row.A), optionalField("b", row.B),
		optionalField("change", row.Change), optionalField("low", row.Low), optionalField("high", row.High),
		numberField("limit", row.Limit), boolField("gated", row.Gated), textField("finding", string(row.Finding)),
		boolField("guarded", row.Guarded),
		numberField("n_a", row.SamplesA), numberField("n_b", row.SamplesB), textField("verdict", string(d.Verdict)))
}

// A sheet is a CSV file. Its writer keeps the first error until close.
type sheet struct{ *csv.Writer }

// newSheet takes its header from any record.
func newSheet(w io.Writer, record ...[]field) sheet {
	s := sheet{csv.NewWriter(w)}
	_ = s.Write(each(slices.Concat(record...), func(f field) string { return f.name }))
	return s
}

func (s sheet) add(record ...[]field) {
	_ = s.Write(each(slices.Concat(record...), func(f field) string { return f.value }))
}

func (s sheet) close() error {
	s.Flush()
	return s.Error()
}

func writeRunsCSV(w io.Writer, runs []*result.Run, o Options) error {
	if o.Requests {
		return writeRequestsCSV(w, runs, o)
	}
	s := newSheet(w, placeFields(&result.Run{}, &result.Round{}), roundFields(&result.Round{}))
	for _, run := range runs {
		for _, round := range run.Rounds {
			s.add(placeFields(run, &round), roundFields(&round))
		}
	}
	return s.close()
}

func writeRequestsCSV(w io.Writer, runs []*result.Run, o Options) error {
	if err := require(runs, singleRequests, o); err != nil {
		return err
	}
	s := newSheet(w, placeFields(&result.Run{}, &result.Round{}), requestFields(&result.Request{}))
	for _, run := range runs {
		for _, round := range run.Rounds {
			place := placeFields(run, &round)
			for i := range round.Requests {
				s.add(place, requestFields(&round.Requests[i]))
			}
		}
	}
	return s.close()
}

func writeDiffCSV(w io.Writer, d diff, _ Options) error {
	s := newSheet(w, rowFields(d, verdict.Row{}))
	for _, row := range d.Rows {
		s.add(rowFields(d, row))
	}
	return s.close()
}
