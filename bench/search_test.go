package bench

import "testing"

func search(e edge, meets func(load float64, round int) bool) (highest, missed float64, levels int) {
	e.levels = map[float64]level{}
	for load, more := e.next(); more; load, more = e.next() {
		round := e.levels[load].rounds + 1
		e.levels[load] = level{round, meets(load, round)}
	}
	highest, missed = e.bracket()
	return highest, missed, len(e.levels)
}

func TestSearchFindsEveryEdge(t *testing.T) {
	for limit := 0.0; limit <= 20; limit++ {
		highest, missed, levels := search(edge{whole: true, start: 1, max: 4096, repeats: 3}, func(load float64, _ int) bool { return load <= limit })
		if highest != limit || missed != limit+1 || levels > 12 {
			t.Errorf("limit %v: between %v and %v, in %d levels", limit, highest, missed, levels)
		}
	}
	for _, limit := range []float64{0.3, 7, 333} {
		if highest, missed, _ := search(edge{start: 1, max: 4096, repeats: 3}, func(load float64, _ int) bool { return load <= limit }); highest > limit || missed > 1.05*limit || highest < 0.95*limit {
			t.Errorf("limit %v: between %v and %v", limit, highest, missed)
		}
	}
}

func TestSearchGoesBackWhenARepeatDisagrees(t *testing.T) {
	luckyOnce := func(load float64, round int) bool { return load <= 6 || load == 8 && round == 1 }
	if highest, _, _ := search(edge{whole: true, start: 1, max: 100, repeats: 3}, luckyOnce); highest != 6 {
		t.Error(highest)
	}
}

func TestSearchStopsAtItsMaximum(t *testing.T) {
	if highest, missed, _ := search(edge{whole: true, start: 1, max: 100, repeats: 1}, func(float64, int) bool { return true }); highest != 100 || missed != 0 {
		t.Error(highest, missed)
	}
}
