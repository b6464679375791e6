package report

import (
	"embed"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/tsenart/vegeta/v12/lib/plot"

	"screen/internal/lists"
	"screen/result"
)

//go:embed page
var pageFiles embed.FS

// A page is what the template shows, from top to bottom.
type page struct {
	Title   string
	Verdict *line
	Sets    []runSet
	Lead    document
	Charts  charts
	Rest    document
	Folded  []fold
}

// A fold is a part of the page that opens on a click.
type fold struct {
	Summary string
	Body    document
}

// A runSet is what the charts draw in one colour: a run, or all runs of A or of B.
type runSet struct {
	summary
	Name, Subject, When string
}

func newRunSet(letter string, runs ...*result.Run) runSet {
	all := *runs[0]
	all.Rounds = slices.Concat(each(runs, func(run *result.Run) []result.Round { return run.Rounds })...)
	return runSet{
		summary: summarize(&all), Subject: subject(&all),
		Name: Plain(lettered(letter, join(", ", lists.AppendNew(nil, labels(runs)...)...))),
		When: join(" · ", timestamp(all.Time), when(len(runs) > 1, count(len(runs), "run"))),
	}
}

func labels(runs []*result.Run) []string {
	return each(runs, func(run *result.Run) string { return run.Label })
}

// lettered puts the letter of a side before a label, unless the label is that letter.
func lettered(letter, label string) string { return join(" · ", letter, when(label != letter, label)) }

// pooledAs makes the charts draw the same pooled rounds as the comparison's table.
func (s runSet) pooledAs(compared []result.Round) runSet {
	for _, round := range compared {
		i := slices.IndexFunc(s.pooled, func(r result.Round) bool { return r.Cell == round.Cell })
		if i >= 0 && round.NOK > 0 {
			s.pooled[i] = round
		}
	}
	return s
}

func writeRunsPage(w io.Writer, runs []*result.Run, _ Options) error {
	p := page{Title: join(", ", labels(runs)...), Rest: reproduction(runs)}
	for _, run := range runs {
		s := newRunSet("", run)
		heading := s.heading(when(len(runs) > 1, run.Label))
		p.Sets = append(p.Sets, s)
		p.Lead = slices.Concat(p.Lead, document{heading}, s.figures(Options{}), s.outcome())
		p.Folded = append(p.Folded, s.details(""))
	}
	return p.write(w)
}

func writeDiffPage(w io.Writer, d diff, o Options) error {
	const barKey = "A dot is the change and its line the interval; the shade starts at the margin. "
	closing, changes, setup := d.closing(), d.changes(o), d.setup()
	changes.Title, setup.Title = "What changed from A to B", "What differed in the set-up"
	for i := range changes.Lines {
		changes.Lines[i].Text = barKey + changes.Lines[i].Text
	}
	p := page{Verdict: &closing, Lead: document{changes, d.notes()}}
	p.Rest = append(document{setup}, reproduction(slices.Concat(d.a, d.b))...)
	if !o.Detail && len(d.Rows) > 0 {
		p.Folded = []fold{{"Every metric", document{d.changes(Options{Detail: true})}}}
	}
	for i, runs := range [][]*result.Run{d.a, d.b} {
		if len(runs) > 0 {
			p.Sets = append(p.Sets, newRunSet(letters[i], runs...).pooledAs(d.Pooled[i]))
		}
		for _, run := range runs {
			p.Folded = append(p.Folded, summarize(run).details(letters[i]))
		}
	}
	p.Title = closing.Lead + ": " + join(" against ", each(p.Sets, func(s runSet) string { return s.Name })...)
	return p.write(w)
}

func (s summary) details(letter string) fold {
	body := slices.Concat(s.figures(Options{Detail: true}), s.outcome(), document{s.provenance()})
	return fold{"All figures of " + lettered(letter, s.Label), body}
}

// reproduction lists the commands that made the runs.
func reproduction(runs []*result.Run) document {
	var d document
	for _, command := range lists.AppendNew(nil, each(runs, func(run *result.Run) string { return run.Command })...) {
		if command != "" {
			d = append(d, section{Title: when(len(d) == 0, "To measure again"), Command: command})
		}
	}
	return d
}

func (p page) write(w io.Writer) error {
	p.Charts = newCharts(p.Sets)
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
