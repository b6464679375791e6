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
	// gutter is the room between columns, where there is enough.
	gutter = 2
	// narrowestProse is the width below which wrapping reads worse than overflowing.
	narrowestProse = 16
	colorEnd       = "\x1b[0m"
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
		if len(s.Table.Rows) > 0 {
			if err := t.table(s.Table); err != nil {
				return err
			}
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

func (t terminal) paint(text string, emphasis tone) string {
	if !t.Color || emphasis == normal || text == "" {
		return text
	}
	code := map[tone]string{faint: "2", strong: "1", good: "32", bad: "1;31", warn: "33"}[emphasis]
	lines := each(strings.Split(text, "\n"), func(line string) string { return "\x1b[" + code + "m" + line + colorEnd })
	return strings.Join(lines, "\n")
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

// wrap breaks text between words. A word too long for a line stays whole, so
// that a path or a URL can still be copied.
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

// table makes whole fit the terminal, by the least harmful means that is enough.
func (t terminal) table(whole table) error {
	excess := func(part table, gap int) int {
		total := -gap
		for _, width := range part.widths() {
			total += width + gap
		}
		return total - t.Width
	}
	for i, c := range slices.Backward(whole.Columns) {
		// Bars are worth a tighter table; a further figure is not.
		if c.Optional && excess(whole, gutter) > 0 && (c.Reach == 0 || excess(whole, 1) > 0) {
			whole = whole.only(func(j int) bool { return j != i })
		}
	}
	widths, over := whole.widths(), excess(whole, gutter)
	switch {
	case over <= 0 || whole.shrinkProse(widths, over):
		return t.grid(whole, widths, gutter)
	case excess(whole, 1) <= 0 || len(whole.Columns) <= 2:
		return t.grid(whole, widths, 1)
	}
	// The columns that do not fit go below, beside the first one again.
	for from := 1; ; fmt.Fprintln(t) {
		to, used := from+1, widths[0]+gutter+widths[from]
		for ; to < len(widths) && used+gutter+widths[to] <= t.Width; to++ {
			used += gutter + widths[to]
		}
		part := whole.only(func(i int) bool { return i == 0 || i >= from && i < to })
		if err := t.grid(part, part.widths(), gutter); err != nil || to == len(widths) {
			return err
		}
		from = to
	}
}

// shrinkProse takes up to excess from the widest prose columns, and reports whether there are any.
func (t table) shrinkProse(widths []int, excess int) bool {
	for ; excess > 0; excess-- {
		widest := -1
		for i, c := range t.Columns {
			if c.Prose && widths[i] > narrowestProse && (widest < 0 || widths[i] > widths[widest]) {
				widest = i
			}
		}
		if widest >= 0 {
			widths[widest]--
		}
	}
	return slices.ContainsFunc(t.Columns, func(c column) bool { return c.Prose })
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

// header puts units on a row of their own, after a title's last word if that is
// a percentile or the title is long.
func (t table) header() [][]entry {
	const longTitle = 13
	var titles, units []entry
	for _, c := range t.Columns {
		above, below := c.Title, c.Unit
		i := strings.LastIndexByte(above, ' ')
		if c.Numeric && i > 0 && (len(above) >= longTitle || strings.ContainsAny(above[i:], "0123456789")) {
			above, below = above[:i], join(" ", above[i+1:], below)
		}
		titles, units = append(titles, entry{Text: above, Tone: faint}), append(units, entry{Text: below, Tone: faint})
	}
	return slices.DeleteFunc([][]entry{titles, units}, func(row []entry) bool {
		return !slices.ContainsFunc(row, func(e entry) bool { return !e.empty() })
	})
}

func (e entry) plain() string {
	if e.Bar != nil {
		return e.Bar.String()
	}
	return Plain(e.Text)
}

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
			if c.Numeric {
				return tw.AlignRight
			}
			return tw.AlignLeft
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
