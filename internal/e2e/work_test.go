//go:build unix

package e2e

import (
	"math"
	"testing"

	"screen/result"
)

func TestTallyRecordsTheWorkThatWasDone(t *testing.T) {
	eachDialect(t, func(u *user, d dialect) {
		u.mock(d, func(x *exchange) {
			if x.nth == 0 {
				x.chunk("!!!!")
				x.chunk("!!!!!!!!")
				x.end(0)
				return
			}
			x.answer()
		})
		got := u.round(d.load(1, 3)).Tally
		wantBytes := int64(12 + 2*16)
		if d.api == "sglang" {
			wantBytes -= 4 // the second event reads as cumulative text
		}
		if got.AskedTokens != 12 || got.TextBytes != wantBytes || got.Short != 1 ||
			got.Collapsed != (result.Ratio{Sum: 1, Over: 3}) {
			u.Errorf("got %+v, want 12 tokens asked, %d bytes, 1 short, and 1 of 3 collapsed", got, wantBytes)
		}
	})
}

func TestRatesAreTakenOverTheOfferedTime(t *testing.T) {
	u := parallelUser(t)
	u.simulate(nil)
	u.write("trace.jsonl", `{"timestamp":0,"input_length":32,"output_length":4}
{"timestamp":100,"input_length":32,"output_length":4}
{"timestamp":400,"input_length":32,"output_length":4}`)
	const lengths = " --input-tokens 32 --output-tokens 4"
	for flags, want := range map[string]float64{
		"--rate 1 --duration 1s" + lengths:         1,
		"--rate 20 --num-requests 5" + lengths:     0.25,
		"--trace trace.jsonl":                      0.6,
		"--trace trace.jsonl --duration 300ms":     0.3,
		"--concurrency 1 --duration 0.1" + lengths: 0,
	} {
		round := u.round(flags + " --slo e2e:1m")
		if got := round.Tally.OfferedS; math.Abs(got-want) > 1e-6 {
			t.Errorf("%s: offered for %v s, want %v", flags, got, want)
		}
		u.within(round, result.Goodput, 0, float64(round.NOK)/want*1.001)
	}
}
