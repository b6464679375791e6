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
		blocks = append(blocks, when(s.Heading != "", "### "+inert(s.Heading)),
			when(s.Title != "", "#### "+inert(s.Title)), markdownTable(s.Table))
		for _, l := range s.Lines {
			blocks = append(blocks, join(" ", when(l.Lead != "", "**"+inert(l.Lead)+":**"), inert(l.Text)))
		}
		// An indented block has no fence that a command could close.
		blocks = append(blocks, when(s.Command != "", "    "+Plain(s.Command)))
	}
	_, err := fmt.Fprintln(w, join("\n\n", blocks...))
	return err
}

// markdownTable does not use tablewriter's markdown, which pads every entry to the width of its column.
func markdownTable(t table) string {
	row := func(texts []string) string { return "| " + strings.Join(texts, " | ") + " |" }
	rows := []string{
		row(each(t.Columns, func(c column) string { return inert(join(" ", c.Title, c.Unit)) })),
		row(each(t.Columns, func(c column) string { return "---" + when(c.Numeric, ":") })),
	}
	for _, fields := range t.Rows {
		rows = append(rows, row(each(fields, markdownEntry)))
	}
	return when(len(t.Rows) > 0, strings.Join(rows, "\n"))
}

func markdownEntry(e entry) string {
	if e.Bar != nil {
		// Ordinary spaces would collapse, and move the marks.
		return "`" + strings.ReplaceAll(e.Bar.String(), " ", "\u00a0") + "`"
	}
	text := inert(e.Text)
	bold := when(text != "" && (e.Tone == bad || e.Tone == strong), "**")
	return bold + text + bold
}

// markup matches text that markdown would not show as it is.
var markup = sync.OnceValue(func() *regexp.Regexp {
	const (
		address    = "[\\w.+-]*(?:://|www\\.|@)[^\\s`|\\\\<>\\[\\]()]+"
		special    = "[\\\\`*_\\[\\]<>|~&#$]" // opens formatting, HTML, mathematics or a link
		listMarker = `^[-+=]\s|^\d+[.)]\s`
	)
	return regexp.MustCompile(address + "|" + special + "|" + listMarker)
})

// inert escapes text so that markdown shows it as it is.
func inert(text string) string {
	return markup().ReplaceAllStringFunc(strings.TrimSpace(Plain(text)), func(match string) string {
		switch last := len(match) - 1; {
		case last == 0: // a special character
			return `\` + match
		case match[last] == ' ': // a list marker
			return match[:last-1] + `\` + match[last-1:]
		}
		return "`" + match + "`" // GitHub links addresses and mentions even in escaped text, but not in code.
	})
}
