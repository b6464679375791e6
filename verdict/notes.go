package verdict

import "screen/result"

// warning finds what may be a slip in naming the sides.
func warning(t *terms) Statement {
	a, b := t.a[0], t.b[0]
	switch {
	case t.design.interleaved() && a.Pair.Shared != "":
		return SameOnBothSides{What: a.Pair.Shared}
	case !t.design.interleaved() && !b.Time.IsZero() && a.Time.After(b.Time):
		return BaselineLast{A: a.Label, B: b.Label}
	}
	return nil
}

// notes says what a reader should know beside the verdict.
func notes(e *evidence) (notes []Statement) {
	t := e.terms
	if len(e.differences) > 0 {
		notes = append(notes, DifferentWorkloads{Differences: e.differences, Forced: true})
	}
	if len(e.onlyA) > 0 && t.force {
		notes = append(notes, NotCompared{In: Sides{A: true}, Cells: e.onlyA})
	}
	if len(e.onlyB) > 0 {
		notes = append(notes, NotCompared{In: Sides{B: true}, Cells: e.onlyB})
	}
	for _, skip := range t.a[0].Skipped {
		if _, both := skipOf(t.b, skip.Cell); both {
			notes = append(notes, Skipped{Skip: skip, ByBoth: true})
		}
	}
	for _, c := range e.cells {
		for _, note := range cellNotes(c) {
			notes = append(notes, InCell{Cell: c.Cell, What: note})
		}
	}
	if t.design.interleaved() && t.a[0].Pair.SameTags {
		if outputs := compareOutputs(t.a[0], t.b[0]); outputs.Compared > 0 {
			notes = append(notes, outputs)
		}
	}
	return notes
}

func cellNotes(c *cell) (notes []Statement) {
	t, a, b := c.terms, &c.a, &c.b
	if !agreeWhereStated(t, a.Cell, b.Cell) {
		notes = append(notes, ForcedCells{A: a.Cell, B: b.Cell})
	}
	if a.starved+b.starved > 0 {
		notes = append(notes, LeftOut{Rounds: Counts{a.starved, b.starved}, Starved: true})
	}
	if a.unmatched+b.unmatched > 0 && !t.design.interleaved() {
		notes = append(notes, LeftOut{Rounds: Counts{a.unmatched, b.unmatched}})
	}
	if a.buffered && b.buffered && t.force {
		notes = append(notes, ForcedBuffering{})
	}
	if a.failed+b.failed > 0 && a.works() && b.works() {
		notes = append(notes, c.failures(""))
	}
	if cached, tolerance := cachedShares(c); cached.apart(tolerance) && c.unequal.how == nil {
		notes = append(notes, UnequalCaching{A: cached.a, B: cached.b, Tolerated: true})
	}
	if a.overloaded || b.overloaded {
		notes = append(notes, Overloaded{In: Sides{a.overloaded, b.overloaded}})
	}
	return notes
}

// compareOutputs counts the replies that differ or, if requests were not loaded, the pairs of rounds that do.
func compareOutputs(runA, runB *result.Run) OutputsDiffer {
	type pair struct {
		cell   result.Cell
		repeat int
	}
	inA := map[pair]*result.Round{}
	for i := range runA.Rounds {
		a := &runA.Rounds[i]
		inA[pair{a.Cell, a.Repeat}] = a
	}
	replies, rounds := OutputsDiffer{}, OutputsDiffer{OfRounds: true}
	for _, b := range runB.Rounds {
		a := inA[pair{b.Cell, b.Repeat}]
		if a == nil {
			continue
		}
		hashesInA := replyHashes(a.Requests)
		for _, r := range b.Requests {
			if hash := hashesInA[requestID{r.Index, r.Turn}]; hash != "" && r.Hash != "" && r.Error == "" {
				replies.count(hash == r.Hash)
			}
		}
		if a.NErrors+b.NErrors == 0 && (a.Tally.Outputs != 0 || b.Tally.Outputs != 0) {
			rounds.count(a.Tally.Outputs == b.Tally.Outputs)
		}
	}
	if replies.Compared > 0 {
		return replies
	}
	return rounds
}

func (o *OutputsDiffer) count(same bool) {
	o.Compared++
	if !same {
		o.Differing++
	}
}

type requestID struct{ index, turn int }

// replyHashes returns the hashes of the replies that succeeded.
func replyHashes(requests []result.Request) map[requestID]string {
	hashes := map[requestID]string{}
	for _, r := range requests {
		if r.Error == "" {
			hashes[requestID{r.Index, r.Turn}] = r.Hash
		}
	}
	return hashes
}
