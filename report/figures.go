package report

import (
	"fmt"
	"slices"
	"strings"

	"screen/result"
)

// A group is a table of metrics that read well side by side, below the main table.
type group struct {
	title    string
	relevant bool // whether the run is of a sort that always shows it
	inDetail bool // whether Options.Detail shows it for any run
	metrics  []result.MetricName
}

// groups is where a new metric gets its place in a report.
func (s summary) groups() []group {
	batched := s.has(result.BatchLatency)
	depthVaries := slices.ContainsFunc(s.cells, func(c result.Cell) bool { return c.Input != s.cells[0].Input })
	aboutDepth := !batched && (depthVaries || s.Config.API == "llama" || s.singleRequest())
	paced := slices.ContainsFunc(s.cells, func(c result.Cell) bool { return c.Load.Paced() })
	aboutTraffic := s.Search == nil && (paced || s.Config.DurationS > 0 || s.has(result.Attainment))
	speculates := s.has(result.AcceptLength, result.AcceptRate, result.ServerAcceptAfter)
	return []group{
		{title: "Prefill and decode", relevant: aboutDepth, inDetail: true, metrics: []result.MetricName{
			result.PromptTokens, result.OutputTokens, result.Prefill, result.ServerPrefill,
			result.Decode, result.ServerDecode, result.E2EP50,
		}},
		{title: "Batches", relevant: batched, metrics: []result.MetricName{
			result.BatchLatency, result.LastTTFT, result.BatchInput, result.BatchOutput,
			result.BatchOverall, result.ServerLastGen,
		}},
		{title: "Cost", relevant: true, metrics: []result.MetricName{result.InputCost, result.OutputCost}},
		{title: "Speculation", relevant: speculates, metrics: []result.MetricName{
			result.AcceptLength, result.AcceptRate, result.ServerAcceptBefore, result.ServerAcceptAfter,
			result.TokensPerChunk,
		}},
		{title: "Prefix cache", relevant: s.Config.UsesCache(), inDetail: true, metrics: []result.MetricName{
			result.CacheHitRate, result.ServerPromptTokens, result.ServerCachedTokens,
		}},
		{title: "Traffic", relevant: aboutTraffic, inDetail: true, metrics: []result.MetricName{
			result.AchievedRate, result.RequestRate, result.SteadyThroughput, result.Goodput, result.Attainment,
			result.TTFTP99, result.ITLP99, result.E2EP95, result.E2EP99,
		}},
		{title: "Means and extremes", inDetail: true, metrics: []result.MetricName{
			result.TTFTMean, result.ITLMean, result.E2EMean, result.TTFTMax, result.GapMax, result.E2EMax,
			result.Collapsed, result.Looping, result.Unanswered,
		}},
		{title: "Server", inDetail: true, metrics: []result.MetricName{
			result.ServerQueue, result.ServerKVUse, result.ServerPreemptions,
		}},
		{title: "Client", inDetail: true, metrics: []result.MetricName{
			result.Wall, result.HeldConcurrency, result.ClientCPU, result.ReadLag, result.SendLag, result.Connect,
		}},
	}
}

// has reports whether any cell has a value for any of the metrics.
func (s summary) has(names ...result.MetricName) bool {
	for _, round := range s.pooled {
		for _, name := range names {
			if _, ok := round.Values[name]; ok {
				return true
			}
		}
	}
	return false
}

func (s summary) singleRequest() bool { return len(s.Rounds) == 1 && s.Rounds[0].NRequests == 1 }

// figures returns the main table, and the groups that apply and have a value.
func (s summary) figures(o Options) document {
	if s.Kind == result.CheckRun {
		return document{s.mainTable(
			result.E2EP50, result.E2EP95, result.TTFTP50, result.ITLP50, result.PromptTokens, result.OutputTokens)}
	}
	d := document{s.mainTable(result.Throughput, result.Decode, result.TTFTP50, result.TTFTP95,
		result.ITLP50, result.ITLP95, result.GapP50, result.GapP95, result.GapP99)}
	for _, g := range s.groups() {
		if (g.relevant || o.Detail && g.inDetail) && s.has(g.metrics...) {
			t := metricTable(s.pooled, g.metrics, []column{{Title: "cell"}}, func(i int) []entry {
				return []entry{s.cellName(i)}
			})
			d = append(d, section{Title: g.title, Table: t})
		}
	}
	return d
}

func (s summary) mainTable(metrics ...result.MetricName) section {
	lead := []column{{Title: "cell"}, {Title: "ok", Numeric: true}}
	return section{Table: metricTable(s.pooled, metrics, lead, func(i int) []entry {
		ok, all := s.pooled[i].NOK, s.pooled[i].NRequests
		return []entry{s.cellName(i), {Text: fmt.Sprintf("%d/%d", ok, all), Tone: when(ok < all, bad)}}
	})}
}

// cellName names a check's cells by their questions, and other cells by what sets them apart.
func (s summary) cellName(i int) entry {
	cell := s.pooled[i].Cell
	return entry{Text: either(s.Kind == result.CheckRun, cell.Prompts, cell.Among(s.cells)), Tone: strong}
}

// metricTable has a row for each round: the lead columns, which fill gives by the round's index, then the metrics.
func metricTable(rounds []result.Round, names []result.MetricName, lead []column, fill func(int) []entry) table {
	metrics := each(names, metric)
	t := table{Columns: append(lead, each(metrics, metricColumn)...)}
	for i := range rounds {
		values := each(metrics, func(m result.Metric) entry { return entry{Text: measured(&rounds[i], m)} })
		t.add(append(fill(i), values...)...)
	}
	return t
}

func metricColumn(m result.Metric) column {
	return column{
		Title: strings.Replace(title(m), "end-to-end", "E2E", 1), Unit: unit(m), Numeric: true,
		Optional: m.Name == result.TTFTP95 || m.Name == result.ITLP95,
	}
}
