package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/pkg/twwidth"
	"github.com/olekukonko/tablewriter/tw"
)

const (
	gutter   = 2 // the room between columns, where there is enough
	colorEnd = "\x1b[0m"
)

type terminal struct {
	io.Writer
	Options
}

func writeTerminal(w io.Writer, d document, o Options) error {
	t := terminal{w, o}
	for i, s := range d.trimmed() {
		if i > 0 {
			fmt.Fprintln(t)
		}
		if heading := s.Heading + s.Title; heading != "" {
			t.line(line{Lead: heading, Tone: strong})
		}
		if err := t.table(s.Table); err != nil {
			return err
		}
		for _, l := range s.Lines {
			t.line(l)
		}
		if s.Command != "" {
			fmt.Fprintln(t, "$", Plain(s.Command))
		}
	}
	return nil
}

// paint colours each line of text apart, since a table may put other columns between them.
func (t terminal) paint(text string, emphasis tone) string {
	if !t.Color || emphasis == normal || text == "" {
		return text
	}
	color := "\x1b[" + map[tone]string{faint: "2", strong: "1", good: "32", bad: "1;31", warn: "33"}[emphasis] + "m"
	return color + strings.ReplaceAll(text, "\n", colorEnd+"\n"+color) + colorEnd
}

func (t terminal) line(l line) {
	lead := Plain(l.Lead) + when(l.Lead != "" && l.Text != "", ":")
	text := join(" ", lead, Plain(l.Text))
	if !l.Unbroken {
		text = wrap(text, t.Width, when(lead != "", "  "))
	}
	if rest, found := strings.CutPrefix(text, lead); found && lead != "" {
		fmt.Fprintln(t, t.paint(lead, l.Tone)+rest)
	} else {
		fmt.Fprintln(t, t.paint(text, l.Tone))
	}
}

// wrap fills each line with words, where tablewriter would even the lines out and cannot indent them.
// A word too long for a line stays whole, so that a path or a URL can still be copied.
func wrap(text string, width int, indent string) string {
	var lines []string
	for word := range strings.FieldsSeq(text) {
		if last := len(lines) - 1; last >= 0 && twwidth.Width(lines[last])+1+twwidth.Width(word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, when(last >= 0, indent)+word)
		}
	}
	return strings.Join(lines, "\n")
}

// table fits a table to the terminal. As far as needed, it drops optional columns, and then wraps prose, narrows the
// gutters or splits the table.
func (t terminal) table(whole table) error {
	for i, c := range slices.Backward(whole.Columns) {
		// Narrow gutters are a price worth paying for the bars, but not for one more figure.
		gap := either(c.Reach != 0, 1, gutter)
		if c.Optional && totalWidth(whole.widths(), gap) > t.Width {
			whole = whole.only(func(j int) bool { return j != i })
		}
	}
	widths := whole.widths()
	excess := totalWidth(widths, gutter) - t.Width
	if excess <= 0 || slices.ContainsFunc(whole.Columns, func(c column) bool { return c.Prose }) {
		whole.shrinkProse(widths, excess)
		return t.grid(whole, widths, gutter)
	}
	if totalWidth(widths, 1) <= t.Width || len(widths) <= 2 {
		return t.grid(whole, widths, 1)
	}
	// The columns that do not fit go below, beside the first one again.
	for from, to := 1, 2; from < len(widths); from, to = to, to+1 {
		for to < len(widths) && widths[0]+gutter+totalWidth(widths[from:to+1], gutter) <= t.Width {
			to++
		}
		fmt.Fprint(t, when(from > 1, "\n"))
		part := whole.only(func(i int) bool { return i == 0 || from <= i && i < to })
		if err := t.grid(part, part.widths(), gutter); err != nil {
			return err
		}
	}
	return nil
}

func totalWidth(widths []int, gap int) int {
	total := -gap
	for _, width := range widths {
		total += width + gap
	}
	return total
}

// shrinkProse takes up to excess from widths, always from the widest column of prose.
func (t table) shrinkProse(widths []int, excess int) {
	const narrowest = 16 // below this, wrapping reads worse than overflowing
	for range excess {
		widest := -1
		for i, c := range t.Columns {
			if c.Prose && widths[i] > narrowest && (widest < 0 || widths[i] > widths[widest]) {
				widest = i
			}
		}
		if widest >= 0 {
			widths[widest]--
		}
	}
}

func (t table) widths() []int {
	widths := make([]int, len(t.Columns))
	for _, row := range append(t.header(), t.Rows...) {
		for i, e := range row {
			widths[i] = max(widths[i], twwidth.Width(e.plain()))
		}
	}
	return widths
}

// header returns a row of titles and a row of units, unless empty. To keep a column of figures narrow, the last word
// of its title moves down if it is a percentile or the title is long.
func (t table) header() [][]entry {
	const longTitle = 13
	var titles, units []entry
	for _, c := range t.Columns {
		above, below := c.Title, c.Unit
		i := strings.LastIndexByte(above, ' ')
		if c.Numeric && i > 0 && (len(above) >= longTitle || strings.ContainsAny(above[i:], "0123456789")) {
			above, below = above[:i], join(" ", above[i+1:], below)
		}
		titles = append(titles, entry{Text: above, Tone: faint})
		units = append(units, entry{Text: below, Tone: faint})
	}
	blank := func(row []entry) bool { return !slices.ContainsFunc(row, entry.filled) }
	return slices.DeleteFunc([][]entry{titles, units}, blank)
}

func (e entry) plain() string {
	if e.Bar != nil {
		return e.Bar.String()
	}
	return Plain(e.Text)
}

// grid has tablewriter pad and align a table, whose prose it wraps to widths.
func (t terminal) grid(part table, widths []int, gap int) error {
	var out strings.Builder
	writer := tablewriter.NewTable(&out,
		tablewriter.WithRendition(tw.Rendition{
			Borders:  tw.BorderNone,
			Settings: tw.Settings{Separators: tw.SeparatorsNone, Lines: tw.LinesNone},
		}),
		tablewriter.WithPadding(tw.Padding{Right: strings.Repeat(" ", gap), Overwrite: true}),
		tablewriter.WithTrimSpace(tw.Off),
		tablewriter.WithRowAutoWrap(tw.WrapNone),
		tablewriter.WithRowAlignmentConfig(tw.CellAlignment{PerColumn: each(part.Columns, func(c column) tw.Align {
			return either(c.Numeric, tw.AlignRight, tw.AlignLeft)
		})}),
	)
	for _, row := range append(part.header(), part.Rows...) {
		texts := each(row, entry.plain)
		for i, e := range row {
			if part.Columns[i].Prose {
				texts[i] = wrap(texts[i], widths[i], "")
			}
			texts[i] = t.paint(texts[i], e.Tone)
		}
		if err := writer.Append(texts); err != nil {
			return err
		}
	}
	if err := writer.Render(); err != nil {
		return err
	}
	for row := range strings.Lines(out.String()) {
		// tablewriter pads the last column too, and repeats a colour's end after the padding.
		fmt.Fprintln(t, strings.TrimRight(strings.TrimSuffix(row, " "+colorEnd+"\n"), " \n"))
	}
	return nil
}
