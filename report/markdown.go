package report

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
)

func writeMarkdown(w io.Writer, d document, _ Options) error {
	var blocks []string
	for _, s := range d.trimmed() {
		blocks = append(blocks, when(s.Heading != "", "### "+inert(s.Heading)), when(s.Title != "", "#### "+inert(s.Title)), markdownTable(s.Table))
		for _, l := range s.Lines {
			blocks = append(blocks, join(" ", when(l.Lead != "", "**"+inert(l.Lead)+":**"), inert(l.Text)))
		}
		// An indented block has no fence that a command could close.
		blocks = append(blocks, when(s.Command != "", "    "+Plain(s.Command)))
	}
	_, err := fmt.Fprintln(w, join("\n\n", blocks...))
	return err
}

func markdownTable(t table) string {
	if len(t.Rows) == 0 {
		return ""
	}
	rows := [][]string{
		each(t.Columns, func(c column) string { return inert(join(" ", c.Title, c.Unit)) }),
		each(t.Columns, func(c column) string { return "---" + when(c.Numeric, ":") }),
	}
	for _, row := range t.Rows {
		rows = append(rows, each(row, markdownEntry))
	}
	return strings.Join(each(rows, func(row []string) string { return "| " + strings.Join(row, " | ") + " |" }), "\n")
}

func markdownEntry(e entry) string {
	switch text := inert(e.Text); {
	case e.Bar != nil:
		// Ordinary spaces would collapse, and move the marks.
		return "`" + strings.ReplaceAll(e.Bar.String(), " ", "\u00a0") + "`"
	case text != "" && (e.Tone == bad || e.Tone == strong):
		return "**" + text + "**"
	default:
		return text
	}
}

// markup matches what could open formatting, HTML, mathematics, a link or a
// list. GitHub finds addresses and mentions even in escaped text, but not in code.
var markup = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("[\\w.+-]*(?:://|www\\.|@)[^\\s`|\\\\<>\\[\\]()]+|[\\\\`*_\\[\\]<>|~&#$]|^[-+=]\\s|^\\d+[.)]\\s")
})

// inert makes text read as itself in markdown.
func inert(text string) string {
	return markup().ReplaceAllStringFunc(strings.TrimSpace(Plain(text)), func(match string) string {
		switch last := len(match) - 1; {
		case last == 0:
			return `\` + match
		case match[last] == ' ':
			return match[:last-1] + `\` + match[last-1:]
		}
		return "`" + match + "`"
	})
}
