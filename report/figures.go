package report

import (
	"fmt"
	"slices"
	"strings"

	"screen/result"
)

// A group is a set of metrics that read well side by side.
type group struct {
	title   string
	metrics []result.MetricName
	// worth, if set, says when the group belongs in a short report.
	worth func(sweep) bool
	// detail puts it in every detailed one.
	detail bool
}

// optionalMetrics give way in a narrow terminal.
var optionalMetrics = []result.MetricName{result.TTFTP95, result.ITLP95}

var (
	overview = []result.MetricName{
		result.Throughput, result.Decode, result.TTFTP50, result.TTFTP95, result.ITLP50, result.ITLP95, result.GapP50, result.GapP95, result.GapP99,
	}
	timedCases = []result.MetricName{result.E2EP50, result.E2EP95, result.TTFTP50, result.ITLP50, result.PromptTokens, result.OutputTokens}
)

var groups = []group{
	{"Prefill and decode", []result.MetricName{
		result.PromptTokens, result.OutputTokens, result.Prefill, result.ServerPrefill, result.Decode, result.ServerDecode, result.E2EP50,
	}, sweep.studiesDepth, true},
	{"Batches", []result.MetricName{
		result.BatchLatency, result.LastTTFT, result.BatchInput, result.BatchOutput, result.BatchOverall, result.ServerLastGen,
	}, has(result.BatchLatency), false},
	{"Cost", []result.MetricName{result.InputCost, result.OutputCost}, has(result.InputCost, result.OutputCost), false},
	{"Speculation", []result.MetricName{
		result.AcceptLength, result.AcceptRate, result.ServerAcceptBefore, result.ServerAcceptAfter, result.TokensPerChunk,
	}, has(result.AcceptLength, result.AcceptRate, result.ServerAcceptAfter), false},
	{"Prefix cache", []result.MetricName{result.CacheHitRate, result.ServerPromptTokens, result.ServerCachedTokens}, sweep.usesCache, true},
	{"Traffic", []result.MetricName{
		result.AchievedRate, result.RequestRate, result.SteadyThroughput, result.Goodput, result.Attainment, result.TTFTP99, result.ITLP99, result.E2EP95, result.E2EP99,
	}, sweep.hasTraffic, true},
	{"Means and extremes", []result.MetricName{
		result.TTFTMean, result.ITLMean, result.E2EMean, result.TTFTMax, result.GapMax, result.E2EMax,
		result.Collapsed, result.Looping, result.Unanswered,
	}, nil, true},
	{"Server", []result.MetricName{result.ServerQueue, result.ServerKVUse, result.ServerPreemptions}, nil, true},
	{"Client", []result.MetricName{result.Wall, result.HeldConcurrency, result.ClientCPU, result.ReadLag, result.SendLag, result.Connect}, nil, true},
}

func has(names ...result.MetricName) func(sweep) bool {
	return func(s sweep) bool {
		return slices.ContainsFunc(s.pooled, func(r result.Round) bool {
			return slices.ContainsFunc(names, func(name result.MetricName) bool { _, ok := r.Values[name]; return ok })
		})
	}
}

func (s sweep) depthVaries() bool {
	return slices.ContainsFunc(s.all, func(c result.Cell) bool { return c.Input != s.all[0].Input })
}

func (s sweep) singleRequest() bool { return len(s.Rounds) == 1 && s.Rounds[0].NRequests == 1 }

func (s sweep) studiesDepth() bool {
	return !has(result.BatchLatency)(s) && (s.depthVaries() || s.Config.API == "llama" || s.singleRequest())
}

// isTrace reports whether a trace set the load, which leaves the cell with none.
func isTrace(c result.Cell) bool {
	return int(c.Load.LevelOf(result.ClosedLoop)) == 0 && c.Load.LevelOf(result.OpenLoop) == 0 && int(c.Load.LevelOf(result.Batched)) == 0
}

func (s sweep) usesCache() bool {
	return s.Config.UsesCache()
}

func (s sweep) hasTraffic() bool {
	paced := slices.ContainsFunc(s.all, func(c result.Cell) bool { return c.Load.LevelOf(result.OpenLoop) > 0 || isTrace(c) })
	return s.Search == nil && (paced || s.Config.DurationS > 0 || has(result.Attainment)(s))
}

// timesCases reports whether the cells are the cases of a check, not a sweep's.
func (s sweep) timesCases() bool {
	return slices.ContainsFunc(s.Checks, func(check result.Check) bool {
		return slices.ContainsFunc(s.all, func(c result.Cell) bool { return c.Prompts == check.Name })
	})
}

// figures returns the main table, and the further ones that have something to say.
func (s sweep) figures(o Options) document {
	if s.timesCases() {
		return document{{Table: s.counted(timedCases)}}
	}
	d := document{{Table: s.counted(overview)}}
	for _, g := range groups {
		if (o.Detail && g.detail || g.worth != nil && g.worth(s)) && has(g.metrics...)(s) {
			d = append(d, section{Title: g.title, Table: s.tabulate(g.metrics)})
		}
	}
	return d
}

func (s sweep) tabulate(names []result.MetricName) table {
	metrics := each(names, metric)
	t := table{Columns: append([]column{{Title: "cell"}}, each(metrics, metricColumn)...)}
	for _, round := range s.pooled {
		name := round.Cell.Among(s.all)
		if s.timesCases() {
			name = round.Cell.Prompts
		}
		t.add(append([]entry{{Text: name, Tone: strong}}, values(&round, metrics)...)...)
	}
	return t
}

// counted is tabulate with each cell's successes after its name.
func (s sweep) counted(names []result.MetricName) table {
	t := s.tabulate(names)
	t.Columns = slices.Insert(t.Columns, 1, column{Title: "ok", Numeric: true})
	for i, round := range s.pooled {
		ok := entry{Text: fmt.Sprintf("%d/%d", round.NOK, round.NRequests)}
		if round.NOK < round.NRequests {
			ok.Tone = bad
		}
		t.Rows[i] = slices.Insert(t.Rows[i], 1, ok)
	}
	return t
}

func metricColumn(m result.Metric) column {
	return column{Title: strings.Replace(title(m), "end-to-end", "E2E", 1), Unit: unit(m), Numeric: true, Optional: slices.Contains(optionalMetrics, m.Name)}
}

func values(r *result.Round, metrics []result.Metric) []entry {
	return each(metrics, func(m result.Metric) entry { return entry{Text: measured(r, m)} })
}
