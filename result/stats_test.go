package result

import (
	"encoding/json"
	"maps"
	"math"
	"os"
	"reflect"
	"regexp"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// roundOf tallies requests of ten tokens with the given TTFTs, over two seconds.
func roundOf(ttfts ...time.Duration) Round {
	r := Round{Cell: Cell{Load: Concurrency(4)}, Start: time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC)}
	r.NRequests, r.NOK, r.Tally.WallS = len(ttfts), len(ttfts), 2
	for _, ttft := range ttfts {
		r.Histograms.TTFT.Record(ttft)
		r.Tally.OutputTokens += 10
		r.Tally.Prompt.Add(100, 1)
	}
	r.Compute()
	return r
}

var someTTFTs = rapid.SliceOfN(rapid.Map(rapid.Int64Range(0, 3600e6), func(micros int64) time.Duration {
	return time.Duration(micros) * time.Microsecond
}), 1, 50)

func wantValues(t *testing.T, got, want Values) {
	t.Helper()
	for name, value := range want {
		if have, ok := got[name]; !ok || have != value {
			t.Errorf("%s is %v (measured: %t), want %v", name, have, ok, value)
		}
	}
}

func TestStatsAddUpAndRoundTripWithoutARound(t *testing.T) {
	first, second := roundOf(time.Millisecond).Stats, roundOf(2*time.Millisecond, 2*time.Millisecond).Stats
	second.NRequests, second.NErrors, second.Errors = 3, 1, []string{"refused"}
	var sum Stats
	sum.Add(&first)
	sum.Add(&second)
	sum.Compute()
	wantValues(t, sum.Values, Values{Throughput: 7.5, TTFTP50: 2, ErrorRate: 0.25, PromptTokens: 100})

	encoded, err := json.Marshal(map[string]Stats{"chat": sum})
	if err != nil {
		t.Fatal(err)
	}
	var read map[string]Stats
	if err := json.Unmarshal(encoded, &read); err != nil {
		t.Fatal(err)
	}
	got := read["chat"]
	got.Compute()
	if !maps.Equal(got.Values, sum.Values) || got.Tally != sum.Tally || got.Histograms.TTFT.Count() != 3 ||
		!slices.Equal(got.Errors, second.Errors) {
		t.Errorf("got %+v back, want %+v", got, sum)
	}
}

// statsOfAll returns a Stats with n in every sum, and n times in every histogram.
func statsOfAll(n int) (s Stats) {
	var fill func(v reflect.Value)
	fill = func(v reflect.Value) {
		if h, ok := v.Addr().Interface().(*Histogram); ok {
			h.record(time.Millisecond, int64(n))
		} else if v.Kind() == reflect.Struct {
			for _, field := range v.Fields() {
				fill(field)
			}
		} else if v.Kind() != reflect.Slice && v.Kind() != reflect.Map {
			v.Set(reflect.ValueOf(n).Convert(v.Type()))
		}
	}
	fill(reflect.ValueOf(&s).Elem())
	s.Tally.BatchesInWaves, s.Tally.CostPerHour = 0, 7
	return s
}

func TestAddLeavesNoFieldOut(t *testing.T) {
	sum, other := statsOfAll(1), statsOfAll(2)
	sum.Add(&other)
	got, _ := json.Marshal(sum)
	if want, err := json.Marshal(statsOfAll(3)); err != nil || string(got) != string(want) {
		t.Errorf("got\n%s\nwant\n%s\nand no error (%v)", got, want, err)
	}
}

func TestOneBatchInWavesSpoilsTheRatesOfAll(t *testing.T) {
	whole, inWaves := statsOfAll(1), statsOfAll(1)
	inWaves.Tally.BatchesInWaves = 1
	whole.Add(&inWaves)
	whole.Compute()
	wantValues(t, whole.Values, Values{BatchLatency: 1, LastTTFT: 1000})
	for _, name := range []MetricName{BatchInput, BatchOutput, BatchOverall, InputCost, OutputCost} {
		if got, ok := whole.Values[name]; ok {
			t.Errorf("%s is %v, want none", name, got)
		}
	}
}

func TestPriceOfOutput(t *testing.T) {
	for _, c := range []struct {
		name            string
		load            Load
		latency, decode Ratio
		want            float64 // 0 for none
	}{
		{name: "closed loop", load: Concurrency(1), want: 200},
		{name: "batch", load: Batch(1), latency: Ratio{2, 1}, decode: Ratio{10, 1}, want: 100},
		{name: "batch that was not timed", load: Batch(1)},
	} {
		round := roundOf(time.Millisecond)
		round.Cell.Load, round.Tally.CostPerHour = c.load, 3.6
		round.Tally.BatchLatency, round.Tally.BatchDecode = c.latency, c.decode
		round.Compute()
		for how, r := range map[string]Round{"alone": round, "pooled": Pool([]Round{round, round})} {
			if got := r.Values[OutputCost]; got != c.want {
				t.Errorf("%s, %s: got %v, want %v", c.name, how, got, c.want)
			}
		}
	}
}

func TestStarvedRoundLosesItsTimesButNotItsFailures(t *testing.T) {
	sound, starved := roundOf(time.Millisecond), roundOf(time.Second, time.Second)
	starved.Starved, starved.NErrors, starved.NRequests = "yes", 1, 3
	wantValues(t, Summarise([]Round{sound, starved}).Values, Values{TTFTP99: 1, ErrorRate: 0.25})
}

func TestValuesWithNoSumsPoolAsDeclared(t *testing.T) {
	withAll := func(value float64) Round {
		values := Values{ServerQueue: value, ServerKVUse: value, GapMax: value, ServerLastGen: value, GapP99: value}
		return Round{Values: values}
	}
	got := Pool([]Round{withAll(9), withAll(0)}).Values
	wantValues(t, got, Values{ServerQueue: 9, ServerKVUse: 9, GapMax: 9, ServerLastGen: 4.5, GapP99: 4.5})
}

func TestEachNameHasOneMetric(t *testing.T) {
	source, err := os.ReadFile("metrics.go")
	if err != nil {
		t.Fatal(err)
	}
	if len(metricsByName) != len(Metrics) {
		t.Errorf("got %d names for %d metrics, want one each", len(metricsByName), len(Metrics))
	}
	names := regexp.MustCompile(`MetricName = "(\w+)"`).FindAllSubmatch(source, -1)
	if len(names) == 0 {
		t.Error("got no constants from metrics.go, want the names of metrics")
	}
	for _, match := range names {
		if _, ok := Lookup(string(match[1])); !ok {
			t.Errorf("the name %s has no row in Metrics, want one", match[1])
		}
	}
}

func TestPercentilesAreNearestRank(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ttfts, percent := someTTFTs.Draw(t, "values"), rapid.SampledFrom([]int{50, 95, 99, 100}).Draw(t, "percent")
		got := roundOf(ttfts...).Histograms.TTFT.Percentile(float64(percent))
		slices.Sort(ttfts)
		if want := ttfts[(percent*len(ttfts)+99)/100-1]; math.Abs(float64(got-want)) > float64(want)/1000 {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestValueAboveTheRangeIsCounted(t *testing.T) {
	var h Histogram
	h.Record(math.MaxInt64)
	if h.Count() != 1 || h.Percentile(50) < MaxDuration*999/1000 {
		t.Errorf("got %d times with the median %v, want one of %v", h.Count(), h.Percentile(50), MaxDuration)
	}
}
