package report

import (
	"fmt"
	"math"
	"strings"
	"time"

	"screen/result"
)

// gapHistogram shows the chunk gaps of the cells side by side, over the same bins.
func (s summary) gapHistogram() section {
	t := table{Columns: []column{{Title: "up to", Unit: "ms", Numeric: true}}}
	var gaps []result.Histogram
	shortest, longest := result.MaxDuration, time.Duration(0)
	for _, round := range s.pooled {
		if h := round.Histograms.ChunkGap; !h.IsZero() {
			gaps = append(gaps, h)
			t.Columns = append(t.Columns, column{Title: round.Cell.Among(s.cells), Unit: count(h.Count(), "gap")})
			// The first bin takes in the shortest few, or chunks that came together would set the scale.
			shortest, longest = min(shortest, h.Percentile(2)), max(longest, h.Percentile(100))
		}
	}
	if len(gaps) == 0 {
		return section{}
	}
	below := time.Duration(-1)
	for _, top := range binTops(max(shortest, time.Microsecond), longest) {
		row := entries(number(result.Millis(top)))
		for _, h := range gaps {
			var n int64
			for gap, times := range h.Buckets {
				if gap > below && gap <= top {
					n += times
				}
			}
			row = append(row, entry{Text: when(n > 0, fmt.Sprint(blocks(float64(n)/float64(h.Count())), " ", n))})
		}
		t.add(row...)
		below = top
	}
	return section{Title: "Chunk gaps", Table: t}
}

// binTops returns the upper ends of bins of equal ratio.
func binTops(shortest, longest time.Duration) []time.Duration {
	const bins = 8
	const finest = 1.02 // keeps the tops apart at three digits
	ratio := max(math.Pow(float64(longest)/float64(shortest), 1.0/bins), finest)
	var tops []time.Duration
	for top := float64(shortest) * ratio; top*math.Sqrt(ratio) < float64(longest); top *= ratio {
		tops = append(tops, time.Duration(top))
	}
	return append(tops, longest)
}

// blocks draws a share as a bar, rounded up to an eighth of a column so that the smallest still shows.
func blocks(share float64) string {
	const fullBar = 12 // columns
	eighths := max(int(math.Ceil(share*fullBar*8))-1, 0)
	return strings.Repeat("█", eighths/8) + string([]rune("▏▎▍▌▋▊▉█")[eighths%8])
}
