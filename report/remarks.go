package report

import (
	"fmt"
	"slices"

	"screen/internal/lists"
	"screen/result"
)

func note(text string) line { return line{Lead: "note", Text: text, Tone: faint} }

// remarks is all that a reader must know beside the figures, with warnings before notes.
func (s summary) remarks() []line {
	skips := each(s.Skipped, func(skip result.Skip) line {
		return line{Lead: "skipped", Text: skip.Cell.Among(s.cells) + ": " + skip.Reason, Tone: warn}
	})
	warnings, notes := s.cellRemarks()
	lines := lists.AppendNew(slices.Concat(skips, warnings, notes), each(s.Notes, note)...)
	if s.singleRequest() && s.has(result.E2EP50) {
		values := s.Rounds[0].Values
		seconds := values[result.E2EP50] / 1000
		text := fmt.Sprintf("%s s, %s output tok/s", number(seconds), number(values[result.OutputTokens]/seconds))
		lines = append(lines, line{Lead: "end to end", Text: text})
	}
	for i, launch := range s.Launches {
		memory := when(launch.PeakMemoryMB != nil, "peak memory "+number(orZero(launch.PeakMemoryMB))+" MB")
		text := join(", ", "ready in "+number(launch.StartupS)+" s", memory, when(launch.Log != "", "log "+launch.Log))
		lead := "launch" + when(len(s.Launches) > 1, fmt.Sprint(" ", i+1))
		lines = append(lines, line{Lead: lead, Text: text, Tone: faint})
	}
	if s.Status != result.Complete {
		text := join("; ", s.Error, count(len(s.Rounds), "round")+" finished")
		lines = append(lines, line{Lead: string(s.Status), Text: text, Tone: bad})
	}
	return lines
}

// cellRemarks gives each remark once. One that does not hold for every cell names the cells for which it does.
func (s summary) cellRemarks() (warnings, notes []line) {
	var lines []line
	cells := map[line][]string{}
	for _, pooled := range s.pooled {
		for _, l := range remarksOn(s.RoundsOf(pooled.Cell)) {
			lines = lists.AppendNew(lines, l)
			cells[l] = lists.AppendNew(cells[l], pooled.Cell.Among(s.cells))
		}
	}
	for _, l := range lines {
		if len(cells[l]) < len(s.pooled) {
			l.Text = join(", ", cells[l]...) + ": " + l.Text
		}
		if l.Tone == faint {
			notes = append(notes, l)
		} else {
			warnings = append(warnings, l)
		}
	}
	return warnings, notes
}

// remarksOn covers all rounds of a cell, also the starved ones that its figures leave out.
func remarksOn(rounds []result.Round) (lines []line) {
	const shownErrors = 3
	all := result.Pool(rounds)
	starved := len(rounds) - len(result.Sound(rounds))
	warnIf := func(holds bool, lead, text string) {
		if holds {
			lines = append(lines, line{Lead: lead, Text: text, Tone: warn})
		}
	}
	warnIf(starved == len(rounds), "starved",
		"the client was the limit, so the figures are not the server's: "+all.Starved)
	warnIf(starved > 0 && starved < len(rounds), "starved",
		fmt.Sprintf("%d of %d rounds left out: %s", starved, len(rounds), all.Starved))
	warnIf(all.Buffered, "buffered", "chunks were held back on the way, so TTFT and gaps are not the server's; "+
		"bypass the proxy or turn its buffering off")
	warnIf(all.Overloaded, "overloaded",
		"the server fell ever further behind the arrivals, so latency grows with the length of the round")
	warnIf(all.LateS > 0, "late", "a round began "+number(all.LateS)+" s after its place in the timetable")
	messages := lists.AppendNew(nil, all.Errors...)
	for _, message := range messages[:min(len(messages), shownErrors)] {
		lines = append(lines, line{Lead: "error", Text: message, Tone: bad})
	}
	notes := nonEmpty(
		when(all.Tally.Short > 0, count(all.Tally.Short, "request")+" delivered fewer tokens than asked"),
		when(all.Tally.Uncounted > 0, "the server gave no token counts, so chunks were counted as tokens"),
		when(all.Tally.Unsent > 0, count(all.Tally.Unsent, "arrival")+" still waited in the client when time ran out"),
	)
	return append(lines, each(append(notes, all.Notes...), note)...)
}
