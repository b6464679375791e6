package prompt

import (
	"math/bits"
	"slices"
	"strings"
)

const (
	// maxSampleBytes bounds the even part of a sample.
	maxSampleBytes = 32 << 20
	// rowBytes and messageBytes are what rows and messages take besides their text.
	rowBytes, messageBytes = 128, 64
)

// A sample holds all rows or, of a large file, an even share that depends on the content alone. A hash of its position
// gives each row a rank, such that half of all rows have at least 1, a quarter at least 2, and so on.
type sample struct {
	seen int
	// even holds the rows of at least minRank, which take evenBytes.
	even               []sampledRow
	minRank, evenBytes int
	// longest holds the longest prompt up to each power of two, since an even share would miss the rare ones.
	longest [bits.UintSize]sampledRow
}

type sampledRow struct {
	row
	rank, bytes, promptBytes int
}

func (s *sample) add(parsed row) {
	s.seen++
	r := sampledRow{row: parsed, rank: bits.LeadingZeros64(mix(uint64(s.seen))), bytes: rowBytes + len(parsed.tools)}
	r.promptBytes = len(parsed.tools) + sizeOf(parsed.single.Messages)
	longest := &s.longest[bits.Len(uint(r.promptBytes))]
	isLongest := r.promptBytes > longest.promptBytes
	if r.rank < s.minRank && !isLongest {
		return
	}
	for _, turn := range parsed.allTurns() {
		r.bytes += len(turn.Options)
		for i, m := range turn.Messages {
			turn.Messages[i].Text = strings.Clone(m.Text) // Or it would keep the whole line in memory.
			r.bytes += messageBytes + len(m.Text) + len(m.Raw)
		}
	}
	if isLongest {
		*longest = r
	}
	if r.rank >= s.minRank {
		s.even = append(s.even, r)
		s.evenBytes += r.bytes
	}
	for s.evenBytes > maxSampleBytes {
		s.halve()
	}
}

func sizeOf(messages []Message) (bytes int) {
	for _, m := range messages {
		bytes += max(len(m.Text), len(m.Raw))
	}
	return bytes
}

func (s *sample) halve() {
	s.minRank++
	s.even = slices.DeleteFunc(s.even, func(r sampledRow) bool { return r.rank < s.minRank })
	s.evenBytes = 0
	for _, r := range s.even {
		s.evenBytes += r.bytes
	}
}

// rare returns the longest rows that the even share lacks.
func (s *sample) rare() (rows []sampledRow) {
	for _, r := range &s.longest {
		if r.promptBytes > 0 && r.rank < s.minRank {
			rows = append(rows, r)
		}
	}
	return rows
}
