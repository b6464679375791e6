package report

import (
	"fmt"

	"screen/result"
)

// shownErrors is how many different error messages are shown for a cell.
const shownErrors = 3

func note(text string) line { return line{Lead: "note", Text: text, Tone: faint} }

// remarks is all that a reader must know beside the figures.
func (s sweep) remarks() []line {
	lines := each(s.Skipped, func(skip result.Skip) line {
		return line{Lead: "skipped", Text: skip.Cell.Among(s.all) + ": " + skip.Reason, Tone: warn}
	})
	var notes []line
	for _, l := range s.cellRemarks() {
		if l.Tone == faint {
			notes = append(notes, l)
		} else {
			lines = append(lines, l)
		}
	}
	lines = appendNew(append(lines, notes...), each(s.Notes, note)...)
	if s.singleRequest() && has(result.E2EP50)(s) {
		values := s.Rounds[0].Values
		seconds := values[result.E2EP50] / 1000
		lines = append(lines, line{Lead: "end to end", Text: fmt.Sprintf("%s s, %s output tok/s", number(seconds), number(values[result.OutputTokens]/seconds))})
	}
	for i, launch := range s.Launches {
		memory := when(launch.PeakMemoryMB != nil, "peak memory "+number(orZero(launch.PeakMemoryMB))+" MB")
		lines = append(lines, line{
			Lead: "launch" + when(len(s.Launches) > 1, fmt.Sprint(" ", i+1)), Tone: faint,
			Text: join(", ", "ready in "+number(launch.StartupS)+" s", memory, when(launch.Log != "", "log "+launch.Log)),
		})
	}
	if s.Status != result.Complete {
		lines = append(lines, line{Lead: string(s.Status), Text: join("; ", s.Error, count(len(s.Rounds), "round")+" finished"), Tone: bad})
	}
	return lines
}

// cellRemarks says each thing once, after the cells of which it is true unless that is all.
func (s sweep) cellRemarks() []line {
	var lines []line
	cells := map[line][]string{}
	for _, pooled := range s.pooled {
		for _, l := range remarksOn(s.RoundsOf(pooled.Cell)) {
			lines = appendNew(lines, l)
			cells[l] = appendNew(cells[l], pooled.Cell.Among(s.all))
		}
	}
	for i, l := range lines {
		if len(cells[l]) < len(s.pooled) {
			lines[i].Text = join(", ", cells[l]...) + ": " + l.Text
		}
	}
	return lines
}

// remarksOn covers all rounds of a cell, also the starved ones that its figures leave out.
func remarksOn(rounds []result.Round) []line {
	all := result.Pool(rounds)
	starved := len(rounds) - len(result.Sound(rounds))
	var lines []line
	remark := func(holds bool, lead string, tone tone, text string) {
		if holds {
			lines = append(lines, line{Lead: lead, Text: text, Tone: tone})
		}
	}
	remark(starved == len(rounds), "starved", warn, "the client was the limit, so the figures are not the server's: "+all.Starved)
	remark(starved > 0 && starved < len(rounds), "starved", warn, fmt.Sprintf("%d of %d rounds left out: %s", starved, len(rounds), all.Starved))
	remark(all.Buffered, "buffered", warn, "chunks were held back on the way, so TTFT and gaps are not the server's; bypass the proxy or turn its buffering off")
	remark(all.Overloaded, "overloaded", warn, "the server fell ever further behind the arrivals, so latency grows with the length of the round")
	remark(all.LateS > 0, "late", warn, "a round began "+number(all.LateS)+" s after its place in the timetable")
	messages := appendNew(nil, all.Errors...)
	for _, message := range messages[:min(len(messages), shownErrors)] {
		remark(true, "error", bad, message)
	}
	remark(all.Tally.Short > 0, "note", faint, count(all.Tally.Short, "request")+" delivered fewer tokens than asked")
	remark(all.Tally.Uncounted > 0, "note", faint, "the server gave no token counts, so chunks were counted as tokens")
	remark(all.Tally.Unsent > 0, "note", faint, count(all.Tally.Unsent, "arrival")+" still waited in the client when time ran out")
	return append(lines, each(all.Notes, note)...)
}
