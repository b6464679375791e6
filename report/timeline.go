package report

import (
	"math"
	"slices"

	"screen/result"
)

// timelineRequests bounds the requests in a page, and so its size: each takes about 20 bytes.
const timelineRequests = 240_000

// A timeline is the requests of one side in one cell, its rounds laid end to end.
// Times are in tenths of a millisecond, and in columns, to keep the page small.
type timeline struct {
	Name string `json:"name"`
	Side int    `json:"side"`
	// Total counts the requests that were left out too.
	Total int `json:"total"`
	// Rounds holds the time at which each begins.
	Rounds []int64 `json:"rounds"`
	// Steps holds the time from the request before.
	Steps   []int64 `json:"steps"`
	Waits   []int64 `json:"waits"`
	Lengths []int64 `json:"lengths"`
	// Failures holds, by the index of a request, its error.
	Failures map[int]string `json:"failures"`
}

func tenths(ms float64) int64 { return int64(math.Round(10 * ms)) }

func timelines(sides []side, cell result.Cell, budget int) []timeline {
	const longestError = 120
	var all []timeline
	for i, s := range sides {
		t := timeline{Name: s.Name, Side: i, Failures: map[int]string{}}
		var previous, end int64
		for _, round := range s.RoundsOf(cell) {
			t.Total += len(round.Requests)
			room := min(budget/len(sides)-len(t.Steps), len(round.Requests))
			if room == 0 {
				continue
			}
			begin := end
			t.Rounds = append(t.Rounds, begin)
			for _, request := range slices.SortedStableFunc(slices.Values(round.Requests), byStart)[:room] {
				if message := []rune(Plain(request.Error)); request.Error != "" {
					t.Failures[len(t.Steps)] = string(message[:min(len(message), longestError)])
				}
				start, length := begin+tenths(request.Start), tenths(request.Elapsed)
				t.Steps, t.Waits, t.Lengths = append(t.Steps, start-previous), append(t.Waits, tenths(orZero(request.TTFT))), append(t.Lengths, length)
				previous, end = start, max(end, start+length)
			}
		}
		if len(t.Steps) > 0 {
			all = append(all, t)
		}
	}
	return all
}
