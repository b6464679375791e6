package verdict

import (
	"fmt"

	"screen/result"
)

// notes says what a reader should know beside the verdict.
func (s *study) notes() []string {
	var notes []string
	if len(s.unlike) > 0 {
		notes = append(notes, "compared by force: "+listOf(s.unlike, Difference.phrase))
	}
	if len(s.onlyA) > 0 && s.opts.Force {
		notes = append(notes, "only in A, so not compared: "+s.names(s.onlyA))
	}
	if len(s.onlyB) > 0 {
		notes = append(notes, "only in B, so not compared: "+s.names(s.onlyB))
	}
	for _, skip := range s.a[0].Skipped {
		if _, both := s.b.skipOf(skip.Cell); both {
			notes = append(notes, s.name(skip.Cell)+" was skipped on both sides"+because(skip.Reason))
		}
	}
	for _, c := range s.cells {
		for _, note := range s.cellNotes(c) {
			notes = append(notes, s.name(c.Cell)+": "+note)
		}
	}
	if s.interleaved() && s.a[0].Pair.SameTags {
		notes = append(notes, s.outputNotes()...)
	}
	return notes
}

func (s *study) cellNotes(c *cell) []string {
	var notes []string
	if !s.agreeWhereStated(c.a.Cell, c.b.Cell) {
		notes = append(notes, fmt.Sprintf("compared by force: %s in A with %s in B", c.a.Cell, c.b.Cell))
	}
	if c.a.starved+c.b.starved > 0 {
		notes = append(notes, fmt.Sprintf("the client was starved; rounds left out: %d of A, %d of B", c.a.starved, c.b.starved))
	}
	if c.a.unmatched+c.b.unmatched > 0 && !s.interleaved() {
		notes = append(notes, fmt.Sprintf("rounds left out, since the other side never sent their prompts: %d of A, %d of B",
			c.a.unmatched, c.b.unmatched))
	}
	if c.a.buffered && c.b.buffered && s.opts.Force {
		notes = append(notes, "compared by force: both streams were buffered, so chunks did not arrive as they were made")
	}
	if c.a.failed+c.b.failed > 0 && c.a.works() && c.b.works() {
		notes = append(notes, c.failureCounts()+"; times are those of the successes, which flatters the side with more failures")
	}
	if how, _, _ := s.unequalCaching(c); how != "" && c.unequal == "" {
		notes = append(notes, how)
	}
	if c.a.overloaded || c.b.overloaded {
		notes = append(notes, which(c.a.overloaded, c.b.overloaded)+" fell ever further behind the arrivals, so latency depends on the length of a round")
	}
	return notes
}

// A repeat identifies the two rounds that were sent the same prompts.
type repeat struct {
	cell   result.Cell
	number int
}

// outputNotes counts the replies that differ, or the rounds if requests were not loaded.
func (s *study) outputNotes() []string {
	inA := map[repeat]*result.Round{}
	for i := range s.a[0].Rounds {
		round := &s.a[0].Rounds[i]
		inA[repeat{round.Cell, round.Repeat}] = round
	}
	var replies, rounds agreement
	for i := range s.b[0].Rounds {
		b := &s.b[0].Rounds[i]
		a := inA[repeat{b.Cell, b.Repeat}]
		if a == nil {
			continue
		}
		replies.addReplies(a.Requests, b.Requests)
		if a.NErrors+b.NErrors == 0 && a.Tally.Outputs|b.Tally.Outputs != 0 {
			rounds.add(a.Tally.Outputs == b.Tally.Outputs)
		}
	}
	switch {
	case replies.compared > 0:
		return []string{fmt.Sprintf("%d of %d outputs differ between A and B", replies.differing, replies.compared)}
	case rounds.compared > 0:
		return []string{fmt.Sprintf("outputs differ between A and B in %d of %d pairs of rounds", rounds.differing, rounds.compared)}
	}
	return nil
}

type agreement struct{ compared, differing int }

func (g *agreement) add(same bool) {
	g.compared++
	if !same {
		g.differing++
	}
}

func (g *agreement) addReplies(a, b []result.Request) {
	type turn struct{ index, turn int }
	hashes := map[turn]string{}
	for _, request := range a {
		if request.Error == "" {
			hashes[turn{request.Index, request.Turn}] = request.Hash
		}
	}
	for _, request := range b {
		if hash := hashes[turn{request.Index, request.Turn}]; hash != "" && request.Hash != "" && request.Error == "" {
			g.add(hash == request.Hash)
		}
	}
}
