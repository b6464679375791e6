package report

import (
	"embed"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/tsenart/vegeta/v12/lib/plot"

	"screen/result"
)

//go:embed page
var pageFiles embed.FS

// A page is what the template shows, from top to bottom.
type page struct {
	Title   string
	Verdict *line
	Sides   []side
	Lead    document
	Charts  charts
	Rest    document
	// Folded parts open on a click.
	Folded []fold
}

type fold struct {
	Summary string
	Body    document
}

// A side is what the charts draw in one colour: a run, or all runs of A or of B.
type side struct {
	sweep
	Name, Subject, When string
}

func newSide(letter string, runs []*result.Run) side {
	all := *runs[0]
	all.Rounds = slices.Concat(each(runs, func(run *result.Run) []result.Round { return run.Rounds })...)
	labels := appendNew(nil, each(runs, func(run *result.Run) string { return run.Label })...)
	return side{
		sweep: newSweep(&all), Name: Plain(join(" · ", appendNew([]string{letter}, join(", ", labels...))...)),
		Subject: subject(&all), When: join(" · ", timestamp(all.Time), when(len(runs) > 1, count(len(runs), "run"))),
	}
}

// pooledAs makes the charts draw the very rounds that a comparison's table rests on.
func (s side) pooledAs(compared []result.Round) side {
	for _, round := range compared {
		i := slices.IndexFunc(s.pooled, func(r result.Round) bool { return r.Cell == round.Cell })
		if i >= 0 && round.NOK > 0 {
			s.pooled[i] = round
		}
	}
	return s
}

func writeRunsPage(w io.Writer, runs []*result.Run, o Options) error {
	p := page{Title: join(", ", each(runs, func(run *result.Run) string { return run.Label })...)}
	for _, run := range runs {
		s := newSweep(run)
		p.Sides = append(p.Sides, newSide("", []*result.Run{run}))
		heading := document{{Heading: when(len(runs) > 1, run.Label), Lines: []line{{Text: s.workload(), Tone: faint}}}}
		p.Lead = slices.Concat(p.Lead, heading, s.figures(Options{}), s.outcome())
		p.Folded = append(p.Folded, details("", run, o))
	}
	p.Rest = reproduction(runs)
	return p.write(w)
}

func writeDiffPage(w io.Writer, d diff, o Options) error {
	closing, changes, setup := d.closing(), d.changes(o), d.setup()
	changes.Title, setup.Title = "What changed from A to B", "What differed in the set-up"
	for i := range changes.Lines {
		changes.Lines[i].Text = "A dot is the change and its line the interval; the shade starts at the margin. " + changes.Lines[i].Text
	}
	p := page{Verdict: &closing, Lead: document{changes, d.notes()}, Rest: append(document{setup}, reproduction(slices.Concat(d.a, d.b))...)}
	if !o.Detail && len(d.Rows) > 0 {
		p.Folded = []fold{{"Every metric", document{d.changes(Options{Detail: true})}}}
	}
	for i, runs := range [][]*result.Run{d.a, d.b} {
		letter := letters[i]
		if len(runs) > 0 {
			p.Sides = append(p.Sides, newSide(letter, runs).pooledAs(d.Pooled[i]))
		}
		for _, run := range runs {
			p.Folded = append(p.Folded, details(letter, run, o))
		}
	}
	p.Title = closing.Lead + ": " + join(" against ", each(p.Sides, func(s side) string { return s.Name })...)
	return p.write(w)
}

func details(letter string, run *result.Run, o Options) fold {
	s := newSweep(run)
	o.Detail = true
	return fold{"All figures of " + join(" · ", appendNew([]string{letter}, run.Label)...), slices.Concat(s.figures(o), s.outcome(), document{s.provenance()})}
}

func reproduction(runs []*result.Run) document {
	var d document
	for _, command := range appendNew(nil, each(runs, func(run *result.Run) string { return run.Command })...) {
		if command != "" {
			d = append(d, section{Title: when(len(d) == 0, "To measure again"), Command: command})
		}
	}
	return d
}

func (p page) write(w io.Writer) error {
	p.Charts = newCharts(p.Sides)
	layout, err := template.New("page.html").Funcs(template.FuncMap{
		"plain":   Plain,
		"lower":   strings.ToLower,
		"trimmed": document.trimmed,
		"script":  asset[template.JS],
		"style":   asset[template.CSS],
	}).ParseFS(pageFiles, "page/page.html")
	if err != nil {
		return err
	}
	return layout.Execute(w, p)
}

// asset returns one of the page's own files, or one of uPlot's, which vegeta carries.
func asset[Trusted template.JS | template.CSS](name string) (Trusted, error) {
	if own, err := pageFiles.ReadFile("page/" + name); err == nil {
		return Trusted(own), nil
	}
	file, err := plot.Assets.Open(name)
	if err != nil {
		return "", fmt.Errorf("this build lacks the chart library; build it without the dev tag: %w", err)
	}
	defer file.Close()
	text, err := io.ReadAll(file)
	return Trusted(text), err
}
