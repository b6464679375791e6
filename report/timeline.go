package report

import (
	"fmt"
	"math"

	"screen/result"
)

// timelineRequests bounds the requests in a page, and so its size: each takes about 20 bytes.
const timelineRequests = 240_000

// A timeline is the requests of one runSet in one cell, its rounds laid end to end. To keep the page small, times are
// in tenths of a millisecond, and each field of a request has a list of its own.
type timeline struct {
	Name     string         `json:"name"`
	Color    int            `json:"side"`
	Total    int            `json:"total"`    // counts the requests that were left out too
	Rounds   []int64        `json:"rounds"`   // when each round begins
	Steps    []int64        `json:"steps"`    // the time since the start of the request before
	Waits    []int64        `json:"waits"`    // the time to the first token
	Lengths  []int64        `json:"lengths"`  // the time to the end
	Failures map[int]string `json:"failures"` // errors, by the index of the request
}

func tenths(ms float64) int64 { return int64(math.Round(10 * ms)) }

// timelines returns the timeline of each set that has requests. Together they hold at most maxRequests.
func timelines(sets []runSet, cell result.Cell, maxRequests int) []timeline {
	const longestError = 120
	var all []timeline
	for i, s := range sets {
		t := timeline{Name: s.Name, Color: i, Failures: map[int]string{}}
		var previous, end int64
		for _, round := range s.RoundsOf(cell) {
			t.Total += len(round.Requests)
			room := min(maxRequests/len(sets)-len(t.Steps), len(round.Requests))
			if room == 0 {
				continue
			}
			begin := end
			t.Rounds = append(t.Rounds, begin)
			for _, request := range inOrderOfStart(round.Requests)[:room] {
				if request.Error != "" {
					t.Failures[len(t.Steps)] = fmt.Sprintf("%.*s", longestError, Plain(request.Error))
				}
				start, length := begin+tenths(request.Start), tenths(request.Elapsed)
				t.Steps = append(t.Steps, start-previous)
				t.Waits = append(t.Waits, tenths(orZero(request.TTFT)))
				t.Lengths = append(t.Lengths, length)
				previous, end = start, max(end, start+length)
			}
		}
		if len(t.Steps) > 0 {
			all = append(all, t)
		}
	}
	return all
}
