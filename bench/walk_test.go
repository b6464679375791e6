package bench

import (
	"slices"
	"testing"

	"screen/result"
)

func TestRoundsBeginWhereOthersHaveNotBeen(t *testing.T) {
	for _, c := range []struct {
		workload result.Workload
		cell     result.Cell
		want     []int
	}{
		{result.Workload{}, result.Cell{Load: result.Concurrency(8)}, []int{0, 16, 32, 48}},
		{result.Workload{}, result.Cell{Load: result.Batch(5)}, []int{0, 5, 10, 15}},
		{result.Workload{DurationS: 3}, result.Cell{Load: result.Rate(2.5)}, []int{0, 8, 16, 24}},
		{result.Workload{DurationS: 3, NumRequests: 1000}, result.Cell{Load: result.Rate(2)}, []int{0, 6, 12, 18}},
		{result.Workload{DurationS: 3, NumRequests: 10}, result.Cell{Load: result.Concurrency(1)}, []int{0, 10, 20, 30}},
		{result.Workload{DurationS: 3}, result.Cell{Load: result.Concurrency(1)}, []int{0, 618, 236, 854}},
		{result.Workload{DurationS: 3, NumRequests: 500}, result.Cell{Load: result.Concurrency(1)}, []int{0, 500, 618, 118}},
	} {
		sp := &speaker{side: &side{experiment: &experiment{plan: &Plan{Workload: c.workload}}}, cell: c.cell}
		var got []int
		for repeat := range c.want {
			got = append(got, (&script{speaker: sp, repeat: repeat}).start(1000, max(1, int(c.cell.Load.LevelOf(result.Batched))))%1000)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s with %+v: got %v, want %v", c.cell, c.workload, got, c.want)
		}
	}
}
