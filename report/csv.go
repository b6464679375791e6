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

func numberField[N int | float64](name string, n N) field { return numberIf(true, name, n) }

func optionalField[N int | float64](name string, n *N) field {
	return numberIf(n != nil, name, orZero(n))
}

func nonZeroField[N int | float64](name string, n N) field { return numberIf(n != 0, name, n) }

func numberIf[N int | float64](known bool, name string, n N) field {
	return field{name, when(known, strconv.FormatFloat(float64(n), 'f', -1, 64))}
}

func boolField(name string, b bool) field { return field{name, strconv.FormatBool(b)} }

// cellFields leaves empty what does not apply to the cell.
func cellFields(c result.Cell) (fields []field) {
	for kind, name := range result.LevelNames {
		if name != "" {
			fields = append(fields, nonZeroField(name, c.Load.LevelOf(result.LoadKind(kind))))
		}
	}
	return append(fields, nonZeroField("input_tokens", c.Input), nonZeroField("input_tokens_max", c.InputMax),
		nonZeroField("output_tokens", c.Output), nonZeroField("output_tokens_max", c.OutputMax),
		textField("prompt_kind", c.Prompts))
}

// keyFields say which round a record is of.
func keyFields(label string, r *result.Round) []field {
	return slices.Concat([]field{textField("label", label)}, cellFields(r.Cell), []field{
		numberField("repeat", r.Repeat), numberField("launch", r.Launch),
		{"round_start", when(!r.Start.IsZero(), r.Start.UTC().Format(time.RFC3339Nano))},
	})
}

func roundFields(label string, r *result.Round) []field {
	fields := append(keyFields(label, r),
		numberField("n_requests", r.NRequests), numberField("n_ok", r.NOK), numberField("n_errors", r.NErrors))
	for _, m := range result.Metrics {
		value, ok := r.Values[m.Name]
		fields = append(fields, numberIf(ok, string(m.Name), value))
	}
	return append(fields, textField("starved", r.Starved), boolField("buffered", r.Buffered),
		boolField("overloaded", r.Overloaded), textField("errors", strings.Join(r.Errors, " | ")))
}

func requestFields(key []field, r *result.Request) []field {
	return slices.Concat(key, []field{
		numberField("index", r.Index), numberField("turn", r.Turn),
		numberField("start_ms", r.Start), numberField("elapsed_ms", r.Elapsed),
		optionalField("ttft_ms", r.TTFT), optionalField("itl_ms", r.ITL), optionalField("e2e_ms", r.E2E),
		optionalField("prompt_tokens", r.PromptTokens), optionalField("cached_tokens", r.CachedTokens),
		optionalField("out_tokens", r.OutputTokens), numberField("chunks", r.Chunks),
		numberField("status", r.Status), textField("finish_reason", r.Finish), textField("error", r.Error),
	})
}

func rowFields(d diff, row verdict.Row) []field {
	return append(cellFields(row.Cell), textField("metric", string(row.Metric)),
		optionalField("a", row.A), optionalField("b", row.B),
		optionalField("change", row.Change), optionalField("low", row.Low), optionalField("high", row.High),
		numberField("limit", row.Limit), boolField("gated", row.Gated), textField("finding", string(row.Finding)),
		boolField("guarded", row.Guarded),
		numberField("n_a", row.SamplesA), numberField("n_b", row.SamplesB), textField("verdict", string(d.Verdict)))
}

// writeCSV writes a header with the names of an empty record, and then the records that fill adds.
func writeCSV(w io.Writer, empty []field, fill func(add func([]field))) error {
	sheet := csv.NewWriter(w) // It keeps the first error of any Write.
	_ = sheet.Write(each(empty, func(f field) string { return f.name }))
	fill(func(record []field) { _ = sheet.Write(each(record, func(f field) string { return f.value })) })
	sheet.Flush()
	return sheet.Error()
}

func writeRunsCSV(w io.Writer, runs []*result.Run, o Options) error {
	if o.Requests {
		return writeRequestsCSV(w, runs, o)
	}
	return writeCSV(w, roundFields("", &result.Round{}), func(add func([]field)) {
		for _, run := range runs {
			for _, round := range run.Rounds {
				add(roundFields(run.Label, &round))
			}
		}
	})
}

func writeRequestsCSV(w io.Writer, runs []*result.Run, o Options) error {
	if err := requireRequests(runs, o); err != nil {
		return err
	}
	return writeCSV(w, requestFields(keyFields("", &result.Round{}), &result.Request{}), func(add func([]field)) {
		for _, run := range runs {
			for _, round := range run.Rounds {
				key := keyFields(run.Label, &round)
				for _, request := range round.Requests {
					add(requestFields(key, &request))
				}
			}
		}
	})
}

func writeDiffCSV(w io.Writer, d diff, _ Options) error {
	return writeCSV(w, rowFields(d, verdict.Row{}), func(add func([]field)) {
		for _, row := range d.Rows {
			add(rowFields(d, row))
		}
	})
}
