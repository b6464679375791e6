package report

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"screen/internal/lists"
	"screen/result"
)

// ownTool is the Tool of a run that was not imported.
const ownTool = "screen"

// A summary is a run with its rounds pooled, one to a cell. Its methods make the sections of the run's report.
type summary struct {
	*result.Run
	pooled []result.Round
	// cells includes the skipped ones, so that a cell's name shows a length in which only they differ.
	cells []result.Cell
}

func summarize(run *result.Run) summary {
	skipped := each(run.Skipped, func(s result.Skip) result.Cell { return s.Cell })
	return summary{run, run.Summary(), lists.AppendNew(run.Measured(), slices.Concat(run.Cells, skipped)...)}
}

func runsDocument(runs []*result.Run, o Options) document {
	var d document
	for _, run := range runs {
		s := summarize(run)
		d = slices.Concat(d, document{s.heading(headline(run, o))}, s.figures(o))
		if o.Detail {
			d = append(d, s.gapHistogram(), s.provenance())
		}
		d = append(d, s.outcome()...)
	}
	return d
}

// outcome is what comes last, where it is seen first in a terminal.
func (s summary) outcome() document {
	return document{s.checks(), s.search(), {Lines: s.remarks()}}
}

// model names the model, or only its file if the server gives a whole path.
func model(run *result.Run) string {
	name := cmp.Or(run.Server.Model, run.Config.Model)
	if strings.HasPrefix(name, "/") {
		return path.Base(name)
	}
	return name
}

// subject says what was measured.
func subject(run *result.Run) string {
	frontend := when(run.Server.Frontend != "", "("+run.Server.Frontend+")")
	server := join(" ", run.Server.Kind, run.Server.Version, frontend)
	if run.Server.Kind == result.Simulator {
		server = "SIMULATED server"
	}
	if run.Tool == ownTool || run.Tool == "" {
		return join(" · ", server, model(run))
	}
	// Other tools seldom label a run, so its file tells it apart.
	return join(" · ", server, model(run), join(" ", when(run.File != "", filepath.Base(run.File)), "by", run.Tool))
}

func headline(run *result.Run, o Options) string {
	shard := ""
	if s := run.Shard; s != nil && s.Count > 1 {
		shard = fmt.Sprintf("only shard %d/%d", s.Index, s.Count)
	}
	return join(" · ", run.Label, shard, subject(run), age(run.Time, o.Now))
}

func (s summary) heading(text string) section {
	return section{Heading: text, Lines: []line{{Text: s.workload(), Tone: faint}}}
}

// workload names what the cells have in common, which their names leave out.
func (s summary) workload() string {
	if len(s.pooled) == 0 {
		return "no rounds"
	}
	first := s.pooled[0].Cell
	varying := strings.Fields(first.Among(s.cells))
	varies := func(part string) bool { return slices.Contains(varying, part) }
	common := join(" ", slices.DeleteFunc(strings.Fields(first.String()), varies)...)
	rounds := span(each(s.pooled, func(r result.Round) int { return len(s.RoundsOf(r.Cell)) }))
	api := when(s.Config.API != "", s.Config.API+" API")
	return join(" · ", api, common, rounds+" round"+when(rounds != "1", "s")+" a cell")
}

func (s summary) checks() section {
	t := table{Columns: []column{{Title: "check"}, {Title: "outcome"}, {Title: "detail", Prose: true}}}
	tones := map[result.Outcome]tone{result.CheckPassed: good, result.CheckFailed: bad, result.CheckSkipped: faint}
	for _, check := range s.Checks {
		outcome := entry{Text: string(check.Outcome), Tone: tones[check.Outcome]}
		t.add(entry{Text: check.Name}, outcome, entry{Text: check.Detail})
	}
	return section{Table: t}
}

func (s summary) search() section {
	if s.Search == nil {
		return section{}
	}
	shown := []result.MetricName{result.Attainment, result.Goodput, result.TTFTP99, result.ITLP99, result.E2EP99}
	lead := []column{{Title: "try", Numeric: true}, {Title: "load"}, {Title: "SLO"}}
	t := metricTable(s.Rounds, shown, lead, func(i int) []entry {
		r := &s.Rounds[i]
		return append(entries(strconv.Itoa(i+1), r.Cell.Among(s.cells)), sloOutcome(r, s.Search.Attainment))
	})
	goal := fmt.Sprintf("the SLO for %s%% of requests", figure(metric(result.Attainment), s.Search.Attainment))
	edge := line{Lead: "edge", Text: "no load that was tried meets " + goal, Tone: bad}
	if highest := s.Search.Highest; highest != nil {
		beyond := "no higher load was tried"
		if s.Search.Missed != nil {
			beyond = s.Search.Missed.Load.String() + " misses it"
		}
		edge.Text, edge.Tone = fmt.Sprintf("%s meets %s; %s", highest.Load, goal, beyond), good
	}
	return section{Title: "Search", Table: t, Lines: []line{edge}}
}

func sloOutcome(r *result.Round, attainment float64) entry {
	switch {
	case r.Starved != "":
		return entry{Text: "starved", Tone: faint}
	case r.Overloaded:
		return entry{Text: "overloaded", Tone: warn}
	case r.Values[result.Attainment] < attainment:
		return entry{Text: "missed", Tone: warn}
	}
	return entry{Text: "met", Tone: good}
}

func (s summary) provenance() section {
	t := table{Columns: []column{{}, {Prose: true}}}
	fact := func(name string, parts ...string) {
		if text := join(", ", parts...); text != "" {
			t.add(entry{Text: name, Tone: faint}, entry{Text: text})
		}
	}
	amount := func(n int, noun string) string { return when(n > 0, count(n, noun)) }
	fact("run", s.ID, timestamp(s.Time))
	fact("server", s.Config.BaseURL, amount(s.Server.Workers, "worker"), amount(s.Server.Context, "context token"),
		amount(s.Server.Slots, "slot"), amount(s.Server.KVTokens, "KV token"))
	fact("model", cmp.Or(s.Server.Model, s.Config.Model))
	fact("launched by", s.Config.Serve)
	fact("extra body", string(s.Config.ExtraBody))
	fact("workload", s.Fingerprint, when(s.Config.Data != "", "data "+s.Config.Data))
	fact("host", s.Host.Name, s.Host.OS, amount(s.Host.CPUs, "CPU"), join(", ", s.Host.GPUs...))
	fact("git", s.Git.Commit, s.Git.Branch, when(s.Git.Dirty, "with uncommitted changes"))
	fact("tool", join(" ", s.Tool, s.Version), when(s.Clock != "", s.Clock+" timestamps"))
	for _, pin := range s.Pins {
		fact("pinned", pin.Path, "SHA-256 "+pin.SHA256)
	}
	fact("attached", slices.Sorted(maps.Keys(s.Attachments))...)
	return section{Title: "Provenance", Table: t, Command: s.Command}
}
