package prompt

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"
)

// unevenDataset has rows whose prompts and replies vary widely, and independently.
func unevenDataset(t *testing.T, rows int) *Dataset {
	t.Helper()
	random := newRandom(7)
	var file strings.Builder
	for i := range rows {
		text := fmt.Sprint(i, " ", strings.Repeat("x", int(200*math.Exp(random.NormFloat64()))))
		fmt.Fprintf(&file, `{"prompt":%q,"max_tokens":%d}`+"\n", text, 10+random.IntN(500))
	}
	return mustOpenDataset(t, "x.jsonl", file.String())
}

func promptsOf(t *testing.T, d *Dataset, seed uint64) (prompts []Prompt) {
	t.Helper()
	source := d.Source(seed, 1)
	for index := range d.Sampled() {
		prompts = append(prompts, mustPrompt(t, source, index, ""))
	}
	return prompts
}

func TestOrderSendsEveryRowOnce(t *testing.T) {
	for rows := 1; rows <= 70; rows++ {
		seen := map[string]bool{}
		for _, p := range promptsOf(t, unevenDataset(t, rows), 1) {
			seen[p.Text()] = true
		}
		checkNear(t, "different rows", len(seen), rows, 0)
	}
}

func TestEveryRoundSpansShortToLong(t *testing.T) {
	d := unevenDataset(t, 1000)
	for seed := range uint64(10) {
		var lengths []int
		for _, p := range promptsOf(t, d, seed) {
			lengths = append(lengths, len(p.Text()))
		}
		sorted := slices.Sorted(slices.Values(lengths))
		for size, share := range map[int]int{4: 300, 16: 100} {
			for round := range slices.Chunk(lengths[:960], size) {
				if slices.Min(round) > sorted[share] || slices.Max(round) < sorted[999-share] {
					t.Fatalf("seed %d: got a round of %v, want one up to %d and one from %d",
						seed, round, sorted[share], sorted[999-share])
				}
			}
		}
	}
}

func TestRoundsHoldSimilarWork(t *testing.T) {
	var outputs []float64
	for _, p := range promptsOf(t, unevenDataset(t, 1000), 1) {
		outputs = append(outputs, float64(p.OutputTokens))
	}
	var means []float64
	for round := range slices.Chunk(outputs[:992], 16) {
		means = append(means, stat.Mean(round, nil))
	}
	got, atRandom := stat.StdDev(means, nil), stat.StdDev(outputs, nil)/4
	if got > atRandom/2 {
		t.Errorf("the rounds' mean output varies by %.1f tokens, want under half of a random order's %.1f",
			got, atRandom)
	}
}

func TestLengthsCoverARangeInSimilarRounds(t *testing.T) {
	lengths, seen := Lengths(256, 2048, 1, 0), map[int]bool{}
	for first := 0; first < RangeSteps; first += 4 {
		total := 0
		for i := range 4 {
			total, seen[lengths(first+i)] = total+lengths(first+i), true
		}
		checkNear(t, "tokens in a round of four", total, 2*(256+2048), 2)
	}
	if len(seen) != 2048-256+1 || !seen[256] || !seen[2048] {
		t.Errorf("got %d lengths, want all from 256 to 2048", len(seen))
	}
	var inputs, outputs []float64
	other := Lengths(64, 512, 1, 1)
	for i := range RangeSteps {
		inputs, outputs = append(inputs, float64(lengths(i))), append(outputs, float64(other(i)))
	}
	if r := stat.Correlation(inputs, outputs, nil); math.Abs(r) > 0.1 {
		t.Errorf("two streams have a correlation of %.2f, want none", r)
	}
}

func TestSampleKeepsRareLongRows(t *testing.T) {
	d, usual := &Dataset{digest: newDigest()}, strings.Repeat("x", 20_000)
	for i := range 8000 {
		text := usual
		if i%2000 == 1000 {
			text = strings.Repeat("x", 50_000<<(i/2000))
		}
		if err := d.add(record{textField("prompt", text)}); err != nil {
			t.Fatal(err)
		}
	}
	long := slices.DeleteFunc(promptsOf(t, d, 1), func(p Prompt) bool { return p.Text() == usual })
	if len(long) != 4 || d.Sampled() > 2000 {
		t.Errorf("got %d long rows among %d, want all 4 in a sample", len(long), d.Sampled())
	}
}
